"""Why a spectrum cannot honestly be put on a model's axis."""

from typing import Literal, Self

import numpy as np

from ramankit.rules import HOLE_WIDTH, MAX_IN_HOLES

from .spectrum import Axis

WAVELENGTHS = (240, 1700)  # nm, that Raman spectrometers record

CauseName = Literal["range", "gaps", "peak_list", "bad_values", "unreadable"]  # Among `rules.CAUSES`


class Fault(str):
    """A reason for people, which also carries a `cause` for programs."""

    cause: CauseName

    def __new__(cls, reason: str, cause: CauseName = "unreadable") -> Self:
        fault = super().__new__(cls, reason)
        fault.cause = cause
        return fault


def cause_of(reason: str) -> CauseName:
    """The cause behind a reason that `resample` gave. A reader's own reasons are plain text."""
    return reason.cause if isinstance(reason, Fault) else "unreadable"


def axis_fault(source: Axis, target: Axis, min_coverage: float) -> Fault | None:
    """Why values measured at `source` say too little about `target`, if they do."""
    if len(source) < 3:
        return Fault("too few points for a spectrum", "peak_list")
    steps = np.diff(source)
    widest = max(HOLE_WIDTH, 3 * (target[-1] - target[0]) / len(target))
    if steps.mean() > 4 and len(source) < len(target) / 2:
        erratic = np.median(np.abs(np.diff(steps)) / steps[1:]) > 0.4  # A spectrometer's steps change slowly.
        if erratic or np.median(steps) > widest:
            return Fault(f"only {len(source)} points, far apart: a peak list, not a spectrum", "peak_list")
    covered = (min(source[-1], target[-1]) - max(source[0], target[0])) / (target[-1] - target[0])
    if covered < min_coverage:
        like_nm = WAVELENGTHS[0] < source[0] and source[-1] < min(WAVELENGTHS[1], 1.5 * source[0])
        return Fault(
            f"spans {source[0]:.0f} to {source[-1]:.0f} cm-1, only {max(int(100 * covered), 0)}% of the model's range "
            f"({target[0]:.0f} to {target[-1]:.0f}), where {min_coverage:.0%} is needed"
            + "; if those are wavelengths in nm, give --laser"
            * bool(like_nm),
            "range",
        )
    holes = np.flatnonzero(steps > widest)
    inside = np.searchsorted(target, source[holes + 1], "left") - np.searchsorted(target, source[holes], "right")
    if inside.sum() > MAX_IN_HOLES * len(target):
        worst = holes[inside.argmax()]
        return Fault(f"large holes: no values between {source[worst]:.0f} and {source[worst + 1]:.0f} cm-1", "gaps")
    return None
