"""One training at one grid point, and the grid search of a run."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from ramankit.errors import RamanError
from ramankit.files import atomic, write_text
from ramankit.infer.benchmark.results import Point
from ramankit.train import RamanClassifier
from ramankit.train.benchmark import baselines
from ramankit.train.benchmark.data import Pools
from ramankit.train.search import GridSearch
from ramankit.train.settings import Settings


@dataclass(frozen=True)
class Trial:
    task: str
    model: str
    run: int
    point: Point = field(compare=False)
    settings: Settings = field(compare=False)
    stem: Path  # Of its files. The name holds a hash of everything that the outcome depends on.

    @property
    def is_baseline(self) -> bool:
        return self.model in baselines.GRIDS

    @property
    def checkpoint(self) -> Path:
        return self.stem.with_suffix(".pt")

    @property
    def onnx(self) -> Path:
        return self.stem.with_suffix(".onnx")

    def __str__(self) -> str:
        point = "".join(f", {name} {value}" for name, value in self.point.items())
        return f"{self.task}, {self.model}, run {self.run}{point}"


@dataclass(frozen=True)
class Record:
    point: Point
    precision: str
    validation_accuracy: float
    seconds: float
    history: list[dict[str, Any]]


@dataclass(frozen=True)
class Outcome:
    record: Record
    checkpoint: bytes


def execute(trial: Trial, pools: Pools, threads: int | None) -> Outcome | str:
    """Train, or say why that failed. It touches no file of the results folder, so it can run on any machine."""
    if threads:
        torch.set_num_threads(threads)
    try:
        stages = pools.split(trial.settings.seed)
        start = time.perf_counter()
        recipe = baselines.recipe(trial.model, trial.point) if trial.is_baseline else None
        checkpoint = RamanClassifier().fit_stages(stages, trial.settings, recipe).checkpoint_
        card, seconds = checkpoint.card, time.perf_counter() - start
        precision = card.training.get("precision", trial.settings.precision)
        record = Record(trial.point, precision, card.validation["accuracy"], seconds, checkpoint.history)
        return Outcome(record, checkpoint.to_bytes())
    except Exception as error:  # A user's network can raise anything, and must not end the other trials.
        return reason(error)


def reason(error: Exception) -> str:
    return str(error) if isinstance(error, RamanError) else f"{type(error).__name__}: {error}"


class StoredSearch(GridSearch[Trial]):
    """A grid search whose files are its state, so that a later process can take it up."""

    def __init__(self, trials: list[Trial]) -> None:
        super().__init__(trials)
        self.records: dict[Trial, Record] = {}
        for trial in trials:
            with suppress(FileNotFoundError, ValueError, TypeError):  # Never finished, or the record is damaged.
                self._note(trial, Record(**json.loads(trial.stem.with_suffix(".json").read_bytes())))

    def pending(self) -> list[Trial]:
        untried, best = super().pending(), self.best
        if untried or best is None or best.checkpoint.exists() or best.onnx.exists():
            return untried
        return [best]  # It lost an earlier search on a wider grid, and its checkpoint went.

    def enter(self, trial: Trial, outcome: Outcome | str) -> None:
        if isinstance(outcome, str):
            self.records.pop(trial, None)
            self.accuracies[trial] = None
            return
        # In this order, a kill at any moment leaves the best trial on disk with its checkpoint.
        self._note(trial, outcome.record)
        trial.stem.parent.mkdir(parents=True, exist_ok=True)
        if self.best == trial:
            with atomic(trial.checkpoint) as draft:
                draft.write_bytes(outcome.checkpoint)
        write_text(trial.stem.with_suffix(".json"), json.dumps(asdict(outcome.record)))
        for rival in self.points:
            if rival != self.best:
                rival.checkpoint.unlink(missing_ok=True)

    def _note(self, trial: Trial, record: Record) -> None:
        self.records[trial], self.accuracies[trial] = record, record.validation_accuracy
