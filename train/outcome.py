"""What every recipe ends with: a threshold, held-out scores, and the card that records them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor

from ramankit import __version__
from ramankit.export.checkpoint import Checkpoint
from ramankit.infer import Evaluation, ModelCard, runtime
from ramankit.models.identifier import Scorer, min_max
from ramankit.rules import UNKNOWN
from ramankit.train.data import Labelled
from ramankit.train.loop import History
from ramankit.train.settings import Settings

ANSWERED_SHARES = (0.8, 0.9, 0.95, 0.98, 0.99)
EXEMPLARS = 2048
EXEMPLARS_PER_CLASS = 48
AVERAGED = 3


@dataclass(frozen=True, eq=False)
class Trained(Checkpoint):
    """A checkpoint, with what it answered for spectra that it had not been fitted on. Those are never saved."""

    held_out: Labelled = field(kw_only=True)
    evaluation: Evaluation = field(kw_only=True)


def scaled(data: Labelled) -> Tensor:
    return min_max(torch.from_numpy(data.intensities))


def conclude(
    scorer: Scorer,
    blueprint: dict[str, Any],
    settings: Settings,
    fitted: Sequence[Labelled],
    held_out: Labelled,
    probabilities: Tensor,
    novelty: Tensor,
    history: History,
    choices: dict[str, Any],
    threshold: float | None = None,
    parent: Checkpoint | None = None,
) -> Trained:
    """Unless the recipe has set a threshold, it is the one that answers 95% of the held-out spectra."""
    scores = novelty.numpy()
    thresholds = {
        str(share): min(float(np.quantile(scores, share, method="higher")), 0.999) for share in ANSWERED_SHARES
    }
    threshold = thresholds["0.95"] if threshold is None else threshold
    verdicts = np.where(scores <= threshold, probabilities.argmax(1).numpy(), UNKNOWN)
    groups = None if held_out.groups is None else [str(group) if group >= 0 else "" for group in held_out.groups]
    evaluation = Evaluation(list(held_out.classes), held_out.targets, probabilities.numpy(), verdicts, scores, groups)
    cost, exemplars, digests = scorer.cost(), _exemplars(fitted), [part.digest() for part in fitted]
    if parent:
        exemplars = torch.cat([parent.exemplars, exemplars[0]]), torch.cat([parent.exemplar_classes, exemplars[1]])
        digests.insert(0, parent.card.training_hash)
    card = ModelCard(
        classes=list(held_out.classes),
        axis=held_out.axis.tolist(),
        range=held_out.axis[[0, -1]].tolist(),
        novelty_threshold=threshold,
        architecture=blueprint["network"],
        recipe=settings.recipe,
        seed=settings.seed,
        training_hash=hashlib.sha256("".join(digests).encode()).hexdigest(),
        simulated=bool(parent and parent.card.simulated),
        validation=evaluation.summary(),
        parameters=cost.parameters,
        macs=cost.macs,
        training={"spectra": sum(map(len, fitted)), **choices},
        thresholds=thresholds,
        resampling=held_out.resampling,
        libraries={
            "ramankit": __version__,
            "torch": str(torch.__version__),
            "numpy": np.__version__,
            "onnx": onnx.__version__,
            "onnxruntime": runtime.version(),
        },
    )
    return Trained(card, scorer.eval(), blueprint, *exemplars, history, held_out=held_out, evaluation=evaluation)


def _exemplars(fitted: Sequence[Labelled]) -> tuple[Tensor, Tensor]:
    """For each class, averages of a spectrum and its nearest neighbours: like the data, but none of it."""
    random = np.random.default_rng(0)
    classes = len(fitted[-1].classes)
    wanted = int(np.clip(EXEMPLARS // classes, 4, EXEMPLARS_PER_CLASS))
    averages, targets = [], []
    for target in range(classes):
        for data in fitted:
            rows = random.permutation(np.flatnonzero(data.targets == target))[: 4 * wanted]
            if len(rows):
                spectra = scaled(data.take(rows))
                distances = torch.cdist(spectra[: -(-wanted // len(fitted))], spectra)
                nearest = distances.topk(min(AVERAGED, len(rows)), largest=False).indices.sort().values.unique(dim=0)
                averages.append(spectra[nearest].mean(1))
                targets += [target] * len(nearest)
    return torch.cat(averages), torch.tensor(targets)
