"""Layers that several networks share.

Convolutions are 1 x k on [batch, channels, 1, length], because the fast kernels take only 4-D weights.
"""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn


def conv(inputs: int, outputs: int, taps: int, stride: int = 1, padding: int = 0, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, (1, taps), (1, stride), (0, padding), bias=bias)


def as_image(spectra: Tensor) -> Tensor:
    return spectra.reshape(-1, 1, 1, int(spectra.shape[-1]))


def unrounded(layer: Callable[[Tensor], Tensor], spectra: Tensor) -> Tensor:
    """Run a first layer in float32: bfloat16's eight bits would erase weak bands on a high baseline."""
    with torch.autocast(spectra.device.type, enabled=False):
        return layer(spectra)


def rounded(features: Tensor) -> Tensor:
    """Enter the precision that autocast has chosen, if any."""
    device = features.device.type
    return features.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else features


def first_conv(spectra: Tensor, weight: Tensor, bias: Tensor | None, stride: int = 1, padding: int = 0) -> Tensor:
    """A float32 convolution of one channel, as a matrix product whose result is already channels-last."""
    windows = nn.functional.pad(spectra, (padding, padding)).unfold(1, weight.shape[-1], stride).contiguous()
    features = unrounded(lambda x: nn.functional.linear(x, weight.flatten(1), bias), windows)
    return rounded(features).unsqueeze(1).permute(0, 3, 1, 2)


class Dropout(nn.Module):
    """Dropout that draws four 16-bit numbers at a time on the CPU, where `nn.Dropout` can cost more than its layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        if x.is_cuda:
            return nn.functional.dropout(x, self.rate)
        bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
        kept = (draws >= round(self.rate * 2**16) - 2**15).view(torch.uint8)
        return cast(Tensor, Masked.apply(x, kept, 1 / (1 - self.rate)))


class Masked(torch.autograd.Function):
    """`x * kept * scale`, with one new tensor in each direction, and only a byte a value kept in between."""

    @staticmethod
    def forward(context: Any, x: Tensor, kept: Tensor, scale: float) -> Tensor:
        context.kept, context.scale = kept, scale
        return kept.to(x.dtype).mul_(x).mul_(scale)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.kept.to(gradient.dtype).mul_(gradient).mul_(context.scale), None, None
