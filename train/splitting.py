"""Folds that keep groups whole and classes even."""

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import DataError
from ramankit.train.data import Labelled
from ramankit.train.provenance import copy_numbers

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


def cross_validation_folds(data: Labelled, count: int, seed: int) -> Integers:
    """`assign_folds`, but copies stay together, and what an earlier stage has trained on is not held out.

    If that would leave nothing, it is held out after all, to calibrate on. `independent` then keeps it from any score.
    """
    copies = copy_numbers(data.fingerprints)
    groups = np.full(len(data), -1) if data.groups is None else data.groups
    groups = np.where((groups < 0) & (np.bincount(copies)[copies] > 1), groups.max() + 1 + copies, groups)
    folds = assign_folds(data.targets, groups, count, seed)
    if not (folds >= 0).any():
        if np.bincount(data.targets).max() == 1:
            raise DataError("every class has a single spectrum, so nothing can be held out; use --recipe library")
        raise DataError("no group can be held out without taking a whole class with it; add more groups")
    unseen = folds if data.seen is None else np.where(data.seen, -1, folds)
    return unseen if (unseen >= 0).any() else folds


def validation_rows(data: Labelled, seed: int) -> NDArray[np.bool_]:
    """About a fifth of the spectra, with whole groups on one side; or those that `data` prescribes."""
    if data.validation is not None:
        return data.validation
    folds = cross_validation_folds(data, 5, seed)
    shares = np.bincount(folds[folds >= 0]) / len(data)
    misfit = np.where(shares > 0, np.abs(shares - 0.2), np.inf)
    return np.asarray(folds == np.random.default_rng(seed).choice(np.flatnonzero(misfit <= max(misfit.min(), 0.1))))


def split(data: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """The training spectra, and the validation spectra."""
    held_out = validation_rows(data, seed)
    return data.take(~held_out), data.take(held_out)


def independent(data: Labelled, folds: Integers) -> NDArray[np.bool_]:
    """The held-out spectra that may be scored: no earlier stage trained on them, and no other fold has a copy."""
    if data.validation is not None:  # A published protocol is followed as it is.
        return folds >= 0
    copies = copy_numbers(data.fingerprints)
    folds_of_copies = np.bincount(np.unique(np.stack([copies, folds]), axis=1)[0])
    return np.asarray((folds >= 0) & (folds_of_copies[copies] == 1) & (True if data.seen is None else ~data.seen))
