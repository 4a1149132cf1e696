"""Linear interpolation, and binning where the source is much finer than the target, as weights on source pixels.

Each pixel is taken to be one unit wide. A target point is the mean over a window centred on it, in which a pixel counts
by its overlap. A window of one pixel is exactly linear interpolation, so there is no jump from one to the other.
"""

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError
from ramankit.rules import LINEAR, MAX_WINDOW, RESAMPLING_METHODS

from .spectrum import Axis, Rows

BLOCK = 2**17  # Values gathered at a time, so that they stay in the processor's cache


def pixel_weights(source: Axis, target: Axis, method: str) -> tuple[NDArray[np.intp], Rows]:
    """The pixels behind each target point, and their weights: [pixels, target points]. Both axes ascend.

    The first row is the pixel at or below each point. Beyond the source's ends, that is the edge pixel, and no other.
    """
    if method not in RESAMPLING_METHODS:
        raise RamanError(f"the resampling method must be {' or '.join(RESAMPLING_METHODS)}, not {method!r}")
    pixels = np.arange(len(source), dtype=np.float64)
    place = np.interp(target, source, pixels)
    if np.isnan(place).any():  # It would become an index, and `weighted_means` does not check those.
        raise RamanError("cannot resample onto an axis that holds a NaN")
    left = place.astype(np.intp)
    share = (place - left).astype(np.float32)
    width = None if method == LINEAR else _widths(place, np.interp((target[:-1] + target[1:]) / 2, source, pixels))
    if width is None or width.max() == 1:
        return np.array([left, np.ceil(place).astype(np.intp)]), np.array([1 - share, share])

    reach = int(np.ceil((width.max() - 1) / 2))
    offsets = np.array(sorted(range(-reach, reach + 2), key=abs))[:, None]
    weights = ((width + 1) / 2 - abs(offsets.astype(np.float32) - share)).clip(0, 1) / width
    return left + offsets * (weights > 0), weights  # A pixel that has no weight must not bring in its NaN.


def _widths(place: Axis, borders: Axis) -> Rows:
    """Each point's window in pixels, given the pixel numbers of the points and of the borders halfway between them."""
    room = np.zeros(len(place), np.float32)
    room[1:-1] = 2 * np.minimum(place[1:-1] - borders[:-1], borders[1:] - place[1:-1])
    return np.minimum(room, 2 * room - 2).clip(1, MAX_WINDOW)  # One pixel up to a room of 1.5, and all of it from 2


def weighted_means(rows: Rows, indices: NDArray[np.intp], weights: Rows) -> Rows:
    """Apply `pixel_weights`. Only differences from the first pixel are weighted, so level parts stay exactly level."""
    means = np.empty((len(rows), indices.shape[1]), np.float32)
    step = max(1, BLOCK // indices.size)
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(rows), step):
            values = rows[start : start + step].take(indices, axis=1, mode="wrap")  # Quicker than checking bounds
            base, others = values[:, :1], values[:, 1:]
            np.add(base[:, 0], np.einsum("rpt,pt->rt", others - base, weights[1:]), out=means[start : start + step])
    return means
