"""Deciding whether a table's spectra run along its rows or down its columns."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ramankit.errors import RamanError

from ..axes import MAX_SHIFT, MIN_POINTS, Likeness, is_metadata, likeness, placeholders
from ..options import ReadOptions
from ..spectrum import Axis
from ..vocabulary import field_of, heads_axis, names_axis, subject_rank, unit_of
from .dialect import NUMBER, Dialect
from .text import HEAD

# "X200.5" from R, "x200_5" from MATLAB, "wn_200.5", "200.5 cm-1", "px12"
DECORATED = re.compile(r"\s*([^\d]{0,24}?)(-?\d+(?:[.,_\uff0e]\d+)?)(\D{0,8}(?:-1\W?)?)\s*")
MAX_LINES = 2000
NO_CHANCE = 8  # Fewer intensities than this may be in order by chance.


@dataclass(frozen=True)
class Header:
    """The line that heads a table with one spectrum a row."""

    dialect: Dialect
    cells: list[str]
    columns: list[int]  # Those that hold intensities
    axis: Axis | None
    unit: str | None
    likeness: Likeness
    notes: str = ""  # The text above it
    end: int = 0  # Where the rows start, in bytes


def find_header(head: bytes, dialect: Dialect, options: ReadOptions) -> Header | None:
    """The header of a table with one spectrum a row, or None if the spectra run down the columns."""
    if options.layout == "columns" or (len(dialect.numeric) < 3 and options.layout is None):
        return None
    lines = head.splitlines(keepends=True)[:MAX_LINES]
    candidates: dict[int, Header] = {}
    for number, line in enumerate(lines):
        cells = dialect.split(line.decode().rstrip("\r\n").removeprefix("# "))
        if sum(map(bool, map(str.strip, cells))) >= max(3, len(dialect.numeric) / 2):
            candidates[number] = as_header(cells, dialect, options)
            if len(candidates) == 3:
                break
    if not candidates:
        return None

    def merit(number: int) -> tuple[bool, Likeness, bool]:
        header = candidates[number]
        likeness = min(header.likeness, Likeness.ORDERED)
        return likeness == Likeness.ORDERED and header.unit == "cm-1", likeness, header.axis is None

    number = max(candidates, key=merit)
    header = candidates[number]
    notes, is_whole = b"".join(lines[:number]).decode(), len(head) < HEAD
    body = lines[number + 1 if header.likeness or not dialect.is_data(lines[number].decode()) else min(candidates) :]
    if options.layout is None and not _along_rows(header, notes, body, options, is_whole):
        return None
    if header.likeness == Likeness.NONE:  # No axis: the line is headings, or already data.
        number = min(candidates)
        header = replace(candidates[number], columns=list(dialect.numeric), axis=None)
        if dialect.is_data(lines[number].decode()):
            number, header = number - 1, replace(header, cells=[""] * len(header.cells))
        header = replace(header, columns=[i for i in header.columns if not _field(header.cells, i, options)])
    elif below := next(filter(bytes.strip, lines[number + 1 :]), None):
        header = _widened(header, lines[number].decode().rstrip("\r\n"), below.decode().rstrip("\r\n"))
    return replace(header, notes=notes, end=sum(map(len, lines[: number + 1])))


def _widened(header: Header, line: str, below: str) -> Header:
    """Add the headings that are missing: R omits the first, and other programs leave last columns unnamed."""
    dialect, named = header.dialect, len(header.cells)
    written, data = len(dialect.split(line)), dialect.split(below)
    if written + 1 == dialect.width and dialect.numeric[-1] == written:
        first, ends_in_integer = header.columns[0], data[-1].strip().isdigit() and not data[0].strip().isdigit()
        is_last = ends_in_integer and NUMBER.fullmatch(data[0])  # Intensities, and then a class number
        if (
            (first == 0 and not is_last)
            or first not in dialect.numeric
            or line.startswith('"')
            or data[0].strip() == "1"
        ):
            return replace(header, cells=["", *header.cells], columns=[column + 1 for column in header.columns])
    filled = max((column + 1 for column, cell in enumerate(data) if cell.strip()), default=0)
    # Many more cells than headings are damage, or decimal commas.
    width = min(dialect.width, max(written, filled if filled <= named + 3 else 0))
    return replace(header, cells=header.cells + [""] * (width - named))


def _field(cells: list[str], column: int, options: ReadOptions) -> str | None:
    if column >= len(cells) or re.search(r"\d", cells[column]):
        return None
    return field_of(cells[column], options) or (None if subject_rank(cells[column]) is None else "groups")


def as_header(cells: list[str], dialect: Dialect, options: ReadOptions) -> Header:
    """Read a line as if it held the axis."""
    while cells and not cells[-1].strip():
        cells = cells[:-1]
    numbers = {column: cell for column, cell in enumerate(cells) if NUMBER.fullmatch(cell)}
    decoration = ""
    if 2 * len(numbers) < len(dialect.numeric):
        found = {column: match for column, cell in enumerate(cells) if (match := DECORATED.fullmatch(cell))}
        for (before, after), count in Counter(match.group(1, 3) for match in found.values()).most_common(1):
            if 2 * count >= len(dialect.numeric):
                numbers = {i: m[2].replace("_", ".") for i, m in found.items() if m.group(1, 3) == (before, after)}
                decoration = f"{before} {after}"
    axis = np.array([dialect.number(cell) for cell in numbers.values()])
    if (
        dialect.thousands and np.abs(axis).max(initial=0) > 10 * MAX_SHIFT
    ):  # Headings are text, with marks of their own.
        axis = np.array([replace(dialect, thousands="").number(cell) for cell in numbers.values()])
    skip = placeholders(axis)
    columns, axis = list(numbers)[skip:], axis[skip:]
    cells = ["" if column in list(numbers)[:skip] else cell for column, cell in enumerate(cells)] if skip else cells

    others = [cell for column, cell in enumerate(cells) if column not in numbers]
    # A lone "Wavelength" before the numbers is their name. Among other headings it is a column like them.
    lone = [cell for cell in others if cell.strip()]
    unit = unit_of(decoration) or (unit_of(lone[0]) if len(lone) == 1 and names_axis(lone[0]) else None)
    labelled = any(field_of(cell, options) == "labels" for cell in others)
    kind = likeness(axis) if len(axis) >= (3 if labelled or options.layout else NO_CHANCE) else Likeness.NONE
    if kind == Likeness.NONE and labelled and len(set(axis)) >= MIN_POINTS:  # Columns sorted as text, or shuffled
        kind = Likeness.ORDERED
    return Header(dialect, cells, columns, axis if kind or not others else None, unit, kind)


def _along_rows(header: Header, notes: str, below: list[bytes], options: ReadOptions, is_whole: bool) -> bool:
    """Compare the header with the columns at the table's edges: the better axis wins."""
    dialect, across = header.dialect, header.likeness
    spectral = set(header.columns) if across else set()
    headings = {column: cell for column, cell in enumerate(header.cells) if column not in spectral and cell.strip()}
    if across >= Likeness.ORDERED and (
        "#AxisType" in notes or any(field_of(cell, options) in ("labels", "groups") for cell in headings.values())
    ):
        return True

    rows = [dialect.cells(line.decode()) for line in below]
    down, length, named = Likeness.NONE, 0, False
    for column in {*range(min(4, dialect.width)), dialect.width - 1}:
        heading = headings.get(column, "")
        is_axis = heads_axis(heading)
        if across == Likeness.SPECTRAL and not is_axis and (column > 0 or headings):
            continue
        if across and not is_axis and field_of(heading, options):
            continue
        values = np.array([dialect.number(row[column]) for row in rows if column < len(row)])
        count = int(np.isfinite(values).sum())
        if count >= (2 if is_axis or not across else NO_CHANCE) and (kind := likeness(values)) > down:
            down, length, named = kind, count, names_axis(heading)
    if named and down >= max(across, Likeness.ORDERED):
        return False
    if not across:
        wide = len(dialect.numeric) >= MIN_POINTS and not any(map(heads_axis, headings.values()))
        return wide and (not down or length < NO_CHANCE or (is_whole and is_metadata(down, length, dialect.width)))
    if across == down > Likeness.COUNTS and min(length, len(header.columns)) >= MIN_POINTS:
        raise RamanError("the first row and the first column could each be the axis; say which with --layout")
    return (across, len(header.columns)) > (down, length)
