"""An iterative Whittaker baseline, as a few small matrix products, so that it runs inside the graph."""

import torch
from torch import Tensor, nn

from ramankit.whittaker import KNOTS, STIFFNESS, iterate, smoother, whittaker_matrices, without_tails

PARTIAL_PASSES = 7
PARTIAL_STIFFNESS = STIFFNESS / 4  # More flexible, to take out the broad bands of a substrate too


class Baseline(nn.Module):
    """Smooths a coarse copy of the spectrum again and again, each time cutting off what stands above the curve."""

    def __init__(self, points: int) -> None:
        super().__init__()
        self.coarsen, self.smooth, self.refine = (nn.Buffer(torch.tensor(each)) for each in whittaker_matrices(points))

    def forward(self, spectra: Tensor) -> Tensor:
        curve: Tensor = iterate(spectra, self.coarsen, self.smooth, self.refine, torch.minimum)
        return curve


class PartialBaseline(nn.Module):
    """The same from knots to knots, for a spectrum of which only a part was measured. Elsewhere the curve runs free."""

    def __init__(self, knots: int) -> None:
        super().__init__()
        self.smooth = nn.Buffer(torch.tensor(without_tails(smoother(knots, PARTIAL_STIFFNESS * (knots / KNOTS) ** 4))))

    def forward(self, coarse: Tensor, measured: Tensor) -> Tensor:
        curve, ceiling = coarse @ self.smooth, torch.where(measured > 0.5, coarse, 1e6)
        for _ in range(PARTIAL_PASSES):
            curve = curve.minimum(ceiling) @ self.smooth
        return curve
