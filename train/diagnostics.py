"""What makes a held-out score untrustworthy, in words for the user."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ramankit.infer import Evaluation
from ramankit.spectra import Spectra, Unreadable, match_labels, resample
from ramankit.spectra.collection import stem
from ramankit.text import counted
from ramankit.train.data import Labelled
from ramankit.train.splitting import Integers, single_group_classes

FEW_SPECTRA = 5
FEW_GROUPS = 3
IMBALANCE = 10
SWAPPED = 0.3  # Mean share of two classes taken for each other. Identical classes give 0.5.
NAMED = 4
SAME = 0.005  # Distance between the fingerprints of copies, rounding allowed for. Replicates differ by their noise.
BLOCK = 2048


def data_warnings(stages: Sequence[Labelled]) -> list[str]:
    """What is amiss in the training data, and in any fine-tuning data after it."""
    return [
        f"in the fine-tuning data, {warning}" if number else warning
        for number, data in enumerate(stages)
        for warning in (*_copies(data), *_grouping(data), *_class_sizes(data))
    ]


def left_out_warnings(data: Labelled, parts: Sequence[Spectra], unreadable: Sequence[Unreadable]) -> list[str]:
    """Sum up what of the user's `parts` and files is not in `data`, above all a whole class."""
    warnings = []
    if unreadable:
        warnings.append(f"{counted(len(unreadable), 'file')} could not be read: {some(u.source for u in unreadable)}")
    if invalid := sum(map(len, parts)) - len(data):
        labels = match_labels({label for part in parts for label in part.labels or () if label}, data.classes)
        lost = sorted(set(labels) - set(data.classes))
        lack = f", so the model has no class {some(lost)}" if lost else ""
        warnings.append(f"training leaves out {counted(invalid, 'invalid spectrum', 'invalid spectra')}{lack}")
    return warnings


def overlap_warnings(stages: Sequence[Labelled], test: Sequence[Spectra]) -> list[str]:
    """Say how many test spectra are also in the training data."""
    if not test:
        return []
    tree = KDTree(np.unique(np.concatenate([_fingerprints(stage.intensities) for stage in stages]), axis=0))
    copies = []
    for part in test:
        prints = _fingerprints(resample(part, stages[0].axis, stages[0].resampling, 0)[0])
        valid = prints[np.isfinite(prints).all(1)]
        copies += [part.source or "the test data"] * int((tree.query(valid, distance_upper_bound=SAME)[0] < SAME).sum())
    if not copies:
        return []
    return [
        f"the training data has copies of {counted(len(copies), 'test spectrum', 'test spectra')} "
        f"({some(dict.fromkeys(copies))}), so the test score is optimistic"
    ]


def confusion_warnings(evaluation: Evaluation) -> list[str]:
    """Name the pairs of classes that held-out answers mix up about as often as chance would."""
    counts, names = evaluation.confusion, evaluation.classes
    sizes = counts.sum(1)
    shares = counts / sizes.clip(1)[:, None]
    swapped = np.triu((shares + shares.T) / 2, 1) * (np.minimum.outer(sizes, sizes) > 0) * (counts + counts.T >= 3)
    pairs = sorted(np.argwhere(swapped >= SWAPPED).tolist(), key=lambda pair: -swapped[tuple(pair)])
    described = [
        f"{names[a]} from {names[b]} ({counts[a, b] + counts[b, a]:,} of {sizes[a] + sizes[b]:,} swapped)"
        for a, b in pairs
    ]
    return [f"the model can hardly tell {some(described)}; check those labels, or merge them"] if pairs else []


def _copies(data: Labelled) -> Iterator[str]:
    family = _families(_fingerprints(data.intensities))
    groups = np.full(len(data), -1) if data.groups is None else data.groups
    split_freely = (groups < 0) | np.isin(data.targets, single_group_classes(data.targets, data.groups))
    units = np.where(split_freely, -1 - np.arange(len(data)), groups)
    first = np.unique(family, return_index=True)[1][family]

    def example(rows: Integers) -> str:
        pair = (first[rows[0]], rows[0])
        places = (f"#{row}" if data.origins is None else data.origins[row].strip() for row in pair)
        return " and ".join(
            f"{place} ({data.classes[data.targets[row]]})" for place, row in zip(places, pair, strict=True)
        )

    relabelled = data.targets != data.targets[first]
    for rows, consequence in (
        (np.flatnonzero(relabelled), "under another label, so some labels are wrong"),
        (
            np.flatnonzero((units != units[first]) & ~relabelled),
            "and may straddle a split, which flatters the held-out score",
        ),
    ):
        if len(rows):
            copies = counted(len(rows), "spectrum repeats another", "spectra repeat others")
            yield f"{copies} (exactly or rescaled) {consequence}; for example {example(rows)}"


def _grouping(data: Labelled) -> Iterator[str]:
    if data.groups is None or np.bincount(data.groups[data.groups >= 0], minlength=1).max() < 2:
        yield (
            "the spectra are not grouped: if some share a sample, a patient or a day, the held-out score is "
            "optimistic; give those the same group"
        )
        return
    if _grouped_by_file(data):
        yield (
            "the spectra are not grouped, except by file name: if several files share a sample, a patient or a day, "
            "the held-out score is optimistic; put those in one subfolder, or give them one group in a manifest"
        )
    sizes = np.bincount(data.targets, minlength=len(data.classes))
    alone = single_group_classes(data.targets, data.groups)
    if len(alone := alone[sizes[alone] > 1]):
        yield f"only one group or file for {_classes(data, alone)}: it is split, so the held-out score is optimistic"
    pairs = np.unique(np.stack([data.targets, data.groups], 1), axis=0)
    groups = np.bincount(pairs[:, 0], np.where(pairs[:, 1] < 0, np.inf, 1), len(data.classes))
    if len(few := np.flatnonzero((groups > 1) & (groups <= FEW_GROUPS) & (sizes >= FEW_SPECTRA))):
        yield f"at most {FEW_GROUPS} groups for {_classes(data, few)}: the score on a new group may be quite different"


def _grouped_by_file(data: Labelled) -> bool:
    """Whether most spectra are in groups that say no more than their files' names do."""
    if data.groups is None or data.origins is None:
        return False
    files = Counter(zip((origin.rpartition(" #")[0] for origin in data.origins), data.groups.tolist(), strict=True))
    pairs = {(stem(file), group) for file, group in files}
    groups_of, names_of = Counter(name for name, _ in pairs), Counter(group for _, group in pairs)
    by_name = [n for (file, group), n in files.items() if file and groups_of[stem(file)] == names_of[group] == 1]
    return 2 * sum(by_name) > len(data)


def _class_sizes(data: Labelled) -> Iterator[str]:
    present, sizes = np.unique(data.targets, return_counts=True)
    if len(few := present[sizes < FEW_SPECTRA]):
        yield f"fewer than {FEW_SPECTRA} spectra for {_classes(data, few)}: too few for a dependable score"
    if sizes.max() >= IMBALANCE * sizes.min():
        largest, smallest = (f"{data.classes[present[i]]} has {sizes[i]:,}" for i in (sizes.argmax(), sizes.argmin()))
        yield f"the classes are unbalanced ({largest} spectra, {smallest}): judge by macro F1, not by accuracy"


def _fingerprints(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    """A few numbers for each spectrum that ignore its scale and offset.

    They come from the steps between points, where noise tells replicates apart however large their shared background.
    """
    directions = np.random.default_rng(0).normal(size=(rows.shape[1] - 1, 12))
    blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
    prints = np.concatenate([np.diff(block) @ directions for block in blocks])
    # Rounded, so that thousands of copies collapse to a few points before any search for neighbours.
    return np.asarray(prints / np.linalg.norm(prints, axis=1, keepdims=True)).round(3)


def _families(prints: NDArray[np.float64]) -> Integers:
    """A number for each spectrum, from 0, which it shares with its copies."""
    distinct, place = np.unique(prints, axis=0, return_inverse=True)
    distances, neighbours = KDTree(distinct).query(distinct, k=8, distance_upper_bound=SAME)
    rows, columns = np.nonzero(distances < SAME)
    links = coo_array((np.ones(len(rows)), (rows, neighbours[rows, columns])), shape=(len(distinct),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][place.ravel()])


def _classes(data: Labelled, numbers: Integers) -> str:
    if len(numbers) == len(data.classes):
        return "every class"
    return some(data.classes[number] for number in numbers)


def some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if names[NAMED:] else "")
