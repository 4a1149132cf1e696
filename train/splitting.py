"""Folds that keep groups whole and classes even."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def single_group_classes(targets: Integers, groups: Integers | None) -> Integers:
    """Classes whose spectra all share one group. They can be validated only by splitting that group."""
    if groups is None:
        return targets[:0]
    pairs = np.unique(np.stack([targets, groups], 1), axis=0)
    alone = np.bincount(pairs[:, 0])[pairs[:, 0]] == 1
    return np.asarray(pairs[alone & (pairs[:, 1] >= 0), 0])


def assign_folds(targets: Integers, groups: Integers | None, count: int, seed: int) -> Integers:
    """Each spectrum's fold, from 0, or -1 where holding it out would leave its class nothing to learn from.

    With fewer groups than `count`, some folds stay empty.
    """
    units = np.arange(len(targets))
    if groups is not None:
        whole = (groups >= 0) & ~np.isin(targets, single_group_classes(targets, groups))
        units = np.unique(np.where(whole, groups + len(targets), units), return_inverse=True)[1]
    sizes, class_sizes = np.bincount(units), np.bincount(targets)
    members = np.split(targets[units.argsort(kind="stable")], sizes.cumsum()[:-1])
    random = np.random.default_rng(seed)
    load = np.zeros((len(class_sizes), count))
    totals = random.random(count)  # Below one spectrum: this only breaks ties.
    fold_of_unit = np.empty(len(sizes), np.int64)
    # Roughly the largest first, each to the fold that has least of its classes.
    for unit in np.argsort(-sizes * random.uniform(1, 2, len(sizes))):
        classes = members[unit]
        fold = fold_of_unit[unit] = ((1 / class_sizes[classes]) @ load[classes] + 1e-12 * totals).argmin()
        np.add.at(load[:, fold], classes, 1)
        totals[fold] += len(classes)
    folds = fold_of_unit[units]
    stranded = units[load[targets, folds] == class_sizes[targets]]
    return np.where(np.isin(units, stranded), -1, folds)
