"""The standard normal variate (SNV), and two variants of it. A `mask` is 1 at measured points, and 0 elsewhere."""

import numpy as np
import torch
from torch import Tensor, nn

from ramankit.models.preprocessing.knots import Knots
from ramankit.whittaker import without_tails

MEAN_WINDOW, POWER_WINDOW = 1 / 52, 1 / 23  # Standard deviations, as shares of the range
POWER_FLOOR = 0.04  # Relative to the whole spectrum's. It keeps an empty region's noise from being scaled up.


def snv(spectra: Tensor, mask: Tensor | None = None) -> Tensor:
    """Zero mean and unit variance along the last dimension. It keeps the bands' relative heights."""
    if mask is None:
        return unit_power(spectra - spectra.mean(-1, keepdim=True))
    mean = (spectra * mask).sum(-1, keepdim=True) / mask.sum(-1, keepdim=True)
    return unit_power((spectra - mean) * mask, mask)


def sqrt_snv(corrected: Tensor, mask: Tensor | None = None) -> Tensor:
    """SNV of the square root of baseline-corrected spectra, in which weak bands count for more."""
    return snv((unit_power(corrected, mask).relu() + 0.01).sqrt(), mask)


def unit_power(spectra: Tensor, mask: Tensor | None = None) -> Tensor:
    """Divided by the root mean square. The spectra must be zero outside the mask."""
    count = int(spectra.shape[-1]) if mask is None else mask.sum(-1, keepdim=True)
    return spectra / ((spectra * spectra).sum(-1, keepdim=True) / count + 1e-12).sqrt()


class LocalSNV(nn.Module):
    """SNV in moving Gaussian windows, so that backgrounds, a detector's response and one tall band matter little."""

    def __init__(self, knots: Knots) -> None:
        super().__init__()
        self.knots, place = knots, np.linspace(0, 1, knots.count)
        windows = (np.exp(-(((place[:, None] - place) / width) ** 2) / 2) for width in (MEAN_WINDOW, POWER_WINDOW))
        self.mean, self.power = (nn.Buffer(torch.tensor(without_tails(x / x.sum(0)))) for x in windows)

    def forward(self, corrected: Tensor, mask: Tensor) -> Tensor:
        coarsen, refine = self.knots.coarsen, self.knots.refine
        centred = unit_power((corrected - corrected @ coarsen @ self.mean @ refine) * mask, mask)
        power = ((centred * centred) @ coarsen @ self.power).relu() + POWER_FLOOR
        return centred * (power.rsqrt() @ refine)
