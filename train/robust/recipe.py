"""Fit each member on each fold, weight and calibrate them on their out-of-fold answers, then refit on everything."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ramankit.export import Checkpoint
from ramankit.models.ensemble.ensemble import MISSING, Evidence
from ramankit.models.ensemble.registry import MEMBERS
from ramankit.models.scorer import Scores
from ramankit.train import progress
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Labelled
from ramankit.train.outcome import Fitted, Trained, conclude
from ramankit.train.robust import stacking, threshold
from ramankit.train.robust.cross_validation import CrossValidation
from ramankit.train.robust.training_set import ADAPTING_STEPS, StageData, references_per_class
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds, cross_validation_folds, validation_rows

FOLDS = 3
STACKING_ROWS = 3000
ROWS_PER_RANGE = 256


def train(stages: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None = None) -> Trained:
    """Each stage after the first adapts the model of the one before."""
    *earlier, data = stages
    share = len(earlier) / (len(earlier) + ADAPTING_STEPS)
    if earlier:
        with progress.part(share):
            pretrained = train(earlier, settings, pretrained).checkpoint
    with reproducible(settings.seed, choose_device(settings.device)), progress.part(1 - share):
        return conclude(_fit(data, settings, pretrained), [data], settings, pretrained)


def _fit(data: Labelled, settings: Settings, pretrained: Checkpoint | None) -> Fitted:
    architecture = pretrained.card.architecture if pretrained else settings.model or "ensemble"
    stage = StageData(data, settings, pretrained)
    folds = torch.from_numpy(_folds(data, architecture, settings, pretrained))
    validation = CrossValidation(stage, folds, _config(stage, architecture))
    model, config = validation.model, validation.config

    held_out = torch.nonzero(folds >= 0)[:, 0]
    evidence = validation.evidence(held_out)
    shares = _weigh(validation, held_out, evidence)
    data_folds = folds[: len(data)].numpy()
    checked = len(np.unique(data.targets[data_folds >= 0])) / len(data.classes)
    if stage.pretrained and list(stage.pretrained.members) == list(model.members):
        # A few new classes must not recalibrate the answers for all the others.
        share = len(stage.targets[held_out].unique()) / stage.classes
        model.weights = stage.pretrained.weights.lerp(model.weights, share)
    if evidence.open_set is None:
        model.similarity_range = threshold.similarity_range(evidence.similarities, stage.targets[held_out])
        if stage.pretrained and checked < 1:
            model.similarity_range = stage.pretrained.similarity_range.minimum(model.similarity_range)
    scores, scored = model.combine(evidence), held_out < len(data)  # Exemplars are not.
    scores = Scores(scores.logits[scored], scores.novelty[scored], evidence.similarities[scored])

    validation.refit()
    wanted = float(scores.novelty.quantile(threshold.ANSWERED))
    if pretrained and checked < 1:
        wanted = pretrained.card.novelty_threshold  # Nothing shows how the other classes fare.
    limit = threshold.choose(model.eval(), stage.augmenter, stage.spectra, wanted)
    hyperparameters: dict[str, Any] = dict(zip(model.members, (round(x, 3) for x in shares.tolist()), strict=True))
    hyperparameters["precision"] = "bfloat16" if uses_bfloat16(settings.precision, stage.device) else "float32"
    return Fitted(model, config, architecture, data_folds, scores, limit, hyperparameters, stage.history)


def _weigh(validation: CrossValidation, rows: Tensor, evidence: Evidence) -> Tensor:
    """Set the model's weights for the whole range, then for each part. Returns the members' shares of the former."""
    model, stage, chosen = validation.model, validation.stage, torch.randperm(len(rows))[:STACKING_ROWS]
    rows, units, max_error = rows[chosen], stacking.margins(evidence.logits), stage.settings.max_error
    logits, targets = evidence.logits[chosen] / units[:, None], stage.targets[rows]
    samples = torch.where(stage.groups[rows] < 0, -1 - rows, stage.groups[rows])
    prior = stacking.prior_shares(list(model.members), stage.subtlety)
    shares = stacking.shrunk_shares(logits, targets, samples, prior)
    model.weights.zero_()[0, 0] = stacking.calibrated(logits, targets, shares, max_error) / units

    rows, targets = rows[:ROWS_PER_RANGE], targets[:ROWS_PER_RANGE]
    coverage_power = torch.tensor([MEMBERS[name].coverage_power for name in model.members])
    for low, high in product(range(len(MISSING)), repeat=2):
        if 0 < low + high <= len(MISSING):
            logits = validation.evidence(rows, MISSING[low], MISSING[high]).logits / units[:, None]
            usable = logits.isfinite().flatten(1).all(1)  # A narrow spectrum may have nothing in this part.
            reduced = shares * (1 - MISSING[low] - MISSING[high]) ** coverage_power
            if usable.any():
                model.weights[low, high] = (
                    stacking.calibrated(logits[usable], targets[usable], reduced, max_error) / units
                )
    return shares


def _kind(architecture: str) -> str:
    """As the registry of members has it."""
    return architecture if architecture in ("ensemble", "linear") else "network"


def _folds(data: Labelled, architecture: str, settings: Settings, pretrained: Checkpoint | None) -> NDArray[np.int64]:
    """The fold of each spectrum, and then of each exemplar."""
    if _kind(architecture) != "network":
        folds = cross_validation_folds(data, FOLDS, settings.seed)
    else:  # A named network may be large, so it holds out just one part.
        folds = np.where(validation_rows(data, settings.seed), 0, -1)
    if pretrained is None:
        return folds
    # Exemplars are held out too for the classes without new spectra, or the weights could neglect those.
    old = pretrained.exemplar_classes.numpy()
    spare = assign_folds(old, None, FOLDS, settings.seed)
    return np.concatenate([folds, np.where(np.isin(old, data.targets) | ~np.isin(spare, folds), -1, spare)])


def _config(stage: StageData, architecture: str) -> dict[str, Any]:
    return {
        "members": [name for name, entry in MEMBERS.items() if _kind(architecture) in entry.used_by],
        "step": stage.step,
        "points": stage.spectra.shape[1],
        "classes": stage.classes,
        "references": references_per_class(stage.targets),
        "network": "bandnet-small" if architecture == "ensemble" else architecture,
    }
