"""Recognising a spectral axis, and turning it into Raman shifts."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ramankit.errors import RamanError

from .limits import check_points
from .options import ReadOptions
from .spectrum import Axis, Recording
from .vocabulary import laser_in_header, unit_in_header

MIN_POINTS = 32  # Fewer numbers in a line say little about what they are.
MAX_SHIFT = 5000.0  # cm-1. An axis that lies wholly above this is in absolute wavenumbers.
MIN_REACH = 30.0  # cm-1. An axis that stays nearer to zero is in eV or micrometres, or numbers the samples.
MAX_RESIDUAL = 10.0  # cm-1, between a calibration point and the fit through all of them
NM_PER_CM = 1e7


class Calibration(NamedTuple):
    shifts: Axis
    pixels: Axis | None = None  # Of each shift, if they are listed


class Likeness(IntEnum):
    """How much a line of numbers looks like a spectral axis."""

    NONE = 0
    COUNTS = 1  # 0, 1, 2...: pixels, or an index
    ORDERED = 2  # Runs one way, as times and positions also do
    SPECTRAL = 3  # Also has the length, span and spacing of a spectrometer's axis


def likeness(values: Axis) -> Likeness:
    """Missing values, repeats, and single steps back to the start of another segment or spectrum are allowed."""
    return _likeness(np.asarray(values[:20_000], np.float64).tobytes())


@lru_cache(32)  # The files in a folder mostly share their axis.
def _likeness(data: bytes) -> Likeness:
    values = np.frombuffer(data)
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Likeness.NONE
    steps = np.diff(values)
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
        steps = -steps
    forward, back = np.count_nonzero(steps > 0), steps < 0
    if forward < 0.4 * len(steps) or np.count_nonzero(back) > 0.1 * forward or (back[1:] & back[:-1]).any():
        return Likeness.NONE
    low, high = values.min(), values.max()
    if low in (0, 1) and np.count_nonzero(steps == 1) >= 0.95 * forward:
        return Likeness.COUNTS
    spectral = len(values) >= MIN_POINTS and values[0] != 0 and high > 100 and 20 <= high - low <= 30 * len(values)
    return Likeness.SPECTRAL if spectral else Likeness.ORDERED


def is_metadata(kind: Likeness, length: int, width: int) -> bool:
    """Whether an ordered first column without a heading is a time, an amount or an id beside one spectrum a row."""
    if width < MIN_POINTS or length >= width:
        return False
    return length < (MIN_POINTS if kind == Likeness.SPECTRAL else 4 * MIN_POINTS)


def placeholders(values: Axis) -> int:
    """How many zeros stand in a table's corner, before the axis starts far from them."""
    if len(values) < MIN_POINTS or values[0] != 0:
        return 0
    count = int((values[:4] != 0).argmax())
    return count if abs(values[count]) > 10 * abs(values[count + 2] - values[count + 1]) else 0


def shifts(recording: Recording, options: ReadOptions, calibration: Calibration | None) -> Axis:
    """A recording's axis in cm-1, in its stored order. Nothing but a Raman shift is ever passed off as one."""
    axis = recording.axis
    check_points(len(axis))
    if not len(axis):
        raise RamanError("the spectrum has no points")
    low, high = axis.min(), axis.max()
    if not -np.inf < low <= high < np.inf:
        raise RamanError("the axis is not finite")
    unit = _unit(recording, options, low, high)
    if unit == "pixel":
        return _calibrated(axis, calibration)
    if unit == "cm-1" and low < MAX_SHIFT:
        if max(high, -low) > 10 * MAX_SHIFT:
            raise RamanError(f"the axis runs from {low:g} to {high:g}, far past any Raman shift")
        if max(high, -low) < MIN_REACH and not options.unit:
            raise RamanError(
                f"the axis runs only from {low:g} to {high:g}, like energies in eV; "
                "export it as Raman shift, or give --unit cm-1 if it is one"
            )
        return axis
    if unit not in ("cm-1", "nm"):
        raise RamanError(f"the axis is in {unit}; export it as Raman shift in cm-1")

    found = f"the axis ({low:g} to {high:g}) is " + ("a wavelength in nm" if unit == "nm" else "an absolute wavenumber")
    if low < 150:
        raise RamanError(f"{found} by its heading but not by its values; if they are Raman shifts, give --unit cm-1")
    laser = options.laser or recording.laser or laser_in_header(recording.notes)
    if not laser:
        raise RamanError(f"{found}, and the file does not name one laser; give --laser NM")
    converted = NM_PER_CM / laser - (NM_PER_CM / axis if unit == "nm" else axis)
    if not (converted.min() < MAX_SHIFT and 0 < converted.max() < 2 * MAX_SHIFT):
        raise RamanError(f"{found}, which is no Raman spectrum with a {laser:g} nm laser; check --laser and --unit")
    return converted


def _unit(recording: Recording, options: ReadOptions, low: float, high: float) -> str:
    stated = recording.unit or (unit_in_header(recording.notes) if recording.notes else None)
    if options.unit and recording.has_axis:
        return options.unit
    # Software that has lost its calibration still writes "cm-1" over a detector's 1,024 or 2,048 pixel numbers.
    if low in (0, 1) and likeness(recording.axis) == Likeness.COUNTS and (not stated or len(recording.axis) % 256 == 0):
        return "pixel"
    if not stated and options.laser and options.laser - 50 < low and NM_PER_CM * (1 / options.laser - 1 / high) < 4500:
        if high - low > 400:
            raise RamanError(f"the axis ({low:g} to {high:g}) could be in nm or in cm-1; say which with --unit")
        return "nm"
    return stated or "cm-1"


def _calibrated(pixels: Axis, calibration: Calibration | None) -> Axis:
    if calibration is None:
        raise RamanError(
            "the axis counts pixels, or there is none; give each pixel's Raman shift with --axis FILE "
            "(or --unit cm-1, if the numbers are shifts already)"
        )
    known = calibration.shifts
    if len(pixels) == len(known):
        return known[pixels.argsort().argsort()]
    if calibration.pixels is not None and np.ptp(calibration.pixels) >= 2 * len(known):
        return _fitted(pixels, calibration.pixels, known)
    if pixels.min() > 1 and pixels.max() < len(known) and not (pixels % 1).any():  # Part of the detector
        return known[pixels.astype(np.intp)]
    raise RamanError(f"has {len(pixels):,} points a spectrum, but the --axis file has {len(known):,}")


def _fitted(pixels: Axis, known_pixels: Axis, known_shifts: Axis) -> Axis:
    """A quadratic through a few calibration points, or a cubic from six on, as is usual for a grating."""
    low, high = known_pixels.min(), known_pixels.max()
    if (
        low < pixels.min() - np.ptp(pixels)
        or high > pixels.max() + np.ptp(pixels) / 4
        or high - low < np.ptp(pixels) / 3
    ):
        raise RamanError(
            f"has pixels {pixels.min():g} to {pixels.max():g}, but the --axis file has points from {low:g} to {high:g}"
        )
    degree = 3 if len(known_pixels) > 5 else min(2, len(np.unique(known_pixels)) - 1)
    curve = np.polynomial.Polynomial.fit(known_pixels, known_shifts, degree)
    slopes = curve.deriv()(pixels)
    if np.abs(curve(known_pixels) - known_shifts).max() > MAX_RESIDUAL or slopes.min() * slopes.max() <= 0:
        raise RamanError("the points in the --axis file lie on no smooth, steadily rising or falling curve; check them")
    return np.asarray(curve(pixels), np.float64)
