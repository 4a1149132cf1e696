"""RamanFormer (Koyun et al. 2024): three small encoder blocks and a convolutional head."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from ramankit.models.networks.containers import Modules
from ramankit.models.networks.encoder import PATCHES, Encoder, Patches
from ramankit.models.networks.folding import Reshape, fold_norm, linear_of, tap_map
from ramankit.models.networks.network import Cost, Network

WIDTH = 256
TAPS, STRIDE, PADDING = 9, 2, 4


class Tokens(nn.Module):
    def __init__(self, points: int) -> None:
        super().__init__()
        self.patches = Patches(points, WIDTH)
        self.position = nn.Parameter(torch.randn(PATCHES, WIDTH))
        self.blocks = Modules[Encoder](*(Encoder(PATCHES, WIDTH, 8, norm_first=False) for _ in range(3)))

    def forward(self, spectra: Tensor) -> Tensor:
        tokens = self.blocks((self.patches(spectra).relu() + self.position[:, None]).reshape(-1, WIDTH))
        return tokens.reshape(PATCHES, -1, WIDTH).transpose(0, 1)


class ShortConv(nn.Module):
    """A normalised convolution whose taps mostly meet padding. It folds into one matrix on flat [channels x length]."""

    def __init__(self, outputs: int, length: int) -> None:
        super().__init__()
        self.conv, self.norm = nn.Conv1d(WIDTH, outputs, TAPS), nn.BatchNorm1d(outputs)
        self.length, self.shape = length, (outputs, length // STRIDE)

    def forward(self, x: Tensor) -> Tensor:
        """A product for each output position, of only the taps that meet the input there."""
        x, weight = (each.transpose(1, 2).contiguous() for each in (x, self.conv.weight))
        outputs = []
        for start in range(-PADDING, self.length - PADDING, STRIDE):
            window, taps = x[:, max(start, 0) : start + TAPS], weight[:, max(-start, 0) : self.length - start]
            outputs.append(linear(window.flatten(1), taps.flatten(1), self.conv.bias))
        return gelu(self.norm(torch.stack(outputs, 2)))

    def folded(self) -> nn.Module:
        weight, bias = fold_norm(self.conv.weight, self.conv.bias, self.norm)
        matrix = torch.einsum("oit,tpl->opil", weight, tap_map(self.length, TAPS, STRIDE, PADDING))
        dense = linear_of(matrix.flatten(2).flatten(0, 1), bias[:, None].expand(self.shape).flatten())
        return nn.Sequential(dense, nn.GELU())

    def macs(self) -> int:
        # Each output counts 1 for bias, 2 for norm and 2 for activation.
        return self.shape[1] * (self.conv.weight.numel() + 5 * self.shape[0])


class RamanFormer(Network):
    learning_rate = 5e-4
    mixed_precision = True

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        self.tokens = Tokens(points)
        self.convs = Modules[ShortConv](ShortConv(256, PATCHES), ShortConv(512, PATCHES // STRIDE))
        self.hidden, self.head = nn.Linear(512, 256), nn.Linear(256, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        # A reshape, not a transpose: the published figures were trained this way.
        x = self.convs(self.tokens(spectra).reshape(-1, WIDTH, PATCHES))
        return cast(Tensor, self.head(gelu(self.hidden(x.mean(2)))))

    def folded(self) -> nn.Module:
        convs = (layer.folded() for layer in self.convs)
        mean_then_hidden = linear_of(self.hidden.weight.repeat_interleave(2, 1) / 2, self.hidden.bias)
        return nn.Sequential(self.tokens, Reshape(WIDTH * PATCHES), *convs, mean_then_hidden, nn.GELU(), self.head)

    def cost(self) -> Cost:
        tokens = self.tokens.patches.macs() + 2 * PATCHES * WIDTH + sum(block.macs() for block in self.tokens.blocks)
        pooling = 2 * 2 * 512
        dense = self.hidden.weight.numel() + 3 * 256 + self.head.weight.numel() + self.classes
        return Cost(self.parameter_count(), tokens + sum(layer.macs() for layer in self.convs) + pooling + dense)
