"""Simulated remeasurement: what a reference might look like from another sample, on another instrument."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from ramankit.models.preprocessing.scaling import min_max
from ramankit.models.preprocessing.span import measured_indices
from ramankit.train.robust.augmentation import Augmenter, Limits, cut

INSTRUMENT = Limits(axis_error=2.5, blur=4.0, response=1.0, fluorescence=5.0, contamination=0.5, noise=0.06)
HEIGHT_CHANGE, HEIGHT_SCALE = 0.9, 30.0  # Natural logarithm of a band's gain; cm-1 over which that is alike
BAND_SHIFT, SHIFT_SCALE = 5.0, 150.0  # Both cm-1


def remeasured(references: Tensor, axis: Tensor) -> Tensor:
    """Min-max scaled spectra, each over the same range as its reference. Most change a little, and a few a lot."""
    augmenter, count = Augmenter(axis.float(), INSTRUMENT), len(references)

    def wandering(scale: float) -> Tensor:
        knots = torch.randn(count, 1, 2 + min(int(augmenter.span / scale), len(axis)))
        return interpolate(knots, len(axis), mode="linear")[:, 0]

    baseline = augmenter.baseline(references)
    bands = (references - baseline) * (HEIGHT_CHANGE * augmenter.uniform(count) * wandering(HEIGHT_SCALE)).exp()
    shifts = BAND_SHIFT * augmenter.uniform(count) ** 2 * wandering(SHIFT_SCALE)
    bands = augmenter.sample(bands, augmenter.place + 2 * shifts / augmenter.span)
    spectra = augmenter.measure(bands, baseline, augmenter.uniform(count))
    return min_max(cut(spectra, *measured_indices(references)))
