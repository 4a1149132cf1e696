"""Predictions as text, written block by block."""

import csv
import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TextIO

from ramankit.infer.predictions import Prediction
from ramankit.text import printable, spreadsheet_cell


class Writer:
    def __init__(self, file: TextIO, classes: Sequence[str], sources: Iterable[object]) -> None:
        self.file = file

    def write(self, predictions: Iterable[Prediction]) -> None:
        raise NotImplementedError


class JsonLines(Writer):
    def write(self, predictions: Iterable[Prediction]) -> None:
        self.file.writelines(json.dumps(prediction._asdict(), default=dict) + "\n" for prediction in predictions)


class Csv(Writer):
    """The columns are fixed, because a later file may have names or positions where the first has none."""

    COLUMNS = (
        *("source", "index", "status", "label", "best_match", "confidence", "novelty", "reason", "name", "x", "y", "z"),
        *("cause", "components", "shares", "matches", "coverage", "axis_shift", "group", "unexplained"),
    )

    def __init__(self, file: TextIO, classes: Sequence[str], sources: Iterable[object]) -> None:
        self.rows = csv.writer(file, lineterminator="\n")
        self.rows.writerow(self.COLUMNS)

    def write(self, predictions: Iterable[Prediction]) -> None:
        text = lru_cache(spreadsheet_cell)
        self.rows.writerows(
            (
                *(text(p.source), p.index, p.status, text(p.label), text(p.best_match)),
                *(_number(p.confidence, 6), _number(p.novelty, 6), text(p.reason), text(p.name)),
                *(*p.position, "", "", "")[:3],
                p.cause,
                text("+".join([part.label for part in p.components])),
                "+".join([f"{part.share:.3g}" for part in p.components]),
                *(text(_hit_list(p)) if p.matches else "", _number(p.coverage, 3), _number(p.axis_shift, 1)),
                *(text(p.group), _number(p.unexplained, 3)),
            )
            for p in predictions
        )


class Table(Writer):
    """Columns that are aligned without seeing the rows to come."""

    def __init__(self, file: TextIO, classes: Sequence[str], sources: Iterable[object]) -> None:
        super().__init__(file, classes, sources)
        width = max(len(printable(name)) for name in (*classes, "best_match"))
        self.line = f"{{}}  {{:>6}}  {{:7}}  {{:{width}}}  {{:{width}}}  {{:>10}}  {{:>7}}  {{}}"
        self.source_width = max(len(str(source)) for source in ("source", *sources))
        self.started = False

    def write(self, predictions: Iterable[Prediction]) -> None:
        for p in predictions:
            if not self.started:
                self.started, self.source_width = True, max(self.source_width, len(p.source))
                self._row(*Prediction._fields[:8])
            position = ", ".join(f"{coordinate:g}" for coordinate in p.position)
            remarks = "  ".join(filter(None, (p.reason, p.name and f"[{p.name}]", position and f"at ({position})")))
            numbers = _number(p.confidence, 3), _number(p.novelty, 3)
            self._row(p.source, str(p.index), p.status, p.label, p.best_match, *numbers, remarks)
            for rank, match in enumerate(p.matches, 1):
                similarity = "" if match.similarity is None else f"similarity {match.similarity:.3f}"
                self._row("", "", "", f"{rank}.", match.label, _number(match.probability, 3), "", similarity)

    def _row(self, source: str, *cells: str) -> None:
        self.source_width = max(self.source_width, len(source))
        self.file.write(printable(self.line.format(source.ljust(self.source_width), *cells).rstrip()) + "\n")


WRITERS: dict[str, type[Writer]] = {"table": Table, "csv": Csv, "jsonl": JsonLines}


def _hit_list(prediction: Prediction) -> str:
    """As in `PE (0.912, 0.985); PP (0.071, 0.640)`: the probability, then any similarity."""
    return "; ".join(
        f"{match.label} ({', '.join(filter(None, [_number(match.probability, 3), _number(match.similarity, 3)]))})"
        for match in prediction.matches
    )


def _number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"
