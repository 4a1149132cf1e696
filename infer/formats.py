"""Writers of results: a row for each spectrum, block by block, or for each group, at the end."""

import csv
import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Protocol, TextIO

from ramankit.errors import UsageError
from ramankit.files import atomic
from ramankit.infer.checks import Check
from ramankit.infer.classifier import Classifier
from ramankit.infer.predictions import Prediction
from ramankit.infer.rows import particle_count_rows, spectrum_heading, spectrum_row, verdict_rows
from ramankit.infer.verdicts import By, Tally, Verdict
from ramankit.text import printable, spreadsheet_cell, table

log = logging.getLogger(__name__)

STYLE_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl", ".xlsx": "xlsx"}
OTHER_WORKBOOKS = (".xls", ".xlsb", ".xlsm", ".ods")
NOT_WRITTEN = (".gz", ".h5", ".tsv")
OPTION_OF_SUFFIX = {".html": "--report", ".png": "--plot", ".svg": "--plot", ".pdf": "--plot"}


class Writer(Protocol):
    def write(self, predictions: Iterable[Prediction], checks: Iterable[Check] = ()) -> None: ...

    def finish(self) -> None: ...


def style_of(output: Path | None, style: str | None) -> str:
    """The style that was asked for, or else the one that the output's suffix stands for."""
    suffix = output.suffix.lower() if output else ""
    if suffix in OTHER_WORKBOOKS:
        raise UsageError(f"{output}: cannot write that kind of workbook; name an .xlsx or a .csv file")
    if style and suffix == ".xlsx":
        raise UsageError(f"{output}: is a workbook's name, so it cannot hold --format {style}")
    if suffix in OPTION_OF_SUFFIX and not style:
        log.warning("%s will hold a table in plain text; did you mean %s?", output, OPTION_OF_SUFFIX[suffix])
    elif suffix in NOT_WRITTEN and not style:
        log.warning("%s will hold a table in plain text; for programs, name a .csv, .jsonl or .xlsx file", output)
    return style or STYLE_OF_SUFFIX.get(suffix, "table")


@contextmanager
def open_writer(
    output: Path | None,
    style: str,
    classifier: Classifier,
    sources: Iterable[object],
    by: By | None = None,
    expected: str | None = None,
) -> Iterator[Writer]:
    """A writer to standard output, or to a file that appears only if the block succeeds."""
    with ExitStack() as stack:
        writer: Writer
        if output and style == "xlsx":
            from ramankit.infer.workbook import open_workbook

            writer = stack.enter_context(open_workbook(output, classifier, by or "file", expected))
        else:
            file = sys.stdout
            if output:
                draft = stack.enter_context(atomic(output))
                file = stack.enter_context(draft.open("w", encoding="utf-8", errors="backslashreplace", newline=""))
            classes, checked = classifier.card.classes, expected is not None
            writer = VerdictWriter(file, style, by) if by else WRITERS[style](file, classes, sources, checked)
        yield writer
        writer.finish()


class TextWriter:
    """`checked` says that checks will come with the predictions."""

    def __init__(self, file: TextIO, classes: Sequence[str], sources: Iterable[object], checked: bool = False) -> None:
        self.file, self.checked = file, checked

    def write(self, predictions: Iterable[Prediction], checks: Iterable[Check] = ()) -> None:
        self._write(zip_longest(predictions, checks))
        self.file.flush()

    def finish(self) -> None:
        pass

    def _write(self, answers: Iterable[tuple[Prediction, Check | None]]) -> None:
        raise NotImplementedError


class JsonLines(TextWriter):
    def _write(self, answers: Iterable[tuple[Prediction, Check | None]]) -> None:
        for prediction, check in answers:
            fields = prediction._asdict()
            if check:
                fields.update(check=check.result, reason=check.reason)
            self.file.write(json.dumps(fields, default=dict) + "\n")


class Csv(TextWriter):
    """The columns are fixed, because a later file may have names or positions where the first has none."""

    def __init__(self, file: TextIO, classes: Sequence[str], sources: Iterable[object], checked: bool = False) -> None:
        super().__init__(file, classes, sources, checked)
        self.rows = csv.writer(file, lineterminator="\n")
        self.rows.writerow(spectrum_heading(checked))

    def _write(self, answers: Iterable[tuple[Prediction, Check | None]]) -> None:
        text = lru_cache(spreadsheet_cell)
        self.rows.writerows(spectrum_row(prediction, check, text, _number) for prediction, check in answers)


class Table(TextWriter):
    """Columns that are aligned without seeing the rows to come."""

    def __init__(self, file: TextIO, classes: Sequence[str], sources: Iterable[object], checked: bool = False) -> None:
        super().__init__(file, classes, sources, checked)
        width = max(len(printable(name)) for name in (*classes, "best_match"))
        self.line = f"{{}}  {{:>6}}  {{:7}}  {{:{width}}}  {{:{width}}}  {{:>10}}  {{:>7}}  {{}}"
        self.source_width = max(len(str(source)) for source in ("source", *sources))
        self.started = False

    def _write(self, answers: Iterable[tuple[Prediction, Check | None]]) -> None:
        for p, check in answers:
            if not self.started:
                self.started, self.source_width = True, max(self.source_width, len(p.source))
                self._row("check", *Prediction._fields[:8])
            result, reason = check or ("", p.reason)
            position = ", ".join(f"{coordinate:g}" for coordinate in p.position)
            remarks = "  ".join(filter(None, (reason, p.name and f"[{p.name}]", position and f"at ({position})")))
            numbers = _number(p.confidence, 3), _number(p.novelty, 3)
            self._row(result, p.source, str(p.index), p.status, p.label, p.best_match, *numbers, remarks)
            for rank, match in enumerate(p.matches, 1):
                similarity = "" if match.similarity is None else f"similarity {match.similarity:.3f}"
                self._row("", "", "", "", f"{rank}.", match.label, _number(match.probability, 3), "", similarity)

    def _row(self, result: str, source: str, *cells: str) -> None:
        self.source_width = max(self.source_width, len(source))
        line = self.line.format(source.ljust(self.source_width), *cells).rstrip()
        self.file.write(printable(f"{result:12}  {line}" if self.checked else line) + "\n")


WRITERS: dict[str, type[TextWriter]] = {"table": Table, "csv": Csv, "jsonl": JsonLines}


class VerdictWriter:
    """A row for each group, file or folder, in one of the styles of `WRITERS`."""

    def __init__(self, file: TextIO, style: str, by: By) -> None:
        self.file, self.style, self.tally = file, style, Tally(by)

    def write(self, predictions: Iterable[Prediction], checks: Iterable[Check] = ()) -> None:
        self.tally.add(predictions, checks)

    def finish(self) -> None:
        verdicts, by = self.tally.finish(), self.tally.by
        if self.style == "jsonl":
            self.file.writelines(json.dumps(_as_json(verdict, by)) + "\n" for verdict in verdicts)
        elif self.style == "csv":
            rows = ([_cell(value, 6) for value in row] for row in verdict_rows(verdicts, by))
            csv.writer(self.file, lineterminator="\n").writerows([map(spreadsheet_cell, row) for row in rows])
        else:
            tables = [verdict_rows(verdicts, by, brief=True)]
            if any(verdict.particles is not None for verdict in verdicts):
                tables.append(particle_count_rows(verdicts, by))
            shown = (table([[_cell(value, 3) for value in row] for row in rows]) for rows in tables)
            print(*shown, sep="\n\n", file=self.file)


def _as_json(verdict: Verdict, by: By) -> dict[str, object]:
    fields = verdict._asdict()
    if verdict.particles is not None:
        fields["particles"] = [particle._asdict() for particle in verdict.particles]
    return {by: fields.pop("name"), **fields}


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:.{digits}g}"
    return "" if value is None else str(value)


def _number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:z.{decimals}f}"
