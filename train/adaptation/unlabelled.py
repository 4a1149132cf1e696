"""Choose the spectra to learn from, self-train, and keep the result only where there is evidence of a gain."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ramankit.export import Checkpoint
from ramankit.models.adapter import Adapter
from ramankit.models.preprocessing.scaling import min_max
from ramankit.models.quality import QualityCheck
from ramankit.text import counted
from ramankit.train.adaptation.self_training import Problem, self_train, separation

CHUNK = 256
MOST_SPECTRA = 3000  # More add time, and little else.
FEWEST_SPECTRA = 30
FEWEST_IN_CLASS = 5
RARE = 0.25  # Of the size of the larger classes. A rarer one may be nothing but the model's mistakes.
MOST_CLASSES = 200
LIKENESS = 0.6  # Of the upper quartile of the similarities. A spectrum below it is taken for foreign or blank.
EVEN = 0.9  # The effective share of the classes from which they count as evenly present
MOST_SURE_MOVES = 0.1  # Of the answers that the model gives as ok
FEWEST_MOVES, MANY_MOVES = 0.02, 0.15  # Shares of the spectra
SEPARATION_NOISE = 0.02


@dataclass(frozen=True)
class ClassChange:
    """Mean baseline-corrected spectra, on the square-root scale."""

    label: str
    before: int  # The new spectra whose best match it was
    after: int
    trained: NDArray[np.float32]
    measured: NDArray[np.float32]


@dataclass(frozen=True)
class Adaptation:
    """What adapting found. It holds no accuracy: without labels, none can be measured."""

    spectra: int
    used: int = 0
    declined: str = ""  # Why the model stays as it was
    axis_shift: float = 0.0  # cm-1, the median
    separation: tuple[float, float] | None = None  # Before and after
    moves: Counter[tuple[str, str]] = field(default_factory=Counter)  # Of best matches, from one class to another
    classes: list[ClassChange] = field(default_factory=list)
    offset: NDArray[np.float32] | None = None  # What all the new spectra have more than the training spectra

    def summary(self) -> list[str]:
        lines = [f"{self.used:,} of {counted(self.spectra, 'spectrum', 'spectra')} can be learned from"]
        if self.declined:
            return [*lines, f"the model stays as it was: {self.declined}"]
        commonest = ", ".join(f"{n:,} from {old} to {new}" for (old, new), n in self.moves.most_common(3))
        return [
            *lines,
            f"adapted; {counted(self.moves.total(), 'best match', 'best matches')} moved (most often {commonest})",
            "without labels, nothing shows how often the answers are right: check some with raman-infer evaluate",
        ]


@torch.no_grad()
def adapt(checkpoint: Checkpoint, raw: Tensor, labels: Tensor, seed: int) -> tuple[Checkpoint, Adaptation]:
    """`raw` is valid spectra on the model's axis, and `labels` their classes, or -1. An earlier adapter is replaced."""
    card, total = checkpoint.card, len(raw)
    shuffled = torch.randperm(total, generator=torch.Generator().manual_seed(seed))
    chosen = shuffled[(labels[shuffled] < 0).int().argsort(stable=True)][:MOST_SPECTRA]
    raw, labels = raw[chosen], labels[chosen]
    step, scaled = float(np.median(np.diff(card.axis))), min_max(raw)
    blank = Adapter(len(card.axis), step, 1)
    probabilities, similarity, shift, ok = _scores(checkpoint, scaled)
    *features, cuts = blank.features(scaled, shift)

    blank.cuts, blank.least_similarity = cuts.median(0).values, LIKENESS * similarity.quantile(0.75)
    saturated = QualityCheck(card.min_coverage)(scaled, raw.amax(1)).saturated
    usable = (blank.covers(cuts, similarity) & ~saturated) | (labels >= 0)
    record = Adaptation(total, int(usable.sum()), axis_shift=float(shift[usable].median().nan_to_num()))
    if record.used < FEWEST_SPECTRA:
        return _finished(checkpoint, None, replace(record, declined=f"fewer than {FEWEST_SPECTRA} are too few"))

    probabilities, labels, features = probabilities[usable], labels[usable], [part[usable] for part in features]
    candidates = _candidates(probabilities, labels)
    known = torch.isin(checkpoint.exemplar_classes, candidates)
    exemplars = blank.features(_cut(checkpoint.exemplars[known], blank.cuts), None)[:2]
    local_labels = torch.where(labels < 0, -1, torch.searchsorted(candidates, labels))
    problem = Problem(
        features,
        probabilities[:, candidates],
        local_labels,
        exemplars,
        torch.searchsorted(candidates, checkpoint.exemplar_classes[known]),
    )
    joined, even = torch.cat(features, 1), _is_even(probabilities.sum(0))
    adapters = [_adapter(blank, problem, candidates, balanced) for balanced in (False, True)[: 1 + even]]
    answers = {each: each.corrected(probabilities, each.head(joined)).argmax(1) for each in adapters if each}
    if not answers:
        return _finished(checkpoint, None, replace(record, declined="fewer than two classes are common among them"))

    before = probabilities.argmax(1)
    base, *scores = separation(joined, [before, *answers.values()])
    # Merging two classes also separates well, so the balanced result, which comes last, wins a near tie.
    best = int(np.argmax(scores + SEPARATION_NOISE / 2 * np.arange(len(scores))))
    adapter, after = list(answers.items())[best]
    record = replace(record, separation=(base, scores[best]))
    complete = _is_even(after.bincount(minlength=len(card.classes))) and len(adapter.met) >= EVEN * len(card.classes)
    if objection := _objection(after != before, ok[usable], scores[best] - base, complete):
        return _finished(checkpoint, None, replace(record, declined=objection))
    old = exemplars[0], checkpoint.exemplar_classes[known]
    return _finished(
        checkpoint, adapter, _described(record, card.classes, adapter.met, features[0], before, after, old)
    )


def _objection(moves: Tensor, sure: Tensor, gain: float, complete: bool) -> str:
    """Why the new best matches should not be believed, or "". `gain` is in the classes' separation."""
    moved = moves.float()
    if moved.mean() < FEWEST_MOVES:
        return "self-training gives the same answers"
    if moved[sure].sum() > MOST_SURE_MOVES * sure.sum() + 1:
        return "self-training contradicts answers that the model is sure of"
    if moved.mean() > MANY_MOVES and not complete:
        return "many answers would move, which is safe only if all the classes are there, in like numbers"
    if gain < (SEPARATION_NOISE if moved.mean() > MANY_MOVES else -SEPARATION_NOISE):
        return "self-training separates the classes no better than the model does"
    return ""


def _is_even(counts: Tensor) -> bool:
    """By the effective number of classes, which is the exponential of the entropy."""
    return bool(torch.special.entr(counts / counts.sum()).sum().exp() >= EVEN * len(counts))


def _scores(checkpoint: Checkpoint, scaled: Tensor) -> tuple[Tensor, ...]:
    """The model's probabilities, highest similarity and axis shift, and which of its answers are ok."""
    columns, decision = [], checkpoint.identifier().decision
    for scores in map(checkpoint.scorer, scaled.split(CHUNK)):
        ok = decision(scores, torch.ones(len(scores.logits), dtype=torch.bool))["class_index"] >= 0
        columns.append((scores.logits.softmax(1), scores.similarities.amax(1), scores.axis_shift, ok))
    return tuple(map(torch.cat, zip(*columns, strict=True)))


def _candidates(probabilities: Tensor, labels: Tensor) -> Tensor:
    """The classes that may be present, in order: all, unless there are more than the spectra could fill."""
    totals = probabilities.sum(0).index_fill(0, labels[labels >= 0], torch.inf)
    most = min(MOST_CLASSES, len(totals), len(labels) // 2)
    return totals.topk(max(most, int(totals.isinf().sum()))).indices.sort().values


def _cut(spectra: Tensor, cuts: Tensor) -> Tensor:
    """As an instrument would record them that lacks these shares of the range."""
    last = spectra.shape[1] - 1
    low, high = (cuts * last).round().long().tolist()
    return min_max(spectra[:, torch.arange(last + 1).clamp(low, last - high)]).nan_to_num()


def _adapter(blank: Adapter, problem: Problem, candidates: Tensor, balanced: bool) -> Adapter | None:
    """For the classes that turn out to be common, if there are two or more."""
    weight, bias = self_train(problem, balanced)
    logits = torch.cat(list(problem.features), 1) @ weight + bias
    counts = logits.argmax(1).bincount(minlength=len(candidates))
    common = counts >= (RARE * counts[counts > 0].float().quantile(0.75)).clamp(min=FEWEST_IN_CLASS)
    if common.sum() < 2:
        return None
    adapter = Adapter(blank.points, blank.step, int(common.sum()))
    adapter.head.load_state_dict({"weight": weight.T[common], "bias": bias[common]})
    adapter.met, adapter.cuts, adapter.least_similarity = candidates[common], blank.cuts, blank.least_similarity
    return adapter


def _described(
    record: Adaptation,
    names: list[str],
    met: Tensor,
    features: Tensor,
    before: Tensor,
    after: Tensor,
    exemplars: tuple[Tensor, Tensor],
) -> Adaptation:
    moves = Counter(
        (names[old], names[new]) for old, new in zip(before.tolist(), after.tolist(), strict=True) if old != new
    )
    classes = [
        ClassChange(
            names[target],
            int((before == target).sum()),
            int((after == target).sum()),
            exemplars[0][exemplars[1] == target].mean(0).numpy(),
            features[after == target].mean(0).numpy(),
        )
        for target in met.tolist()
        if (after == target).any()
    ]
    offset = np.average([each.measured - each.trained for each in classes], 0, [each.after for each in classes])
    return replace(record, moves=moves, classes=classes, offset=offset)


def _finished(checkpoint: Checkpoint, adapter: Adapter | None, record: Adaptation) -> tuple[Checkpoint, Adaptation]:
    """The held-out scores were of another instrument, so the card no longer gives them."""
    card, facts = checkpoint.card, {"spectra": record.used, "moved": record.moves.total(), "declined": record.declined}
    card = replace(
        card, validation={"spectra": 0, "accuracy": None}, thresholds={}, training=card.training | {"unlabelled": facts}
    )
    if adapter:
        digest = hashlib.sha256(card.model_id.encode() + adapter.head.weight.detach().numpy().tobytes())
        card = replace(card, model_id=digest.hexdigest()[:16])
    return replace(checkpoint, card=card, held_out=None, adapter=adapter or checkpoint.adapter), record
