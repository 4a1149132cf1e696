"""A ViT-Base encoder on eight patches and a summary token."""

from typing import cast

import torch
from torch import Tensor, nn

from ramankit.models.networks.containers import Modules
from ramankit.models.networks.encoder import PATCHES, Encoder, Patches
from ramankit.models.networks.network import Cost, Network

WIDTH = 768
DEPTH = 12


class Transformer(Network):
    learning_rate = 1e-4
    mixed_precision = True

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        self.patches = Patches(points, WIDTH)
        self.summary = nn.Parameter(torch.randn(1, WIDTH))
        self.position = nn.Parameter(torch.randn(PATCHES + 1, WIDTH))
        self.blocks = Modules[Encoder](
            *(Encoder(PATCHES + 1, WIDTH, 12, norm_first=True, last_only=i == DEPTH - 1) for i in range(DEPTH))
        )
        self.head = nn.Linear(WIDTH, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        patches = self.patches(spectra)
        offset = torch.cat([self.position[:-1], self.position[-1:] + self.summary])
        tokens = torch.cat([patches, patches[:1] * 0]) + offset[:, None]
        return cast(Tensor, self.head(self.blocks(tokens.reshape(-1, WIDTH))))

    def cost(self) -> Cost:
        blocks = sum(block.macs() for block in self.blocks)
        return Cost(self.parameter_count(), self.patches.macs() + blocks + self.head.weight.numel() + self.classes)
