"""BandNet: a few strided convolutions and one dense layer, small enough to train several times over on a laptop."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import ceil, prod
from operator import mul
from typing import ClassVar, Self, cast

import torch
from torch import Tensor, nn

from ramankit.models.networks.containers import Modules
from ramankit.models.networks.folding import Grouped, Reshape, conv_of, fold_norm, linear_of
from ramankit.models.networks.layers import Dropout, conv, first_conv
from ramankit.models.networks.network import Cost, Network

HIDDEN = 128


class BandNet(Network):
    learning_rate = 8e-3
    mixed_precision = True
    widths: ClassVar[tuple[int, ...]] = (16, 32, 48, 64)
    taps: ClassVar[tuple[int, ...]] = (21, 7, 7, 5)
    strides: ClassVar[tuple[int, ...]] = (4, 2, 2, 2)

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        shapes = zip(pairwise((1, *self.widths)), self.taps, self.strides, strict=True)
        self.convs = Modules[nn.Conv2d](
            *(conv(*pair, taps, step, taps // 2, bias=False) for pair, taps, step in shapes)
        )
        self.norms = Modules[nn.BatchNorm2d](*map(nn.BatchNorm2d, self.widths))
        self.dropout = Dropout(0.2)
        # No pooling over position: where a band lies is what names the material.
        self.hidden = nn.Linear(self.widths[-1] * ceil(points / prod(self.strides)), HIDDEN)
        self.hidden_norm = nn.BatchNorm1d(HIDDEN)
        self.head = nn.Linear(HIDDEN, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        x, stride, padding = spectra, self.strides[0], self.taps[0] // 2
        for layer, norm in zip(self.convs, self.norms, strict=True):
            x = norm(first_conv(x, layer.weight, None, stride, padding) if x is spectra else layer(x)).relu()
        return cast(Tensor, self.head(self.hidden_norm(self.hidden(self.dropout(x.flatten(1)))).relu()))

    def folded(self) -> nn.Module:
        return self.folded_together([self])[0]

    @classmethod
    def folded_together(cls, networks: Sequence[Self]) -> list[nn.Module]:
        """Each layer is one grouped convolution for all the networks, so a runtime wakes its threads less often."""
        layers: list[nn.Module] = [Reshape(1, 1, networks[0].points)]
        for depth, (taps, stride) in enumerate(zip(cls.taps, cls.strides, strict=True)):
            each = (fold_norm(network.convs[depth].weight, None, network.norms[depth]) for network in networks)
            weight, bias = map(torch.cat, zip(*each, strict=True))
            layers += [conv_of(weight, bias, stride, taps // 2, len(networks) if depth else 1), nn.ReLU()]
        return [nn.Sequential(*layers, nn.Flatten(), Grouped(*(network._dense_layers() for network in networks)))]

    def _dense_layers(self) -> nn.Module:
        hidden = linear_of(*fold_norm(self.hidden.weight, self.hidden.bias, self.hidden_norm))
        return nn.Sequential(hidden, nn.ReLU(), self.head)

    def cost(self) -> Cost:
        # Each normalised value counts 2 for the norm and 2 for the activation.
        lengths = (ceil(self.points / shrink) for shrink in accumulate(self.strides, mul))
        convs = sum(n * (c.weight.numel() + 4 * c.out_channels) for c, n in zip(self.convs, lengths, strict=True))
        dense = self.hidden.weight.numel() + 5 * HIDDEN + self.head.weight.numel() + self.classes
        return Cost(self.parameter_count(), convs + dense)


class SmallBandNet(BandNet):
    """Half the arithmetic and the weights. The default ensemble has three."""

    widths, taps, strides = (32, 48, 32), (25, 5, 5), (8, 2, 2)
