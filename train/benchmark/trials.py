"""One training at one grid point, and the contest between those of a run."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from ramankit.errors import RamanError
from ramankit.files import atomic, write_text
from ramankit.infer.results import Point
from ramankit.train import RamanClassifier
from ramankit.train.benchmark import baselines
from ramankit.train.benchmark.data import Pools
from ramankit.train.settings import Settings


@dataclass(frozen=True)
class Trial:
    task: str
    model: str
    run: int
    point: Point
    settings: Settings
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
        if trial.is_baseline:
            checkpoint = baselines.train(trial.model, trial.point, stages[-1], trial.settings)
        else:
            checkpoint = RamanClassifier().fit_stages(stages, trial.settings).checkpoint_
        card, seconds = checkpoint.card, time.perf_counter() - start
        precision = card.training.get("precision", trial.settings.precision)
        record = Record(trial.point, precision, card.validation["accuracy"], seconds, checkpoint.history)
        return Outcome(record, checkpoint.to_bytes())
    except Exception as error:  # A user's network can raise anything, and must not end the other trials.
        return reason(error)


def reason(error: Exception) -> str:
    return str(error) if isinstance(error, RamanError) else f"{type(error).__name__}: {error}"


@dataclass
class Contest:
    """The trials that compete for one result. Their files are its state, so a later process can take it up."""

    trials: list[Trial]
    records: dict[Path, Record] = field(default_factory=dict)
    failed: set[Path] = field(default_factory=set)

    def __post_init__(self) -> None:
        for trial in self.trials:
            try:
                self.records[trial.stem] = Record(**json.loads(trial.stem.with_suffix(".json").read_bytes()))
            except (FileNotFoundError, ValueError, TypeError):  # Never finished, or the record is damaged.
                continue

    @property
    def leader(self) -> Trial | None:
        """The best so far by validation accuracy. Of equals, the first in the grid, whichever finished first."""
        finished = [trial for trial in self.trials if trial.stem in self.records]
        return max(finished, key=lambda trial: self.records[trial.stem].validation_accuracy, default=None)

    def pending(self) -> list[Trial]:
        leader, rivals = self.leader, self.trials
        if leader and self.records[leader.stem].validation_accuracy == 1:  # No later point can beat it.
            rivals = rivals[: rivals.index(leader)]
        untried = [trial for trial in rivals if trial.stem not in self.records and trial.stem not in self.failed]
        if untried or leader is None or leader.checkpoint.exists() or leader.onnx.exists():
            return untried
        return [leader]  # It lost an earlier contest on a wider grid, and its checkpoint went.

    def enter(self, trial: Trial, outcome: Outcome | str) -> None:
        if isinstance(outcome, str):
            self.records.pop(trial.stem, None)
            self.failed.add(trial.stem)
            return
        # In this order, a kill at any moment leaves the leader on disk with its checkpoint.
        self.records[trial.stem] = outcome.record
        trial.stem.parent.mkdir(parents=True, exist_ok=True)
        if self.leader == trial:
            with atomic(trial.checkpoint) as draft:
                draft.write_bytes(outcome.checkpoint)
        write_text(trial.stem.with_suffix(".json"), json.dumps(asdict(outcome.record)))
        for rival in self.trials:
            if rival != self.leader:
                rival.checkpoint.unlink(missing_ok=True)
