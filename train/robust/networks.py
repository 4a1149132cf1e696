"""Training one network of an ensemble."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ramankit.errors import RamanError
from ramankit.models.networks.network import Network
from ramankit.train import loop
from ramankit.train.compute import choose_device, uses_bfloat16
from ramankit.train.settings import Settings

BATCH_SIZE = 64
STEPS_PER_ROUND = 40
LABEL_SMOOTHING = 0.05
WEIGHT_DECAY = 0.3
WARM_UP = 0.15


def usual_steps(spectra: int, classes: int, settings: Settings) -> float:
    steps_per_epoch = spectra / (settings.batch_size or BATCH_SIZE)
    if settings.epochs:
        return settings.epochs * steps_per_epoch
    # With more, a network learns the mislabelled spectra by heart, and then takes unseen classes for them.
    return min(max(960, 40 * steps_per_epoch, 12 * classes), 12_000)


def train_network(network: Network, batches: Iterator[loop.Batch], steps: float, settings: Settings) -> loop.History:
    rounds, device = math.ceil(steps / STEPS_PER_ROUND), choose_device(settings.device)
    per_round = math.ceil(steps / rounds)

    def loss(spectra: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(network(spectra).float(), targets, label_smoothing=LABEL_SMOOTHING)

    schedule = loop.Schedule(
        rounds,
        settings.lr or network.learning_rate,
        uses_bfloat16(settings.precision, device),
        weight_decay=WEIGHT_DECAY,
        lr_factor=partial(_one_cycle, rounds * per_round),
        batches=per_round,
    )
    history = loop.run(network.to(device), partial(islice, batches, per_round), loss, schedule)
    torch.optim.swa_utils.update_bn(islice(batches, min(per_round, 16)), network)  # They lag behind the weights.
    if not all(parameter.isfinite().all() for parameter in network.cpu().parameters()):
        raise RamanError("training diverged; try a smaller --lr")
    return history


def _one_cycle(steps: int, step: int) -> float:
    done = (step + 0.5) / steps
    return min(done / WARM_UP, math.cos(math.pi / 2 * max(done - WARM_UP, 0) / (1 - WARM_UP)) ** 2)
