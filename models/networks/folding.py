"""Exact algebra that merges layers for inference."""

import torch
from torch import Tensor, nn

BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d


def fold_norm(weight: Tensor, bias: Tensor | None, norm: BatchNorm) -> tuple[Tensor, Tensor]:
    """The weight and bias of a layer followed by a batch norm."""
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    centred = -norm.running_mean if bias is None else bias - norm.running_mean
    return weight * scale.reshape(-1, *[1] * (weight.ndim - 1)), centred * scale + norm.bias


def linear_of(weight: Tensor, bias: Tensor) -> nn.Linear:
    with torch.device("meta"):
        layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer


def conv_of(weight: Tensor, bias: Tensor, stride: int = 1, padding: int = 0, groups: int = 1) -> nn.Conv2d:
    with torch.device("meta"):
        layer = nn.Conv2d(
            groups * weight.shape[1], len(weight), (1, weight.shape[-1]), (1, stride), (0, padding), 1, groups
        )
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer


def tap_map(length: int, taps: int, stride: int, padding: int) -> Tensor:
    """[taps, outputs, length]: 1 where a convolution's tap, at that output, meets that input position."""
    met = torch.arange(taps)[:, None] + torch.arange(-padding, length + padding - taps + 1, stride)
    return (met[..., None] == torch.arange(length)).float()


def dense_on_image(weight: Tensor, bias: Tensor, channels: int) -> nn.Module:
    """A dense layer that was trained on each spectrum's flat [channels x length], to follow `AsOneImage`."""
    by_position = weight.unflatten(1, (channels, -1)).transpose(1, 2).flatten(1)
    return nn.Sequential(ChannelsLast(), Reshape(weight.shape[1]), linear_of(by_position, bias))


class AsOneImage(nn.Module):
    """The batch as the rows of one image, [1, 1, batch, points].

    ONNX Runtime shares out each image among its threads afresh, which on a single spectrum costs more than it gains.
    """

    def __init__(self, points: int) -> None:
        super().__init__()
        self.points = points

    def forward(self, spectra: Tensor) -> Tensor:
        return spectra.reshape(1, 1, -1, self.points)


class ChannelsLast(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1)


class Grouped(nn.ModuleList):
    """Gives each module its equal share of the columns, and concatenates their outputs."""

    def __init__(self, *modules: nn.Module) -> None:
        super().__init__(modules)

    def forward(self, x: Tensor) -> Tensor:
        shares = x.split(int(x.shape[1]) // len(self), 1)
        return torch.cat([module(share) for module, share in zip(self, shares, strict=True)], 1)


class Reshape(nn.Module):
    """A reshape with a free batch size, which exports as one node with no shape arithmetic."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, x: Tensor) -> Tensor:
        return x.reshape(-1, *self.shape)
