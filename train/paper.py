"""The published recipe: min-max scaling, Adam at a constant rate, early stopping, and a grid."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ramankit.errors import RamanError
from ramankit.export import Checkpoint
from ramankit.models.single import Single
from ramankit.train import loop
from ramankit.train.adaptation import inherit, with_exemplars
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Stage
from ramankit.train.outcome import Trained, conclude, scaled
from ramankit.train.settings import Settings

log = logging.getLogger(__name__)

BATCH_SIZES = (32, 128, 512)
RATES = (1e-3, 1e-4, 1e-5)
EPOCHS = 40
PATIENCE = 10
FINE_TUNING_RATE = 0.1
DEFAULT_MODEL = "sanet"


class Trial(NamedTuple):
    accuracy: float
    scorer: Single
    history: loop.History
    point: dict[str, Any]


def grid(batch_size: int | None = None, lr: float | None = None) -> list[tuple[int, float]]:
    return list(product([batch_size] if batch_size else BATCH_SIZES, [lr] if lr else RATES))


def train(stages: Sequence[Stage], settings: Settings, parent: Checkpoint | None = None) -> Trained:
    """Search the grid. Each later stage fine-tunes, and the last one's validation accuracy chooses."""
    first = stages[0].train
    blueprint = {
        "network": settings.model or DEFAULT_MODEL,
        "points": len(first.axis),
        "classes": len(first.classes),
        "descending": settings.descending,
    }
    if parent:
        blueprint = parent.blueprint | {"classes": len(first.classes)}
        stages = [Stage(with_exemplars(first, parent), stages[0].validation), *stages[1:]]
    points, best = grid(settings.batch_size, settings.lr), None
    for batch_size, lr in points:
        trial = _trial(stages, settings, blueprint, batch_size, lr, parent)
        if len(points) > 1:
            log.info(
                "batch %d, rate %g: %s", batch_size, lr, f"validation {trial.accuracy:.1%}" if trial else "diverged"
            )
        if trial and (best is None or trial.accuracy > best.accuracy):
            best = trial
        if best and best.accuracy == 1:
            break
    if best is None:
        raise RamanError("training diverged; try a smaller --lr")

    scorer, validation = best.scorer, stages[-1].validation
    scorer.learn_components(scaled(stages[-1].train))
    spectra = scaled(validation)
    device = choose_device(settings.device)
    logits = loop.predict(scorer.network.to(device), scorer.prepare(spectra).to(device)).cpu()
    outputs = logits.softmax(1), scorer.novelty(spectra)
    fitted = [first, *(stage.train for stage in stages[1:])]
    return conclude(
        scorer.cpu(), blueprint, settings, fitted, validation, *outputs, best.history, best.point, parent=parent
    )


def _trial(
    stages: Sequence[Stage],
    settings: Settings,
    blueprint: dict[str, Any],
    batch_size: int,
    lr: float,
    parent: Checkpoint | None,
) -> Trial | None:
    device = choose_device(settings.device)
    history: loop.History = []
    with reproducible(settings.seed, device):
        scorer = Single(**blueprint)
        if parent:
            inherit(scorer, parent.scorer)
        network = scorer.network.to(device)
        bfloat16 = uses_bfloat16(settings.precision, device) and network.mixed_precision
        for number, stage in enumerate(stages):
            training, validation = (
                (scorer.prepare(scaled(part)).to(device), torch.from_numpy(part.targets).to(device)) for part in stage
            )
            fine_tuning = number > 0 or parent is not None
            if not fine_tuning:
                _start_batch_norms(network, training[0], batch_size)
            title = f"{blueprint['network']}, batch {batch_size}, rate {lr:g}" if settings.progress else None
            rate = lr * (FINE_TUNING_RATE if fine_tuning else 1)
            plan = loop.Plan(settings.epochs or EPOCHS, rate, bfloat16, PATIENCE, title=title)
            records = loop.run(network, partial(_shuffled, *training, batch_size), network.loss, plan, validation)
            if not records:
                return None
            history += (record | {"stage": number} for record in records)
    accuracy = max(record["validation_accuracy"] for record in records)
    point = {"batch_size": batch_size, "lr": lr, "precision": "bfloat16" if bfloat16 else "float32"}
    return Trial(accuracy, scorer.cpu(), history, point)


def _shuffled(spectra: Tensor, targets: Tensor, batch_size: int) -> Iterator[loop.Batch]:
    for rows in torch.randperm(len(targets)).to(spectra.device).split(batch_size):
        if len(rows) > 1:  # A last batch of one has no variance to normalise by.
            yield spectra[rows], targets[rows]


def _start_batch_norms(network: nn.Module, spectra: Tensor, batch_size: int) -> None:
    """Where epochs are too short for running statistics to converge within the patience, help them.

    They start from real spectra and follow faster. Gradients never see them, so the weights are unchanged.
    """
    momentum = 5 / PATIENCE / -(-len(spectra) // batch_size)
    norms = [m for m in network.modules() if isinstance(m, nn.modules.batchnorm._BatchNorm) and m.momentum]
    if all((norm.momentum or 0) >= momentum for norm in norms):
        return
    with torch.random.fork_rng([spectra.device] if spectra.is_cuda else []):
        torch.optim.swa_utils.update_bn([spectra[torch.randperm(len(spectra))[:32]]], network)
    for norm in norms:
        norm.momentum = max(norm.momentum or 0, momentum)
