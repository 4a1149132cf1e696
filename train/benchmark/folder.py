"""Keeping the results folder: its index, its scored subsets, and nothing that is no longer needed."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ramankit.errors import UsageError
from ramankit.files import write_text
from ramankit.infer.answers import Origin
from ramankit.infer.benchmark.results import (
    INDEX,
    Pooled,
    Result,
    Subset,
    TaskResults,
    is_results_folder,
    read_results,
    write_results,
)
from ramankit.spectra import Spectra, write
from ramankit.train.benchmark.data import digest
from ramankit.train.benchmark.experiment import slug

log = logging.getLogger(__name__)

CACHE = ".cache"
HEX = "[0-9a-f]"


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.cache = path / CACHE
        self.tasks = {task.name: task for task in read_results(path)}

    def store_subset(
        self, task: str, name: str, spectra: Spectra, merges: dict[str, str], origins: Sequence[Origin] = ()
    ) -> Subset:
        content = digest(hashlib.sha256(spectra.intensities.data).hexdigest(), spectra.axis.tolist(), spectra.labels)
        file = f"{slug(task)}/{slug(name)}-{content}.h5"
        (self.path / file).parent.mkdir(exist_ok=True)
        write(self.path / file, spectra)
        if origins:
            write_text((self.path / file).with_suffix(".json"), json.dumps(origins))
        return Subset(name, file, len(spectra), merges)

    def open_task(self, task: TaskResults) -> None:
        """List a task. Its earlier results stay listed only if they came from the same data and settings."""
        earlier = self.tasks.get(task.name)
        if earlier and earlier.fingerprint == task.fingerprint:
            return
        self._list(task)
        if earlier:
            log.info("%s: the data or settings changed, so its earlier results leave the tables", task.name)
            self._remove_files(earlier, {subset.file for subset in task.subsets})

    def folds(self, task: str) -> list[TaskResults]:
        return [fold for fold in self.tasks.values() if fold.fold_of == task]

    def keep_folds(self, task: str, names: Sequence[str]) -> None:
        """Drop the folds of an earlier cross-validation that had more."""
        for fold in self.folds(task):
            if fold.name not in names:
                del self.tasks[fold.name]
                self._list(self.tasks[task])
                self._remove_files(fold, set())

    def set_pooled(self, task: str, model: str, pooled: list[Pooled], order: list[str]) -> None:
        others = [each for each in self.tasks[task].pooled if each.model != model]
        self._list(replace(self.tasks[task], pooled=_ordered(others + pooled, order)))

    def results(self, task: str, model: str) -> list[Result]:
        return [result for result in self.tasks[task].results if result.model == model]

    def set_results(self, task: str, model: str, results: list[Result], order: list[str]) -> None:
        others = [result for result in self.tasks[task].results if result.model != model]
        self._list(replace(self.tasks[task], results=_ordered(others + results, order)))

    def prune(self, task: str, model: str, needed: set[Path]) -> None:
        """Delete the checkpoints of models that are no longer listed. Their ONNX files and records stay."""
        needed = needed | {(self.path / result.file).with_suffix(".pt") for result in self.results(task, model)}
        for path in set((self.path / slug(task) / slug(model)).glob(f"run*-{12 * HEX}.pt")) - needed:
            path.unlink()

    def remove_drafts(self) -> None:
        """Delete the half-written files of a process that was killed."""
        draft = f".{8 * HEX}.part."
        for pattern in (
            f"{draft}results.*",
            f"{draft}report.html",
            *(f"{name}/**/{draft}*" for name in (CACHE, *map(slug, self.tasks))),
        ):
            for path in self.path.glob(pattern):
                path.unlink()

    def _remove_files(self, task: TaskResults, kept: set[str]) -> None:
        """Delete a task's subsets and out-of-fold answers, which no longer describe its data."""
        home = self.path / slug(task.name)
        stale = [home / Path(subset.file).name for subset in task.subsets if subset.file not in kept]
        for path in [*stale, *(path.with_suffix(".json") for path in stale), *home.glob("*/answers-run*.csv")]:
            path.unlink(missing_ok=True)

    def _list(self, task: TaskResults) -> None:
        self.tasks[task.name] = task
        write_results(self.path, list(self.tasks.values()))


def _ordered[R: (Result, Pooled)](results: list[R], order: list[str]) -> list[R]:
    """Models come in `order`, whichever finished first, after any that are not in it."""
    places = {name: place for place, name in enumerate(order)}
    return sorted(results, key=lambda result: (places.get(result.model, -1), result.model, result.run))


@contextmanager
def claim(path: Path) -> Iterator[ResultsFolder]:
    """Open or start a results folder, for this process alone."""
    if not is_results_folder(path):
        for name in ("results.csv", "report.html"):
            if (path / name).exists():
                raise UsageError(f"{path}: holds a {name} but no {INDEX}; choose another folder for --out")
        if path.is_file():
            raise UsageError(f"{path}: is a file; --out names a folder")
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"{path}: another benchmark is running in this folder") from None
    try:
        if not is_results_folder(path):
            write_results(path, [])
        folder = ResultsFolder(path)
        folder.remove_drafts()
        yield folder
    finally:
        lock.release()
