"""What every recipe ends with: the decision's limits, held-out scores, and the card that records them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from ramankit import __version__
from ramankit.export.checkpoint import Checkpoint, HeldOut, Provenance
from ramankit.infer import Evaluation, ModelCard, fingerprints, runtime
from ramankit.infer.references import pack_references
from ramankit.models.decision import Decision
from ramankit.models.identifier import Identifier
from ramankit.models.scorer import Scorer, Scores
from ramankit.rules import CAUSES, STATUSES, UNKNOWN
from ramankit.train import calibration
from ramankit.train.data import Labelled
from ramankit.train.exemplars import exemplars_of, references_to_show
from ramankit.train.loop import History
from ramankit.train.mixtures import Unmixing, fit_unmixer
from ramankit.train.provenance import extended
from ramankit.train.settings import Settings
from ramankit.train.splitting import independent, split

ANSWERED_SHARES = (0.8, 0.9, 0.95, 0.98, 0.99)
LOOSEST = 0.999  # Threshold. A saturated spectrum's novelty is 1.


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a recipe hands to `conclude`."""

    scorer: Scorer
    config: dict[str, Any]  # The scorer's arguments
    architecture: str
    folds: NDArray[np.int64]  # Of each spectrum of the last stage; -1 if it was never held out
    scores: Scores  # Of the held-out spectra, each from a model that had not seen it
    novelty_threshold: float
    hyperparameters: dict[str, Any]
    history: History = field(default_factory=list)
    refitted: bool = True  # The scorer went on to learn from the held-out spectra too.


@dataclass(frozen=True, eq=False)
class Trained:
    checkpoint: Checkpoint
    held_out: Labelled  # The spectra that `evaluation` scores. They are never saved.
    evaluation: Evaluation | None  # None if no held-out spectrum was new to the model
    refitted: bool


def conclude(fitted: Fitted, stages: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None) -> Trained:
    """Fit the unmixer, set the limit for close calls, score the held-out spectra, and make the checkpoint."""
    last, held = stages[-1], fitted.folds >= 0
    held_out, scored = last.take(held), independent(last, fitted.folds)[held]
    unmixing = fit_unmixer(last, settings, pretrained, fitted.folds)
    limit = _min_confidence(fitted, held_out, scored, settings, pretrained)
    evaluation, record = _evaluate(fitted, held_out, scored, limit, unmixing.mixed[held] if unmixing.unmixer else None)

    learned = list(stages)
    if not fitted.refitted:
        learned = [*(split(stage, settings.seed)[0] for stage in stages[:-1]), last.take(~held)]
    provenance = reduce(extended, stages, pretrained.provenance if pretrained else Provenance())
    exemplars, targets = exemplars_of(learned)
    if pretrained:
        exemplars = torch.cat([pretrained.exemplars, exemplars])
        targets = torch.cat([pretrained.exemplar_classes, targets])
    card = replace(
        card_of(fitted, learned, settings, pretrained, unmixing),
        min_confidence=limit,
        validation=evaluation.summary() if evaluation else {"spectra": 0, "accuracy": None},
        thresholds=thresholds_of(record.novelty.numpy()),
        fingerprints=fingerprints.pack(provenance.fingerprints.numpy()),
    )
    if fitted.scores.similarities is not None:
        card = replace(card, references=pack_references(references_to_show(exemplars, targets, last), card.classes))
    checkpoint = Checkpoint(card, fitted.scorer.eval(), fitted.config, exemplars, targets, fitted.history)
    checkpoint = replace(checkpoint, provenance=provenance, held_out=record, unmixer=unmixing.unmixer)
    return Trained(checkpoint, held_out.take(scored), evaluation, fitted.refitted)


def _min_confidence(
    fitted: Fitted, held_out: Labelled, scored: NDArray[np.bool_], settings: Settings, pretrained: Checkpoint | None
) -> float:
    """From the familiar spectra among those that may be scored or, if none may, among all that were held out."""
    if pretrained and 2 * len(np.unique(held_out.targets[scored])) < len(held_out.classes):
        # These spectra say nothing about most of the classes.
        return max(pretrained.card.min_confidence, calibration.confidence_floor(settings.max_error))
    answers = answers_of(fitted, held_out, Decision(fitted.novelty_threshold, 0.0, held_out.min_coverage))
    rows = (scored if scored.any() else ~scored) & (answers["class_index"] >= 0)
    confidence, right = answers["probabilities"].max(1), answers["class_index"] == held_out.targets
    return calibration.min_confidence(confidence[rows], right[rows], held_out.samples()[rows], settings.max_error)


def _evaluate(
    fitted: Fitted, held_out: Labelled, scored: NDArray[np.bool_], limit: float, mixed: NDArray[np.bool_] | None
) -> tuple[Evaluation | None, HeldOut]:
    """The scores at the model's threshold, and what is needed to score any other."""
    loosest, raw = (
        answers_of(fitted, held_out, Decision(LOOSEST, confidence, held_out.min_coverage))
        for confidence in (limit, 0.0)
    )
    sure = (loosest["class_index"] >= 0) & (True if mixed is None else ~mixed)
    probabilities, novelty = raw["probabilities"], raw["novelty"]
    best = probabilities.argmax(1)
    columns = np.where(sure, novelty, 1), best == held_out.targets, held_out.samples()
    record = HeldOut(*(torch.from_numpy(column[scored]) for column in columns))
    if not scored.any():
        return None, record
    verdicts = np.where(sure & (novelty <= fitted.novelty_threshold), best, UNKNOWN)
    kept, outputs = held_out.take(scored), (probabilities[scored], verdicts[scored], novelty[scored])
    evaluation = Evaluation(list(kept.classes), kept.targets, *outputs, kept.named_groups())
    return evaluation if mixed is None else replace(evaluation, mixture=mixed[scored]), record


def answers_of(fitted: Fitted, held_out: Labelled, decision: Decision) -> dict[str, NDArray[Any]]:
    """What the model file would output, given the held-out scores."""
    check, raw = Identifier(fitted.scorer, decision).quality, torch.from_numpy(held_out.intensities)
    quality = check(held_out.scaled(), raw.amax(1)) if check else None
    outputs = decision(fitted.scores, torch.ones(len(raw), dtype=torch.bool), quality)
    return {name: output.detach().numpy() for name, output in outputs.items()}


def thresholds_of(novelty: NDArray[np.float32]) -> dict[str, float]:
    """The threshold that answers each share of the held-out spectra, where there is one."""
    found = {str(share): np.quantile(novelty, share, method="higher") for share in ANSWERED_SHARES if len(novelty)}
    return {share: float(threshold) for share, threshold in found.items() if threshold <= LOOSEST}


def card_of(
    fitted: Fitted, learned: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None, unmixing: Unmixing
) -> ModelCard:
    data, cost = learned[-1], fitted.scorer.cost()
    digests = [*([pretrained.card.training_hash] if pretrained else []), *(part.digest() for part in learned)]
    identity = hashlib.sha256("".join(digests).encode())
    training_hash = identity.hexdigest()
    for tensor in fitted.scorer.state_dict().values():
        identity.update(tensor.contiguous().numpy().data)
    if unmixer := unmixing.unmixer:
        identity.update(repr(unmixer.config()).encode() + unmixer.references.numpy().tobytes())
    return ModelCard(
        classes=list(data.classes),
        axis=data.axis.tolist(),
        range=data.axis[[0, -1]].tolist(),
        novelty_threshold=fitted.novelty_threshold,
        architecture=fitted.architecture,
        recipe=settings.recipe,
        seed=settings.seed,
        training_hash=training_hash,
        model_id=identity.hexdigest()[:16],
        simulated=settings.simulated or bool(pretrained and pretrained.card.simulated),
        resampling=data.resampling,
        min_coverage=data.min_coverage,
        max_error=settings.max_error,
        statuses=list(STATUSES),
        causes=list(CAUSES),
        validation={},
        parameters=cost.parameters,
        macs=cost.macs + (unmixer.macs() if unmixer else 0),
        mixtures=unmixing.record,
        training={"spectra": sum(map(len, learned)), **fitted.hyperparameters},
        libraries={
            "ramankit": __version__,
            "torch": str(torch.__version__),
            "numpy": np.__version__,
            "onnx": onnx.__version__,
            "onnxruntime": runtime.version(),
        },
    )
