"""Scores from arrays. Every accuracy is a fraction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]


def confusion_matrix(truth: Integers, guess: Integers, classes: int) -> NDArray[np.int64]:
    """Counts [truth, guess]. A guess of -1, for none, is left out."""
    cells = (truth * classes + guess)[guess >= 0]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def precision_recall_f1(truth: Integers, guess: Integers, classes: int) -> tuple[Floats, Floats, Floats]:
    right = np.bincount(truth[truth == guess], minlength=classes)
    actual, guessed = np.bincount(truth, minlength=classes), np.bincount(guess[guess >= 0], minlength=classes)
    return right / guessed.clip(1), right / actual.clip(1), 2 * right / (actual + guessed).clip(1)


def macro_f1(truth: Integers, guess: Integers) -> float:
    """As scikit-learn has it: the mean over the classes that occur in the truth or in the guesses."""
    present = np.union1d(truth, guess[guess >= 0])
    return float(precision_recall_f1(truth, guess, present[-1] + 1)[2][present].mean())


def calibration_bins(confidence: Floats, right: NDArray[np.bool_], bins: int = 10) -> tuple[Integers, Floats, Floats]:
    """The count, mean confidence and accuracy in each of `bins` equal spans of confidence."""
    place = (confidence * bins).astype(int).clip(0, bins - 1)
    count = np.bincount(place, minlength=bins)
    return count, np.bincount(place, confidence, bins) / count.clip(1), np.bincount(place, right, bins) / count.clip(1)


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over ten bins."""
    count, claimed, achieved = calibration_bins(confidence, right)
    return float(count @ np.abs(claimed - achieved) / max(count.sum(), 1))
