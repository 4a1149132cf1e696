"""SANet (Deng et al. 2021): five blocks that each gate a mix of six kernel sizes."""

from functools import reduce
from itertools import pairwise
from math import ceil
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, pad

from ramankit.models.networks.containers import Modules
from ramankit.models.networks.folding import Reshape, conv_of, fold_norm, linear_of
from ramankit.models.networks.layers import Dropout, conv, first_conv
from ramankit.models.networks.moments import SIZES, STRIDE, TAPS, SumOfSquares
from ramankit.models.networks.network import Cost, Network

# Merging has a cost that does not depend on the batch. It pays from so many windows for each input channel, without
# and with mixed precision.
FEWEST_WINDOWS = {False: 24, True: 64}


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.01)


@torch.no_grad()
def track(norm: nn.BatchNorm2d, mean: Tensor, variance: Tensor) -> None:
    """Update a norm's running statistics, as running it would."""
    assert norm.running_mean is not None and norm.running_var is not None and norm.num_batches_tracked is not None
    batches = norm.num_batches_tracked.add_(1)
    share = 1 / batches.to(mean.dtype) if norm.momentum is None else norm.momentum
    norm.running_mean.lerp_(mean, share)
    norm.running_var.lerp_(variance, share)


def tap_counts(length: int) -> Tensor:
    """[taps, length]: 1 where a tap of the convolution meets that input position."""
    centres = torch.arange(length) - torch.arange(TAPS)[:, None] + TAPS // 2
    return ((centres % STRIDE == 0) & (centres >= 0) & (centres < length)).float()


class Scales(nn.Module):
    """Six normalised convolutions, and a mix of them. Nothing non-linear lies between, so they run as one convolution.

    The branches' outputs need not be made. The gate needs only their means, which are linear in the mean of what each
    tap meets, and their norm needs only those and their sums of squares.
    """

    def __init__(self, inputs: int, width: int, length: int) -> None:
        super().__init__()
        self.length, self.positions, self.width = length, ceil(length / STRIDE), width
        self.kernels = nn.ParameterList(conv(inputs, width, taps).weight for taps in SIZES)
        self.norm = batch_norm(6 * width)
        self.squeeze, self.excite = nn.Linear(6 * width, 6 * width // 16), nn.Linear(6 * width // 16, width)
        self.mix, self.mix_norm = conv(6 * width, width, 1, bias=False), batch_norm(width)
        self.tap_counts = nn.Buffer(tap_counts(length), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        fewest = FEWEST_WINDOWS[torch.is_autocast_enabled(x.device.type)] * self.kernels[0].shape[1]
        few = self.training and x.ndim > 2 and len(x) * self.positions < fewest
        mixed, means = self.branch_by_branch(x) if few else self.as_one(x)
        gate = self.excite(self.squeeze(means).relu()).sigmoid()
        return cast(Tensor, gate[..., None, None] * self.mix_norm(mixed).relu())

    def branch_by_branch(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mix, and each spectrum's mean of each normalised branch."""
        branches = [conv2d(x, kernel, None, (1, STRIDE), (0, kernel.shape[-1] // 2)) for kernel in self.kernels]
        stacked = self.norm(torch.cat(branches, 1))
        return self.mix(stacked), stacked.permute(0, 2, 3, 1).sum((1, 2)) / self.positions

    def as_one(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The same, without making the branches."""
        with torch.autocast(x.device.type, enabled=False):  # A variance from sums of squares needs float32's digits.
            points = x[..., None] if x.ndim == 2 else x.permute(0, 2, 3, 1).flatten(1, 2)
            weight, bias, means = self.merged(points.to(self.tap_counts.dtype))
        if x.ndim == 2:
            return first_conv(x, weight, bias, STRIDE, TAPS // 2), means
        return conv2d(x, weight, bias, (1, STRIDE), (0, TAPS // 2)), means

    def merged(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The one convolution's weight and bias, and the normalised means, for an input [batch, length, channels]."""
        kernels = [kernel[:, :, 0].mT.flatten(1) for kernel in self.kernels]
        margins = [(TAPS - size) // 2 * x.shape[2] for size in SIZES]
        tap_means = (self.tap_counts.expand(len(x), -1, -1) @ x).flatten(1) / self.positions
        means = torch.cat(
            [linear(tap_means.narrow(1, at, k.shape[1]), k) for at, k in zip(margins, kernels, strict=True)], 1
        )
        if self.training:
            count, mean = len(x) * self.positions, means.mean(0)
            squares = SumOfSquares.apply(x, *kernels)
            variance = (squares / count - mean.square()).clamp(min=0)
            track(self.norm, mean, variance * count / (count - 1))
        else:
            mean, variance = cast(Tensor, self.norm.running_mean), cast(Tensor, self.norm.running_var)
        scale = self.norm.weight * (variance + self.norm.eps).rsqrt()
        shift, mix = self.norm.bias - mean * scale, self.mix.weight.flatten(1)
        mixes = (mix * scale).chunk(len(SIZES), 1)
        weight = reduce(lambda inner, outer: pad(inner, [x.shape[2]] * 2) + outer, map(torch.mm, mixes, kernels))
        return weight.view(self.width, 1, TAPS, -1).permute(0, 3, 1, 2), mix @ shift, means * scale + shift

    def macs(self) -> int:
        products = sum(kernel.numel() for kernel in self.kernels) + self.mix.weight.numel()
        # Norm and pooling count 2 each for the 6 branches; norm 2 and activation 1 for the mix.
        per_position = products + (6 * 4 + 3) * self.width
        gate = self.squeeze.weight.numel() + 3 * self.squeeze.out_features + self.excite.weight.numel() + self.width
        return self.positions * per_position + gate


class FoldedScales(nn.Module):
    """A block for export, with both norms folded into its convolution and its gate."""

    def __init__(self, block: Scales) -> None:
        super().__init__()
        branches = torch.cat([pad(kernel, [(TAPS - kernel.shape[-1]) // 2] * 2) for kernel in block.kernels])
        weight, bias = fold_norm(branches, None, block.norm)
        mix, mix_bias = fold_norm(block.mix.weight.flatten(1), None, block.mix_norm)
        self.mix = conv_of(torch.tensordot(mix, weight, 1), mix @ bias + mix_bias, STRIDE, TAPS // 2)
        self.tap_means = nn.Buffer(block.tap_counts.T.contiguous() / block.positions)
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
