"""SANet (Deng et al. 2021): five blocks that each gate a mix of six kernel sizes."""

from itertools import pairwise
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from ramankit.models.folding import Reshape, conv_of, fold_norm, linear_of
from ramankit.models.layers import Dropout, conv, first_conv
from ramankit.models.network import Cost, Network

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
        gate = self.excite(self.squeeze(stacked.mean((2, 3))).relu()).sigmoid()
        return (gate[..., None, None] * self.mix_norm(self.mix(stacked))).relu()

    def macs(self) -> int:
        products = sum(kernel.numel() for kernel in self.kernels) + self.mix.weight.numel()
        # Norm and pooling count 2 each for the 6 branches; norm 2 and activation 1 for the mix.
        per_position = products + (6 * 4 + 3) * self.width
        gate = self.squeeze.weight.numel() + 3 * self.squeeze.out_features + self.excite.weight.numel() + self.width
        return ceil(self.length / STRIDE) * per_position + gate


class FoldedScales(nn.Module):
    """Nothing non-linear lies between the branches and either the mix or the gate's first layer.

    So one convolution gives both: the mix, and a few more channels whose means over position feed the gate.
    """

    def __init__(self, block: Scales) -> None:
        super().__init__()
        weight, bias = fold_norm(block.branches(), None, block.norm)
        mix, mix_bias = fold_norm(block.mix.weight.flatten(1), None, block.mix_norm)
        self.mix, self.squeeze = (
            conv_of(torch.tensordot(matrix, weight, 1), matrix @ bias + offset, STRIDE, TAPS // 2)
            for matrix, offset in ((mix, mix_bias), (block.squeeze.weight, block.squeeze.bias))
        )
        self.excite = conv_of(block.excite.weight[..., None, None], block.excite.bias)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.excite(nn.functional.adaptive_avg_pool2d(self.squeeze(x), 1).relu()).sigmoid()
        return gate * self.mix(x).relu()


class SANet(Network):
    mixed_precision = True

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        widths = pairwise((1, 16, 32, 64, 128, 192))
        self.blocks = nn.Sequential(*(Scales(*pair, ceil(points / STRIDE**i)) for i, pair in enumerate(widths)))
        self.length = ceil(points / 32)
        self.narrow, self.narrow_norm = conv(192, 32, 1, bias=False), batch_norm(32)
        self.dropout = Dropout(0.5)
        self.head = nn.Linear(32 * self.length, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        return self.head(self.dropout(self.narrow_norm(self.narrow(self.blocks(spectra))).flatten(1)))

    def folded(self) -> nn.Module:
        narrow = conv_of(*fold_norm(self.narrow.weight, None, self.narrow_norm))
        return nn.Sequential(Reshape(1, 1, self.points), *map(FoldedScales, self.blocks), narrow, nn.Flatten(), self.head)

    def cost(self) -> Cost:
        head = self.length * (self.narrow.weight.numel() + 2 * 32) + self.head.weight.numel() + self.classes
        return Cost(self.parameter_count(), sum(block.macs() for block in self.blocks) + head)
