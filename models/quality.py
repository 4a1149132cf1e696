"""What a spectrum shows about its measurement, whatever the material: its range, saturation, and any signal."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from ramankit.models.networks.layers import as_image
from ramankit.rules import MIN_COVERAGE

CLIPPED_SHARE = 0.01  # Of the points at the very maximum, above which the detector was saturated
FULL_SCALE = 65535.0  # Counts of a 16-bit detector
BAND_WIDTH = 3.0  # Points
LEAST_CREST = 6.5  # The tallest band over the mean ripple. Noise alone gives about 4.
LEAST_HEIGHT = 2e-4  # Of the spectrum's range, below which a band is rounding


class Quality(NamedTuple):
    """Each is [batch]."""

    coverage: Tensor  # The share of the model's points that were measured
    saturated: Tensor
    has_bands: Tensor  # Not so for noise, or for bare fluorescence


def measured_span(scaled: Tensor) -> tuple[Tensor, Tensor]:
    """The first and last measured point of each row, [batch]. Ends that were not measured repeat the edge value."""
    changes = (scaled[:, 1:] - scaled[:, :-1]).abs().sign()
    return changes.argmax(1), int(scaled.shape[1]) - 1 - changes.flip(1).argmax(1)


class QualityCheck(nn.Module):
    def __init__(self, min_coverage: float) -> None:
        super().__init__()
        self.min_coverage = min_coverage
        x = torch.arange(-12, 13) / BAND_WIDTH
        window = (-(x**2) / 2).exp()
        # The fourth derivative of a Gaussian, made blind to cubics, so that no smooth baseline passes it.
        powers = torch.stack([x**0, x**2], 1)
        bands = (x**4 - 6 * x**2 + 3) * window
        bands -= (window[:, None] * powers) @ torch.linalg.solve(powers.T * window @ powers, powers.T @ bands)
        self.band_filter = nn.Buffer((bands / bands.abs().sum()).reshape(1, 1, 1, -1))

    def forward(self, scaled: Tensor, raw_maximum: Tensor) -> Quality:
        points, (first, last) = int(scaled.shape[1]), measured_span(scaled)
        coverage = (last - first).float() / (points - 1)

        # A level end at the maximum may be no more than a missing end.
        at_top = (scaled > 1 - 1e-5).float()
        clipped, starts, ends = at_top.mean(1), at_top[:, 0], at_top[:, -1]
        saturated = clipped > CLIPPED_SHARE + (1.01 - self.min_coverage) * starts.maximum(ends)
        if self.min_coverage < MIN_COVERAGE:  # Then that says little. But a missing end is one run, at any height.
            missing = (starts * first).maximum(ends * (points - 1 - last)) / points
            full_scale = (raw_maximum - FULL_SCALE).abs() < 1.5
            saturated = saturated | (clipped - torch.where(full_scale, 0.0, missing) > CLIPPED_SHARE)

        if points <= self.band_filter.shape[-1]:
            return Quality(coverage, saturated, coverage > 0)
        ripple = conv2d(as_image(scaled), self.band_filter, None, (1, 2)).flatten(1)
        noise = ripple.abs().mean(1) / coverage
        return Quality(coverage, saturated, ripple.amax(1) > (LEAST_CREST * noise).clamp(min=LEAST_HEIGHT))
