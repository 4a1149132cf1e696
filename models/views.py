"""Three ways to look at a spectrum once its baseline is gone."""

import torch
from torch import Tensor, nn

from ramankit.models.preprocessing.baseline import Baseline

REGIONS = 32
QUIET = 0.03  # Power, relative to the whole spectrum's, below which a region is no longer turned up


def standardised(x: Tensor) -> Tensor:
    centred = x - x.mean(-1, keepdim=True)
    return centred / _spread(centred)


def _spread(x: Tensor) -> Tensor:
    return ((x * x).sum(-1, keepdim=True) / int(x.shape[-1]) + 1e-12).sqrt()


class Views(nn.Module):
    """`plain` keeps the bands' relative heights, which carry subtle differences.

    `rooted` is the square root of those heights, in which weak bands count for more.
    `levelled` brings each region to a like height, so that a detector's response and one tall band matter little.
    """

    def __init__(self, points: int) -> None:
        super().__init__()
        self.baseline = Baseline(points)
        distance = (torch.linspace(0, 1, REGIONS)[:, None] - torch.linspace(0, 1, points)) * REGIONS
        bells = (-0.5 * distance**2).exp() * (distance.abs() < 5)  # Denormal tails would slow every product.
        self.average = nn.Buffer((bells / bells.sum(1, keepdim=True)).T.contiguous())
        self.spread = nn.Buffer(bells / bells.sum(0))

    def bands(self, spectra: Tensor) -> Tensor:
        return spectra - self.baseline.forward(spectra)

    def forward(self, bands: Tensor, view: str) -> Tensor:
        if view == "rooted":
            return standardised((bands.relu() / _spread(bands) + 0.01).sqrt())
        plain = standardised(bands)
        if view == "plain":
            return plain
        detail = plain - plain @ self.average @ self.spread
        return detail / (((detail * detail) @ self.average + QUIET) @ self.spread).sqrt()
