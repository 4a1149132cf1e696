"""Trains the library's encoder, whose weights ship with the package: `python -m ramankit.train.library.pretraining`.

It sees no measured spectrum. Families of invented materials are each simulated twice, as a reference and as a query,
and a contrastive loss (InfoNCE) asks that each query find its own reference among its relatives.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn, rand, randn
from torch.nn.functional import cross_entropy

from ramankit.models.library import encoder
from ramankit.models.library.encoder import GRID_STEP, Encoder
from ramankit.models.preprocessing.scaling import min_max
from ramankit.train.robust.augmentation import Augmenter, Limits, cut

POINTS, BANDS = 504, 48
AXIS = torch.arange(POINTS) * GRID_STEP
FAMILIES, RELATIVES = 12, 8  # In a batch
STEPS, LEARNING_RATE = 5000, 0.01
CLOSENESS = 0.4  # The weight in the loss of the true match being high, as a threshold needs, and not just the highest
SILENT_SHARE = 0.35  # Of the families
LIMITS = Limits(axis_error=1.5, blur=6.0, response=1.2, contamination=0.0, noise=0.2)


class Materials(NamedTuple):
    """Each is [materials, BANDS]."""

    centres: Tensor  # cm-1
    log_widths: Tensor
    log_heights: Tensor


def invented_families() -> Materials:
    """Relatives share their bands, somewhat moved and rescaled, as minerals of one structure or homologues do."""
    family, shape, span = (FAMILIES, 1, 1), (FAMILIES, 1, BANDS), float(AXIS[-1])
    clusters = (1.08 * rand(FAMILIES, 1, 6) - 0.04).gather(2, torch.randint(6, shape)) * span
    centres = torch.where(rand(shape) < 0.5, clusters + 35 * randn(shape), span * rand(shape))
    widths = math.log(2) + 2.2 * rand(family) ** 1.5 + 0.4 * randn(shape) + 1.2 * (rand(shape) < 0.08)
    heights = randn(shape) * (0.8 + 0.9 * rand(family)) - 20 * (torch.arange(BANDS) > 4 + 1.2 * BANDS * rand(family))
    # Organic materials have long stretches without a band, whose noise must not count.
    silent = (rand(family) < SILENT_SHARE) & ((centres / span - rand(family)) % 1 < 0.4 + 0.45 * rand(family))
    heights = heights - 10 * silent

    each, shape = (FAMILIES, RELATIVES, 1), (FAMILIES, RELATIVES, BANDS)
    distance = 0.15 + rand(each) ** 1.5
    centres = centres + distance * (8 * randn(shape) + 5 * randn(each))
    widths = widths + distance * (0.25 * randn(shape) + 0.3 * randn(each))
    heights = heights + distance * 0.9 * randn(shape)
    replaced = (rand(shape) < 0.45 * distance) & (heights < heights.amax(2, keepdim=True) - 1)
    centres = torch.where(replaced, span * rand(shape), centres)
    return Materials(centres.flatten(0, 1), widths.flatten(0, 1), heights.flatten(0, 1))


def specimens(materials: Materials) -> Tensor:
    """A spectrum of each material, in another orientation and composition, and at times with an impurity."""
    centres, widths, heights = materials
    each, shape = (len(centres), 1), centres.shape
    centres = centres + 0.75 * widths.exp() * randn(shape) * rand(each) ** 2 + 1.3 * randn(each)
    widths = widths + 0.25 * randn(each) + 0.1 * randn(shape)
    heights = heights + 1.3 * randn(shape) * rand(each)
    squares = ((AXIS - centres[..., None]) / widths.exp()[..., None]).square()
    profiles = 1 / (1 + squares * (1 + squares * (rand(*each, 1) / 2) ** 2))  # From a Lorentzian towards a Gaussian
    spectra = (heights.exp()[:, None] @ profiles)[:, 0]
    spectra = spectra / spectra.amax(1, keepdim=True)
    return spectra + (rand(each) < 0.4) * rand(each) ** 2 / 2 * spectra[torch.randperm(len(spectra))]


def measured(augmenter: Augmenter, spectra: Tensor, strength: Tensor) -> Tensor:
    """As an instrument records them. Some have had a baseline removed, and some lack an end."""
    each = len(spectra), 1
    spectra = spectra - (rand(each) < 0.4) * augmenter.baseline(spectra)
    spectra = spectra + randn(spectra.shape) * 10 ** (1.7 * rand(each) - 3.5)
    spectra = augmenter.measure(spectra, torch.zeros_like(spectra), strength)
    low, high = (0.25 * POINTS * rand(2, len(spectra)) * (rand(2, len(spectra)) < 0.08)).long()
    return min_max(cut(spectra, low, POINTS - 1 - high))


def pretrain(steps: int = STEPS) -> Encoder:
    model, augmenter, count = Encoder(POINTS, GRID_STEP), Augmenter(AXIS, LIMITS), FAMILIES * RELATIVES
    log_scale = nn.Parameter(torch.tensor(2.7))
    optimiser = torch.optim.AdamW([*model.parameters(), log_scale])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.15)
    for _ in range(steps):
        materials = invented_families()
        strength = torch.cat([0.3 * rand(count, 1) ** 2, rand(count, 1) ** 1.5])
        spectra = measured(augmenter, torch.cat([specimens(materials), specimens(materials)]), strength)
        references, queries = model(spectra)[0].flatten(1).split(count)
        similarities = queries @ references.T
        loss = cross_entropy(log_scale.exp() * similarities, torch.arange(count))
        optimiser.zero_grad()
        (loss + CLOSENESS * (1 - similarities.diagonal().mean())).backward()
        optimiser.step()
        schedule.step()
    return model


if __name__ == "__main__":
    torch.manual_seed(0)
    weights = {name: tensor.numpy() for name, tensor in pretrain().state_dict().items()}
    np.savez(Path(encoder.__file__).with_name(encoder.WEIGHTS), allow_pickle=False, **weights)
