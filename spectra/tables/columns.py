"""Tables whose spectra run down the columns: side by side, or one below another (long form)."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError

from ..axes import Likeness, likeness, placeholders
from ..limits import MAX_NUMBERS
from ..options import ReadOptions
from ..spectrum import TEXT_FIELDS, Axis, NoSpectraError, Recording
from ..vocabulary import INFRARED, Signal, coordinate_of, field_of, heads_axis, signal_of, unit_of
from .dialect import Dialect, is_word
from .headings import LINE, Headings, headings, table_start
from .parsing import Block, parse, without_footer
from .roles import Columns, choose_axes, choose_signals

GRID_PLACE = re.compile(r"\((\d+)/(\d+)\)$")  # WITec ends the name of each spectrum in a map with (x/y).
REMARK = re.compile(rb"^[^\w\n]*[A-Za-z].*", re.MULTILINE)

Keys = Mapping[int, NDArray[Any]]  # Columns that say which spectrum a line belongs to


def read_columns(head: bytes, rest: Iterator[bytes], dialect: Dialect, options: ReadOptions) -> Iterator[Recording]:
    start = table_start(head, dialect)
    titles = headings(head[:start], dialect, options)
    names = titles.columns
    first = dialect.cells(LINE.match(head, start)[1].decode()) if len(dialect.numeric) < dialect.width else []  # type: ignore[index]
    texts = [
        column
        for column, name in enumerate(names)
        if (name and field_of(name, options) in ("labels", "groups"))
        or (column not in dialect.numeric and column < len(first) and is_word(first[column]))
    ]
    numbers = [column for column in range(dialect.width) if column not in texts]

    footer: list[bytes] = []
    blocks, count = [], 0
    for chunk in without_footer(chain([head[start:]], rest), dialect, footer):
        blocks.append(parse(chunk, dialect, numbers, texts))
        if (count := count + blocks[-1].numbers.size) > MAX_NUMBERS:
            raise RamanError(f"holds more than the limit of {MAX_NUMBERS:,} numbers for this layout; split the file")
    if count < 3 * len(numbers) or not numbers:
        raise NoSpectraError("has too few rows of numbers for a spectrum")
    if any(block.faults for block in blocks):
        _check_faults(blocks, dialect)
        footer += REMARK.findall(head[start:])  # Each section may have its own header.
    notes = b"\n".join([head[:start], *footer]).decode().replace("\r", "\n") if start or footer else ""
    if notes and INFRARED.search(notes):
        raise RamanError("holds an infrared spectrum, not a Raman spectrum")

    values = blocks[0].numbers if len(blocks) == 1 else np.concatenate([block.numbers for block in blocks])
    keys = {i: np.array([cell.strip() for block in blocks for cell in block.texts[i]], object) for i in texts}
    # A column with neither a heading nor values, not even "nan", only sets others apart.
    headed = {i for row in (names, first, *titles.rows.values()) for i, cell in enumerate(row) if cell.strip()}
    columns = {i: cells for i, cells in zip(numbers, values.T, strict=True) if i in headed or not np.isnan(cells).all()}
    for recording in from_columns(columns, keys, titles, options):
        recording.notes = notes
        yield recording


def _check_faults(blocks: list[Block], dialect: Dialect) -> None:
    """Blank the lines with too few or too many cells, unless it is clear that they only end early."""
    for block in blocks:
        doubtful = [line for line in block.faults if not np.isnan(block.numbers[line, -1])]
        if dialect.fractions or dialect.separator == " ":
            doubtful = list(block.faults)
        block.numbers[doubtful] = np.nan


def from_columns(columns: Columns, texts: Keys, titles: Headings, options: ReadOptions) -> Iterator[Recording]:
    names = titles.columns
    empty = {i: cells for i, cells in columns.items() if signal_of(names[i]) <= Signal.SAMPLE and np.isnan(cells).all()}
    columns = {column: values for column, values in columns.items() if column not in empty}
    # An empty sample keeps its place, so that those after it keep their index.
    empty = {i: cells for i, cells in empty.items() if _names_sample(names[i])}
    if not columns:
        raise RamanError("has no columns of numbers")
    axes, other_axes = choose_axes(columns, names, options)
    if not axes:
        rows = np.array([(columns | empty)[i] for i in sorted(choose_signals(columns | empty, names, options))])
        if len(columns) > 1 and not options.axis:
            raise NoSpectraError(
                "no column or row looks like an axis; name one with --shift-column, or give --axis FILE"
            )
        yield Recording.without_axis(rows)
        return

    others = {column: values for column, values in columns.items() if column not in axes and column not in other_axes}
    keys = {**texts, **_numeric_keys(others, columns[axes[0]], axes[0], names, options)} if len(others) > 1 else texts
    others = {column: values for column, values in others.items() if column not in keys}
    others |= {} if keys else empty
    signals = sorted(choose_signals(others, names, options)) if others else []
    # Each column of intensities belongs to the nearest axis on its left.
    owners = [max((axis for axis in axes if axis < signal), default=axes[0]) for signal in signals]
    for axis in dict.fromkeys(owners or axes[:1]):
        own = [signal for signal, owner in zip(signals, owners, strict=True) if owner == axis]
        unit = unit_of(names[axis] or titles.unit_hint)
        details = _column_details(own, titles) if len(signals) > 1 or titles.rows else {}
        rows = np.array([others[signal] for signal in own]).reshape(len(own), len(columns[axis]))
        for stored, block, found in _cut(columns[axis], rows, keys, names, options):
            repeats = len(block) // max(len(own), 1)
            yield Recording(
                stored, block, unit, details={name: value * repeats for name, value in details.items()} | found
            )


def _names_sample(heading: str) -> bool:
    return signal_of(heading) != Signal.AUXILIARY and not heads_axis(heading) and not coordinate_of(heading)


def _numeric_keys(others: Columns, axis: Axis, place: int, names: tuple[str, ...], options: ReadOptions) -> Columns:
    """Positions and ids, which keep their value through a spectrum."""
    restarts = len(_restarts(axis[np.isfinite(axis)]))
    keys: dict[int, Axis] = {}
    for column, values in others.items():
        present = values[~np.isnan(values)]
        changes = np.count_nonzero(present[1:] != present[:-1])
        named = field_of(names[column], options) is not None
        steady = changes <= restarts and (named or column < place or restarts > 0)
        # Sorted by shift, an id cycles while the axis stands still.
        cycles = named and _repeats(axis) and len(np.unique(present)) * 8 <= len(present)
        if (steady or cycles) and len(keys) < len(others) - 1:
            keys[column] = values
    return keys


def _column_details(signals: list[int], titles: Headings) -> dict[str, list[Any]]:
    details: dict[str, list[Any]] = {field: [row[column] for column in signals] for field, row in titles.rows.items()}
    if any(names := [titles.columns[column] for column in signals]):
        details.setdefault("names", names)
        if all(places := [GRID_PLACE.search(name) for name in names]):
            details["positions"] = [[float(number) for number in place.groups()] for place in places if place]
    return details


def _cut(
    axis: Axis, rows: NDArray[Any], keys: Keys, names: tuple[str, ...], options: ReadOptions
) -> Iterator[tuple[Axis, NDArray[Any], dict[str, Any]]]:
    """Cut columns into spectra, and gather consecutive spectra that share an axis."""
    usable = np.isfinite(axis)
    usable[: placeholders(axis)] = False
    keys = {column: values for column, values in keys.items() if len(set(values.tolist())) * 2 <= len(values)}
    if keys or np.count_nonzero(usable) < len(axis):
        order = np.flatnonzero(usable)
        if keys and _repeats(axis) and not _restarts(axis[order]):
            first_seen: dict[tuple[Any, ...], int] = {}
            lines = zip(*(values[order] for values in keys.values()), strict=True)
            order = order[np.argsort([first_seen.setdefault(key, len(first_seen)) for key in lines], kind="stable")]
        axis, rows, keys = axis[order], rows[:, order], {column: values[order] for column, values in keys.items()}

    starts = {0, *_restarts(axis)}
    for column, values in keys.items():
        if values.dtype == object and field_of(names[column], options):
            starts.update((np.flatnonzero(values[1:] != values[:-1]) + 1).tolist())
    if len(starts) == 1 and not likeness(axis) and _repeats(axis):
        raise RamanError("the axis repeats, and no column says which spectrum each row belongs to")
    if len(starts) == 1 and not keys:
        yield axis, rows, {}
        return
    spans = pairwise([*sorted(starts), len(axis)])
    for _, group in groupby(spans, key=lambda span: axis[span[0] : span[1]].tobytes()):
        same = list(group)
        firsts = np.repeat([start for start, _ in same], len(rows))
        block = np.concatenate([rows[:, start:end] for start, end in same])
        yield (
            axis[slice(*same[0])],
            block,
            _key_details({i: values[firsts] for i, values in keys.items()}, names, options),
        )


def _repeats(axis: Axis) -> bool:
    return len(np.unique(axis)) < 0.6 * len(axis)


def _restarts(axis: Axis) -> list[int]:
    """Where the axis goes back over most of what it has covered. A stitched segment goes back only a little."""
    backward = axis[1:] < axis[:-1]
    turns = np.count_nonzero(backward)
    if turns in (0, len(backward)) or likeness(axis) == Likeness.NONE:
        return []
    if turns > np.count_nonzero(forward := axis[1:] > axis[:-1]):
        axis, backward = -axis, forward
    starts = [0]
    for turn, end in pairwise([*(np.flatnonzero(backward) + 1).tolist(), len(axis)]):
        low, high = axis[starts[-1]], axis[turn - 1]
        overlap = min(high, axis[end - 1]) - max(low, axis[turn])
        if overlap > 0.75 * min(high - low, axis[end - 1] - axis[turn]) and min(turn - starts[-1], end - turn) > 2:
            starts.append(turn)
    return starts[1:]


def _key_details(keys: Keys, names: tuple[str, ...], options: ReadOptions) -> dict[str, Any]:
    details: dict[str, Any] = {}
    coordinates = []
    for column, values in keys.items():
        field = (
            field_of(names[column], options) if names[column] else "names" if values.dtype == object else "positions"
        )
        if field in TEXT_FIELDS:
            details.setdefault(field, [value if isinstance(value, str) else f"{value:.15g}" for value in values])
        elif field == "positions" and values.dtype != object:
            coordinates.append((coordinate_of(names[column]) or "", values))
    if coordinates:
        spatial = [pair for pair in coordinates if pair[0] in ("x", "y", "z")]
        details["positions"] = np.transpose(
            [values for _, values in sorted(spatial or coordinates, key=lambda p: p[0])]
        )
    return details
