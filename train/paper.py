"""The published recipe: min-max scaling, Adam at a constant rate, early stopping, and a grid."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ramankit.errors import RamanError
from ramankit.export import Checkpoint
from ramankit.models.networks.network import copy_weights
from ramankit.models.scorer import Scores
from ramankit.models.single import Single
from ramankit.train import loop, progress
from ramankit.train.calibration import inverse_temperature
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Labelled
from ramankit.train.exemplars import with_exemplars
from ramankit.train.outcome import Fitted, Trained, conclude
from ramankit.train.search import GridSearch
from ramankit.train.settings import Settings
from ramankit.train.splitting import split, validation_rows

log = logging.getLogger(__name__)

BATCH_SIZES = (32, 128, 512)
RATES = (1e-3, 1e-4, 1e-5)
EPOCHS = 40
PATIENCE = 10
FINE_TUNING_RATE = 0.1
SEARCH_SHARE = 0.98  # Of the time
FAMILIAR = 0.95
DEFAULT_MODEL = "sanet"


class Candidate(NamedTuple):
    accuracy: float
    scorer: Single
    history: loop.History
    point: dict[str, Any]


def grid(batch_size: int | None = None, lr: float | None = None) -> list[tuple[int, float]]:
    return list(product([batch_size] if batch_size else BATCH_SIZES, [lr] if lr else RATES))


def train(stages: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None = None) -> Trained:
    """Search the grid. Each later stage fine-tunes, and the last one's validation accuracy chooses."""
    config = {
        "network": settings.model or DEFAULT_MODEL,
        "points": len(stages[0].axis),
        "classes": len(stages[0].classes),
        "descending": settings.descending,
    }
    splits = [split(stage, settings.seed) for stage in stages]
    if pretrained:
        config = pretrained.config | {"classes": config["classes"], "inverse_temperature": 1.0}
        splits[0] = with_exemplars(splits[0][0], pretrained), splits[0][1]
    search, best = GridSearch(grid(settings.batch_size, settings.lr)), None
    while pending := search.pending():
        point = pending[0]
        with progress.part(SEARCH_SHARE / len(search.points), "batch {}, rate {:g}".format(*point)):
            candidate = _train_at(splits, settings, config, *point, pretrained)
        search.accuracies[point] = candidate.accuracy if candidate else None
        if len(search.points) > 1:
            log.info(
                "batch %d, rate %g: %s", *point, f"validation {candidate.accuracy:.1%}" if candidate else "diverged"
            )
        if search.best == point:
            best = candidate
    if best is None:
        raise RamanError("training diverged; try a smaller --lr")

    scorer, (training, validation) = best.scorer, splits[-1]
    scorer.learn_components(training.scaled())
    device, spectra = choose_device(settings.device), validation.scaled()
    logits = loop.predict(scorer.network.to(device), scorer.inputs(spectra).to(device)).cpu()
    # Temperature scaling changes no best match, and gives the rule for close calls real probabilities to judge.
    factor = inverse_temperature(logits, torch.from_numpy(validation.targets))
    scorer.inverse_temperature = config["inverse_temperature"] = factor
    scores = Scores(logits * factor, scorer.novelty(spectra))
    fitted = fitted_single(scorer.cpu(), config, validation_rows(stages[-1], settings.seed), scores, best.point)
    return conclude(replace(fitted, history=best.history), stages, settings, pretrained)


def fitted_single(
    scorer: Single, config: dict[str, Any], held_out: NDArray[np.bool_], scores: Scores, point: dict[str, Any]
) -> Fitted:
    """With the threshold that finds `FAMILIAR` of the held-out spectra familiar."""
    threshold = float(scores.novelty.quantile(FAMILIAR, interpolation="higher"))
    return Fitted(
        scorer, config, config["network"], np.where(held_out, 0, -1), scores, threshold, point, refitted=False
    )


def _train_at(
    splits: Sequence[tuple[Labelled, Labelled]],
    settings: Settings,
    config: dict[str, Any],
    batch_size: int,
    lr: float,
    pretrained: Checkpoint | None,
) -> Candidate | None:
    device = choose_device(settings.device)
    history: loop.History = []
    with reproducible(settings.seed, device):
        scorer = Single(**config)
        if pretrained:
            copy_weights(pretrained.scorer, scorer)
        network = scorer.network.to(device)
        bfloat16 = uses_bfloat16(settings.precision, device) and network.mixed_precision
        for number, stage in enumerate(splits):
            training, validation = (
                (scorer.inputs(part.scaled()).to(device), torch.from_numpy(part.targets).to(device)) for part in stage
            )
            fine_tuning = number > 0 or pretrained is not None
            if not fine_tuning:
                _start_batch_norms(network, training[0], batch_size)
            rate = lr * (FINE_TUNING_RATE if fine_tuning else 1)
            batches = -(-len(training[1]) // batch_size)
            schedule = loop.Schedule(settings.epochs or EPOCHS, rate, bfloat16, PATIENCE, batches=batches)
            with progress.part(len(stage[0]) / sum(len(part) for part, _ in splits)):
                records = loop.run(
                    network, partial(_shuffled, *training, batch_size), network.loss, schedule, validation
                )
            if not records:
                return None
            history += (record | {"stage": number} for record in records)
    accuracy = max(record["validation_accuracy"] for record in records)
    point = {"batch_size": batch_size, "lr": lr, "precision": "bfloat16" if bfloat16 else "float32"}
    return Candidate(accuracy, scorer.cpu(), history, point)


def _shuffled(spectra: Tensor, targets: Tensor, batch_size: int) -> Iterator[loop.Batch]:
    for rows in torch.randperm(len(targets)).to(spectra.device).split(batch_size):
        if len(rows) > 1:  # A last batch of one has no variance to normalise by.
            yield spectra[rows], targets[rows]


def _start_batch_norms(network: nn.Module, spectra: Tensor, batch_size: int) -> None:
    """Where epochs are too short for running statistics to converge within the patience, help them.

    They start from real spectra and follow faster. Gradients never see them, so the weights are unchanged.
    """
    momentum = 5 / PATIENCE / -(-len(spectra) // batch_size)
    norms = [
        m for m in network.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d) and m.momentum
    ]
    if all((norm.momentum or 0) >= momentum for norm in norms):
        return
    with torch.random.fork_rng([spectra.device] if spectra.is_cuda else []):
        torch.optim.swa_utils.update_bn([spectra[torch.randperm(len(spectra))[:32]]], network)
    for norm in norms:
        norm.momentum = max(norm.momentum or 0, momentum)
