"""How a table is written: its separator, its decimal mark, and which of its columns hold numbers."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from ramankit.errors import RamanError

from ..options import ReadOptions
from ..spectrum import NoSpectraError

SEPARATORS = "\t;|, "  # In order of preference; a space stands for any run of white space.
NUMBER = re.compile(
    r"\s*[-+\u2212]?(?:\d{1,3}(?:[.,'\xa0\u202f ]\d{3})+|\d+|(?=[.,]\d))(?:[.,]\d*)?(?:[eE][-+]?\d+)?\s*"
)
MISSING = re.compile(r"\s*(|-+|[-+]?(nan|inf|infinity)|n/?a|null|none|#[\w/]+[!?]?)\s*", re.IGNORECASE)
GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}]\d*)?") for mark in ",."}
FRACTION = re.compile(r"(\d+)([eE][-+]?\d+)?")
NEXT_LINE = re.compile(rb"(?:\A|[\r\n])[ \t,;]*?[\r\n]*([^\r\n]+)")
DIGITS_AS_NINES = bytes.maketrans(b"012345678", b"9" * 9)


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int = 0  # Cells in a line of data
    numeric: tuple[int, ...] = ()  # Columns that hold numbers
    decimal: str = "."
    thousands: str = ""
    fractions: frozenset[int] = frozenset()  # Where commas are separators and decimal marks: the cells after a mark

    def split(self, line: str) -> list[str]:
        if '"' in line:
            with suppress(csv.Error):
                return next(csv.reader([line.strip(" ")], delimiter=self.separator, skipinitialspace=True))
        return line.split(None if self.separator == " " else self.separator)

    def cells(self, line: str) -> list[str]:
        cells = self.split(line)
        if self.fractions and len(cells) > max(self.fractions):
            for column in sorted(self.fractions, reverse=True):
                cells[column - 1 : column + 1] = [f"{cells[column - 1]}.{cells[column]}"]
        return cells

    def number(self, cell: str) -> float:
        """The value of a cell, or NaN."""
        if self.thousands:
            cell = cell.replace(self.thousands, "")
        try:
            return math.nan if "_" in cell else float(cell.replace(",", "."))
        except ValueError:
            if not NUMBER.fullmatch(cell):
                return math.nan
        *groups, last = re.split("[.,]", re.sub(r"[\s']", "", unicodedata.normalize("NFKC", cell)))
        return float(f"{''.join(groups)}{'.' * bool(groups)}{last}".replace("\u2212", "-"))

    def is_data(self, line: str) -> bool:
        """Whether a line has numbers, and no words, in the columns that hold numbers."""
        cells = self.cells(line)
        wanted = [cells[column] for column in self.numeric if column < len(cells)]
        found = [cell for cell in wanted if not MISSING.fullmatch(cell)]
        return bool(found) and len(wanted) >= min(2, len(self.numeric)) and all(map(NUMBER.fullmatch, found))


def sniff(head: bytes, options: ReadOptions) -> Dialect:
    """Work out the dialect from lines across the start of a file, most of which are data."""
    sample = _sample(head, 6)
    dialect = _shape(b"\n".join(sample).translate(DIGITS_AS_NINES))
    if dialect.separator == "," and dialect.width > 2 and not any(b"." in line for line in sample):
        dialect = _with_fractions(dialect, head)
    if b"," in head and (dialect.separator != "," or b'"' in head):
        rows = [dialect.split(line.decode()) for line in _sample(head, max(8, 4000 // dialect.width))]
        numbers = [row[column].strip() for row in rows for column in dialect.numeric if column < len(row)]
        dialect = _with_marks(dialect, list(filter(NUMBER.fullmatch, numbers)), options)
    return dialect


def _sample(head: bytes, count: int) -> list[bytes]:
    """Up to `count` evenly spaced lines, or all the lines of a text that has few."""
    step = len(head) // count + 1
    found = [NEXT_LINE.search(head, place) for place in range(step // 2, len(head), step)]
    if len(head) < 4096 or not found[-1]:
        return head.splitlines()
    return [line[1] for line in found if line]


@lru_cache(16)
def _shape(sample: bytes) -> Dialect:
    """The separator is the one that puts most of the sample's digits into cells that are numbers."""
    text = sample.decode()
    best, best_score = None, 0
    for least in (2, 1):  # Numbers in a line of data
        for separator in filter(text.__contains__, SEPARATORS) if least == 2 else "\t;,":
            rows = [Dialect(separator).split(line) for line in text.split("\n")]
            rows = [(row, [bool(NUMBER.fullmatch(cell)) for cell in row]) for row in rows]
            score = 0
            data = [(row, flags) for row, flags in rows if sum(flags) >= least and (least == 2 or flags[0])]
            for row, flags in data:
                score += sum(cell.count("9") for cell, flag in zip(row, flags, strict=True) if flag)
            if score > best_score:
                best, best_score = (separator, [flags for _, flags in data]), score
        if best:
            separator, lines = best
            lines = [flags for flags in lines if 2 * sum(flags) >= max(map(sum, lines))]
            width = max(map(len, lines))
            votes = [sum(column < len(flags) and flags[column] for flags in lines) for column in range(width)]
            return Dialect(
                separator, width, tuple(column for column in range(width) if 2 * votes[column] >= len(lines))
            )
    raise NoSpectraError("holds no table of numbers")


def _with_marks(dialect: Dialect, numbers: Sequence[str], options: ReadOptions) -> Dialect:
    """Tell a decimal comma from a thousands comma by the numbers that can be read only one way."""
    with_comma = [number for number in numbers if "," in number]
    if not with_comma:
        return dialect
    points = [number for number in numbers if "." in number]
    if options.decimal:
        decimal_comma = options.decimal == "comma"
    elif not all(map(GROUPED[","].fullmatch, with_comma)) or (len(with_comma) == len(numbers) and not points):
        decimal_comma = True
    elif points:
        decimal_comma = False
    else:
        raise RamanError(f"{with_comma[0]} could have a decimal comma or a thousands comma; say which with --decimal")
    if not decimal_comma:
        return replace(dialect, thousands=",")
    return replace(dialect, decimal=",", thousands="." if points and all(map(GROUPED["."].fullmatch, points)) else "")


def _with_fractions(dialect: Dialect, head: bytes) -> Dialect:
    """Find decimal commas among separating commas: only the digits after a decimal mark can start with a zero."""
    lines = [dialect.split(line.decode()) for line in head.splitlines()[:2000]]
    rows = [row for row in lines if len(row) == dialect.width]
    if len(rows) < 32 or not NUMBER.fullmatch(rows[0][dialect.numeric[-1]]):  # Or a header names every column.
        return dialect
    fractions: set[int] = set()
    for column in dialect.numeric:
        found = [FRACTION.fullmatch(row[column]) for row in rows]
        digits = {match[1] for match in found if match}
        padded = any(len(text) > 1 and text[0] == "0" for text in digits)
        tenths = dialect.width == 4 and column % 2 == 1 and all(len(text) == 1 for text in digits)
        if all(found) and (padded or tenths) and column - 1 in set(dialect.numeric) - fractions:
            fractions.add(column)
    if not fractions:
        return dialect
    joined = replace(dialect, fractions=frozenset(fractions))
    cells = joined.cells(",".join(rows[-1]))
    return replace(joined, width=len(cells), numeric=tuple(i for i, cell in enumerate(cells) if NUMBER.fullmatch(cell)))
