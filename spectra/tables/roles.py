"""Telling what each column of a table is: an axis, a spectrum, or a key that says which spectrum a line belongs to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ramankit.errors import RamanError

from ..axes import MAX_SHIFT, Likeness, likeness
from ..options import ReadOptions
from ..remarks import column_name, grouped_by, joined, left_out
from ..spectrum import Axis, NoSpectraError
from ..vocabulary import (
    INFRARED_SIGNAL,
    NOT_RAMAN,
    RELATIVE,
    Signal,
    coordinate_of,
    field_of,
    heads_axis,
    names_axis,
    plain,
    signal_of,
    subject_column,
    subject_rank,
    unit_of,
    words,
)
from .long_form import Keys, repeats, restarts
from .signals import choose_signals

Columns = Mapping[int, Axis]


class Roles(NamedTuple):
    axes: list[int]
    signals: list[int]
    keys: dict[int, str | None]  # With the field that each fills: labels, groups, names, positions or none
    pixels: int | None  # The column of pixel numbers beside the axis
    remark: str


def assign_roles(columns: Columns, texts: Keys, headings: Sequence[str], options: ReadOptions) -> Roles:
    empty = {i for i, cells in columns.items() if np.isnan(cells).all() and signal_of(headings[i]) <= Signal.SAMPLE}
    filled = {column: values for column, values in columns.items() if column not in empty}
    if not filled:
        raise RamanError("has no columns of numbers")
    axes, other_axes = choose_axes(filled, headings, options)
    if not axes and len(filled) > 1 and not options.axis:
        raise NoSpectraError("no column or row looks like an axis; name one with --shift-column, or give --axis FILE")
    others = {column: values for column, values in filled.items() if column not in axes and column not in other_axes}
    keys = {column: cells for column, cells in texts.items() if axes and len(set(cells)) * 2 <= len(cells)}
    if axes and len(others) > 1:
        keys |= _numeric_keys(others, filled[axes[0]], axes[0], headings, options)
    others = {column: values for column, values in others.items() if column not in keys}
    if not keys:  # An empty sample keeps its place, so that those after it keep their index.
        others |= {column: columns[column] for column in empty if _names_sample(headings[column])}
    signals = _signals(others, axes, headings, options)

    fields = {column: _field(headings[column], values, options) for column, values in keys.items()}
    subject = _subject(keys, filled[axes[0]], headings, options) if keys else None
    if subject is not None:
        fields[subject] = "groups"
    used = {*axes, *other_axes, *signals, *(column for column, field in fields.items() if field)}
    used |= {column for column in empty if heads_axis(headings[column])}
    unused = [column_name(headings, column) for column in sorted({*columns, *texts} - used)]
    advice = "--intensity-column chooses a column to read" if set(filled) - used - set(keys) else ""
    remark = joined(
        "" if subject is None else grouped_by(headings[subject]),
        "" if options.intensity_column else left_out("column", unused, advice),
    )
    pixels = [column for column in other_axes if column not in axes and unit_of(headings[column]) == "pixel"]
    return Roles(axes, signals, fields, min(pixels, default=None), remark)


def _signals(columns: Columns, axes: list[int], headings: Sequence[str], options: ReadOptions) -> list[int]:
    if not columns:
        return []
    if options.intensity_column:
        return sorted(chosen(options.intensity_column, columns, headings))
    signals = sorted(choose_signals(columns, headings))
    is_raman = any(RELATIVE.search(headings[axis]) for axis in axes)
    if signals and not is_raman and all(INFRARED_SIGNAL.match(headings[signal]) for signal in signals):
        raise RamanError(
            f"{NOT_RAMAN}; if the heading {headings[signals[0]]!r} is wrong, give it as --intensity-column"
        )
    return signals


def _names_sample(heading: str) -> bool:
    is_position = coordinate_of(heading) and not any(map(str.isdigit, heading))  # "T1" is a sample.
    return signal_of(heading) != Signal.AUXILIARY and not heads_axis(heading) and not is_position


def _numeric_keys(others: Columns, axis: Axis, place: int, headings: Sequence[str], options: ReadOptions) -> Columns:
    """Positions and ids, which keep their value through a spectrum."""
    spectra = 1 + len(restarts(axis[np.isfinite(axis)]))
    keys: dict[int, Axis] = {}
    for column, values in others.items():
        present = values[~np.isnan(values)]
        changes = np.count_nonzero(present[1:] != present[:-1])
        named = field_of(headings[column], options) is not None or subject_rank(headings[column]) is not None
        steady = len(present) > 0 and changes < spectra and (named or column < place or spectra > 1)
        # Sorted by shift, an id cycles while the axis stands still.
        cycles = named and not steady and repeats(axis) and 0 < len(np.unique(present)) * 8 <= len(present)
        if (steady or cycles) and (len(keys) < len(others) - 1 or (named and spectra > 1)):
            keys[column] = values
    return keys


def _field(heading: str, values: Axis, options: ReadOptions) -> str | None:
    return field_of(heading, options) if heading else "names" if values.dtype == object else "positions"


def _subject(keys: Keys, axis: Axis, headings: Sequence[str], options: ReadOptions) -> int | None:
    lines = np.flatnonzero(np.isfinite(axis))
    firsts = lines[[0, *restarts(axis[lines])]]
    return subject_column({i: headings[i] for i in keys}, options, lambda column: keys[column][firsts].tolist())


def choose_axes(columns: Columns, headings: Sequence[str], options: ReadOptions) -> tuple[list[int], set[int]]:
    """The axis columns (several, where each spectrum has its own), and the columns that are other forms of the axis."""
    kinds = {column: likeness(values) for column, values in columns.items()}
    named = [column for column in columns if headings[column] and names_axis(headings[column])]
    # A sample may be called "shift test". Over unordered values, a name counts only if nothing else could be the axis.
    named = [column for column in named if kinds[column]] or named[: Likeness.SPECTRAL not in kinds.values()]
    counting = {column for column in columns if kinds[column] == Likeness.COUNTS}
    if options.shift_column:
        return chosen(options.shift_column, columns, headings), {*named, *counting}
    if named:
        merit = {column: axis_merit(headings[column], columns[column]) for column in named}
        if max(merit.values()) or not any(kinds[c] == Likeness.SPECTRAL for c in list(columns)[:-1] if c not in named):
            return [column for column in named if merit[column] == max(merit.values())], {*named, *counting}

    # With nothing named, intensities may happen to be ordered too, but they never come first.
    first, *_ = order = list(columns)
    eligible = {c: kinds[c] for c in (order[:-1] or order) if c == first or signal_of(headings[c]) <= Signal.SAMPLE}
    best = max(eligible.values())
    if best == Likeness.NONE:
        return [order[-1]] if kinds[order[-1]] == Likeness.SPECTRAL else [], set()
    axes = [column for column in eligible if kinds[column] == best]
    if len(axes) > 1 and best == Likeness.SPECTRAL and axes[1] == axes[0] + 1:
        raise RamanError(f"columns {axes[0] + 1} and {axes[1] + 1} could each be the axis; choose with --shift-column")
    return axes if best == Likeness.SPECTRAL else axes[:1], {column for column in counting if column < axes[0]}


def axis_merit(heading: str, values: Axis) -> int:
    """A Raman shift beats a wavenumber, then a wavelength, an absolute wavenumber, and last a pixel number."""
    unit = unit_of(heading) or ("cm-1" if names_axis(heading) else None)
    if unit != "cm-1":
        return 2 if unit == "nm" else 0
    if not np.count_nonzero(values < MAX_SHIFT):
        return 1
    return 4 if RELATIVE.search(heading) else 3


def chosen(choice: str, columns: Columns, headings: Sequence[str]) -> list[int]:
    """The columns that an option names, by heading or by number from 1."""
    for matches in (
        lambda column: plain(headings[column]) == plain(choice),
        lambda column: str(column + 1) == choice,
        lambda column: words(headings[column]) == words(choice) != (),
    ):
        if found := list(filter(matches, columns)):
            return found
    raise RamanError(f"has no column of numbers {choice!r} among {[headings[c] or c + 1 for c in columns][:20]}")
