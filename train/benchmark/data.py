"""From a task's description to its spectra: the pools that runs split, and the subsets that are scored."""

import glob
import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ramankit.errors import RamanError
from ramankit.export.checkpoint import Provenance
from ramankit.infer.answers import Origin, origins_of
from ramankit.rules import AVERAGE, LINEAR
from ramankit.spectra import Spectra, Unreadable, input_files, match_labels, read_labelled, resample
from ramankit.spectra.spectrum import Axis
from ramankit.text import counted, some
from ramankit.train.benchmark.tasks import Task
from ramankit.train.data import Labelled, gather, model_axis
from ramankit.train.datasets import DATASETS
from ramankit.train.datasets.loading import LocalCopy
from ramankit.train.provenance import extended, mark_seen
from ramankit.train.splitting import cross_validation_folds, independent, single_group_classes, split, validation_rows

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pools:
    """The spectra of each training stage. No test spectrum is among them."""

    stages: list[Labelled]
    quotas: list[int] | None = None  # Spectra of each class to hold out from the last stage, in place of a fifth

    @property
    def size(self) -> int:
        return sum(map(len, self.stages))

    def split(self, seed: int) -> list[Labelled]:
        """The stages, each with its validation spectra marked."""
        earlier = (replace(pool, validation=validation_rows(pool, seed)) for pool in self.stages[:-1])
        return [*earlier, self.hold_out(seed)]

    def hold_out(self, seed: int) -> Labelled:
        pool = self.stages[-1]
        if self.quotas is None:
            return replace(pool, validation=validation_rows(pool, seed))
        random = np.random.default_rng(seed)
        held = np.zeros(len(pool), bool)
        for target, quota in enumerate(self.quotas):
            held[random.permutation(np.flatnonzero(pool.targets == target))[:quota]] = True
        return replace(pool, validation=held)

    def digest(self) -> str:
        return digest([pool.digest() for pool in self.stages], self.quotas)


class Fold(NamedTuple):
    pools: Pools
    test: Spectra
    origins: list[Origin]  # Of the test spectra


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


class TaskData:
    def __init__(self, task: Task, data: Path | None, cache: Path, seed: int) -> None:
        self.task = task
        self.files = LocalCopy(DATASETS[task.dataset], data or task.folder, cache) if task.dataset else Own(task, data)
        self.held_out: Spectra | None = None
        self.origins: list[Origin] = []  # Of every spectrum read. Parts are renumbered to point into this.
        stages = self._gather([list(self._read(names)) for names in (task.train, task.finetune) if names])
        self.pools = Pools(stages, self._quotas(stages[-1], task.per_class) if task.per_class else None)
        if not all(subset.files for subset in task.scored_subsets.values()):
            rest, test = split(self.pools.hold_out(seed), seed)
            self.pools = replace(self.pools, stages=[*stages[:-1], replace(rest, validation=None)])
            self.held_out = Spectra(test.axis, test.intensities, [test.classes[target] for target in test.targets])

    def subset(self, name: str) -> Spectra:
        """A scored subset on the task's axis. An invalid spectrum stays in, as NaN, and counts as wrong."""
        description, (pool, *_) = self.task.subsets[name], self.pools.stages
        rows, labels = [], []
        for part in self._read(description.files) if description.files else filter(None, [self.held_out]):
            resampled, reasons = resample(part, pool.axis, pool.resampling)
            if faults := [reason for reason in reasons if reason]:
                log.warning("%s: %d invalid, and counted as wrong: %s", part.source, len(faults), faults[0])
            rows.append(resampled)
            labels += match_labels(_rename(part.labels or (), description.relabel), pool.classes)
        if not labels:
            raise RamanError(f"{self.task.name}: the subset {name} has no spectra")
        if unseen := sorted(set(labels) - {*pool.classes, *description.merge}):
            log.warning("%s, %s: never trained on, so always wrong: %s", self.task.name, name, ", ".join(unseen))
        if unused := sorted(set(self.merges(name)) - {*pool.classes, *labels}):
            log.warning("%s, %s: nothing to merge is labelled %s", self.task.name, name, ", ".join(unused))
        return Spectra(pool.axis, np.concatenate(rows), labels)

    def folds(self, seed: int) -> list[Fold]:
        """Grouped k-fold cross-validation of the last stage. With fewer groups than folds, each group is one."""
        *earlier, last = self.pools.stages
        if not self.task.folds:
            return []
        if len(alone := single_group_classes(last.targets, last.groups)):
            raise RamanError(
                f"{self.task.name}: cross-validation needs two groups of each class, and there is one of "
                f"{some(last.classes[number] for number in alone)}; add a group, or ignore that class"
            )
        marked = mark_seen(last, reduce(extended, earlier, Provenance()))
        numbers = cross_validation_folds(marked, self.task.folds, seed)
        scored = independent(marked, numbers)
        if not scored.any():
            raise RamanError(f"{self.task.name}: every spectrum or its group would be both trained on and scored")
        if not scored.all():
            spectra = counted(int((~scored).sum()), "spectrum", "spectra")
            log.warning(
                "%s: cross-validation cannot score %s: copies, in the first stage's groups, or a class's only ones",
                *(self.task.name, spectra),
            )
        folds = []
        for number in np.unique(numbers[scored]):
            test = last.take(scored & (numbers == number))
            labels = [test.classes[target] for target in test.targets]
            origins = [self.origins[origin.position] for origin in (() if test.origins is None else test.origins)]
            pools = replace(self.pools, stages=[*earlier, last.take(numbers != number)])
            folds.append(Fold(pools, Spectra(test.axis, test.intensities, labels, test.named_groups()), origins))
        return folds

    def merges(self, subset: str) -> dict[str, str]:
        merge, classes = self.task.subsets[subset].merge, self.pools.stages[0].classes
        return dict(zip(match_labels(merge, classes), match_labels(merge.values(), classes), strict=True))

    def _read(self, names: Sequence[str]) -> Iterator[Spectra]:
        for part in self.files.read(names):
            labels = match_labels(part.labels or (), self.task.ignore)
            kept = [index for index, label in enumerate(labels) if label not in self.task.ignore]
            if kept:
                self.origins += map(origins_of([part]).__getitem__, kept)
                yield Spectra(
                    part.axis,
                    part.intensities if len(kept) == len(part) else part.intensities[kept],
                    _rename((labels[index] for index in kept), self.task.relabel),
                    [part.groups[index] for index in kept] if part.groups else None,
                    source=part.source,
                    first_index=len(self.origins) - len(kept),
                )

    def _gather(self, stages: list[list[Spectra]]) -> list[Labelled]:
        if not all(stages):
            raise RamanError(f"{self.task.name}: every spectrum of a training stage is ignored")
        axis = self._axis([part for parts in stages for part in parts])
        classes: list[str] = []
        for parts in stages:
            parts[:] = [replace(part, labels=match_labels(part.labels or (), classes)) for part in parts]
            classes = sorted({*classes, *(label for part in parts for label in part.labels or () if label)})
        if len(classes) < 2:
            raise RamanError(f"{self.task.name}: training needs at least two classes")
        resampling = LINEAR if self.task.dataset else AVERAGE  # The paper interpolates.
        return [gather(parts, axis, classes, resampling=resampling) for parts in stages]

    def _axis(self, parts: list[Spectra]) -> Axis:
        if self.task.points == "stored":
            return parts[0].axis
        return model_axis(parts, self.task.range, self.task.points)

    def _quotas(self, pool: Labelled, per_class: int) -> list[int]:
        if pool.groups is not None and np.bincount(pool.groups[pool.groups >= 0]).max(initial=0) > 1:
            raise RamanError(f"{self.task.name}: per_class would split groups; remove it, or the groups")
        sizes = np.bincount(pool.targets).tolist()
        if small := sum(size <= 2 * per_class for size in sizes):
            classes = counted(small, "class", "classes")
            log.warning("%s: %s cannot spare %d spectra twice; taking fifths", self.task.name, classes, per_class)
        return [per_class if size > 2 * per_class else (size + 2) // 5 for size in sizes]


class Own:
    """A user's files: under --data if they are there, else beside the description."""

    def __init__(self, task: Task, data: Path | None) -> None:
        self.task = task
        self.differences: list[str] = []
        self.roots = [root for root in (data, task.folder) if root]
        trained = self._files([*task.train, *task.finetune])
        for name, subset in task.subsets.items():
            if leaked := trained & self._files(subset.files):
                raise RamanError(f"{min(leaked)}: is both trained on and in the subset {name} of {task.name}")

    def read(self, names: Sequence[str]) -> list[Spectra]:
        options = self.task.read
        if options.axis:
            options = replace(options, axis=self._locate([str(options.axis)])[0])
        unreadable: list[Unreadable] = []
        parts = read_labelled(self._locate(names), options, unreadable)
        if unreadable:  # Scores on part of the data would pass for scores on all of it.
            raise RamanError(f"{self.task.name}: {counted(len(unreadable), 'file')} could not be read")
        return parts

    def _files(self, names: Sequence[str]) -> set[Path]:
        return {path.resolve() for path in input_files(self._locate(names))} if names else set()

    def _locate(self, names: Sequence[str]) -> list[Path]:
        paths = []
        for name in names:
            found = next(filter(None, (_matches(root, name) for root in self.roots)), None)
            if not found:
                places = " or ".join(map(str, self.roots))
                raise RamanError(f"{self.task.name}: found no {name} in {places}; --data names the folder to look in")
            paths += found
        return list(dict.fromkeys(paths))


def _matches(root: Path, name: str) -> list[Path]:
    if (root / name).exists():
        return [root / name]
    return [root / match for match in sorted(glob.glob(name, root_dir=root, recursive=True))]  # noqa: PTH207


def _rename(labels: Iterable[str], names: Mapping[str, str]) -> list[str]:
    return [names.get(label, label) for label in match_labels(labels, list(names))]
