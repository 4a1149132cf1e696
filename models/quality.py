"""What a spectrum shows about its measurement, whatever the material: its range, saturation, and any signal."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, normalize

from ramankit.models.networks.layers import as_image
from ramankit.models.preprocessing.fir import FirFilter
from ramankit.models.preprocessing.span import measured_span
from ramankit.rules import MIN_COVERAGE

CLIPPED_SHARE = 0.01  # Of the points at the very maximum, above which the detector was saturated
FULL_SCALE = 65535.0  # Counts of a 16-bit detector
NARROW, BROAD = 3, 10  # Points: the widths of the bands that are looked for
# A band must stand so many times above the mean noise, which itself reaches about 4, and above rounding.
NARROW_SNR, NARROW_HEIGHT = 8.0, 8e-4
BROAD_SNR, BROAD_HEIGHT = 12.0, 0.03
SKEW = 1.2  # A band rises further than it dips. Etalon ripple does not.
CREST = 7.0  # Nor does a doublet, but that stands so many times above the mean swing, where ripple is everywhere.


class Quality(NamedTuple):
    """Each is [batch]."""

    coverage: Tensor  # The share of the model's points that were measured
    saturated: Tensor
    has_bands: Tensor  # Not so for noise, or for bare fluorescence


class QualityCheck(nn.Module):
    def __init__(self, min_coverage: float) -> None:
        super().__init__()
        self.min_coverage = min_coverage
        self.narrow, self.broad = FirFilter(-_band_filter(NARROW), 2), FirFilter(-_band_filter(BROAD), 4)

    def forward(self, scaled: Tensor, raw_maximum: Tensor) -> Quality:
        points, (first, last) = int(scaled.shape[1]), (end.reshape(-1) for end in measured_span(scaled))
        coverage = (last - first).relu() / (points - 1)

        # A level end at the maximum may be no more than a missing end.
        at_top = (scaled > 1 - 1e-5).float()
        clipped, starts, ends = at_top.mean(1), at_top[:, 0], at_top[:, -1]
        saturated = clipped > CLIPPED_SHARE + (1.01 - self.min_coverage) * starts.maximum(ends)
        if self.min_coverage < MIN_COVERAGE:  # Then that says little. But a missing end is one run, at any height.
            missing = (starts * first).maximum(ends * (points - 1 - last)) / points
            full_scale = (raw_maximum - FULL_SCALE).abs() < 1.5
            saturated = saturated | (clipped - torch.where(full_scale, 0.0, missing) > CLIPPED_SHARE)

        return Quality(coverage, saturated, self.has_bands(scaled, coverage))

    def has_bands(self, scaled: Tensor, coverage: Tensor) -> Tensor:
        if int(scaled.shape[1]) < self.broad.length + 2:
            return coverage > 0
        inverted = max_pool2d(as_image(-scaled), (1, 3), 1)  # The least of three neighbours, so no cosmic ray is a band
        narrow, broad = (each.forward(inverted).flatten(1) for each in (self.narrow, self.broad))
        noise, tallest = narrow.abs().mean(1) / coverage, broad.amax(1)
        ripple = (-SKEW * broad.amin(1)).minimum(CREST * broad.abs().mean(1) / coverage)
        least = (BROAD_SNR * noise).maximum(ripple).clamp(min=BROAD_HEIGHT)
        return (narrow.amax(1) > (NARROW_SNR * noise).clamp(min=NARROW_HEIGHT)) | (tallest > least)


def _band_filter(width: int) -> Tensor:
    """The fourth derivative of a Gaussian, made blind to cubics, so that no smooth baseline passes it."""
    x = torch.arange(-4 * width, 4 * width + 1) / width
    window, powers = (-(x**2) / 2).exp(), torch.stack([x**0, x**2], 1)
    taps = (x**4 - 6 * x**2 + 3) * window
    taps -= (window[:, None] * powers) @ torch.linalg.solve(powers.T * window @ powers, powers.T @ taps)
    return normalize(taps, dim=0)
