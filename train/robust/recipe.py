"""Fit each member on each fold, weight and calibrate them on their out-of-fold answers, then refit on everything."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ramankit.export import Checkpoint
from ramankit.models.ensemble.ensemble import Ensemble
from ramankit.models.ensemble.member import Vote
from ramankit.models.ensemble.registry import MEMBERS
from ramankit.models.preprocessing.features import Features
from ramankit.models.scorer import Scores
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Labelled
from ramankit.train.outcome import Fitted, Trained, conclude
from ramankit.train.robust import stacking, threshold
from ramankit.train.robust.training_set import CHUNK, Pool, Subset, references_per_class
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds, cross_validation_folds, validation_rows

FOLDS = 3
CHOOSING_ROWS = 3000


def train(stages: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None = None) -> Trained:
    """Each stage after the first adapts the model of the one before."""
    *earlier, data = stages
    if earlier:
        pretrained = train(earlier, settings, pretrained).checkpoint
    with reproducible(settings.seed, choose_device(settings.device)):
        return conclude(_fit(data, settings, pretrained), [data], settings, pretrained)


def _fit(data: Labelled, settings: Settings, pretrained: Checkpoint | None) -> Fitted:
    architecture = pretrained.card.architecture if pretrained else settings.model or "blend"
    pool, folds = Pool(data, settings, pretrained), torch.from_numpy(_folds(data, architecture, settings, pretrained))
    numbers = folds[folds >= 0].unique().tolist()
    config = _config(data, pool, architecture, len(numbers))
    model, one_fold = Ensemble(**config), dict[str, Any](config, folds=1)
    fold_models = [Ensemble(**one_fold) for _ in numbers]
    everything = Subset(pool, model, torch.arange(len(folds)), "finishing")
    subsets = [
        Subset(pool, fold_model, torch.nonzero(folds != number)[:, 0], f"fold {place} of {len(numbers)}")
        for place, (number, fold_model) in enumerate(zip(numbers, fold_models, strict=True), 1)
    ]
    held_out = torch.cat([torch.nonzero(folds == number)[:, 0] for number in numbers])
    features = [
        _features(each, pool.spectra[folds == number]) for each, number in zip(fold_models, numbers, strict=True)
    ]
    choosing = torch.randperm(len(held_out))[:CHOOSING_ROWS]
    y_true = pool.targets[held_out][choosing]

    votes = []
    for name, member in model.members.items():
        fold_members = [fold_model.members[name] for fold_model in fold_models]
        for fold, fold_member in enumerate(fold_members):
            fold_member.start(everything, pool.pretrained_member(name), fold)
        candidates = []
        for setting in member.grid:
            for fold_member, subset in zip(fold_members, subsets, strict=True):
                fold_member.fit(subset, setting)
            with torch.no_grad():
                answers = [
                    each.eval()(chunk) for each, chunks in zip(fold_members, features, strict=True) for chunk in chunks
                ]
            candidates.append(Vote(*map(_joined, zip(*answers, strict=True))))
        best = stacking.choose(torch.stack([vote.logits[choosing] for vote in candidates]), y_true)
        member.refit(everything, member.grid[best], fold_members)
        votes.append(candidates[best])

    prior = torch.tensor([float(MEMBERS[name].prior) for name in model.members])
    shares, model.weights = stacking.member_weights(
        torch.stack([vote.logits[choosing] for vote in votes]), y_true, prior
    )
    if pretrained and isinstance(old := pretrained.scorer, Ensemble) and list(old.members) == list(model.members):
        # A few new classes must not recalibrate the answers for all the others.
        model.weights = old.weights.lerp(model.weights, len(y_true.unique()) / len(data.classes))
    similarities = _joined([chunk.similarities for chunks in features for chunk in chunks])
    scores = model.combine(votes, similarities)
    order = held_out.argsort()[: int((folds[: len(data)] >= 0).sum())]  # The exemplars come last, and are not scored.
    scores = Scores(scores.logits[order], scores.novelty[order], similarities[order])

    hyperparameters: dict[str, Any] = {
        name: round(x, 3) for name, x in zip(model.members, shares.tolist(), strict=True)
    }
    hyperparameters["precision"] = "bfloat16" if uses_bfloat16(settings.precision, pool.device) else "float32"
    wanted = float(scores.novelty.quantile(threshold.ANSWERED))
    data_folds = folds[: len(data)].numpy()
    if pretrained and len(np.unique(data.targets[data_folds >= 0])) < len(data.classes):
        wanted = pretrained.card.novelty_threshold  # Nothing shows how the other classes fare.
    limit = threshold.choose(model.eval(), pool.augmenter, pool.spectra, wanted)
    return Fitted(model, config, architecture, data_folds, scores, limit, hyperparameters, pool.history)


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


def _config(data: Labelled, pool: Pool, architecture: str, folds: int) -> dict[str, Any]:
    kind = architecture if architecture in ("blend", "linear") else "network"
    return {
        "members": [name for name, entry in MEMBERS.items() if kind in entry.used_by],
        "step": float(np.median(np.diff(data.axis))),
        "points": len(data.axis),
        "classes": len(data.classes),
        "references": 1 if architecture == "linear" else references_per_class(pool.targets),
        "network": "bandnet" if architecture == "blend" else architecture,
        "folds": folds,
    }


@torch.no_grad()
def _features(model: Ensemble, spectra: Tensor) -> list[Features]:
    return [model.preprocessing(chunk) for chunk in spectra.split(CHUNK)]


def _joined(chunks: Sequence[Any]) -> Any:
    return None if chunks[0] is None else torch.cat(list(chunks))
