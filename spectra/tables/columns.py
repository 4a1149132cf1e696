"""Tables whose spectra run down the columns: side by side, or one below another (long form), which is streamed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ramankit.errors import RamanError
from ramankit.text import counted

from ..limits import MAX_NUMBERS
from ..options import ReadOptions
from ..remarks import joined, left_out, not_numbers
from ..spectrum import TEXT_FIELDS, NoSpectraError, Recording
from ..vocabulary import NOT_RAMAN, coordinate_of, field_of, is_infrared, unit_of
from .dialect import NUMBER, Dialect, is_word
from .headings import LINE, Headings, headings, table_start
from .long_form import Keys, cut, finished_lines
from .parsing import Block, parse, without_footer
from .roles import Columns, Roles, assign_roles
from .text import HEAD

GRID_PLACE = re.compile(r"\((\d+)/(\d+)\)$")  # WITec ends the name of each spectrum in a map with (x/y).
MAX_LONG_WIDTH = 64  # Columns. A wider table has its spectra side by side.
REMARK = re.compile(rb"^[^\w\n]*[A-Za-z].*", re.MULTILINE)


def read_columns(head: bytes, rest: Iterator[bytes], dialect: Dialect, options: ReadOptions) -> Iterator[Recording]:
    start = table_start(head, dialect)
    titles = headings(head[:start], dialect, options)
    first = dialect.cells(LINE.match(head, start)[1].decode()) if len(dialect.numeric) < dialect.width else []  # type: ignore[index]
    table = _Table(replace(dialect, width=len(titles.columns)), titles, first, options)
    above = head[:start].rstrip().splitlines()[-1].decode() if head[:start].strip() else ""
    if _is_damaged_data(above, dialect, titles):
        table.bad_lines.append(above)
    footer: list[bytes] = []
    notes = _notes([head[:start]])
    for chunk in without_footer(chain([head[start:]], rest), dialect, footer):
        if table.size > HEAD // 4:  # More lines follow, and there are enough to tell the columns' roles.
            yield from table.take(notes, last=False)
        table.add(chunk)
    sections = REMARK.findall(head[start:]) if table.has_faults else []  # Each section may have its own header.
    yield from table.take(_notes([head[:start], *footer, *sections]), last=True)


def _is_damaged_data(line: str, dialect: Dialect, titles: Headings) -> bool:
    """Whether the line above the data is its first line with a bad cell, and not headings or a setting."""
    cells = [cell.strip() for cell in dialect.cells(line)]
    if len(cells) != dialect.width or cells in (list(titles.columns), *titles.rows.values()):
        return False
    numbers = sum(bool(NUMBER.fullmatch(cells[column])) for column in dialect.numeric)
    return 0 < numbers == len(dialect.numeric) - 1 and (any(titles.columns) or not is_word(cells[0]))


def _notes(lines: list[bytes]) -> str:
    notes = b"\n".join(lines).decode().replace("\r", "\n")
    if is_infrared(notes):
        raise RamanError(NOT_RAMAN)
    return notes


class _Table:
    """The lines that have been parsed, and not yet passed on as spectra."""

    def __init__(self, dialect: Dialect, titles: Headings, first: Sequence[str], options: ReadOptions) -> None:
        self.dialect, self.titles, self.options = dialect, titles, options
        self.texts = [
            column
            for column, name in enumerate(titles.columns)
            if (name and field_of(name, options) in ("labels", "groups"))
            or (column not in dialect.numeric and column < len(first) and is_word(first[column]))
        ]
        self.numbers = [column for column in range(dialect.width) if column not in self.texts]
        rows = (titles.columns, first, *titles.rows.values())
        self.headed = {column for row in rows for column, cell in enumerate(row) if cell.strip()}
        self.blocks: list[Block] = []
        self.size = 0  # Numbers in the blocks
        self.roles: Roles | None = None
        self.streams, self.has_faults = dialect.width <= MAX_LONG_WIDTH, False
        self.unread: Counter[tuple[int, str]] = Counter()
        self.bad_lines: list[str] = []
        self.without_shift = 0  # Lines

    def add(self, chunk: bytes) -> None:
        block = parse(chunk, self.dialect, self.numbers, self.texts)
        self.size += block.numbers.size
        if self.size > MAX_NUMBERS:
            raise RamanError(f"holds more than the limit of {MAX_NUMBERS:,} numbers for this layout; split the file")
        self.has_faults |= bool(block.faults)
        self.unread += block.unread
        for line in block.faults:  # Too few or too many cells: kept only if it is clear that the line ends early.
            values = block.numbers[line]
            if self.dialect.fractions or self.dialect.separator == " " or not np.isnan(values[-1]):
                if not np.isnan(values[:2]).any():
                    self.bad_lines.append(f"{values[0]:g} ...")
                values[:] = np.nan
        self.blocks.append(block)

    def take(self, notes: str, last: bool) -> Iterator[Recording]:
        """All the spectra if no more lines follow, and otherwise those of a long table that are complete."""
        if not (last or self.streams):
            return
        if self.size < 3 * len(self.numbers) or not self.numbers:
            raise NoSpectraError("has too few rows of numbers for a spectrum")
        values = np.concatenate([block.numbers for block in self.blocks])
        texts = {i: np.array([cell.strip() for b in self.blocks for cell in b.texts[i]], object) for i in self.texts}
        columns = dict(zip(self.numbers, values.T, strict=True))
        roles = self.roles or self._assign_roles(columns, texts)
        end = len(values) if last else finished_lines(columns[roles.axes[0]]) if len(roles.axes) == 1 else 0
        if not end:  # Side by side, sorted by shift, or very long spectra: try again only while that is cheap.
            self.streams = self.size < 8 * HEAD
            return
        self.roles, self.size = roles, values[end:].size
        self.blocks = [Block(values[end:].copy(), {i: cells[end:].tolist() for i, cells in texts.items()})]
        taken = {column: cells[:end] for column, cells in (columns | texts).items()}
        if len(roles.axes) == 1 and roles.signals:
            unplaced = np.isnan(taken[roles.axes[0]]) & np.isfinite(taken[roles.signals[0]])
            self.without_shift += int(unplaced.sum())
        for recording in _recordings(taken, roles, self.titles):
            recording.notes = notes
            yield recording
        if last and (remark := self._remark(roles)):
            yield Recording.of_remark(remark)

    def _assign_roles(self, columns: Columns, texts: Keys) -> Roles:
        # A column with neither a heading nor values, not even "nan", only sets others apart.
        filled = {i: cells for i, cells in columns.items() if i in self.headed or not np.isnan(cells).all()}
        return assign_roles(filled, texts, self.titles.columns, self.options)

    def _remark(self, roles: Roles) -> str:
        used = {*roles.axes, *roles.signals}
        cells = Counter({cell: count for (column, cell), count in self.unread.items() if column in used})
        lines = left_out("line", self.bad_lines, "the cells do not fit the columns")
        points = f"left out {counted(self.without_shift, 'point')} with no shift" if self.without_shift else ""
        return joined(self.titles.remark, roles.remark, not_numbers(cells), lines, points)


def from_columns(columns: Columns, options: ReadOptions) -> Iterator[Recording]:
    """The spectra in columns that have no headings."""
    titles = Headings(("",) * len(columns))
    roles = assign_roles(columns, {}, titles.columns, options)
    yield from _recordings(columns, roles, titles)
    if roles.remark:
        yield Recording.of_remark(roles.remark)


def _recordings(columns: Keys, roles: Roles, titles: Headings) -> Iterator[Recording]:
    if not roles.axes:
        yield Recording.without_axis(np.array([columns[signal] for signal in roles.signals]))
        return
    keys = {column: columns[column] for column in roles.keys}
    identifying = [c for c, field in roles.keys.items() if field and titles.columns[c] and keys[c].dtype == object]
    # Each column of intensities belongs to the nearest axis on its left.
    owners = [max((axis for axis in roles.axes if axis < signal), default=roles.axes[0]) for signal in roles.signals]
    for axis in dict.fromkeys(owners or roles.axes[:1]):
        own = [signal for signal, owner in zip(roles.signals, owners, strict=True) if owner == axis]
        unit = unit_of(titles.columns[axis] or titles.unit_hint)
        details = _column_details(own, titles) if len(roles.signals) > 1 or titles.rows else {}
        rows = np.array([columns[signal] for signal in own]).reshape(len(own), len(columns[axis]))
        for stored, block, found in cut(columns[axis], rows, keys, identifying):
            repeats = len(block) // max(len(own), 1)
            repeated = {name: value * repeats for name, value in details.items()}
            pixels = columns[roles.pixels] if roles.pixels is not None and len(stored) == rows.shape[1] else None
            yield Recording(stored, block, unit, details=repeated | _key_details(found, roles, titles), pixels=pixels)


def _column_details(signals: list[int], titles: Headings) -> dict[str, list[Any]]:
    details: dict[str, list[Any]] = {field: [row[column] for column in signals] for field, row in titles.rows.items()}
    if any(names := [titles.columns[column] for column in signals]):
        details.setdefault("names", names)
        if all(places := [GRID_PLACE.search(name) for name in names]):
            details["positions"] = [[float(number) for number in place.groups()] for place in places if place]
    return details


def _key_details(keys: Keys, roles: Roles, titles: Headings) -> dict[str, Any]:
    details: dict[str, Any] = {}
    coordinates = []
    for column, values in keys.items():
        if (field := roles.keys[column]) in TEXT_FIELDS:
            details.setdefault(field, [value if isinstance(value, str) else f"{value:.15g}" for value in values])
        elif field == "positions" and values.dtype != object:
            coordinates.append((coordinate_of(titles.columns[column]) or "", values))
    if coordinates:
        spatial = [pair for pair in coordinates if pair[0] in ("x", "y", "z")]
        details["positions"] = np.transpose(
            [values for _, values in sorted(spatial or coordinates, key=lambda p: p[0])]
        )
    return details
