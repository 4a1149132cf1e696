"""Putting spectra on a model's axis, and saying which ones cannot honestly be put there."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramankit.errors import RamanError
from ramankit.rules import HOLE_WIDTH, MAX_IN_HOLES, MIN_COVERAGE

from .frames import SpectraLike, as_parts, as_spectra
from .spectrum import TEXT_FIELDS, Axis, Rows, Spectra, ascending_order

MAX_MISSING = 0.2  # Share of a spectrum's values that may be missing.
LASER_LINE = 100.0  # cm-1. Where a range starts if the files reach down to the laser.
LASER_WING = 30.0  # cm-1. A file that starts below this shows the laser.


def resample(spectra: SpectraLike, axis: ArrayLike) -> tuple[Rows, list[str]]:
    """The rows on an ascending `axis`, and for each "" or the reason that it is invalid. Invalid rows are all NaN.

    On the spectra's own axis, with nothing to repair, the result is `spectra.intensities` itself.
    """
    spectra = as_spectra(spectra)
    source, rows, target = spectra.axis, spectra.intensities, np.asarray(axis, np.float64)
    if not np.array_equal(source, target):
        if reason := _axis_fault(source, target):
            return np.full((len(rows), len(target)), np.nan, np.float32), [reason] * len(rows)
        left, right, share = _neighbours(source, target)
        base, rows = (rows.take(side, axis=1, mode="wrap") for side in (left, right))  # Quicker than checking bounds
        with np.errstate(invalid="ignore", over="ignore"):
            rows -= base
            rows *= share
            rows += base

    reasons = [""] * len(rows)
    low, high = rows.min(axis=1), rows.max(axis=1)
    suspects = np.flatnonzero(~(np.isfinite(low) & np.isfinite(high) & (low < high)))
    if len(suspects) and rows is spectra.intensities:
        rows = rows.copy()
    for index in suspects:
        rows[index], reasons[index] = _repair(source, spectra.intensities[index], target)
        reasons[index] = spectra.faults.get(int(index), reasons[index])
    return rows, reasons


def interpolation(source_axis: ArrayLike, target_axis: ArrayLike) -> tuple[NDArray[np.intp], Rows]:
    """Indices and weights, [2, target points], that resample rows as stored: `(rows[:, indices] * weights).sum(1)`."""
    stored, target = np.asarray(source_axis, np.float64), np.asarray(target_axis, np.float64)
    order = ascending_order(stored)
    if reason := _axis_fault(stored[order], target):
        raise RamanError(f"the axis does not suit the model: {reason}")
    left, right, share = _neighbours(stored[order], target)
    return order[np.stack([left, right])], np.stack([1 - share, share]).astype(np.float32)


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


def combine(parts: Sequence[Spectra]) -> Spectra:
    """Stack parts on the axis that has most points, extended to span them all. Outside its own range a row is NaN."""
    if len(parts) == 1:
        return parts[0]
    axis = max((part.axis for part in parts), key=len)
    lowest = min((part.axis for part in parts), key=lambda other: other[0])
    highest = max((part.axis for part in parts), key=lambda other: other[-1])
    axis = np.concatenate([lowest[lowest < axis[0]], axis, highest[highest > axis[-1]]])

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


def _neighbours(source: Axis, target: Axis) -> tuple[NDArray[np.intp], NDArray[np.intp], Rows]:
    """The source points on either side of each target point, and the weight of the right one."""
    place = np.interp(target, source, np.arange(len(source)))
    if np.isnan(place).any():  # It would become an index, and `resample` does not check those.
        raise RamanError("cannot resample onto an axis that holds a NaN")
    left = place.astype(np.intp)
    return left, np.ceil(place).astype(np.intp), (place - left).astype(np.float32)


def _axis_fault(source: Axis, target: Axis) -> str:
    """Why values measured at `source` say too little about `target`, or ""."""
    if len(source) < 3:
        return "too few points for a spectrum"
    steps = np.diff(source)
    widest = max(HOLE_WIDTH, 3 * (target[-1] - target[0]) / len(target))
    if steps.mean() > 4 and len(source) < len(target) / 2:
        erratic = np.median(np.abs(np.diff(steps)) / steps[1:]) > 0.4  # A spectrometer's steps change slowly.
        if erratic or np.median(steps) > widest:
            return f"only {len(source)} points, far apart: a peak list, not a spectrum"
    covered = (min(source[-1], target[-1]) - max(source[0], target[0])) / (target[-1] - target[0])
    if covered < MIN_COVERAGE:
        return (
            f"spans {source[0]:.0f} to {source[-1]:.0f} cm-1, only {max(int(100 * covered), 0)}% of the model's range "
            f"({target[0]:.0f} to {target[-1]:.0f})"
        )
    holes = np.flatnonzero(steps > widest)
    inside = np.searchsorted(target, source[holes + 1], "left") - np.searchsorted(target, source[holes], "right")
    if inside.sum() > MAX_IN_HOLES * len(target):
        worst = holes[inside.argmax()]
        return f"large holes: no values between {source[worst]:.0f} and {source[worst + 1]:.0f} cm-1"
    return ""


def _repair(source: Axis, row: Rows, target: Axis) -> tuple[Rows | float, str]:
    """Interpolate across one row's missing values, or say what is wrong with it."""
    present = ~np.isnan(row)
    if not present.any():
        return np.nan, "no values: the intensities are missing or are not numbers"
    shifts = source[present]
    if not present.all():
        if reason := _axis_fault(shifts, target):
            return np.nan, f"missing values: {reason}"
        wanted = (source >= max(shifts[0], target[0])) & (source <= min(shifts[-1], target[-1]))
        if (missing := (wanted & ~present).sum()) > MAX_MISSING * wanted.sum():
            return np.nan, f"{missing} of {wanted.sum()} values are missing"
    values = np.interp(target, shifts, row[present]).astype(np.float32)
    if not np.isfinite(values).all():
        return np.nan, "not finite: some intensities are infinite"
    if values.min() == values.max():
        return np.nan, f"flat: every intensity is {values[0]:g}"
    return values, ""
