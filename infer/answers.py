"""An evaluation's answer for each spectrum and each group, as CSV files for a study's own statistics."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ramankit.errors import UsageError
from ramankit.files import StrPath, atomic_set
from ramankit.infer.components import ComponentEvaluation
from ramankit.infer.evaluation import Evaluation
from ramankit.spectra import Spectra
from ramankit.text import spreadsheet_cell

MOST_PROBABILITIES = 100  # With more classes, they get no column each.


class Origin(NamedTuple):
    """Where a spectrum came from."""

    source: str
    position: int  # In the file, from 0
    name: str = ""

    def __str__(self) -> str:
        return f"{self.source} #{self.position} {self.name}".strip()


def origins_of(parts: Iterable[Spectra]) -> list[Origin]:
    return [
        Origin(part.source, part.first_index + row, part.names[row] if part.names else "")
        for part in parts
        for row in range(len(part))
    ]


def answer_paths(path: StrPath) -> tuple[Path, Path]:
    """The files that `write_answers` may write: by spectrum, and by group."""
    if Path(path).suffix.lower() != ".csv":
        raise UsageError(f"{path}: the answers' name must end in .csv")
    return Path(path), Path(path).with_suffix(".groups.csv")


def write_answers(path: StrPath, evaluation: Evaluation, origins: Sequence[Origin]) -> list[Path]:
    """Write NAME.csv and NAME.groups.csv, and return their paths.

    Without groups the second has only its heading, so that an earlier run's never stays beside the first.
    """
    paths = answer_paths(path)
    _write_tables(paths, (_by_spectrum(evaluation, origins), _by_group(evaluation)))
    return list(paths)


def write_components(path: StrPath, evaluation: ComponentEvaluation, origins: Sequence[Origin]) -> None:
    """Each mixture's true and found components."""
    heading = "source", "index", "name", "group", "status", "true_components", "components", "right"
    columns = (origins, evaluation.groups, evaluation.statuses, evaluation.true, evaluation.found, evaluation.exact)
    rows = (
        (*origin, group, status, "+".join(sorted(true)), "+".join(sorted(found)), int(exact))
        for origin, group, status, true, found, exact in zip(*columns, strict=True)
    )
    _write_tables([Path(path)], [[heading, *rows]])


def _write_tables(paths: Sequence[Path], tables: Iterable[Iterable[Sequence[object]]]) -> None:
    with atomic_set(paths) as drafts:
        for draft, rows in zip(drafts, tables, strict=True):
            cells = ([spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(cells)


def _by_spectrum(evaluation: Evaluation, origins: Sequence[Origin]) -> Iterator[Sequence[object]]:
    yield "source", "index", "name", "group", "status", *_heading(evaluation)
    groups = evaluation.groups or [""] * len(origins)
    for origin, group, status, answer in zip(origins, groups, evaluation.statuses, _answers(evaluation), strict=True):
        yield *origin, group, status, *answer


def _by_group(evaluation: Evaluation) -> Iterator[Sequence[object]]:
    yield "group", "spectra", "answered", *_heading(evaluation)
    if evaluation.votes:
        for group, answer in zip(evaluation.by_group(), _answers(evaluation.votes), strict=True):
            yield group["group"], group["spectra"], group["answered"], *answer


def _heading(evaluation: Evaluation) -> list[str]:
    names = evaluation.classes[: _probabilities(evaluation)]
    return ["true_label", "best_match", "right", "confidence", *(f"p({name})" for name in names)]


def _answers(evaluation: Evaluation) -> Iterator[list[object]]:
    names, columns = evaluation.classes, _probabilities(evaluation)
    for row, (true, predicted) in enumerate(zip(evaluation.y_true.tolist(), evaluation.y_pred.tolist(), strict=True)):
        # Every digit of a float32, as rounding would tie the surest answers in a ROC curve.
        numbers = [evaluation.confidence[row], *evaluation.probabilities[row, :columns]]
        if predicted < 0:
            yield [names[true], "", 0, *[""] * len(numbers)]
        else:
            yield [names[true], names[predicted], int(true == predicted), *numbers]


def _probabilities(evaluation: Evaluation) -> int:
    known = len(evaluation.classes) - evaluation.foreign
    return known if known <= MOST_PROBABILITIES else 0
