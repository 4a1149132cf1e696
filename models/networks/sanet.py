"""SANet (Deng et al. 2021): five blocks that each gate a mix of six kernel sizes."""

from itertools import pairwise
from math import ceil
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, pad

from ramankit.models.networks.containers import Modules
from ramankit.models.networks.folding import Reshape, conv_of, fold_norm, linear_of, tap_map
from ramankit.models.networks.layers import Dropout, conv, first_conv
from ramankit.models.networks.network import Cost, Network

TAPS = 13
STRIDE = 2


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.01)


class Scales(nn.Module):
    def __init__(self, inputs: int, width: int, length: int) -> None:
        super().__init__()
        self.length, self.width = length, width
        self.kernels = nn.ParameterList(conv(inputs, width, taps).weight for taps in range(3, TAPS + 1, 2))
        self.norm = batch_norm(6 * width)
        self.squeeze, self.excite = nn.Linear(6 * width, 6 * width // 16), nn.Linear(6 * width // 16, width)
        self.mix, self.mix_norm = conv(6 * width, width, 1, bias=False), batch_norm(width)

    def branches(self) -> Tensor:
        """The six kernels, centred in one convolution."""
        return torch.cat([pad(kernel, [(TAPS - kernel.shape[-1]) // 2] * 2) for kernel in self.kernels])

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim == 2:
            stacked = self.norm(first_conv(x, self.branches(), None, STRIDE, TAPS // 2))
        else:
            stacked = self.norm(conv2d(x, self.branches(), None, (1, STRIDE), (0, TAPS // 2)))
        # The gate's first layer commutes with its mean, so one pass over the wide stack serves it and the mix.
        weight = torch.cat([self.mix.weight.flatten(1), self.squeeze.weight])
        mixed, squeezed = linear(stacked.permute(0, 2, 3, 1), weight).tensor_split([self.width], 3)
        gate = self.excite((squeezed.mean((1, 2)) + self.squeeze.bias).relu()).sigmoid()
        return cast(Tensor, gate[..., None, None] * self.mix_norm(mixed.contiguous().permute(0, 3, 1, 2)).relu())

    def macs(self) -> int:
        products = sum(kernel.numel() for kernel in self.kernels) + self.mix.weight.numel()
        # Norm and pooling count 2 each for the 6 branches; norm 2 and activation 1 for the mix.
        per_position = products + (6 * 4 + 3) * self.width
        gate = self.squeeze.weight.numel() + 3 * self.squeeze.out_features + self.excite.weight.numel() + self.width
        return ceil(self.length / STRIDE) * per_position + gate


class FoldedScales(nn.Module):
    """Nothing non-linear lies between the branches and the mix, so with both norms they are one convolution.

    The gate needs only the branches' means, which are linear in the mean of what each tap meets.
    """

    def __init__(self, block: Scales) -> None:
        super().__init__()
        weight, bias = fold_norm(block.branches(), None, block.norm)
        mix, mix_bias = fold_norm(block.mix.weight.flatten(1), None, block.mix_norm)
        self.mix = conv_of(torch.tensordot(mix, weight, 1), mix @ bias + mix_bias, STRIDE, TAPS // 2)
        self.tap_means = nn.Buffer(tap_map(block.length, TAPS, STRIDE, TAPS // 2).mean(1).T.contiguous())
        self.squeeze = linear_of(block.squeeze.weight @ weight.flatten(1), block.squeeze(bias))
        self.excite, self.width = block.excite, block.width

    def forward(self, x: Tensor) -> Tensor:
        means = (x @ self.tap_means).reshape(-1, self.squeeze.in_features)
        gate = self.excite(self.squeeze(means).relu()).sigmoid()
        return cast(Tensor, gate.reshape(-1, self.width, 1, 1) * self.mix(x).relu())


class SANet(Network):
    mixed_precision = True

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        widths = pairwise((1, 16, 32, 64, 128, 192))
        self.blocks = Modules[Scales](*(Scales(*pair, ceil(points / STRIDE**i)) for i, pair in enumerate(widths)))
        self.length = ceil(points / 32)
        self.narrow, self.narrow_norm = conv(192, 32, 1, bias=False), batch_norm(32)
        self.dropout = Dropout(0.5)
        self.head = nn.Linear(32 * self.length, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        return cast(Tensor, self.head(self.dropout(self.narrow_norm(self.narrow(self.blocks(spectra))).flatten(1))))

    def folded(self) -> nn.Module:
        narrow = conv_of(*fold_norm(self.narrow.weight, None, self.narrow_norm))
        return nn.Sequential(
            Reshape(1, 1, self.points), *map(FoldedScales, self.blocks), narrow, nn.Flatten(), self.head
        )

    def cost(self) -> Cost:
        head = self.length * (self.narrow.weight.numel() + 2 * 32) + self.head.weight.numel() + self.classes
        return Cost(self.parameter_count(), sum(block.macs() for block in self.blocks) + head)
