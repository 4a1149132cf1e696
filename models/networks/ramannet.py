"""RamanNet (Ibtehaz et al. 2023): a small dense layer for each half-overlapping window."""

from math import ceil
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, leaky_relu, pad

from ramankit.models.networks.folding import fold_norm, linear_of
from ramankit.models.networks.layers import Dropout, unrounded
from ramankit.models.networks.network import Cost, Network
from ramankit.models.networks.triplet import semi_hard_triplet_loss

WINDOW = 50
STEP = 25
UNITS = 25
BUNDLE = 4


class Windows(nn.Module):
    """Every window's dense layer in one batched product. The last windows run past the end, and meet zeros there."""

    def __init__(self, weight: Tensor, bias: Tensor, points: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)
        self.count = len(weight)
        self.overhang = (self.count - 1) * STEP + WINDOW - points

    def forward(self, spectra: Tensor) -> Tensor:
        windows = pad(spectra, (0, self.overhang)).unfold(1, WINDOW, STEP).transpose(0, 1)
        return (windows @ self.weight).transpose(0, 1).flatten(1) + self.bias


class FoldedWindows(nn.Module):
    """A few neighbouring windows at a time as one banded matrix, which spares runtimes two transposes."""

    def __init__(self, weight: Tensor, bias: Tensor, points: int) -> None:
        super().__init__()
        rows = [pad(part, (i * STEP, points - i * STEP - WINDOW)) for i, part in enumerate(weight.split(UNITS))]
        banded, size = torch.cat(rows), BUNDLE * UNITS
        self.spans = [slice(start, start + (BUNDLE - 1) * STEP + WINDOW) for start in range(0, points, BUNDLE * STEP)]
        bundles = zip(banded.split(size), bias.split(size), self.spans, strict=True)
        self.layers = nn.ModuleList(linear_of(matrix[:, span], offset) for matrix, offset, span in bundles)

    def forward(self, spectra: Tensor) -> Tensor:
        bundles = zip(self.layers, self.spans, strict=True)
        return torch.cat([leaky_relu(layer(spectra[:, span])) for layer, span in bundles], 1)


class RamanNet(Network):
    mixed_precision = True

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        self.sizes = [min(WINDOW, points - start) for start in range(0, points, STEP)]
        layers = [nn.Linear(size, UNITS) for size in self.sizes]
        weight = torch.stack([pad(layer.weight, (0, WINDOW - layer.in_features)).T for layer in layers])
        self.windows = Windows(weight.detach(), torch.cat([layer.bias for layer in layers]).detach(), points)
        features = UNITS * ceil(points / STEP)
        self.window_norm = nn.BatchNorm1d(features)
        self.hidden, self.hidden_norm = nn.Linear(features, 512), nn.BatchNorm1d(512)
        self.embedding, self.embedding_norm = nn.Linear(512, 256), nn.BatchNorm1d(256)
        self.head = nn.Linear(256, classes)
        self.dropouts = nn.ModuleList(map(Dropout, (0.5, 0.4, 0.25)))

    def embed(self, spectra: Tensor) -> Tensor:
        x = self.dropouts[0](leaky_relu(self.window_norm(unrounded(self.windows, spectra))))
        return cast(Tensor, self.embedding(self.dropouts[1](leaky_relu(self.hidden_norm(self.hidden(x))))))

    def classify(self, embedding: Tensor) -> Tensor:
        return cast(Tensor, self.head(self.dropouts[2](leaky_relu(self.embedding_norm(embedding)))))

    def forward(self, spectra: Tensor) -> Tensor:
        return self.classify(self.embed(spectra))

    def loss(self, spectra: Tensor, targets: Tensor) -> Tensor:
        embedding = self.embed(spectra)
        return (
            cross_entropy(self.classify(embedding).float(), targets) + semi_hard_triplet_loss(embedding, targets)
        ) / 2

    def folded(self) -> nn.Module:
        weight = self.windows.weight.transpose(1, 2).flatten(0, 1)
        layers: list[nn.Module] = [FoldedWindows(*fold_norm(weight, self.windows.bias, self.window_norm), self.points)]
        for layer, norm in ((self.hidden, self.hidden_norm), (self.embedding, self.embedding_norm)):
            layers += [linear_of(*fold_norm(layer.weight, layer.bias, norm)), nn.LeakyReLU()]
        return nn.Sequential(*layers, self.head)

    def cost(self) -> Cost:
        idle = self.windows.weight.numel() - UNITS * sum(self.sizes)
        parameters = self.parameter_count() - idle
        # Every parameter is used once, and each normalised unit has an activation.
        activations = sum(norm.num_features for norm in (self.window_norm, self.hidden_norm, self.embedding_norm))
        return Cost(parameters, parameters + activations)
