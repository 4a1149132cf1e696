"""One network on min-max scaled spectra, as the paper has it."""

from copy import copy

import torch
from torch import Tensor, nn

from ramankit.models.identifier import Scorer
from ramankit.models.network import Cost
from ramankit.models.registry import build

COMPONENTS = 16


class Single(Scorer):
    """Novelty is the part of a spectrum that the training set's principal components cannot rebuild.

    The network sees the baseline too, so a new baseline is rightly as novel to it as a new band.
    """

    def __init__(self, network: str, points: int, classes: int, descending: bool = False) -> None:
        super().__init__()
        self.network = build(network, points, classes)
        self.descending = descending
        self.components = nn.Buffer(torch.zeros(points, COMPONENTS))

    def prepare(self, scaled: Tensor) -> Tensor:
        return scaled.flip(1) if self.descending else scaled

    def forward(self, scaled: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(self.prepare(scaled)), self.novelty(scaled)

    def novelty(self, scaled: Tensor) -> Tensor:
        """The root mean square of the residual."""
        # A difference of two sums of squares would be cheaper, but cancels to noise where a runtime uses bfloat16.
        residual = torch.addmm(scaled, scaled @ self.components, self.components.T, alpha=-1)
        return ((residual * residual).sum(1) / len(self.components)).clamp(1e-8, 0.99).sqrt()

    def learn_components(self, scaled: Tensor) -> None:
        # Few components for few spectra, so that the file cannot hold any one of them.
        count = max(1, min(COMPONENTS, len(scaled) // 8))
        vectors = torch.linalg.eigh((scaled.T @ scaled).double()).eigenvectors
        self.components.zero_()[:, :count] = vectors[:, -count:]

    def cost(self) -> Cost:
        return self.network.cost()

    def folded(self) -> Scorer:
        twin = copy(self)
        twin._modules = {"network": self.network.folded()}
        return twin
