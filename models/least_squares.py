"""Small least-squares problems as a fixed series of matrix products, because ONNX has no solver and no cheap loop."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

ADMM_PENALTY, ADMM_STEPS = 0.1, 6


def ridge_inverse(correlations: Tensor, ridge: float) -> Tensor:
    """The inverse of `correlations + ridge I`, for [..., n, n] matrices whose diagonals are at most 1.

    It sums a Neumann series, I + E + E² + ..., by squaring [[E, I], [0, I]]: each product doubles the terms.
    """
    size = int(correlations.shape[-1])
    bound = 0.55 * size + ridge  # Over half the largest eigenvalue, so that the series converges
    blocks = np.array([[1 - ridge / bound, 1 / bound], [0, 1]], np.float32)
    # Not quite 0, so that the powers of E never become denormal numbers, which are slow.
    start = torch.from_numpy(np.kron(blocks, np.eye(size, dtype=np.float32))) + 1e-12
    series = start - pad(correlations / bound, (0, size, 0, size))
    for _ in range(math.ceil(math.log2(3 * bound / ridge))):
        series = series @ series
    return series[..., :size, size:]


def nnls(gram: Tensor, products: Tensor) -> Tensor:
    """Non-negative least squares, from the references' Gram matrix and their `products` with each spectrum.

    The references have unit length. `gram` is [n, n] or [batch, n, n]; `products` and the weights are [batch, 1, n].
    The method is ADMM in its Peaceman-Rachford form, which takes one product a step.
    """
    inverse = 2 * ridge_inverse(gram, ADMM_PENALTY)
    reflection = ADMM_PENALTY * inverse - _identity(int(gram.shape[-1]))
    shared = gram.dim() == 2  # Then ONNX has one operator for the product and the sum.
    state = offset = (products.flatten(1) if shared else products) @ inverse
    for _ in range(ADMM_STEPS):
        folded = state.abs()
        state = offset.addmm(folded, reflection) if shared else offset + folded @ reflection
    return ((state + folded).relu() / 2).reshape(-1, 1, int(gram.shape[-1]))


def _identity(size: int) -> Tensor:
    return torch.from_numpy(np.eye(size, dtype=np.float32))
