"""Scoring a model on labelled spectra."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError
from ramankit.infer import metrics
from ramankit.infer.classifier import Classifier
from ramankit.infer.intervals import auc_interval, group_numbers, share_interval, share_with_interval
from ramankit.infer.metrics import Booleans, Floats, Integers
from ramankit.rules import INVALID, Cause
from ramankit.spectra import SpectraLike, as_parts, match_labels


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores of `best_match`, as the paper gives them. An invalid spectrum counts as wrong.

    Every interval is of 95%, over groups. A spectrum without a group is a group of its own.
    """

    classes: list[str]  # The model's, then any that only the data has
    y_true: NDArray[np.int64]
    probabilities: NDArray[np.float32]  # [spectra, classes]
    class_index: NDArray[np.int64]  # The model's verdicts; only UNKNOWN and INVALID matter here
    novelty: NDArray[np.float32]
    groups: Sequence[str] | None = None
    foreign: int = 0  # How many of `classes` only the data has
    mixture: Booleans | None = None  # Which spectra were called a mixture, where that is known

    @cached_property
    def y_pred(self) -> NDArray[np.int64]:
        """The best match, or -1 for an invalid spectrum."""
        return np.where(self.valid, self.probabilities.argmax(1), -1)

    @cached_property
    def confidence(self) -> NDArray[np.float32]:
        return np.asarray(self.probabilities.max(1))

    @cached_property
    def group_index(self) -> Integers:
        return group_numbers([""] * len(self.y_true) if self.groups is None else self.groups)

    @property
    def valid(self) -> Booleans:
        return np.not_equal(self.class_index, INVALID)

    @property
    def answered(self) -> Booleans:
        return self.class_index >= 0

    @property
    def statuses(self) -> list[str]:
        mixture = False if self.mixture is None else self.mixture
        return list(np.select([self.answered, mixture, self.valid], ["ok", "mixture", "unknown"], "invalid").tolist())

    @property
    def right(self) -> Booleans:
        return np.equal(self.y_pred, self.y_true)

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def balanced_accuracy(self) -> float:
        return metrics.balanced_accuracy(self.y_true, self.y_pred)

    @property
    def macro_f1(self) -> float:
        return metrics.macro_f1(self.y_true, self.y_pred)

    @property
    def confusion(self) -> NDArray[np.int64]:
        """Counts [label, best match], without the invalid spectra."""
        return metrics.confusion_matrix(self.y_true, self.y_pred, len(self.classes))

    def summary(self) -> dict[str, Any]:
        """The overall scores, ready for JSON. Each share `X` comes with an `X_interval`."""
        right, answered, valid, votes = self.right, self.answered, self.valid, self.votes
        present, sizes = np.unique(self.y_true, return_counts=True)
        known = len(self.classes) - self.foreign
        named = 0 if self.groups is None else len(set(self.groups) - {""})
        return {
            "spectra": len(right),
            **self._share("accuracy", right),
            "chance": float(sizes.max() / sizes.sum()),  # Of always naming the commonest class
            "balanced_accuracy": self.balanced_accuracy,
            "balanced_accuracy_interval": share_interval(
                right, self.group_index, metrics.balanced_weights(self.y_true)
            ),
            "balanced_chance": 1 / len(present),
            "macro_f1": self.macro_f1,
            **self._share("answered", answered),
            **self._share("accuracy_answered", right, answered),
            **self._share("wrongly_answered", answered & ~right),
            **({} if self.mixture is None else self._share("called_mixture", self.mixture)),
            "unknown": self.statuses.count("unknown"),
            "invalid": int((~valid).sum()),
            "calibration_error": metrics.calibration_error(self.confidence[valid], right[valid]),
            "model_classes": known,
            "classes_covered": int((present < known).sum()),
            "group_count": named,
            "groups_without_vote": named - (len(votes.y_true) if votes else 0),
            "group_accuracy": votes and votes.accuracy,
            "group_accuracy_interval": votes and share_interval(votes.right, votes.group_index),
        }

    def per_class(self, numbers: Iterable[int] | None = None) -> dict[str, dict[str, Any]]:
        """Each class, or those with these numbers, against the rest. `sensitivity` is recall by its clinical name."""
        precision, recall, f1 = metrics.precision_recall_f1(self.y_true, self.y_pred, len(self.classes))
        support = np.bincount(self.y_true, minlength=len(self.classes))
        occurring = set(np.union1d(self.y_true, self.y_pred).tolist())
        absent = dict.fromkeys(self._against_rest(0))  # Most of a library's classes, which need no arithmetic
        return {
            self.classes[number]: {
                "precision": float(precision[number]),
                "recall": float(recall[number]),
                "f1": float(f1[number]),
                "support": int(support[number]),
                **(self._against_rest(number) if number in occurring else absent),
            }
            for number in (range(len(self.classes)) if numbers is None else numbers)
        }

    def weakest_first(self, numbers: Integers) -> Integers:
        """These classes in order of F1."""
        f1 = metrics.precision_recall_f1(self.y_true, self.y_pred, len(self.classes))[2]
        return numbers[np.argsort(f1[numbers], kind="stable")]

    def roc_curves(self) -> dict[str, tuple[Floats, Floats]]:
        """False and true positive rates of each class's probability, where there are spectra on both sides."""
        present = np.unique(self.y_true).tolist()
        return {self.classes[n]: metrics.roc_curve(*self._ranking(n)) for n in present if len(present) > 1}

    @cached_property
    def votes(self) -> "Evaluation | None":
        """The same scores by group: a row for each, with the mean probabilities of its valid spectra.

        A group of several classes gets no vote, as only the true labels could tell its parts apart.
        """
        members = {name: rows for name, rows in self._members.items() if np.ptp(self.y_true[rows]) == 0}
        if not members:
            return None
        usable = [rows[self.class_index[rows] != INVALID] for rows in members.values()]
        probabilities = np.array([self.probabilities[rows].sum(0) / max(len(rows), 1) for rows in usable])
        novelty = np.array([self.novelty[rows].mean() for rows in members.values()])
        verdicts = np.where(probabilities.any(1), probabilities.argmax(1), INVALID)
        y_true = self.y_true[[rows[0] for rows in members.values()]]
        return Evaluation(self.classes, y_true, probabilities, verdicts, novelty, list(members), self.foreign)

    def by_group(self) -> list[dict[str, Any]]:
        """Each group's vote: its most probable class on average. A group of several classes is left out."""
        if not (votes := self.votes):
            return []
        return [
            {
                "group": name,
                "label": self.classes[votes.y_true[row]],
                "vote": self.classes[votes.y_pred[row]] if votes.y_pred[row] >= 0 else "",
                "confidence": float(votes.confidence[row]),
                "spectra": len(self._members[name]),
                "answered": int((self.class_index[self._members[name]] >= 0).sum()),
            }
            for row, name in enumerate(votes.groups or ())
        ]

    @cached_property
    def _members(self) -> dict[str, Integers]:
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(() if self.groups is None else self.groups):
            rows.setdefault(name, []).append(row)
        return {name: np.array(members) for name, members in rows.items() if name}

    def _share(self, name: str, hits: Booleans, among: Booleans | slice = slice(None)) -> dict[str, Any]:
        return share_with_interval(name, hits[among], self.group_index[among])

    def _against_rest(self, number: int) -> dict[str, Any]:
        actual, predicted = self.y_true == number, self.y_pred == number
        ranking = self._ranking(number) if actual.any() and not actual.all() else None
        return {
            "precision_interval": share_interval(actual[predicted], self.group_index[predicted]),
            **self._share("sensitivity", predicted, actual),
            **self._share("specificity", self.valid & ~predicted, ~actual),
            "auc": ranking and metrics.roc_auc(*ranking),
            "auc_interval": ranking and auc_interval(*ranking, self.group_index),
        }

    def _ranking(self, number: int) -> tuple[Booleans, Floats]:
        """Which spectra are of a class, and its probability. An invalid spectrum is ranked as wrongly as can be."""
        positive = self.y_true == number
        return positive, np.where(self.valid, self.probabilities[:, number], np.where(positive, -1, 2))


def evaluate(
    classifier: Classifier, parts: SpectraLike | Iterable[SpectraLike], merges: Mapping[str, str] | None = None
) -> Evaluation:
    """Classify labelled spectra and score them. `merges` renames classes in both the labels and the best matches."""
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
        outputs.append((predictions.probabilities, predictions.class_index, predictions.novelty, predictions.causes))
    if not labels:
        raise RamanError("there are no spectra to score")
    probabilities, class_index, novelty, causes = map(np.concatenate, zip(*outputs, strict=True))

    number = {name: i for i, name in enumerate(dict.fromkeys(merges.get(n, n) for n in (*known, *sorted(set(labels)))))}
    columns = [number[merges.get(name, name)] for name in known]
    merged = np.zeros((len(labels), len(number)), np.float32)
    if len(set(columns)) == len(known):
        merged[:, : len(known)] = probabilities
    else:  # The larger probability, not the sum: the best match is found first and renamed afterwards, as in the paper.
        np.maximum.at(merged.T, columns, probabilities.T)
    y_true = np.array([number[merges.get(label, label)] for label in labels])
    foreign = len(number) - len(set(columns))
    named = groups if any(groups) else None
    return Evaluation(list(number), y_true, merged, class_index, novelty, named, foreign, causes == Cause.MIXTURE)
