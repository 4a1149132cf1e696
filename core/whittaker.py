"""An iterative Whittaker baseline as three matrices, which the models' graphs and the reports share."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

KNOTS = 128
STIFFNESS = 300.0  # At that many knots
PASSES = 10

Matrix = NDArray[np.float32]


def hat_functions(points: int, knots: int) -> NDArray[np.float64]:
    """[knots, points]: the linear interpolation from even knots to the points."""
    return np.asarray(1 - np.abs(np.linspace(0, knots - 1, points) - np.arange(knots)[:, None])).clip(0)


def smoother(knots: int, stiffness: float) -> NDArray[Any]:
    """Whittaker's, which follows a slope right up to the ends."""
    curvature = np.diff(np.eye(knots), 2, axis=0)
    return np.linalg.inv(np.eye(knots) + stiffness * curvature.T @ curvature)


def without_tails(matrix: NDArray[Any]) -> Matrix:
    """With zeros in place of vanishing values, because denormal numbers would slow every product."""
    return np.ascontiguousarray(np.where(np.abs(matrix) > 1e-10, matrix, 0), np.float32)


@lru_cache(maxsize=4)
def whittaker_matrices(points: int) -> tuple[Matrix, Matrix, Matrix]:
    """To take rows to a coarse copy, to smooth that, and to take it back to `points` smoothed once more."""
    knots = min(KNOTS, points)
    hats, smooth = hat_functions(points, knots), smoother(knots, STIFFNESS)
    return without_tails(np.linalg.pinv(hats)), without_tails(smooth), without_tails(smooth @ hats)


def iterate(rows: Any, coarsen: Any, smooth: Any, refine: Any, minimum: Any = np.minimum) -> Any:
    """Smooth again and again, each time cutting off what stands above the curve. For arrays or tensors."""
    curve = rows @ coarsen
    for _ in range(PASSES):
        curve = minimum(curve, curve @ smooth)
    return curve @ refine


def baseline_corrected(rows: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(rows - iterate(rows, *whittaker_matrices(rows.shape[-1])), np.float64)
