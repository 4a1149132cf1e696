"""Fit each member on each fold, weight and calibrate them on their out-of-fold answers, then refit on everything."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ramankit.export import Checkpoint
from ramankit.models.ensemble.ensemble import CUTS, Ensemble, Evidence
from ramankit.models.ensemble.registry import MEMBERS
from ramankit.models.preprocessing.scaling import min_max
from ramankit.models.scorer import Scores
from ramankit.train import progress
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Labelled
from ramankit.train.outcome import Fitted, Trained, conclude
from ramankit.train.robust import stacking, threshold
from ramankit.train.robust.augmentation import cut
from ramankit.train.robust.training_set import ADAPTING_STEPS, CHUNK, Pool, Subset, references_per_class
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds, cross_validation_folds, validation_rows

MIN_COVERAGE = 0.3
FOLDS = 3
FITTING_SHARE = 0.46  # Of the time, for the folds and again for the refit
STACKING_ROWS = 3000
ROWS_PER_CUT = 256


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
    architecture = pretrained.card.architecture if pretrained else settings.model or "blend"
    pool, folds = Pool(data, settings, pretrained), torch.from_numpy(_folds(data, architecture, settings, pretrained))
    validation = CrossValidation(pool, folds, _config(pool, architecture))
    model, config = validation.model, validation.config

    held_out = torch.nonzero(folds >= 0)[:, 0]
    evidence = validation.evidence(held_out)
    shares = _weigh(validation, held_out, evidence)
    data_folds = folds[: len(data)].numpy()
    checked = len(np.unique(data.targets[data_folds >= 0])) / len(data.classes)
    if pool.pretrained and list(pool.pretrained.members) == list(model.members):
        # A few new classes must not recalibrate the answers for all the others.
        model.weights = pool.pretrained.weights.lerp(model.weights, len(pool.targets[held_out].unique()) / pool.classes)
    if evidence.support is None:
        model.similarity_range = threshold.similarity_range(evidence.similarities, pool.targets[held_out])
        if pool.pretrained and checked < 1:
            model.similarity_range = pool.pretrained.similarity_range.minimum(model.similarity_range)
    scores, scored = model.combine(evidence), held_out < len(data)  # Exemplars are not.
    scores = Scores(scores.logits[scored], scores.novelty[scored], evidence.similarities[scored])

    with progress.part(FITTING_SHARE, "refitting"):
        validation.refit()
    wanted = float(scores.novelty.quantile(threshold.ANSWERED))
    if pretrained and checked < 1:
        wanted = pretrained.card.novelty_threshold  # Nothing shows how the other classes fare.
    limit = threshold.choose(model.eval(), pool.augmenter, pool.spectra, wanted)
    hyperparameters: dict[str, Any] = dict(zip(model.members, (round(x, 3) for x in shares.tolist()), strict=True))
    hyperparameters["precision"] = "bfloat16" if uses_bfloat16(settings.precision, pool.device) else "float32"
    return Fitted(model, config, architecture, data_folds, scores, limit, hyperparameters, pool.history)


class CrossValidation:
    """A model for each fold, fitted without it; and the `model` that `refit` makes of them."""

    def __init__(self, pool: Pool, folds: Tensor, config: dict[str, Any]) -> None:
        self.pool, self.folds, numbers = pool, folds, folds[folds >= 0].unique().tolist()
        self.config: dict[str, Any] = config | {"folds": len(numbers)}
        self.model = Ensemble(**self.config)
        self.fold_models = {number: Ensemble(**config, folds=1) for number in numbers}
        for place, (number, model) in enumerate(self.fold_models.items()):
            subset = Subset(pool, model, torch.nonzero(folds != number)[:, 0])
            title = f"fold {place + 1} of {len(numbers)}" if len(numbers) > 1 else None
            with progress.part(FITTING_SHARE / len(numbers), title):
                for name, member in model.members.items():
                    if pool.pretrained and name in pool.pretrained.members:
                        member.start_from(pool.pretrained.members[name], place)
                    member.fit(subset)

    @torch.no_grad()
    def evidence(self, rows: Tensor, low: float = 0, high: float = 0) -> Evidence:
        """On each of `rows` from the model that has not seen it, with these shares of the range cut off its ends."""
        last = self.pool.spectra.shape[1] - 1
        span = torch.tensor([[round(low * last)], [round((1 - high) * last)]])
        parts = [
            model.eval().evidence(min_max(cut(self.pool.spectra[chunk], *span.expand(2, len(chunk)))))
            for number, model in self.fold_models.items()
            for chunk in rows[self.folds[rows] == number].split(CHUNK)
            if len(chunk)
        ]
        order = self.folds[rows].argsort(stable=True).argsort()
        columns: list[Any] = [None if each[0] is None else torch.cat(each)[order] for each in zip(*parts, strict=True)]
        return Evidence(*columns)

    def refit(self) -> None:
        everything = Subset(self.pool, self.model, torch.arange(len(self.folds)), len(self.fold_models))
        for name, member in self.model.members.items():
            member.refit(everything, [model.members[name] for model in self.fold_models.values()])


def _weigh(validation: CrossValidation, rows: Tensor, evidence: Evidence) -> Tensor:
    """Set the model's weights for the whole range, then for each part. Returns the members' shares of the former."""
    model, pool, chosen = validation.model, validation.pool, torch.randperm(len(rows))[:STACKING_ROWS]
    rows, units, max_error = rows[chosen], stacking.margins(evidence.logits), pool.settings.max_error
    logits, targets = evidence.logits[chosen] / units[:, None], pool.targets[rows]
    samples = torch.where(pool.groups[rows] < 0, -1 - rows, pool.groups[rows])
    shares = stacking.shrunk_shares(logits, targets, samples, stacking.prior_shares(list(model.members), pool.subtlety))
    model.weights.zero_()[0, 0] = stacking.calibrated(logits, targets, shares, max_error) / units

    rows, targets = rows[:ROWS_PER_CUT], targets[:ROWS_PER_CUT]
    fading = torch.tensor([MEMBERS[name].fading for name in model.members])
    for low, high in product(range(len(CUTS)), repeat=2):
        if 0 < low + high <= len(CUTS):
            logits = validation.evidence(rows, CUTS[low], CUTS[high]).logits / units[:, None]
            usable = logits.isfinite().flatten(1).all(1)  # A narrow spectrum may have nothing in this part.
            faded = shares * (1 - CUTS[low] - CUTS[high]) ** fading
            if usable.any():
                model.weights[low, high] = (
                    stacking.calibrated(logits[usable], targets[usable], faded, max_error) / units
                )
    return shares


def _folds(data: Labelled, architecture: str, settings: Settings, pretrained: Checkpoint | None) -> NDArray[np.int64]:
    """The fold of each spectrum, and then of each exemplar."""
    if architecture in ("blend", "linear"):
        folds = cross_validation_folds(data, FOLDS, settings.seed)
    else:  # A named network may be large, so it holds out just one part.
        folds = np.where(validation_rows(data, settings.seed), 0, -1)
    if pretrained is None:
        return folds
    # Exemplars are held out too for the classes without new spectra, or the weights could neglect those.
    old = pretrained.exemplar_classes.numpy()
    spare = assign_folds(old, None, FOLDS, settings.seed)
    return np.concatenate([folds, np.where(np.isin(old, data.targets) | ~np.isin(spare, folds), -1, spare)])


def _config(pool: Pool, architecture: str) -> dict[str, Any]:
    kind = architecture if architecture in ("blend", "linear") else "network"
    return {
        "members": [name for name, entry in MEMBERS.items() if kind in entry.used_by],
        "step": pool.step,
        "points": pool.spectra.shape[1],
        "classes": pool.classes,
        "references": references_per_class(pool.targets),
        "network": "bandnet-small" if architecture == "blend" else architecture,
    }
