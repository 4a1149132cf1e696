"""A benchmark's results folder, which can be read without PyTorch.

    results.json                    the index: {"format": 1, "tasks": [TaskResults, ...]}, as the classes below
    results.csv                     one row for each task, subset, model and run
    TASK/NAME-HASH.h5               a scored subset: labelled raw spectra on the task's axis
    TASK/MODEL/runN-HASH.onnx       the best model of a run, with its .classes.json and its .pt checkpoint
    TASK/MODEL/runN-HASH.json       one finished trial, kept so that it is never repeated
    TASK/MODEL/answers-runN.csv     a cross-validation's out-of-fold answers, with their .groups.csv

Each fold of a cross-validation is a task of its own, with one subset. NAME-HASH.json lists its origins.
Only what the index lists is a current result. Paths in it are relative to the folder, and scores are fractions.
"""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from ramankit.errors import RamanError
from ramankit.files import StrPath, write_text
from ramankit.text import spreadsheet_cell

FORMAT = 1
INDEX = "results.json"
COLUMNS = (
    *("task", "subset", "model", "run", "accuracy", "macro_f1", "validation_accuracy"),
    *("batch_size", "lr", "C", "kernel", "trees", "depth"),
    *("recipe", "precision", "seconds", "search_seconds", "spectra", "file", "balanced_accuracy", "components"),
)

Point = dict[str, int | float | str]
"""A grid point: batch_size and lr, C and kernel, trees and depth, or components. Empty where a recipe chooses."""


@dataclass(frozen=True)
class Subset:
    name: str
    file: str
    count: int
    merges: dict[str, str]  # Labels renamed in both the label and the best match before scoring


@dataclass(frozen=True)
class Score:
    accuracy: float
    macro_f1: float
    classes: list[str]
    confusion: list[list[int]]  # [truth][prediction], in the order of `classes`
    support: list[int] | None = None  # Spectra of each class, the invalid ones included. ramankit 0.2 left it out.

    @property
    def balanced_accuracy(self) -> float:
        support = self.support or map(sum, self.confusion)
        return fmean(self.confusion[number][number] / count for number, count in enumerate(support) if count)


@dataclass(frozen=True)
class Footprint:
    parameters: int
    macs: int
    latency_ms: float  # Median for one spectrum
    device: str


@dataclass(frozen=True)
class Result:
    """The best model of one run."""

    model: str
    run: int  # From 1. Run 1 searches the grid; the others repeat its best point on other splits.
    file: str
    point: Point
    precision: str
    validation_accuracy: float
    seconds: float  # Training this model
    search_seconds: float  # Training every point that it competed with, itself included
    search: list[tuple[Point, float | None]]  # Validation accuracy of each of those points; None if it failed
    history: list[dict[str, Any]]  # The checkpoint's record of each epoch; empty for a baseline
    scores: dict[str, Score]  # By subset
    cost: Footprint | None = None  # Measured for run 1


@dataclass(frozen=True)
class Pooled:
    """One run of a model in every fold of a cross-validation, scored on all its out-of-fold answers together."""

    model: str
    run: int
    file: str  # The answers
    scores: dict[str, Any]  # As `raman-infer evaluate --format json` gives them


@dataclass(frozen=True)
class TaskResults:
    name: str
    published: bool  # One of the paper's four, so that there are published scores
    fingerprint: str  # Of the data and settings that all these results share
    recipe: str
    epochs: int | None  # None: the recipe's own
    points: int
    classes: list[str]
    differences: list[str]  # Where the counts of the data differ from the published set's
    subsets: list[Subset]
    results: list[Result]
    folds: int = 0  # Of its cross-validation
    pooled: list[Pooled] = field(default_factory=list)
    fold_of: str = ""  # For a fold, the task that it belongs to


def is_results_folder(path: StrPath) -> bool:
    return (Path(path) / INDEX).is_file()


def read_results(folder: StrPath) -> list[TaskResults]:
    path = Path(folder) / INDEX
    if not path.is_file():
        raise RamanError(f"{folder}: is no results folder, as it holds no {INDEX}")
    try:
        index = json.loads(path.read_text(encoding="utf-8"))
        if index["format"] != FORMAT:
            raise RamanError(f"{path}: is in format {index['format']}, and this ramankit reads format {FORMAT}")
        return [_task(**task) for task in index["tasks"]]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RamanError(f"{path}: is damaged, or is not the index of a ramankit benchmark ({error!r})") from error


def write_results(folder: StrPath, tasks: list[TaskResults]) -> None:
    write_text(Path(folder) / INDEX, json.dumps({"format": FORMAT, "tasks": list(map(asdict, tasks))}))
    write_text(Path(folder) / "results.csv", as_csv(tasks))


def rows(tasks: Iterable[TaskResults]) -> list[dict[str, Any]]:
    """One flat record for each task, subset, model and run. A cross-validation is one subset, of all its folds."""
    records = []
    for task in tasks:
        for subset in () if task.fold_of else task.subsets:
            records += [_record(task, subset, result) for result in task.results]
        for pooled in task.pooled:
            known = {"task": task.name, "subset": "cross_validation", "recipe": task.recipe}
            records.append(known | vars(pooled) | pooled.scores)
    return [{column: record.get(column) for column in COLUMNS} for record in records]


def _record(task: TaskResults, subset: Subset, result: Result) -> dict[str, Any]:
    score = result.scores[subset.name]
    return {
        **vars(result),
        **result.point,
        **vars(score),
        "task": task.name,
        "subset": subset.name,
        "recipe": task.recipe,
        "seconds": round(result.seconds, 3),
        "search_seconds": round(result.search_seconds, 3),
        "spectra": subset.count,
        "balanced_accuracy": score.balanced_accuracy,
    }


def as_csv(tasks: Iterable[TaskResults]) -> str:
    records = rows(tasks)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(records[:1])
    for record in records:
        writer.writerow(spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in record.values())
    return text.getvalue()


def _task(subsets: list[Any], results: list[Any], pooled: Iterable[Any] = (), **fields: Any) -> TaskResults:
    return TaskResults(
        subsets=[Subset(**subset) for subset in subsets],
        results=[_result(**result) for result in results],
        pooled=[Pooled(**each) for each in pooled],
        **fields,
    )


def _result(scores: dict[str, Any], cost: dict[str, Any] | None, search: list[Any], **fields: Any) -> Result:
    return Result(
        scores={name: Score(**score) for name, score in scores.items()},
        cost=Footprint(**cost) if cost else None,
        search=[(point, accuracy) for point, accuracy in search],
        **fields,
    )
