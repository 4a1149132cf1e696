"""A short cut for the commonest file of all, which folders hold by the thousand: two columns of plain numbers.

It gives what the general reader would, in half the time, and declines whatever needs a judgement.
"""

import re
from functools import lru_cache

import numpy as np

from ..options import ReadOptions
from ..spectrum import Recording
from ..vocabulary import INFRARED_SIGNAL, Signal, field_of, is_infrared, names_axis, signal_of, unit_of
from .dialect import Dialect
from .headings import headings
from .parsing import as_json

# Any lines that start with a word or a comment sign, then the first pair of numbers
START = re.compile(rb'((?:[#"A-Za-z].*\n)*+) *+-?\d[-+.\deE]*+(\t|;|,| )[ \d-]')
DIALECTS = {separator.encode(): Dialect(separator, 2, (0, 1)) for separator in "\t;, "}


def read_plain(text: bytes, options: ReadOptions) -> Recording | None:
    start = START.match(text)
    if not start or not (meaning := _meaning(start[1], start[2], options)):
        return None
    try:
        table = as_json(text[start.end(1) :], DIALECTS[start[2]])
    except ValueError:
        return None
    axis = table[:, 0].copy()
    onward = axis[1:] > axis[:-1] if axis[0] < axis[-1] else axis[1:] < axis[:-1]
    if len(axis) < 3 or axis[0] == 0 or np.count_nonzero(onward) < len(onward):
        return None
    unit, notes = meaning
    return Recording(axis, table.T[1:], unit, notes=notes)


@lru_cache(16)
def _meaning(preamble: bytes, separator: bytes, options: ReadOptions) -> tuple[str | None, str] | None:
    """The unit and the notes, if the first column is an axis and the second an intensity."""
    if options.layout or options.shift_column or options.intensity_column:
        return None
    titles = headings(preamble, DIALECTS[separator], options)
    first, second = titles.columns
    notes = preamble.decode().replace("\r", "\n")
    is_text = any(field_of(name, options) in ("labels", "groups") for name in titles.columns)
    if is_text or names_axis(second) or signal_of(second) == Signal.AUXILIARY:
        return None
    if is_infrared(notes) or INFRARED_SIGNAL.match(second):
        return None
    return unit_of(first or titles.unit_hint), notes
