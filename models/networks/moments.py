"""The sum of squares of a convolution's outputs, without running it. SANet's batch norms need nothing more.

For a kernel w, it is w G w, where G sums the outer products of all the windows that the kernel meets. Windows overlap,
so G is block-Toeplitz but for the ends, and follows from a few lagged products of the input with itself.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

TAPS = 13
STRIDE = 2
SIZES = range(3, TAPS + 1, 2)
# Taken in pairs, the points meet a kernel of seven taps at stride one.
LAGS = 7
MARGIN = LAGS // 2


class SumOfSquares(torch.autograd.Function):
    """Of each kernel's outputs, over the batch and the length.

    The input is [batch, length, channels]. The kernels are [outputs, taps x channels], one matrix for each of `SIZES`.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, *kernels: Tensor) -> Tensor:
        batch, ctx.length, channels = x.shape
        width, margin = STRIDE * channels, STRIDE * MARGIN
        pairs = pad(x, (0, 0, margin, margin + ctx.length % STRIDE)).reshape(batch, -1, width)
        rows = pairs.flatten(0, 1)  # The margins keep the spectra apart.
        lagged = torch.cat([rows[: len(rows) - lag].T @ rows[lag:] for lag in range(LAGS)], 1)
        gram = x.new_empty(LAGS * width, LAGS * width)
        for start in range(0, len(gram), width):
            gram[start:, start : start + width] = lagged[:, : len(gram) - start].T
            gram[start : start + width, start:] = lagged[:, : len(gram) - start]
        for window, corner in _overhangs(pairs, gram):
            corner.addmm_(window.T, window, alpha=-1)
        products = [kernel @ _met_by(kernel, gram) for kernel in kernels]
        ctx.save_for_backward(pairs, *kernels, *products)
        return torch.cat([(product * kernel).sum(1) for product, kernel in zip(products, kernels, strict=True)])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        pairs, *saved = ctx.saved_tensors
        kernels, products, factors = saved[: len(SIZES)], saved[len(SIZES) :], (2 * grad[:, None]).chunk(len(SIZES))
        kernel_grads = [factor * product for factor, product in zip(factors, products, strict=True)]
        if not ctx.needs_input_grad[0]:
            return None, *kernel_grads
        width = pairs.shape[2]
        gram = pairs.new_zeros(LAGS * width, LAGS * width)  # Twice G's gradient, as the input enters G twice
        for factor, kernel in zip(factors, kernels, strict=True):
            _met_by(kernel, gram).addmm_(kernel.T, factor * kernel)
        taps = pairs.new_zeros(width, 1, 2 * LAGS - 1, width)  # The sums of its block diagonals
        for lag, row in enumerate(gram.view(LAGS, width, 1, LAGS, width)):
            taps[:, :, LAGS - 1 - lag : 2 * LAGS - 1 - lag] += row
        image = pairs[:, None, MARGIN:-MARGIN].contiguous().permute(0, 3, 1, 2)
        inner = conv2d(image, taps.permute(0, 3, 1, 2), padding=(0, LAGS - 1))
        pair_grads = pad(inner[:, :, 0].mT, (0, 0, MARGIN, MARGIN)).contiguous()
        for (window, corner), (target, _) in zip(_overhangs(pairs, gram), _overhangs(pair_grads, gram), strict=True):
            target.addmm_(window, corner, alpha=-1)
        return pair_grads.view(len(pairs), -1, width // STRIDE).narrow(1, STRIDE * MARGIN, ctx.length), *kernel_grads


def _met_by(kernel: Tensor, gram: Tensor) -> Tensor:
    """The part of G for a centred kernel's taps."""
    channels = len(gram) // (LAGS * STRIDE)
    start = (TAPS * channels - kernel.shape[1]) // 2
    return gram.narrow(0, start, kernel.shape[1]).narrow(1, start, kernel.shape[1])


def _overhangs(pairs: Tensor, gram: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Lagged products also count windows centred beyond the ends. Views of what each holds, and of its corner of G."""
    size = MARGIN * pairs.shape[2]
    for start in range(1, MARGIN + 1):
        yield pairs[:, start : start + MARGIN].flatten(1), gram[-size:, -size:]
        yield pairs[:, -start - MARGIN : -start].flatten(1), gram[:size, :size]
