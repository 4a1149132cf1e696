"""What the readers, the classifier and the graph must agree on."""

from enum import IntEnum
from typing import Literal, get_args

UNKNOWN = -1  # In `class_index`
INVALID = -2

LINEAR = "linear"  # Resampling by linear interpolation alone
AVERAGE = "average"  # The same, but binning wherever the source is much finer
RESAMPLING_METHODS = (LINEAR, AVERAGE)
MAX_WINDOW = 256  # Pixels that are averaged into one point, at most

MIN_COVERAGE = 0.9  # Share of a model's range that a spectrum must span, unless its card gives another
PARTIAL_COVERAGE = 0.3  # What the models give that are trained to answer from a part
HOLE_WIDTH = 30.0  # cm-1. A wider gap could hide a whole band.
MAX_IN_HOLES = 0.03  # Share of a model's points that may fall in such gaps

Status = Literal["ok", "mixture", "unknown", "invalid"]


class Cause(IntEnum):
    """Why an answer is not `ok`. The numbers are in model files, so new causes go last."""

    NONE = 0
    MIXTURE = 1
    AMBIGUOUS = 2
    FOREIGN = 3
    CONTAMINATED = 4
    NO_SIGNAL = 5
    SATURATED = 6
    RANGE = 7
    BAD_VALUES = 8  # Flat, or not finite
    GAPS = 9
    PEAK_LIST = 10  # This one and the next come from the readers, never from the graph.
    UNREADABLE = 11


STATUSES: tuple[Status, ...] = get_args(Status)  # By their codes
CAUSES = ("", *(cause.name.lower() for cause in Cause if cause))
STATUS_OF_CAUSE: dict[int, Status] = {
    Cause.NONE: "ok",
    Cause.MIXTURE: "mixture",
    **dict.fromkeys((Cause.AMBIGUOUS, Cause.FOREIGN, Cause.CONTAMINATED, Cause.NO_SIGNAL, Cause.SATURATED), "unknown"),
    **dict.fromkeys((Cause.RANGE, Cause.BAD_VALUES, Cause.GAPS, Cause.PEAK_LIST, Cause.UNREADABLE), "invalid"),
}
