"""Spectra in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramankit.errors import RamanError

if TYPE_CHECKING:
    from pandas import DataFrame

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
    faults: Mapping[int, str]  # Why a row, which is then all NaN, could not be read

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
        faults: Mapping[int, str] | None = None,
    ) -> None:
        try:
            with np.errstate(all="ignore"):  # What overflows becomes infinite, and so invalid.
                shifts, rows = np.ascontiguousarray(axis, np.float64), np.ascontiguousarray(intensities, np.float32)
            places = None if positions is None else np.asarray(positions, np.float64)
        except (TypeError, ValueError) as error:
            raise RamanError(f"the axis, intensities and positions must be arrays of numbers: {error}") from error
        if shifts.ndim != 1 or rows.ndim > 2 or rows.shape[-1] != len(shifts):
            raise RamanError(f"intensities of shape {rows.shape} do not fit an axis of shape {shifts.shape}")
        if not len(shifts) or np.count_nonzero(np.isfinite(shifts)) < len(shifts):
            raise RamanError("the axis is empty or not finite")
        rows = rows.reshape(-1, len(shifts))
        if np.count_nonzero(shifts[1:] <= shifts[:-1]):
            order = ascending_order(shifts)
            shifts, rows = shifts[order], rows.take(order, axis=1)

        fields = vars(self)  # The class is frozen.
        fields.update(axis=shifts, intensities=rows, source=source, first_index=first_index, faults=faults or {})
        fields.update(labels=_texts(labels), groups=_texts(groups), names=_texts(names))
        fields["positions"] = places if places is None or places.ndim == 2 else places.reshape(-1, 1)
        for name in (*TEXT_FIELDS, "positions"):
            if fields[name] is not None and len(fields[name]) != len(rows):
                raise RamanError(f"{len(fields[name])} {name} do not fit {len(rows)} spectra")

    def __len__(self) -> int:
        return len(self.intensities)

    def __getitem__(self, rows: slice | ArrayLike) -> "Spectra":
        """The spectra that a boolean mask, indices, a slice or one index select."""
        if not isinstance(rows, slice):
            rows = np.asarray(rows) if np.size(rows) else np.empty(0, np.intp)
        return self.take(np.arange(len(self))[rows].ravel().tolist())

    def __iter__(self) -> Iterator["Spectra"]:
        return (self.take([row]) for row in range(len(self)))

    def columns(self) -> dict[str, Sequence[str] | NDArray[np.float64]]:
        """What stands before the intensities in a wide table: label, group, name, x, y and z, where present."""
        texts = {field.removesuffix("s"): getattr(self, field) for field in TEXT_FIELDS}
        places = {} if self.positions is None else dict(zip("xyz", self.positions.T, strict=False))
        return {name: cells for name, cells in texts.items() if cells is not None} | places

    def to_frame(self) -> "DataFrame":
        """A pandas DataFrame with a row for each spectrum: `columns()`, then a column for each Raman shift."""
        try:
            import pandas
        except ImportError as error:
            raise RamanError("a DataFrame needs pandas: pip install pandas") from error
        frame = pandas.DataFrame(self.intensities, columns=self.axis, copy=True)
        for place, (name, cells) in enumerate(self.columns().items()):
            frame.insert(place, name, cells)
        return frame

    def take(self, rows: Sequence[int]) -> "Spectra":
        """These rows only. An unbroken run keeps its position in the file."""
        labels, groups, names = (
            texts and [texts[row] for row in rows] for texts in (self.labels, self.groups, self.names)
        )
        positions = None if self.positions is None else self.positions[list(rows)]
        faults = {new: self.faults[old] for new, old in enumerate(rows) if old in self.faults}
        origin = self.source, self.first_index + min(rows, default=0)
        return Spectra(self.axis, self.intensities[list(rows)], labels, groups, names, positions, *origin, faults)

    def __repr__(self) -> str:
        return f"<Spectra: {len(self)} of {len(self.axis)} points, {self.axis[0]:g} to {self.axis[-1]:g} cm-1>"


@dataclass(frozen=True)
class Unreadable:
    """A file that could not be read, or could be read only up to the spectrum at `index`."""

    source: str
    reason: str
    index: int = 0


class NoSpectraError(RamanError):
    """A file holds nothing like a spectrum. In a folder, it may be a stray."""


class ResultsError(NoSpectraError):
    """A file holds the results of an earlier run, which people save beside their spectra."""


@dataclass
class Recording:
    """Spectra as their file stores them: what every reader yields."""

    axis: Axis
    rows: NDArray[Any]  # [spectra, points]
    unit: str | None = None  # Of the axis, if the file states it
    laser: float | None = None  # nm
    notes: str = ""  # Header and footer text, which may state the unit and the laser
    has_axis: bool = True
    details: dict[str, Any] = field(default_factory=dict)  # For `Spectra`: labels, groups, names, positions, faults
    remark: str = ""  # For the user, on what the reader passed over
    pixels: Axis | None = None  # The detector's pixel at each point of the axis, if the file lists them

    @classmethod
    def of_remark(cls, remark: str) -> "Recording":
        return cls(np.empty(0), np.empty((0, 0)), remark=remark)

    @classmethod
    def without_axis(cls, rows: NDArray[Any], details: dict[str, Any] | None = None) -> "Recording":
        return cls(np.arange(rows.shape[1], dtype=np.float64), rows, "pixel", has_axis=False, details=details or {})


def _texts(values: Sequence[object] | None) -> list[str] | None:
    return None if values is None else [values] if isinstance(values, str) else list(map(str, values))


def ascending_order(axis: Axis) -> NDArray[np.intp]:
    """The points to keep so that the axis rises strictly.

    Stitched segments meet in the middle of their overlap: interleaving two exposures would draw a saw-tooth.
    """
    order = np.arange(len(axis))
    steps = axis[1:] - axis[:-1]
    if np.count_nonzero(steps < 0) == len(steps):
        return order[::-1]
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
