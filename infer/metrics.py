"""Scores from arrays. Every accuracy is a fraction, and a `y_pred` of -1 is no prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Booleans = NDArray[np.bool_]


def confusion_matrix(y_true: Integers, y_pred: Integers, classes: int) -> NDArray[np.int64]:
    """Counts [true, predicted], without the spectra that have no prediction."""
    cells = (y_true * classes + y_pred)[y_pred >= 0]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def confusions(y_true: Integers, y_pred: Integers) -> list[tuple[int, int, int]]:
    """The mistakes as (true, predicted, count), commonest first. Unlike the matrix, it is small for any classes."""
    wrong = np.stack([y_true, y_pred], 1)[(y_true != y_pred) & (y_pred >= 0)]
    pairs, counts = np.unique(wrong, axis=0, return_counts=True)
    return [(int(pairs[n, 0]), int(pairs[n, 1]), int(counts[n])) for n in np.argsort(-counts, kind="stable")]


def precision_recall_f1(y_true: Integers, y_pred: Integers, classes: int) -> tuple[Floats, Floats, Floats]:
    right = np.bincount(y_true[y_true == y_pred], minlength=classes)
    actual, predicted = np.bincount(y_true, minlength=classes), np.bincount(y_pred[y_pred >= 0], minlength=classes)
    return right / predicted.clip(1), right / actual.clip(1), 2 * right / (actual + predicted).clip(1)


def macro_f1(y_true: Integers, y_pred: Integers) -> float:
    """As scikit-learn has it: the mean over the classes that are true or predicted somewhere."""
    present = np.union1d(y_true, y_pred[y_pred >= 0])
    return float(precision_recall_f1(y_true, y_pred, present[-1] + 1)[2][present].mean())


def balanced_weights(y_true: Integers) -> Floats:
    """A weight for each spectrum, such that every class counts the same."""
    return np.asarray(1 / np.bincount(y_true)[y_true])


def balanced_accuracy(y_true: Integers, y_pred: Integers) -> float:
    """The mean recall of the classes that have spectra."""
    return float(np.average(y_true == y_pred, weights=balanced_weights(y_true)))


def placements(positive: Booleans, scores: Floats) -> Floats:
    """For each spectrum, the share of the other side that it is rightly ranked against; a tie counts half.

    The mean over either side is the area under the ROC curve.
    """

    def share_below(values: Floats, others: Floats) -> Floats:
        others = np.sort(others)
        return np.asarray((others.searchsorted(values) + others.searchsorted(values, "right")) / (2 * len(others)))

    values = np.empty(len(scores))
    values[positive] = share_below(scores[positive], scores[~positive])
    values[~positive] = 1 - share_below(scores[~positive], scores[positive])
    return values


def roc_auc(positive: Booleans, scores: Floats) -> float:
    return float(placements(positive, scores)[positive].mean())


def roc_curve(positive: Booleans, scores: Floats) -> tuple[Floats, Floats]:
    """The false and true positive rates at the curve's corners, from (0, 0) to (1, 1)."""
    levels = np.unique(-scores, return_inverse=True)[1]
    steps = np.stack([np.bincount(levels, ~positive), np.bincount(levels, positive)])
    turns = np.append(steps[0, :-1] * steps[1, 1:] != steps[1, :-1] * steps[0, 1:], True)
    false, true = np.pad(steps.cumsum(1)[:, turns], ((0, 0), (1, 0)))
    return false / false[-1], true / true[-1]


def confidence_bin(confidence: Floats, bins: int = 10) -> Integers:
    """Which of `bins` equal spans of confidence each spectrum falls in."""
    return (confidence * bins).astype(int).clip(0, bins - 1)


def calibration_error(confidence: Floats, right: Booleans) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over ten bins."""
    gaps = np.bincount(confidence_bin(confidence), confidence - right)
    return float(np.abs(gaps).sum() / max(len(right), 1))
