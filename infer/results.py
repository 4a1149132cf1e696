"""A benchmark's results folder, which can be read without PyTorch.

    results.json                    the index: {"format": 1, "tasks": [TaskResults, ...]}, as the classes below
    results.csv                     one row for each task, subset, model and run
    TASK/NAME-HASH.h5               a scored subset: labelled raw spectra on the task's axis
    TASK/MODEL/runN-HASH.onnx       the best model of a run, with its .classes.json and its .pt checkpoint
    TASK/MODEL/runN-HASH.json       one finished trial, kept so that it is never repeated

Only what the index lists is a current result. Paths in it are relative to the folder, and scores are fractions.
"""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ramankit.errors import RamanError
from ramankit.files import StrPath, write_text
from ramankit.text import spreadsheet_cell

FORMAT = 1
INDEX = "results.json"
GRID_COLUMNS = ("batch_size", "lr", "C", "kernel", "trees", "depth")

Point = dict[str, int | float | str]
"""A grid point: batch_size and lr, C and kernel, or trees and depth. Empty where a recipe chooses for itself."""


@dataclass(frozen=True)
class Subset:
    name: str
    file: str
    count: int
    merges: dict[str, str]  # Labels renamed in both truth and prediction before scoring


@dataclass(frozen=True)
class Score:
    accuracy: float
    macro_f1: float
    classes: list[str]
    confusion: list[list[int]]  # [truth][prediction], in the order of `classes`


@dataclass(frozen=True)
class Cost:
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
    history: list[dict[str, Any]]  # The checkpoint's record of each epoch; empty for svc and forest
    scores: dict[str, Score]  # By subset
    cost: Cost | None = None  # Measured for run 1


@dataclass(frozen=True)
class TaskResults:
    name: str
    published: bool  # One of the paper's four, so that `ramankit.infer.tables.published_scores` applies
    fingerprint: str  # Of the data and settings that all these results share
    recipe: str
    epochs: int | None  # None: the recipe's own
    points: int
    classes: list[str]
    differences: list[str]  # Where the counts of the data differ from the published set's
    subsets: list[Subset]
    results: list[Result]


def is_results_folder(path: StrPath) -> bool:
    return (Path(path) / INDEX).is_file()


def read_results(folder: StrPath) -> list[TaskResults]:
    path = Path(folder) / INDEX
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
    """One flat record for each task, subset, model and run."""
    return [
        {
            "task": task.name,
            "subset": subset.name,
            "model": result.model,
            "run": result.run,
            "accuracy": result.scores[subset.name].accuracy,
            "macro_f1": result.scores[subset.name].macro_f1,
            "validation_accuracy": result.validation_accuracy,
            **{column: result.point.get(column) for column in GRID_COLUMNS},
            "recipe": task.recipe,
            "precision": result.precision,
            "seconds": round(result.seconds, 3),
            "search_seconds": round(result.search_seconds, 3),
            "spectra": subset.count,
            "file": result.file,
        }
        for task in tasks
        for subset in task.subsets
        for result in task.results
    ]


def as_csv(tasks: Iterable[TaskResults]) -> str:
    records = rows(tasks)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(records[:1])
    for record in records:
        writer.writerow(spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in record.values())
    return text.getvalue()


def print_tables(path: StrPath, format: str = "table", device: str = "auto", threads: int | None = None) -> int:
    """Score the folder's ONNX files afresh, print the tables, and return the exit status."""
    from ramankit.infer import tables  # It builds on this module.

    return tables.print_rebuilt(Path(path), format, device, threads)


def _task(subsets: list[Any], results: list[Any], **fields: Any) -> TaskResults:
    return TaskResults(
        subsets=[Subset(**subset) for subset in subsets], results=[_result(**result) for result in results], **fields
    )


def _result(scores: dict[str, Any], cost: dict[str, Any] | None, search: list[Any], **fields: Any) -> Result:
    return Result(
        scores={name: Score(**score) for name, score in scores.items()},
        cost=Cost(**cost) if cost else None,
        search=[(point, accuracy) for point, accuracy in search],
        **fields,
    )
