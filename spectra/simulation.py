"""The pieces of a simulated spectrum. Training's augmentation has its own, in PyTorch, so that it can run on a GPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]


def lorentzian(axis: Floats, centre: Floats | float, half_width: Floats | float) -> Floats:
    """A Raman band of height 1."""
    return np.asarray(1 / (1 + ((axis - centre) / half_width) ** 2))


def hump(axis: Floats, centre: Floats | float, width: Floats | float) -> Floats:
    """A broad Gaussian of height 1, which stands for fluorescence."""
    return np.asarray(np.exp(-(((axis - centre) / width) ** 2)))


def with_axis_error(axis: Floats, rows: Floats, error: float) -> Floats:
    """Moved by `error` cm-1, down and up in turn."""
    return np.array([np.interp(axis + error * (-1) ** number, axis, row) for number, row in enumerate(rows)])


def with_noise(rows: Floats, deviation: Floats | float) -> Floats:
    return rows + deviation * np.random.default_rng(0).standard_normal(rows.shape)


def with_fluorescence(axis: Floats, rows: Floats, height: Floats | float) -> Floats:
    centres = np.random.default_rng(0).uniform(axis.min(), axis.max(), (len(rows), 1))
    return np.asarray(rows + height * hump(axis, centres, np.ptp(axis) / 2))
