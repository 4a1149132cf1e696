"""Putting spectra on a model's axis, and saying which ones cannot honestly be put there."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramankit.errors import RamanError
from ramankit.rules import AVERAGE, MIN_COVERAGE

from .binning import pixel_weights, weighted_means
from .faults import Fault, axis_fault
from .frames import SpectraLike, as_parts, as_spectra
from .spectrum import TEXT_FIELDS, Axis, Rows, Spectra, ascending_order

MAX_MISSING = 0.2  # Share of a spectrum's values that may be missing.
LASER_LINE = 100.0  # cm-1. Where a range starts if the files reach down to the laser.
LASER_WING = 30.0  # cm-1. A file that starts below this shows the laser.


def resample(
    spectra: SpectraLike, axis: ArrayLike, method: str = AVERAGE, min_coverage: float = MIN_COVERAGE
) -> tuple[Rows, list[str]]:
    """The rows on an ascending `axis`, and for each "" or the reason that it is invalid. Invalid rows are all NaN.

    For a trained model, `method` and `min_coverage` are its card's `resampling` and `min_coverage`.
    Unmeasured ends repeat the edge value. On the spectra's own axis, with nothing to repair, the result is
    `spectra.intensities` itself.
    """
    spectra = as_spectra(spectra)
    source, rows, target = spectra.axis, spectra.intensities, np.asarray(axis, np.float64)
    if not np.array_equal(source, target):
        weights = _weights_or_fault(source.tobytes(), target.tobytes(), method, min_coverage)
        if isinstance(weights, Fault):
            return np.full((len(rows), len(target)), np.nan, np.float32), [weights] * len(rows)
        rows = weighted_means(rows, *weights)

    reasons = [""] * len(rows)
    low, high = rows.min(axis=1), rows.max(axis=1)
    suspects = np.flatnonzero(~(np.isfinite(low) & np.isfinite(high) & (low < high)))
    if len(suspects) and rows is spectra.intensities:
        rows = rows.copy()
    for index in suspects:
        rows[index], reasons[index] = _repair(source, spectra.intensities[index], target, method, min_coverage)
        reasons[index] = spectra.faults.get(int(index), reasons[index])
    return rows, reasons


def interpolation(
    source_axis: ArrayLike, target_axis: ArrayLike, method: str = AVERAGE, min_coverage: float = MIN_COVERAGE
) -> tuple[NDArray[np.intp], Rows]:
    """Indices and weights, [pixels, points], that resample rows as stored: `(rows[:, indices] * weights).sum(1)`."""
    stored, target = np.asarray(source_axis, np.float64), np.asarray(target_axis, np.float64)
    order = ascending_order(stored)
    if fault := axis_fault(stored[order], target, min_coverage):
        raise RamanError(f"the axis does not suit the model: {fault}")
    indices, weights = pixel_weights(stored[order], target, method)
    return order[indices], weights


def common_range(parts: SpectraLike | Iterable[SpectraLike]) -> tuple[float, float]:
    """The range that most files cover, without the laser line, trimmed to suit those that fall a little short."""
    spans = {}
    for number, part in enumerate(as_parts(parts)):  # A file has one vote, however many blocks it came in.
        spans[part.source or number, part.axis[0], part.axis[-1]] = part.axis[[0, -1]]
    if not spans:
        raise RamanError("there are no spectra")
    starts, ends = np.array(list(spans.values())).T
    majority = len(spans) // 2
    low, high = np.sort(starts)[majority], np.sort(ends)[::-1][majority]
    if low < LASER_WING and high > 2 * LASER_LINE:
        low = LASER_LINE
    if low >= high:
        raise RamanError("the files have no range of Raman shifts in common; choose one with --range")
    close = np.minimum(ends, high) - np.maximum(starts, low) >= MIN_COVERAGE * (high - low)
    return float(starts[close].max(initial=low)), float(ends[close].min(initial=high))


def spanning_axis(axes: Sequence[Axis]) -> Axis:
    """The axis that has most points, extended to span them all."""
    axis, lowest, highest = max(axes, key=len), min(axes, key=lambda a: a[0]), max(axes, key=lambda a: a[-1])
    return np.concatenate([lowest[lowest < axis[0]], axis, highest[highest > axis[-1]]])


def combine(parts: Sequence[Spectra], axis: Axis | None = None) -> Spectra:
    """Stack parts on `axis`, or else on their `spanning_axis`. Outside its own range a row is NaN."""
    axis = spanning_axis([part.axis for part in parts]) if axis is None else axis
    if len(parts) == 1 and np.array_equal(parts[0].axis, axis):
        return parts[0]

    faults: dict[int, str] = {}
    blocks, start = [], 0
    for part in parts:
        rows = part.intensities
        if not np.array_equal(part.axis, axis):
            inside = (axis >= part.axis[0]) & (axis <= part.axis[-1])
            rows = np.full((len(part), len(axis)), np.nan, np.float32)
            if inside.sum() > 1:
                rows[:, inside], reasons = resample(part, axis[inside])
                faults |= {start + index: reason for index, reason in enumerate(reasons) if reason}
        faults |= {start + index: reason for index, reason in part.faults.items()}
        blocks.append(rows)
        start += len(part)

    labels, groups, names = (
        [text for part in parts for text in getattr(part, field) or [""] * len(part)]
        if any(getattr(part, field) for part in parts)
        else None
        for field in TEXT_FIELDS
    )
    positions = None
    if coordinates := max(0 if part.positions is None else part.positions.shape[1] for part in parts):
        positions = np.full((start, coordinates), np.nan)
        for part, end in zip(parts, np.cumsum([len(part) for part in parts]), strict=True):
            if part.positions is not None:
                positions[end - len(part) : end, : part.positions.shape[1]] = part.positions
    return Spectra(axis, np.concatenate(blocks), labels, groups, names, positions, parts[0].source, faults=faults)


@lru_cache(4)  # An instrument sends one spectrum after another on the same axis.
def _weights_or_fault(
    source: bytes, target: bytes, method: str, min_coverage: float
) -> tuple[NDArray[np.intp], Rows] | Fault:
    axes = np.frombuffer(source), np.frombuffer(target)
    return axis_fault(*axes, min_coverage) or pixel_weights(*axes, method)


def _repair(source: Axis, row: Rows, target: Axis, method: str, min_coverage: float) -> tuple[Rows | float, str]:
    """Resample one row without its missing values, or say what is wrong with it."""
    present = ~np.isnan(row)
    if not present.any():
        return np.nan, Fault("no values: the intensities are missing or are not numbers", "bad_values")
    shifts = source[present]
    if not present.all():
        if fault := axis_fault(shifts, target, min_coverage):
            return np.nan, Fault(f"missing values: {fault}", fault.cause)
        wanted = (source >= max(shifts[0], target[0])) & (source <= min(shifts[-1], target[-1]))
        if (missing := (wanted & ~present).sum()) > MAX_MISSING * wanted.sum():
            return np.nan, Fault(f"{missing} of {wanted.sum()} values are missing", "bad_values")
    (values,) = weighted_means(row[None, present], *pixel_weights(shifts, target, method))
    if not np.isfinite(values).all():
        return np.nan, Fault("not finite: some intensities are infinite", "bad_values")
    if values.min() == values.max():
        return np.nan, Fault(f"flat: every intensity is {values[0]:g}", "bad_values")
    return values, ""
