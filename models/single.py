"""One network on min-max scaled spectra, as the paper has it."""

from copy import copy

import torch
from torch import Tensor, nn

from ramankit.models.identifier import Scorer
from ramankit.models.networks.network import Cost
from ramankit.models.networks.registry import build

COMPONENTS = 16
PROBES = 32


class Single(Scorer):
    """Novelty is the part of a spectrum that the training set's principal components cannot rebuild.

    The network sees the baseline too, so a new baseline is rightly as novel to it as a new band.
    """

    def __init__(self, network: str, points: int, classes: int, descending: bool = False) -> None:
        super().__init__()
        self.network = build(network, points, classes)
        self.descending = descending
        self.probes: Tensor = nn.Buffer(torch.zeros(points, PROBES))

    def prepare(self, scaled: Tensor) -> Tensor:
        return scaled.flip(1) if self.descending else scaled

    def forward(self, scaled: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(self.prepare(scaled)), self.novelty(scaled)

    def novelty(self, scaled: Tensor) -> Tensor:
        """The residual's root mean square, estimated from its shadow on a few random directions."""
        shadow = scaled @ self.probes
        return (shadow * shadow).sum(1).clamp(1e-8, 0.99).sqrt()

    def learn_components(self, scaled: Tensor) -> None:
        count = max(1, min(COMPONENTS, len(scaled) // 8))
        components = torch.linalg.eigh((scaled.T @ scaled).double()).eigenvectors[:, -count:].float()
        random = torch.randn(self.probes.shape, generator=torch.Generator().manual_seed(0))
        self.probes = (random - components @ (components.T @ random)) / random.numel() ** 0.5

    def cost(self) -> Cost:
        return self.network.cost()

    def folded(self) -> Scorer:
        twin = copy(self)
        twin._modules = {"network": self.network.folded()}
        return twin
