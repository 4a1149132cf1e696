"""Long form: spectra one below another, a point a line, with columns that say which spectrum a line belongs to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError

from ..axes import Likeness, likeness, placeholders
from ..spectrum import Axis

Keys = Mapping[int, NDArray[Any]]  # By column: positions, ids, labels or groups, with a value for each line


def cut(
    axis: Axis, rows: NDArray[Any], keys: Keys, identifying: Iterable[int]
) -> Iterator[tuple[Axis, NDArray[Any], Keys]]:
    """Cut columns into spectra, where the axis starts again or an identifying key changes.

    Consecutive spectra that share an axis come together, with the keys' value for each.
    """
    usable = np.isfinite(axis)
    usable[: placeholders(axis)] = False
    if not usable.all():
        axis, rows, keys = _lines(np.flatnonzero(usable), axis, rows, keys)
    starts = {0, *restarts(axis)}
    if keys and len(starts) == 1 and repeats(axis):  # Sorted by shift
        first_seen: dict[tuple[Any, ...], int] = {}
        spectra = [first_seen.setdefault(key, len(first_seen)) for key in zip(*keys.values(), strict=True)]
        axis, rows, keys = _lines(np.argsort(spectra, kind="stable"), axis, rows, keys)
        starts.update(restarts(axis))
    for column in identifying:
        starts.update((np.flatnonzero(keys[column][1:] != keys[column][:-1]) + 1).tolist())
    if len(starts) == 1 and not likeness(axis) and repeats(axis):
        raise RamanError("the axis repeats, and no column says which spectrum each row belongs to")
    if len(starts) == 1 and not keys:
        yield axis, rows, {}
        return
    spans = pairwise([*sorted(starts), len(axis)])
    for _, group in groupby(spans, key=lambda span: axis[span[0] : span[1]].tobytes()):
        same = list(group)
        firsts = np.repeat([start for start, _ in same], len(rows))
        block = np.concatenate([rows[:, start:end] for start, end in same])
        yield axis[slice(*same[0])].copy(), block, {column: values[firsts] for column, values in keys.items()}


def _lines(lines: NDArray[np.intp], axis: Axis, rows: NDArray[Any], keys: Keys) -> tuple[Axis, NDArray[Any], Keys]:
    return axis[lines], rows[:, lines], {column: values[lines] for column, values in keys.items()}


def finished_lines(axis: Axis) -> int:
    """How many lines at the start of a table, which goes on, surely hold only whole spectra."""
    lines = np.flatnonzero(np.isfinite(axis))
    starts = restarts(axis[lines])
    return int(lines[starts[-2]]) if len(starts) > 1 else 0  # The last may be the start of a stitched segment.


def repeats(axis: Axis) -> bool:
    return len(np.unique(axis)) < 0.6 * len(axis)


def restarts(axis: Axis) -> Sequence[int]:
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
