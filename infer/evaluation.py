"""Scoring a model on labelled spectra."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError
from ramankit.infer import metrics
from ramankit.infer.classifier import Classifier
from ramankit.rules import INVALID, UNKNOWN
from ramankit.spectra import SpectraLike, as_parts, match_labels


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores of `best_match`, as the paper gives them. An invalid spectrum counts as wrong."""

    classes: list[str]  # The model's, then any that only the data has
    truth: NDArray[np.int64]
    probabilities: NDArray[np.float32]  # [spectra, classes]
    class_index: NDArray[np.int64]  # The model's verdicts; only UNKNOWN and INVALID matter here
    novelty: NDArray[np.float32]
    groups: Sequence[str] | None = None

    @property
    def guess(self) -> NDArray[np.int64]:
        return np.where(self.class_index == INVALID, -1, self.probabilities.argmax(1))

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.equal(self.guess, self.truth)

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def macro_f1(self) -> float:
        return metrics.macro_f1(self.truth, self.guess)

    @property
    def confusion(self) -> NDArray[np.int64]:
        """Counts [truth, guess], without the invalid spectra."""
        return metrics.confusion_matrix(self.truth, self.guess, len(self.classes))

    def per_class(self) -> dict[str, dict[str, float]]:
        scores = metrics.precision_recall_f1(self.truth, self.guess, len(self.classes))
        support = np.bincount(self.truth, minlength=len(self.classes))
        rows = zip(*(column.tolist() for column in (*scores, support)), strict=True)
        return {
            name: dict(zip(("precision", "recall", "f1", "support"), row, strict=True))
            for name, row in zip(self.classes, rows, strict=True)
        }

    def by_group(self) -> list[dict[str, Any]]:
        """Each group's vote: its most probable class on average. A group of several classes votes once for each."""
        members: dict[tuple[str, int], list[int]] = {}
        for row, key in enumerate(zip(self.groups or (), self.truth.tolist(), strict=False)):
            if key[0]:
                members.setdefault(key, []).append(row)
        votes = []
        for (group, truth), rows in members.items():
            total = self.probabilities[rows].sum(0)
            vote = self.classes[total.argmax()] if total.any() else ""
            votes.append({"group": group, "label": self.classes[truth], "vote": vote, "spectra": len(rows)})
        return votes

    def summary(self) -> dict[str, Any]:
        right, answered, valid = self.right, self.class_index >= 0, self.class_index != INVALID
        votes = [group["vote"] == group["label"] for group in self.by_group()]
        return {
            "spectra": len(right),
            "accuracy": self.accuracy,
            "macro_f1": self.macro_f1,
            "answered": float(answered.mean()),
            "accuracy_answered": float(right[answered].mean()) if answered.any() else None,
            "unknown": int((self.class_index == UNKNOWN).sum()),
            "invalid": int((~valid).sum()),
            "calibration_error": metrics.calibration_error(self.probabilities.max(1)[valid], right[valid]),
            "group_accuracy": float(np.mean(votes)) if votes else None,
        }


def evaluate(
    classifier: Classifier, parts: SpectraLike | Iterable[SpectraLike], merges: Mapping[str, str] | None = None
) -> Evaluation:
    """Classify labelled spectra and score them. `merges` renames labels in both the truth and the guesses."""
    known, merges = classifier.card.classes, merges or {}
    labels: list[str] = []
    groups: list[str] = []
    outputs = []
    for part in as_parts(parts):
        if part.labels is None:
            raise RamanError(f"{part.source or 'the spectra'}: no labels to score against")
        labels += match_labels(part.labels, known)
        groups += part.groups or [""] * len(part)
        predictions = classifier.predict(part)
        outputs.append((predictions.probabilities, predictions.class_index, predictions.novelty))
    if not labels:
        raise RamanError("there are no spectra to score")
    probabilities, class_index, novelty = map(np.concatenate, zip(*outputs, strict=True))

    number = {name: i for i, name in enumerate(dict.fromkeys(merges.get(n, n) for n in (*known, *sorted(set(labels)))))}
    merged = np.zeros((len(labels), len(number)), np.float32)
    for column, name in enumerate(known):
        # The larger probability, not the sum: the guess is made first and renamed afterwards, as in the paper.
        target = merged[:, number[merges.get(name, name)]]
        np.maximum(target, probabilities[:, column], out=target)
    truth = np.array([number[merges.get(label, label)] for label in labels])
    return Evaluation(list(number), truth, merged, class_index, novelty, groups if any(groups) else None)
