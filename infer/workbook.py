"""Results as an Excel workbook, which says what model gave them. Rows go to disk as they come."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from itertools import zip_longest
from tempfile import TemporaryDirectory

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from ramankit import __version__
from ramankit.files import StrPath, atomic
from ramankit.infer.checks import Check, check
from ramankit.infer.classifier import Classifier
from ramankit.infer.predictions import Prediction
from ramankit.infer.rows import Row, particle_count_rows, particle_rows, spectrum_heading, spectrum_row, verdict_rows
from ramankit.infer.verdicts import By, Tally
from ramankit.spectra.outputs import check_results_file
from ramankit.text import printable

MOST_ROWS = 1_048_576  # Excel's limit for a sheet
WIDTHS = {
    "source": 32,
    "file": 32,
    "folder": 32,
    "reason": 48,
    "matches": 48,
    "label": 18,
    "best_match": 18,
    "item": 24,
    "value": 70,
}


def write_workbook(
    path: StrPath, answers: Iterable[Prediction], classifier: Classifier, by: By = "file", expected: str | None = None
) -> None:
    """Write the answers that `classifier` gave, their verdicts by group, file or folder, and any particles.

    With `expected`, each spectrum is checked against that label.
    """
    answers = answers if isinstance(answers, Sequence) else list(answers)
    check_results_file(path, {classifier.path, *(answer.source for answer in answers)})
    with open_workbook(path, classifier, by, expected) as workbook:
        workbook.write(answers, check(answers, expected) if expected else ())
        workbook.finish()


@contextmanager
def open_workbook(path: StrPath, classifier: Classifier, by: By, expected: str | None) -> Iterator["Workbook"]:
    """A writer whose file appears under `path` if the block, which ends with `finish()`, succeeds."""
    with atomic(path) as draft, TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch})
        yield Workbook(book, classifier, by, expected)


class Workbook:
    def __init__(self, book: xlsxwriter.Workbook, classifier: Classifier, by: By, expected: str | None) -> None:
        self.book, self.tally = book, Tally(by)
        self.about = list(_about(classifier, expected))  # Now, as the model file may be replaced during a long run.
        self.spectra = _Sheet(book, "Spectra", spectrum_heading(expected is not None))

    def write(self, predictions: Iterable[Prediction], checks: Iterable[Check] = ()) -> None:
        predictions, checks = list(predictions), list(checks)
        self.tally.add(predictions, checks)
        for prediction, checked in zip_longest(predictions, checks):
            self.spectra.append(spectrum_row(prediction, checked, str, _rounded))

    def finish(self) -> None:
        verdicts, by = self.tally.finish(), self.tally.by
        tables = {"Groups": verdict_rows(verdicts, by)}
        if self.tally.finder.maps:
            tables["Particles"] = particle_rows(self.tally.finder.particles)
            tables["Particle counts"] = particle_count_rows(verdicts, by)
        for name, rows in (tables | {"About": iter(self.about)}).items():
            sheet = _Sheet(self.book, name, next(rows))
            for row in rows:
                sheet.append(row)
        try:
            self.book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError behind it, such as a full disk


class _Sheet:
    """A table that goes on in another sheet when one is full."""

    def __init__(self, book: xlsxwriter.Workbook, name: str, heading: Row) -> None:
        self.book, self.name, self.heading = book, name, heading
        self.text = lru_cache(1024)(printable)
        self.sheets = 0
        self._start()

    def append(self, cells: Row) -> None:
        if self.row == MOST_ROWS:
            self._start()
        for column, value in enumerate(cells):
            # Never `write`, which takes text for formulas and links.
            if isinstance(value, str):
                if value:
                    self.sheet.write_string(self.row, column, self.text(value))
            elif isinstance(value, int | float) and math.isfinite(value):
                self.sheet.write_number(self.row, column, value)
        self.row += 1

    def _start(self) -> None:
        self.sheets += 1
        self.sheet = self.book.add_worksheet(f"{self.name} {self.sheets}" if self.sheets > 1 else self.name)
        self.sheet.freeze_panes(1, 0)
        self.sheet.set_row(0, None, self.book.add_format({"bold": True}))
        for column, title in enumerate(map(str, self.heading)):
            self.sheet.set_column(column, column, WIDTHS.get(title, min(max(len(title) + 2, 11), 30)))
        self.row = 0
        self.append(self.heading)


def _about(classifier: Classifier, expected: str | None) -> Iterator[Row]:
    yield "item", "value"
    yield "model", classifier.path
    yield "model SHA-256", classifier.sha256
    yield "training hash", classifier.card.training_hash
    yield "ramankit version", __version__
    yield "written", datetime.now().astimezone().isoformat(" ", "seconds")
    if classifier.threshold is None:
        yield "novelty threshold", classifier.card.novelty_threshold
    else:
        yield "novelty threshold", classifier.threshold
        yield "threshold changed from", classifier.file_threshold
    if expected:
        yield "expected label", expected
    if classifier.card.simulated:
        yield "warning", "The model was trained on simulated spectra; do not rely on it for real samples."
    yield "units", "Positions and sizes are in the units of each file, and areas in their square."


def _rounded(value: float | None, decimals: int) -> float | None:
    return None if value is None else round(value, decimals)
