"""The --axis file: the Raman shift of every pixel, or of a few through which a polynomial is fitted."""

from dataclasses import replace

import numpy as np

from .axes import MIN_POINTS, Calibration, Likeness, likeness, shifts
from .options import ReadOptions
from .spectrum import Recording


def calibration_in(recording: Recording, options: ReadOptions, earlier: Calibration | None = None) -> Calibration:
    """A recording's axis in cm-1, or the shifts that it lists against pixel numbers."""
    if _lists_shifts(recording):
        values = recording.rows[0].astype(np.float64)
        recording = replace(recording, axis=values, pixels=recording.axis, unit=None, has_axis=True)
    return Calibration(np.array(shifts(recording, options, earlier)), recording.pixels)


def _lists_shifts(recording: Recording) -> bool:
    """Whether what was read as one spectrum is a column of pixels and a column of shifts."""
    if len(recording.rows) != 1 or recording.unit not in (None, "pixel") or not likeness(recording.rows[0]):
        return False
    return recording.unit == "pixel" or len(recording.axis) < MIN_POINTS or likeness(recording.axis) == Likeness.COUNTS
