"""How a table is written: its separator, its decimal mark, and which of its columns hold numbers."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, zip_longest

from ramankit.errors import RamanError

from ..options import ReadOptions
from ..spectrum import NoSpectraError

SEPARATORS = "\t;|, "  # In order of preference; a space stands for any run of white space.
# With the full-width signs of East Asian keyboards, or with the bracket that opens or closes a printed list
NUMBER = re.compile(
    r"\s*+(?:\[++(?!.*\])\s*+)?[-+\u2212\uff0b\uff0d]?(?:\d{1,3}(?:[.,'\xa0\u202f ]\d{3})+|\d+|(?=[.,]\d))"
    r"(?:[.,\uff0e]\d*)?(?:[eE][-+]?\d+)?\s*+\]*+\s*"
)
MISSING = re.compile(r"\s*+(|-+|[-+]?(nan|inf|infinity)|n/?a|null|none|#[\w/]+[!?]?)\s*", re.IGNORECASE)
GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}]\d*)?") for mark in ",."}
FRACTION = re.compile(r"(\d+)([eE][-+]?\d+)?")
NEXT_LINE = re.compile(rb"[\r\n]([^\r\n]+)")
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
        if self.thousands and GROUPED[self.thousands].fullmatch(cell.strip()):
            cell = cell.replace(self.thousands, "")
        try:
            return math.nan if "_" in cell else float(cell.replace(",", "."))
        except ValueError:
            if not NUMBER.fullmatch(cell):
                return math.nan
        *groups, last = re.split("[.,]", re.sub(r"[\s'\[\]]", "", unicodedata.normalize("NFKC", cell)))
        return float(f"{''.join(groups)}{'.' * bool(groups)}{last}".replace("\u2212", "-"))

    def is_data(self, line: str) -> bool:
        """Whether a line has numbers, and no words, in the columns that hold numbers."""
        cells = self.cells(line)
        wanted = [cells[column] for column in self.numeric if column < len(cells)]
        found = [cell for cell in wanted if not MISSING.fullmatch(cell)]
        return bool(found) and len(wanted) >= min(2, len(self.numeric)) and all(map(NUMBER.fullmatch, found))


def is_word(cell: str) -> bool:
    return not (NUMBER.fullmatch(cell) or MISSING.fullmatch(cell))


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
        return list(filter(None, head.splitlines()))[-2000:]
    return [line[1] for line in found if line]


@lru_cache(16)
def _shape(sample: bytes) -> Dialect:
    """The separator is the one that puts most of the sample's digits into cells that are numbers."""
    lines = sample.decode().split("\n")
    tables = {
        separator: [row for row in map(Dialect(separator).split, lines) if _mostly_numbers(row, separator)]
        for separator in SEPARATORS
    }

    def merit(separator: str) -> tuple[bool, int]:
        numbers = [list(filter(NUMBER.fullmatch, row)) for row in tables[separator]]
        several = [row for row in numbers if len(row) > 1]
        return bool(several), sum(cell.count("9") for row in several or numbers for cell in row)

    if merit("\t")[0] and not any(map(_are_numbers, chain(*tables["\t"]))):
        del tables[" "]  # Or the 5 in a label such as "PS 5" would make spaces the better separator.
    separator = max(tables, key=merit)
    flags = [[bool(NUMBER.fullmatch(cell)) for cell in row] for row in tables[separator]]
    if not flags:
        raise NoSpectraError("holds no table of numbers")
    most = max(map(sum, flags))
    votes = list(zip_longest(*(row for row in flags if sum(row) >= max(most / 2, min(most, 2))), fillvalue=False))
    numeric = tuple(column for column, column_votes in enumerate(votes) if 3 * sum(column_votes) >= len(column_votes))
    return Dialect(separator, len(votes), numeric)


def _are_numbers(cell: str) -> bool:
    parts = cell.split()
    return len(parts) > 1 and all(map(NUMBER.fullmatch, parts))


def _mostly_numbers(row: list[str], separator: str) -> bool:
    """Whether a line could be data. A sentence with numbers in it is not, and nor is a setting with its value."""
    numbers = sum(map(bool, map(NUMBER.fullmatch, row)))
    words = sum(map(is_word, row))
    return numbers > 1 and (separator != " " or numbers >= words) if words else numbers > 0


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
