"""RamanFormer (Koyun et al. 2024): three small encoder blocks and a convolutional head."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from ramankit.models.encoder import PATCHES, Encoder, Patches
from ramankit.models.folding import Reshape, dense_conv, fold_norm, linear_of
from ramankit.models.network import Cost, Network

WIDTH = 256
TAPS, STRIDE, PADDING = 9, 2, 4


class Tokens(nn.Module):
    def __init__(self, points: int) -> None:
        super().__init__()
        self.patches = Patches(points, WIDTH)
        self.position = nn.Parameter(torch.randn(PATCHES, WIDTH))
        self.blocks = nn.Sequential(*(Encoder(PATCHES, WIDTH, 8, norm_first=False) for _ in range(3)))

    def forward(self, spectra: Tensor) -> Tensor:
        return self.blocks((self.patches(spectra).relu() + self.position).reshape(-1, WIDTH))


class RamanFormer(Network):
    learning_rate = 5e-4
    mixed_precision = True

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        self.tokens = Tokens(points)
        self.convs = nn.ModuleList(nn.Conv1d(WIDTH, outputs, TAPS, STRIDE, PADDING) for outputs in (256, 512))
        self.norms = nn.ModuleList(nn.BatchNorm1d(outputs) for outputs in (256, 512))
        self.hidden, self.head = nn.Linear(512, 256), nn.Linear(256, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        # A reshape, not a transpose: the published figures were trained this way.
        x = self.tokens(spectra).reshape(-1, WIDTH, PATCHES)
        for layer, norm in zip(self.convs, self.norms, strict=True):
            x = gelu(norm(layer(x)))
        return self.head(gelu(self.hidden(x.mean(2))))

    def folded(self) -> nn.Module:
        layers: list[nn.Module] = [self.tokens, Reshape(WIDTH * PATCHES)]
        for layer, norm, length in zip(self.convs, self.norms, (PATCHES, PATCHES // 2), strict=True):
            layers += [dense_conv(*fold_norm(layer.weight, layer.bias, norm), length, STRIDE, PADDING), nn.GELU()]
        mean_then_hidden = linear_of(self.hidden.weight.repeat_interleave(2, 1) / 2, self.hidden.bias)
        return nn.Sequential(*layers, mean_then_hidden, nn.GELU(), self.head)

    def cost(self) -> Cost:
        tokens = self.tokens.patches.macs() + 2 * PATCHES * WIDTH + sum(block.macs() for block in self.tokens.blocks)
        # Each convolution's output counts 1 for bias, 2 for norm and 2 for activation; pooling counts 2 a value.
        convs = sum(n * (c.weight.numel() + 5 * c.out_channels) for c, n in zip(self.convs, (4, 2), strict=True))
        dense = self.hidden.weight.numel() + 3 * 256 + self.head.weight.numel() + self.classes
        return Cost(self.parameter_count(), tokens + convs + 2 * 2 * 512 + dense)
