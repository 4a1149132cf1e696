"""Synthetic outliers: simulated spectra that belong to no class, from which a network learns to say "none of these"."""

import torch
from torch import Tensor

from ramankit.train.robust.augmentation import Augmenter

BLANK_SHARE = 0.15
STRETCHES = 10


def synthetic_outliers(augmenter: Augmenter, bands: Tensor) -> Tensor:
    """For each row of real `bands`, those of a foreign material, about as tall; or none at all."""
    count, place, uniform = len(bands), augmenter.place, augmenter.uniform
    height = bands.amax(1, keepdim=True)
    direction = torch.where(uniform(count) < 0.3, -1, 1)
    rolled = augmenter.sample(bands, (direction * place + 1.15 + 1.7 * uniform(count)) % 2 - 1)
    invented = augmenter.random_bands(count) * height
    kind = uniform(count)
    foreign = torch.where(kind < 0.3, rolled, torch.where(kind < 0.65, invented, _displaced(augmenter, bands)))

    # Chemical relatives share a region, often the strongest, such as the C-H stretch, and differ in the rest.
    centre = torch.where(uniform(count) < 0.6, place[bands.argmax(1, keepdim=True)], 2 * uniform(count) - 1)
    shared = ((place - centre).abs() < 0.03 + 0.15 * uniform(count)) & (uniform(count) < 0.6)
    foreign = torch.where(shared, _reshaped(augmenter, bands), foreign * (0.3 + 0.7 * uniform(count)))
    return torch.where(uniform(count) < BLANK_SHARE, blanks(augmenter, count) * height, foreign)


def blanks(augmenter: Augmenter, count: int) -> Tensor:
    """Anything from pure noise to a clean fluorescence hump."""
    hump = augmenter.hump(count) + augmenter.smooth(count, 3) * augmenter.decades(count, 2)
    smoothing = augmenter.decades(count, 1.5) * 3 * augmenter.span / augmenter.points
    noise = augmenter.blur(augmenter.noise(count), smoothing)
    return hump * (augmenter.uniform(count) < 0.7) + noise * augmenter.decades(count, 5)


def _reshaped(augmenter: Augmenter, bands: Tensor) -> Tensor:
    """Alike but not the same. An exact copy among foreign bands would be the material itself, with a pigment."""
    count, place, uniform = len(bands), augmenter.place, augmenter.uniform
    wave = torch.sin(place * augmenter.span / (20 + 40 * uniform(count)) + 7 * uniform(count))
    moves = wave * (10 + 15 * uniform(count)) * 2 / augmenter.span
    return augmenter.blur(augmenter.sample(bands, place + moves), 12 * uniform(count))


def _displaced(augmenter: Augmenter, bands: Tensor) -> Tensor:
    """Each stretch of the spectrum moves on its own by 25 to 85 cm-1, further than any calibration error."""
    size, sign = torch.rand(2, len(bands), STRETCHES, device=bands.device)
    moves = (sign - 0.5).sign() * (25 + 60 * size) * 2 / augmenter.span
    stretch = torch.arange(augmenter.points, device=bands.device) * STRETCHES // augmenter.points
    return augmenter.sample(bands, augmenter.place + moves[:, stretch])
