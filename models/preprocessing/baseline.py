"""An iterative Whittaker baseline, as a few small matrix products, so that it runs inside the graph."""

import torch
from torch import Tensor, nn

KNOTS = 128
STIFFNESS = 300.0
PASSES = 10


class Baseline(nn.Module):
    """Smooths a coarse copy of the spectrum again and again, each time cutting off what stands above the curve."""

    def __init__(self, points: int) -> None:
        super().__init__()
        knots = min(KNOTS, points)
        distance = torch.linspace(0, knots - 1, points, dtype=torch.float64) - torch.arange(knots)[:, None]
        hats = (1 - distance.abs()).clamp(min=0)
        identity = torch.eye(knots, dtype=torch.float64)
        curvature = identity.diff(n=2, dim=0)
        # Whittaker's smoother, which follows a slope right up to the ends.
        smoother = torch.linalg.inv(identity + STIFFNESS * curvature.T @ curvature)
        # Zeros in place of vanishing tails, because denormal numbers would slow every product.
        self.coarsen, self.smooth, self.refine = (
            nn.Buffer(nn.functional.hardshrink(matrix, 1e-10).float().contiguous())
            for matrix in (torch.linalg.pinv(hats), smoother, smoother @ hats)
        )

    def forward(self, spectra: Tensor) -> Tensor:
        curve = spectra @ self.coarsen
        for _ in range(PASSES):
            curve = curve.minimum(curve @ self.smooth)
        return curve @ self.refine
