"""An iterative Whittaker baseline as three matrices, which the models' graphs and the reports share."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

KNOTS = 128
STIFFNESS = 300.0
PASSES = 10

Matrix = NDArray[np.float32]


@lru_cache(maxsize=4)
def whittaker_matrices(points: int) -> tuple[Matrix, Matrix, Matrix]:
    """To take rows to a coarse copy, to smooth that, and to take it back to `points` smoothed once more."""
    knots = min(KNOTS, points)
    hats = (1 - np.abs(np.linspace(0, knots - 1, points) - np.arange(knots)[:, None])).clip(0)
    curvature = np.diff(np.eye(knots), 2, axis=0)
    # Whittaker's smoother, which follows a slope right up to the ends.
    smoother = np.linalg.inv(np.eye(knots) + STIFFNESS * curvature.T @ curvature)
    # Zeros in place of vanishing tails, because denormal numbers would slow every product.
    coarsen, smooth, refine = (
        np.ascontiguousarray(np.where(np.abs(matrix) > 1e-10, matrix, 0), np.float32)
        for matrix in (np.linalg.pinv(hats), smoother, smoother @ hats)
    )
    return coarsen, smooth, refine


def iterate(rows: Any, coarsen: Any, smooth: Any, refine: Any, minimum: Any = np.minimum) -> Any:
    """Smooth again and again, each time cutting off what stands above the curve. For arrays or tensors."""
    curve = rows @ coarsen
    for _ in range(PASSES):
        curve = minimum(curve, curve @ smooth)
    return curve @ refine


def baseline_corrected(rows: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(rows - iterate(rows, *whittaker_matrices(rows.shape[-1])), np.float64)
