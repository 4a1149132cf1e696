"""What the readers, the classifier and the graph must agree on."""

UNKNOWN = -1  # In `class_index`
INVALID = -2

MIN_COVERAGE = 0.9  # Share of a model's range that a spectrum must span
HOLE_WIDTH = 30.0  # cm-1. A wider gap could hide a whole band.
MAX_IN_HOLES = 0.03  # Share of a model's points that may fall in such gaps
