"""What the readers, the classifier and the graph must agree on."""

UNKNOWN = -1  # In `class_index`
INVALID = -2

LINEAR = "linear"  # Resampling by linear interpolation alone
AVERAGE = "average"  # The same, but binning wherever the source is much finer
RESAMPLING_METHODS = (LINEAR, AVERAGE)
MAX_WINDOW = 256  # Pixels that are averaged into one point, at most

MIN_COVERAGE = 0.9  # Share of a model's range that a spectrum must span, unless its card gives another
HOLE_WIDTH = 30.0  # cm-1. A wider gap could hide a whole band.
MAX_IN_HOLES = 0.03  # Share of a model's points that may fall in such gaps
