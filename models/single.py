"""One network on min-max scaled spectra, as the paper has it."""

from copy import deepcopy
from typing import cast

import torch
from torch import Tensor, nn

from ramankit.models.networks.network import Cost, Network
from ramankit.models.networks.registry import build
from ramankit.models.scorer import Scorer, Scores

COMPONENTS = 16
PROJECTIONS = 32


class Single(Scorer):
    """Novelty is the Q residual: the part of a spectrum that the training set's principal components cannot rebuild.

    The network sees the baseline too, so a new baseline is rightly as novel to it as a new band.
    """

    checks_quality = False

    def __init__(
        self, network: str, points: int, classes: int, descending: bool = False, inverse_temperature: float = 1.0
    ) -> None:
        super().__init__()
        self.network = build(network, points, classes)
        self.descending, self.inverse_temperature = descending, inverse_temperature
        self.residual_projection: Tensor = nn.Buffer(torch.zeros(points, PROJECTIONS))

    def inputs(self, scaled: Tensor) -> Tensor:
        return scaled.flip(1) if self.descending else scaled

    def forward(self, scaled: Tensor) -> Scores:
        return Scores(self.network(self.inputs(scaled)) * self.inverse_temperature, self.novelty(scaled))

    def novelty(self, scaled: Tensor) -> Tensor:
        """The residual's root mean square, estimated from a random projection."""
        residual: Tensor = torch.linalg.vector_norm(scaled @ self.residual_projection, dim=1)
        return residual.clamp(1e-4, 0.99**0.5)

    def learn_components(self, scaled: Tensor) -> None:
        count = max(1, min(COMPONENTS, len(scaled) // 8))
        components = torch.linalg.eigh((scaled.T @ scaled).double()).eigenvectors[:, -count:].float()
        random = torch.randn(self.residual_projection.shape, generator=torch.Generator().manual_seed(0))
        self.residual_projection = (random - components @ (components.T @ random)) / random.numel() ** 0.5

    def cost(self) -> Cost:
        return self.network.cost()

    def folded(self) -> Scorer:
        folded = deepcopy(self, {id(self.network): self.network})  # The network may be large, so is not copied.
        folded.network = cast(Network, self.network.folded())
        return folded
