"""Bruker OPUS (.0, .1, ...)."""

from collections.abc import Iterator

import numpy as np
from brukeropus import read_opus

from ramankit.errors import RamanError

from ..options import ReadOptions
from ..spectrum import Recording

UNITS = {"WN": "cm-1", "NM": "nm", "PNT": "pixel", "MI": "micrometres"}


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    opus = read_opus(path)
    key = options.intensity_column or "ra"  # The other blocks are raw channels, references, or infrared.
    if key not in opus.all_data_keys:
        blocks = ", ".join(opus.all_data_keys) or "none"
        raise RamanError(f"has no Raman block {key!r}; choose another with --intensity-column (it has: {blocks})")
    block = getattr(opus, key)
    unit = getattr(block, "dxu", "WN")
    yield Recording(block.x, np.atleast_2d(block.y), UNITS.get(unit, unit))
