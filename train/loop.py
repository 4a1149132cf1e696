"""The one training loop. A recipe is what it is given: batches, a loss and a schedule."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from ramankit.models.networks.network import Network
from ramankit.train import progress
from ramankit.train.stepping import Loss, step_for

Batch = tuple[Tensor, Tensor]
History = list[dict[str, Any]]
PREDICTION_BATCH = {"cpu": 64, "cuda": 1024}


@dataclass(frozen=True)
class Schedule:
    epochs: int
    lr: float
    bfloat16: bool
    patience: int | None = None  # Epochs without a strictly better validation accuracy before stopping
    weight_decay: float = 0.0
    lr_factor: Callable[[int], float] | None = None  # The share of `lr` to use at each step
    batches: int = 1  # In an epoch, for the progress bar


def run(
    network: Network,
    epoch: Callable[[], Iterable[Batch]],
    loss: Loss,
    schedule: Schedule,
    validation: Batch | None = None,
) -> History:
    """Train on the batches that `epoch()` gives. With `validation`, keep the first weights to reach the best score."""
    device = next(network.parameters()).device
    bfloat16 = schedule.bfloat16 and network.mixed_precision
    step = step_for(network, loss, schedule.lr, schedule.weight_decay, bfloat16)
    history: History = []
    best, best_epoch, best_state, steps, note = -1.0, 0, {}, 0, ""
    for number in range(1, schedule.epochs + 1):
        start, total, first_step = perf_counter(), torch.zeros((), device=device), steps
        network.train()
        for batch in epoch():
            if schedule.lr_factor:
                step.set_rate(schedule.lr * schedule.lr_factor(steps))
            total += step(*batch)
            steps += 1
            progress.reached(steps / (schedule.epochs * schedule.batches), note)
        mean_loss = total.item() / (steps - first_step)
        if not math.isfinite(mean_loss):
            break
        record = {"epoch": number, "loss": mean_loss}
        if validation is not None:
            right = predict(network, validation[0], bfloat16).argmax(1) == validation[1]
            accuracy = record["validation_accuracy"] = right.sum().item() / len(right)
            if accuracy > best:
                best, best_epoch = accuracy, number
                best_state = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            note = f"validation {accuracy:.1%}"
        history.append(record | {"seconds": perf_counter() - start})
        # Nothing is strictly better than 100%, so going on could not change the result.
        if best == 1 or (schedule.patience and number - best_epoch >= schedule.patience):
            break
    if best_state:
        network.load_state_dict(best_state)
    network.zero_grad()
    network.eval()
    return history


@torch.no_grad()
def predict(network: Network, spectra: Tensor, bfloat16: bool = False) -> Tensor:
    device = spectra.device.type
    network.eval()
    with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
        return torch.cat([network(batch).float() for batch in spectra.split(PREDICTION_BATCH[device])])
