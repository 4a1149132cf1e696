"""Choosing, among a table's columns, the axis and the intensities."""

from collections.abc import Mapping, Sequence

import numpy as np

from ramankit.errors import RamanError

from ..axes import MAX_SHIFT, Likeness, likeness
from ..options import ReadOptions
from ..spectrum import Axis
from ..vocabulary import RELATIVE, Signal, names_axis, plain, signal_of, unit_of, words

Columns = Mapping[int, Axis]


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
    unit = unit_of(heading)
    if unit != "cm-1":
        return 2 if unit == "nm" else 0
    if not np.count_nonzero(values < MAX_SHIFT):
        return 1
    return 4 if RELATIVE.search(heading) else 3


def choose_signals(columns: Columns, headings: Sequence[str], options: ReadOptions) -> list[int]:
    """The most processed kind of intensity that is filled in, or else every column that may be a sample."""
    if options.intensity_column:
        return chosen(options.intensity_column, columns, headings)
    if len(columns) == 1 and signal_of(headings[min(columns)]) != Signal.AUXILIARY:
        return list(columns)
    kinds = {column: signal_of(headings[column]) for column in columns}
    filled = [c for c in columns if kinds[c] > Signal.SAMPLE and np.count_nonzero(np.nan_to_num(columns[c]))]
    if described := filled or [column for column in columns if kinds[column] > Signal.SAMPLE]:
        best = words(headings[max(described, key=kinds.__getitem__)])
        samples = [c for c in columns if kinds[c] == Signal.SAMPLE and words(headings[c])[: len(best)] == best]
        return [column for column in columns if words(headings[column]) == best or column in samples]  # "Intensity B"
    least = Signal.SAMPLE if Signal.AUXILIARY in kinds.values() else Signal.INSTRUMENT
    return [column for column in columns if kinds[column] >= least]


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
