"""Training one network of an ensemble on an endless stream of augmented spectra."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ramankit.models.ensemble.member import Augmentation
from ramankit.models.networks.network import Network
from ramankit.train import loop
from ramankit.train.compute import uses_bfloat16
from ramankit.train.robust.augmentation import Augmenter
from ramankit.train.robust.outliers import synthetic_outliers
from ramankit.train.settings import Settings

BATCH_SIZE = 64
BATCHES_AT_ONCE = 4  # Augmenting is many small operations, which go faster on more rows.
STEPS_PER_ROUND = 40
LABEL_SMOOTHING = 0.05
WEIGHT_DECAY = 0.3
WARM_UP = 0.15


def usual_steps(spectra: int, classes: int, settings: Settings) -> float:
    steps_per_epoch = spectra / (settings.batch_size or BATCH_SIZE)
    if settings.epochs:
        return settings.epochs * steps_per_epoch
    # With more, a network learns the mislabelled spectra by heart, and then takes unseen classes for them.
    return min(max(800, 40 * steps_per_epoch, 12 * classes), 12_000)


def train_network(
    network: Network,
    prepare: Callable[[Tensor], Tensor],
    data: loop.Batch,
    augmenter: Augmenter,
    augmentation: Augmentation,
    steps: float,
    settings: Settings,
    title: str,
) -> loop.History:
    rounds = math.ceil(steps / STEPS_PER_ROUND)
    per_round = math.ceil(steps / rounds)
    stream = _batches(prepare, *data, augmenter, augmentation, settings.batch_size or BATCH_SIZE)

    def take(count: int) -> Iterator[loop.Batch]:
        return (next(stream) for _ in range(count))

    def loss(spectra: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(network(spectra).float(), targets, label_smoothing=LABEL_SMOOTHING)

    schedule = loop.Schedule(
        rounds,
        settings.lr or network.learning_rate,
        uses_bfloat16(settings.precision, augmenter.device),
        weight_decay=WEIGHT_DECAY,
        lr_factor=partial(_one_cycle, rounds * per_round),
        title=title if settings.progress else None,
    )
    history = loop.run(network, partial(take, per_round), loss, schedule)
    torch.optim.swa_utils.update_bn(take(min(per_round, 16)), network)  # Running statistics lag behind the weights.
    return history


def _one_cycle(steps: int, step: int) -> float:
    done = (step + 0.5) / steps
    return min(done / WARM_UP, math.cos(math.pi / 2 * max(done - WARM_UP, 0) / (1 - WARM_UP)) ** 2)


def _batches(
    prepare: Callable[[Tensor], Tensor],
    spectra: Tensor,
    targets: Tensor,
    augmenter: Augmenter,
    augmentation: Augmentation,
    size: int,
) -> Iterator[loop.Batch]:
    """Class numbers start from 1 here; 0 is a synthetic outlier. Rare classes are drawn more often than their share."""
    count = size * BATCHES_AT_ONCE
    cumulative = (targets.bincount()[targets].double().cpu() ** -0.5).cumsum(0).to(spectra.device)
    foreign = (
        torch.arange(count, device=spectra.device).view(-1, size)[:, : int(augmentation.outliers * size)].flatten()
    )
    while True:
        rows = torch.searchsorted(cumulative, augmenter.uniform(count)[:, 0].double() * cumulative[-1])
        chosen, classes = spectra[rows], targets[rows] + 1
        baseline = augmenter.baseline(chosen)
        bands = chosen - baseline
        if len(foreign):
            bands[foreign], classes[foreign] = synthetic_outliers(augmenter, bands[foreign]), 0
        strength = (augmenter.uniform(count) * 1.6 - 0.15).clamp(0, 1) * augmentation.strength
        yield from zip(
            prepare(augmenter.measure(bands, baseline, strength)).split(size), classes.split(size), strict=True
        )
