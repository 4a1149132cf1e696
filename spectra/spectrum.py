"""Spectra in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramankit.errors import RamanError

Axis = NDArray[np.float64]
Rows = NDArray[np.float32]

TEXT_FIELDS = ("labels", "groups", "names")
MIN_SEGMENT = 8  # An axis that turns back more often than every this many points is shuffled, not stitched.


@dataclass(frozen=True, eq=False, init=False)
class Spectra:
    """Spectra on one axis, which is put in ascending order, without repeats. Missing intensities are NaN."""

    axis: Axis  # Raman shift in cm-1
    intensities: Rows  # [spectra, points]
    labels: Sequence[str] | None
    groups: Sequence[str] | None
    names: Sequence[str] | None
    positions: NDArray[np.float64] | None  # [spectra, coordinates]: X and Y in a map, depth or time in a series
    source: str
    first_index: int  # Position of the first spectrum in its file

    def __init__(
        self,
        axis: ArrayLike,
        intensities: ArrayLike,
        labels: Sequence[object] | None = None,
        groups: Sequence[object] | None = None,
        names: Sequence[object] | None = None,
        positions: ArrayLike | None = None,
        source: str = "",
        first_index: int = 0,
    ) -> None:
        try:
            shifts = np.asarray(axis, np.float64)
            with np.errstate(over="ignore", invalid="ignore"):
                rows = np.atleast_2d(np.asarray(intensities, np.float32))
            places = None if positions is None else np.asarray(positions, np.float64)
        except (TypeError, ValueError) as error:
            raise RamanError(f"the axis, intensities and positions must be arrays of numbers: {error}") from error
        if shifts.ndim != 1 or rows.ndim != 2 or rows.shape[1] != len(shifts):
            raise RamanError(f"intensities of shape {rows.shape} do not fit an axis of shape {shifts.shape}")
        if not len(shifts) or not np.isfinite(shifts).all():
            raise RamanError("the axis is empty or not finite")
        if not (shifts[1:] > shifts[:-1]).all():
            order = ascending_order(shifts)
            shifts, rows = shifts[order], rows.take(order, axis=1)

        per_spectrum: dict[str, Sequence[str] | NDArray[np.float64] | None] = {
            field: None if values is None else [values] if isinstance(values, str) else list(map(str, values))
            for field, values in zip(TEXT_FIELDS, (labels, groups, names), strict=True)
        }
        per_spectrum["positions"] = places if places is None or places.ndim == 2 else places.reshape(-1, 1)
        for field, values in per_spectrum.items():
            if values is not None and len(values) != len(rows):
                raise RamanError(f"{len(values)} {field} do not fit {len(rows)} spectra")
        vars(self).update(per_spectrum, axis=shifts, intensities=rows, source=source, first_index=first_index)

    def __len__(self) -> int:
        return len(self.intensities)

    def __repr__(self) -> str:
        return f"<Spectra: {len(self)} of {len(self.axis)} points, {self.axis[0]:g} to {self.axis[-1]:g} cm-1>"


@dataclass(frozen=True)
class Unreadable:
    """A file that could not be read, or could be read only up to the spectrum at `index`."""

    source: str
    reason: str
    index: int = 0


def ascending_order(axis: Axis) -> NDArray[np.intp]:
    """The points to keep so that the axis rises strictly.

    Stitched segments meet in the middle of their overlap: interleaving two exposures would draw a saw-tooth.
    """
    order = np.arange(len(axis))
    steps = np.diff(axis)
    if np.sign(steps).sum() < 0:
        order, steps = order[::-1], -steps[::-1]
    turns = np.flatnonzero(steps < 0) + 1
    if 0 < len(turns) <= len(axis) / MIN_SEGMENT:
        segments = sorted(np.split(order, turns), key=lambda segment: axis[segment[0]])
        keep = np.ones(len(axis), bool)
        for lower, upper in pairwise(segments):
            if axis[upper[0]] < axis[lower[-1]] < axis[upper[-1]]:
                middle = (axis[upper[0]] + axis[lower[-1]]) / 2
                keep[lower[axis[lower] > middle]] = keep[upper[axis[upper] <= middle]] = False
        order = order[keep[order]]
    return order[np.unique(axis[order], return_index=True)[1]]
