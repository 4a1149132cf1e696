"""What makes a held-out score untrustworthy, in words for the user."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ramankit.export import Checkpoint
from ramankit.infer import Evaluation
from ramankit.spectra import Spectra
from ramankit.spectra.collection import stem
from ramankit.text import counted, some
from ramankit.train.data import Labelled
from ramankit.train.outcome import Trained
from ramankit.train.provenance import copy_numbers
from ramankit.train.splitting import Integers, single_group_classes

FEW_SPECTRA = 5
FEW_GROUPS = 3
IMBALANCE = 10
SWAPPED = 0.3  # Mean share of two classes taken for each other. Identical classes give 0.5.


def data_warnings(stages: Sequence[Labelled]) -> list[str]:
    """What is amiss in the training data, and in any fine-tuning data after it."""
    return [
        f"in the fine-tuning data, {warning}" if number else warning
        for number, data in enumerate(stages)
        for warning in (*_seen(data), *_copies(data), *_grouping(data), *_class_sizes(data))
    ]


def left_out_warnings(data: Labelled, parts: Sequence[Spectra]) -> list[str]:
    invalid = sum(map(len, parts)) - len(data)
    return [f"training leaves out {counted(invalid, 'invalid spectrum', 'invalid spectra')}"] if invalid else []


def outcome_warnings(trained: Trained, pretrained: Checkpoint | None) -> list[str]:
    """What to know before trusting the held-out scores."""
    if trained.evaluation is None:
        return [
            "there is no held-out score: the model had been trained on each spectrum that could be held out, on a "
            "copy of it, or on its group; score it on other samples with raman-infer evaluate"
        ]
    warnings = confusion_warnings(trained.evaluation)
    if pretrained and not len(pretrained.provenance.fingerprints):
        warnings.append(
            "the checkpoint is from a release that kept no record of its training spectra: "
            "if these include some of them, or their groups, the held-out score is optimistic"
        )
    if trained.checkpoint.card.min_confidence == 1:
        warnings.append(
            "no answer will be ok: even the most confident held-out answers are wrong too often; "
            "best matches and votes by group are still given, and --max-error allows more errors"
        )
    return warnings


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


def _seen(data: Labelled) -> Iterator[str]:
    if data.seen is not None:
        spectra = counted(int(data.seen.sum()), "spectrum is", "spectra are")
        yield f"{spectra} not scored, as an earlier stage has trained on them or on their group"


def _copies(data: Labelled) -> Iterator[str]:
    family = copy_numbers(data.fingerprints)
    groups = np.full(len(data), -1) if data.groups is None else data.groups
    split_freely = (groups < 0) | np.isin(data.targets, single_group_classes(data.targets, data.groups))
    units = np.where(split_freely, -1 - np.arange(len(data)), groups)
    first = np.unique(family, return_index=True)[1][family]

    def example(rows: Integers) -> str:
        pair = (first[rows[0]], rows[0])
        places = (f"#{row}" if data.origins is None else str(data.origins[row]) for row in pair)
        return " and ".join(
            f"{place} ({data.classes[data.targets[row]]})" for place, row in zip(places, pair, strict=True)
        )

    relabelled = data.targets != data.targets[first]
    for rows, consequence in (
        (np.flatnonzero(relabelled), "under another label, so some labels are wrong"),
        (
            np.flatnonzero((units != units[first]) & ~relabelled),
            "and could straddle a split; copies that do are left out of the held-out score",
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
    files = Counter(zip((origin.source for origin in data.origins), data.groups.tolist(), strict=True))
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


def _classes(data: Labelled, numbers: Integers) -> str:
    if len(numbers) == len(data.classes):
        return "every class"
    return some(data.classes[number] for number in numbers)
