"""The features that a library search compares: a baseline correction, then a very small convolutional network.

The network is trained once, on invented materials (`train/library/pretraining.py`), to keep where the bands lie and
to ignore their heights, noise and fluorescence. Each feature sees only about 80 cm-1 to either side, so that any part
of two spectra can be compared.
"""

from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d, pad, softsign

from ramankit.models.networks.layers import as_image
from ramankit.models.preprocessing.span import measured_span, within
from ramankit.whittaker import smoother, without_tails

GRID_STEP = 2.0  # cm-1, unless that gives too few or too many points
BLOCK = 12  # Points of the grid. A block is compared whole, or not at all.
FEWEST_BLOCKS, MOST_BLOCKS = 12, 86
STRIDE = 3  # Points of the grid from one feature to the next
CHANNELS, WIDTH = 2, 16  # Of the features, and of the hidden layers
DETAIL_REACH = 2  # Points of the grid to either side, whose mean is taken off
DILATIONS = (1, 3)
KNOT, STIFFNESS, PASSES = 6, 100.0, 6  # Of the Whittaker baseline; the first is in points of the grid.
WEIGHTS = "encoder.npz"


class Encoded(NamedTuple):
    features: Tensor  # [batch, CHANNELS, positions], centred and of unit length
    measured: Tensor  # [batch, blocks], 0 or 1
    detail: Tensor  # [batch, grid]: the high-passed square root. It places narrow bands more exactly than the features.


class Encoder(nn.Module):
    """For min-max scaled spectra of `points` values, `step` cm-1 apart."""

    def __init__(self, points: int, step: float) -> None:
        super().__init__()
        self.blocks = int(np.clip(round(points * step / GRID_STEP / BLOCK), FEWEST_BLOCKS, MOST_BLOCKS))
        self.size = self.blocks * BLOCK
        self.hop = STRIDE * step * (points - 1) / (self.size - 1)  # cm-1 from one feature to the next
        self.binning = max(1, round(points / self.size))
        self.places = nn.Buffer(torch.linspace(0, points - 1, self.size), persistent=False)
        self.smoother = nn.Buffer(torch.tensor(without_tails(smoother(self.size // KNOT, STIFFNESS))), persistent=False)

        self.first = nn.Conv2d(4, WIDTH, (1, 9), (1, STRIDE), (0, 3))
        self.hidden = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, (1, 3), 1, (0, d), (1, d)) for d in DILATIONS)
        self.last = nn.Conv2d(WIDTH, CHANNELS, (1, 5), 1, (0, 2), bias=False)

    def load_pretrained(self) -> None:
        with (files(__package__) / WEIGHTS).open("rb") as file, np.load(file) as weights:
            self.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})

    def forward(self, scaled: Tensor) -> Encoded:
        measured = as_image(within(self.places, *measured_span(scaled)))
        channels = _channels(self._corrected(self._on_grid(scaled)), measured)
        hidden = self.first(channels).relu()
        for layer in self.hidden:
            hidden = hidden + layer(hidden).relu()
        blocks = avg_pool2d(measured, (1, BLOCK)).round()
        kept = interpolate(blocks, scale_factor=(1, BLOCK // STRIDE))
        features = self.last(hidden) * kept
        features = features - kept * (features.sum(3, keepdim=True) / kept.sum(3, keepdim=True).clamp(min=1))
        features = unit(features.flatten(1)).reshape(-1, CHANNELS, self.size // STRIDE)
        root = channels[:, :1]
        detail = root - avg_pool2d(root, (1, 2 * DETAIL_REACH + 1), 1, (0, DETAIL_REACH), count_include_pad=False)
        return Encoded(features, blocks.flatten(1), detail.flatten(1))

    def _on_grid(self, scaled: Tensor) -> Tensor:
        spectra = as_image(scaled)
        if self.binning > 1:
            spectra = avg_pool2d(spectra, (1, self.binning))
        return interpolate(spectra, (1, self.size), mode="bilinear", align_corners=True)

    def _corrected(self, spectra: Tensor) -> Tensor:
        """Less an iterative Whittaker baseline, and less the broad humps that a morphological opening then finds."""
        coarse = curve = avg_pool2d(spectra, (1, KNOT)).flatten(1)
        for _ in range(PASSES):
            curve = curve.minimum(curve @ self.smoother)
        curve = curve @ self.smoother
        humps = avg_pool2d(_opening(as_image(coarse - curve), 5), (1, 5), 1, (0, 2), count_include_pad=False)
        return spectra - interpolate(as_image(curve) + humps, scale_factor=(1, KNOT), mode="bilinear")


def unit(rows: Tensor) -> Tensor:
    return rows / ((rows * rows).sum(1, keepdim=True) + 1e-8).sqrt()


def _channels(corrected: Tensor, measured: Tensor) -> Tensor:
    """The network's inputs: the bands' square and fourth roots, their height over the noise, and the noise itself."""
    corrected = corrected * measured
    roughness = pad((corrected[..., 2:] + corrected[..., :-2] - 2 * corrected[..., 1:-1]).abs(), (1, 1))
    # A mean of fourth roots is about as robust as a median, and far cheaper.
    noise = (roughness.sqrt().sqrt().sum(3, keepdim=True) / measured.sum(3, keepdim=True)).square().square() + 1e-7
    bands = corrected.minimum(4 * (_opening(corrected, 1).relu() + noise))  # Cuts cosmic rays down
    tallest = bands.amax(3, keepdim=True).relu() + noise
    bands, noise = bands / tallest, noise / tallest + 5e-4
    root = (bands.relu() + 2 * noise).sqrt()
    significance = softsign(bands / (5 * noise + 0.005))
    return torch.cat([2 * root, 3 * root.sqrt() - measured, 2 * significance, (noise.log() / 2 + 2.5) * measured], 1)


def _opening(spectra: Tensor, reach: int) -> Tensor:
    window = (1, 2 * reach + 1), 1, (0, reach)
    return max_pool2d(-max_pool2d(-spectra, *window), *window)
