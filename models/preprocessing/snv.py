"""The standard normal variate (SNV), and two variants of it."""

import torch
from torch import Tensor, nn

REGIONS = 32
POWER_FLOOR = 0.03  # Relative to the whole spectrum's. It keeps an empty region's noise from being scaled up.


def snv(spectra: Tensor) -> Tensor:
    """Zero mean and unit variance along the last dimension. It keeps the bands' relative heights."""
    centred = spectra - spectra.mean(-1, keepdim=True)
    return centred / root_mean_square(centred)


def sqrt_snv(corrected: Tensor) -> Tensor:
    """SNV of the square root of baseline-corrected spectra, in which weak bands count for more."""
    return snv((corrected.relu() / root_mean_square(corrected) + 0.01).sqrt())


def root_mean_square(x: Tensor) -> Tensor:
    return ((x * x).sum(-1, keepdim=True) / int(x.shape[-1]) + 1e-12).sqrt()


class LocalSNV(nn.Module):
    """SNV in overlapping Gaussian windows, so that a detector's response and one tall band matter little.

    It takes spectra after `snv`.
    """

    def __init__(self, points: int) -> None:
        super().__init__()
        distance = (torch.linspace(0, 1, REGIONS)[:, None] - torch.linspace(0, 1, points)) * REGIONS
        windows = (-0.5 * distance**2).exp() * (distance.abs() < 5)  # Denormal tails would slow every product.
        self.average = nn.Buffer((windows / windows.sum(1, keepdim=True)).T.contiguous())
        self.interpolate = nn.Buffer(windows / windows.sum(0))

    def forward(self, spectra: Tensor) -> Tensor:
        centred = spectra - spectra @ self.average @ self.interpolate
        return centred / (((centred * centred) @ self.average + POWER_FLOOR) @ self.interpolate).sqrt()
