"""Labelled spectra on one axis, ready to train on."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ramankit.errors import DataError
from ramankit.infer.answers import Origin, origins_of
from ramankit.infer.fingerprints import Fingerprints, fingerprints
from ramankit.models.preprocessing.scaling import min_max
from ramankit.rules import AVERAGE, HOLE_WIDTH, MIN_COVERAGE
from ramankit.spectra import Spectra, common_range, match_labels, resample
from ramankit.text import counted

log = logging.getLogger(__name__)

POINTS = 1024
PER_SPECTRUM = ("intensities", "targets", "groups", "origins", "seen", "validation")
NAMED_FILES = 20  # So many files with invalid spectra are named; the rest are counted.


@dataclass(frozen=True, eq=False)
class Labelled:
    axis: NDArray[np.float64]
    classes: tuple[str, ...]
    intensities: NDArray[np.float32]  # Raw, and all valid
    targets: NDArray[np.int64]
    groups: NDArray[np.int64] | None = None  # -1: in no group
    origins: NDArray[np.object_] | None = None  # Each spectrum's `Origin`, for people to find it by
    resampling: str = AVERAGE  # How they were put on the axis, which is how the model must be fed
    min_coverage: float = MIN_COVERAGE
    group_names: tuple[str, ...] = ()
    seen: NDArray[np.bool_] | None = None  # An earlier stage has trained on the spectrum, or on its group.
    validation: NDArray[np.bool_] | None = None  # The spectra to hold out, where a protocol prescribes them

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: ArrayLike) -> "Labelled":
        arrays = {name: getattr(self, name) for name in PER_SPECTRUM}
        return replace(self, **{name: array[rows] for name, array in arrays.items() if array is not None})

    @property
    def step(self) -> float:
        """cm-1 from one point to the next, whatever region is cut out."""
        return float(np.median(np.diff(self.axis)))

    def scaled(self) -> Tensor:
        return min_max(torch.from_numpy(self.intensities))

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return fingerprints(self.intensities)

    def samples(self) -> NDArray[np.int64]:
        """A number for each independent sample: a group, or a spectrum that is in none."""
        own = -1 - np.arange(len(self))
        return own if self.groups is None else np.where(self.groups < 0, own, self.groups)

    def named_groups(self) -> list[str] | None:
        if self.groups is None:
            return None
        return ["" if n < 0 else self.group_names[n] if self.group_names else str(n) for n in self.groups.tolist()]

    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        for array in (self.axis, self.intensities, self.targets, self.groups):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def model_axis(
    parts: Sequence[Spectra], span: Sequence[float] | None = None, points: int = POINTS
) -> NDArray[np.float64]:
    """Even points over `span`, or the range that most files cover, skipping any part that most files have cut out."""
    low, high = span or common_range(parts)
    fine = np.linspace(low, high, 16 * points)
    lacking = np.zeros(len(fine))
    for part in parts:
        for hole in np.flatnonzero(np.diff(part.axis) > max(HOLE_WIDTH, 10 * np.ptp(part.axis) / points)):
            lacking += (fine > part.axis[hole]) & (fine < part.axis[hole + 1])
    kept = fine[lacking <= len(parts) / 2]
    if not points < len(kept) < len(fine):
        return np.linspace(low, high, points)
    return np.asarray(kept[np.linspace(0, len(kept) - 1, points).round().astype(int)])


def gather(
    parts: Sequence[Spectra],
    axis: ArrayLike | None = None,
    classes: Sequence[str] = (),
    add_classes: bool = False,
    resampling: str = AVERAGE,
    min_coverage: float = MIN_COVERAGE,
) -> Labelled:
    """Put labelled parts on one axis, by default over their common range, leaving out the invalid spectra.

    Labels beyond the given `classes` are an error, unless `add_classes` appends them.
    """
    axis = model_axis(parts) if axis is None else np.asarray(axis, np.float64)
    intensities = np.empty((sum(map(len, parts)), len(axis)), np.float32)
    labels: list[str] = []
    groups: list[str] = []
    origins: list[Origin] = []
    left_out: dict[str, list[str]] = {}
    for part in parts:
        if part.labels is None:
            raise DataError(f"{part.source or 'the spectra'}: no labels to train on")
        rows, faults = resample(part, axis, resampling, min_coverage)
        faults = [fault or ("" if label else "no label") for fault, label in zip(faults, part.labels, strict=True)]
        kept = [row for row, fault in enumerate(faults) if not fault]
        if len(kept) < len(part):
            left_out.setdefault(part.source or "the spectra", []).extend(filter(None, faults))
        intensities[len(labels) : len(labels) + len(kept)] = rows[kept]
        labels += (part.labels[row] for row in kept)
        groups += (part.groups[row] if part.groups else "" for row in kept)
        origins += map(origins_of([part]).__getitem__, kept)
    _report(left_out)
    if not labels:
        raise DataError("there are no valid labelled spectra to train on")

    labels = match_labels(labels, classes)
    foreign = sorted(set(labels) - set(classes))
    if foreign and classes and not add_classes:
        raise DataError(f"these labels are not among the training classes: {', '.join(foreign)}")
    classes = (*classes, *foreign)
    if lost := _lost_classes(parts, labels):
        raise DataError(f"no valid spectrum is left of the class {', '.join(lost)}; correct its files, or remove them")
    number = {name: index for index, name in enumerate(classes)}
    group_number = {name: index for index, name in enumerate(dict.fromkeys(filter(None, groups)))}
    return Labelled(
        axis,
        classes,
        intensities[: len(labels)],
        np.array([number[label] for label in labels], np.int64),
        np.array([group_number.get(group, -1) for group in groups], np.int64) if group_number else None,
        np.fromiter(origins, object, len(origins)),
        resampling,
        min_coverage,
        tuple(group_number),
    )


def _lost_classes(parts: Sequence[Spectra], kept: list[str]) -> list[str]:
    given = {label for part in parts for label in part.labels or () if label}
    return sorted(set(match_labels(given, list(set(kept)))) - set(kept))


def _report(left_out: dict[str, list[str]]) -> None:
    for source, faults in list(left_out.items())[:NAMED_FILES]:
        commonest = Counter(faults).most_common(1)[0][0]
        log.warning(
            "%s: left out %s (%s)", source, counted(len(faults), "invalid spectrum", "invalid spectra"), commonest
        )
    if len(left_out) > NAMED_FILES:
        log.warning(
            "left out %d invalid spectra in all, from %d files", sum(map(len, left_out.values())), len(left_out)
        )
