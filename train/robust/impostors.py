"""Simulated spectra that belong to no class, from which a network learns to say "none of these"."""

import torch
from torch import Tensor

from ramankit.train.robust.augmentation import Augmenter

BLANK_SHARE = 0.2


def impostors(augmenter: Augmenter, bands: Tensor) -> Tensor:
    """For each row of real `bands`, those of a foreign material, about as tall; or mere noise."""
    count, place, uniform = len(bands), augmenter.place, augmenter.uniform
    height = bands.amax(1, keepdim=True)
    direction = torch.where(uniform(count) < 0.3, -1, 1)
    moved = augmenter.sample(bands, (direction * place + 1.15 + 1.7 * uniform(count)) % 2 - 1)
    invented = augmenter.invented_bands(count) * height
    # Chemical relatives share a region, such as the C-H stretch, and differ in the rest.
    shared = ((place - (2 * uniform(count) - 1)).abs() < 0.25 * uniform(count)) & (uniform(count) < 0.5)
    foreign = torch.where(shared, bands, torch.where(uniform(count) < 0.5, moved, invented))
    return torch.where(uniform(count) < BLANK_SHARE, blanks(augmenter, count) * height, foreign)


def blanks(augmenter: Augmenter, count: int) -> Tensor:
    """Anything from pure noise to a clean fluorescence hump."""
    hump = augmenter.hump(count) + augmenter.smooth(count, 3) * augmenter.decades(count, 2)
    smoothing = augmenter.decades(count, 1.5) * 3 * augmenter.span / augmenter.points
    noise = augmenter.blur(augmenter.noise(count), smoothing)
    return hump * (augmenter.uniform(count) < 0.7) + noise * augmenter.decades(count, 5)
