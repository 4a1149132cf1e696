"""Questions put to a model file by altering spectra: which bands it relies on, and what it withstands."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks, peak_widths

from ramankit.infer.classifier import Classifier
from ramankit.infer.predictions import Predictions
from ramankit.rules import INVALID
from ramankit.spectra import Spectra
from ramankit.spectra.simulation import with_axis_error, with_fluorescence, with_noise

Floats = NDArray[np.float64]

BANDS = 10  # So many of a class's most prominent bands are erased in turn.
MACS = 2e11  # What each of the two probes may spend: about two seconds of one core.
FEWEST_CALLS, MOST_CALLS = 400, 4000


class Band(NamedTuple):
    centre: float  # cm-1, as are its ends
    low: float
    high: float
    weight: float  # How far the log-odds of the class fall without it


class Disturbance(NamedTuple):
    title: str
    unit: str
    levels: tuple[float, ...]
    apply: Callable[[Floats, Floats, float], Floats]  # To an axis, and spectra that run from 0 to 1


class Curve(NamedTuple):
    """Shares of the spectra: undisturbed, and then at each level."""

    disturbance: Disturbance
    accuracy: Floats
    answered: Floats
    wrongly_answered: Floats


def _with_noise(axis: Floats, rows: Floats, percent: float) -> Floats:
    return with_noise(rows, percent / 100)


DISTURBANCES = (
    Disturbance("Axis error", "cm⁻¹, up or down", (2, 5, 10, 20, 40), with_axis_error),
    Disturbance("Noise", "deviation, % of the spectrum's height", (1, 2, 5, 10, 20), _with_noise),
    Disturbance("Baseline", "hump, in heights of the spectrum", (0.5, 1, 2, 5, 10), with_fluorescence),
)


def _affordable_calls(classifier: Classifier) -> int:
    return int(np.clip(MACS / max(classifier.card.macs, 1), FEWEST_CALLS, MOST_CALLS))


def band_sample_size(classifier: Classifier, classes: int) -> int:
    """How many spectra of each class `weigh_bands` can be given."""
    return int(np.clip(_affordable_calls(classifier) // (max(classes, 1) * (BANDS + 1)), 1, 16))


def curve_sample_size(classifier: Classifier) -> int:
    return _affordable_calls(classifier) // (1 + sum(len(each.levels) for each in DISTURBANCES))


def weigh_bands(classifier: Classifier, axis: Floats, typical: Floats, rows: Floats, target: int) -> list[Band]:
    """Erase each band of a class's `typical` spectrum from `rows` with a straight line. The weightiest come first."""
    smooth = gaussian_filter1d(typical, 1.0)
    peaks, found = find_peaks(smooth, prominence=0.01 * np.ptp(smooth), wlen=len(axis) // 10, distance=4)
    peaks = peaks[np.argsort(-found["prominences"])[:BANDS]]
    left, right = peak_widths(smooth, peaks, rel_height=0.9, wlen=len(axis) // 10)[2:]
    ends = np.stack([np.floor(left) - 2, np.ceil(right) + 2], 1).clip(0, len(axis) - 1).astype(int)
    variants = np.repeat(rows[None], 1 + len(peaks), 0)
    for variant, (low, high) in zip(variants[1:], ends, strict=True):
        variant[:, low : high + 1] = np.linspace(rows[:, low], rows[:, high], high - low + 1, axis=1)

    # Log-odds, because a probability near 1 hides all but the largest effects.
    probabilities = _predict(classifier, axis, variants).probabilities.clip(1e-30)
    odds = np.log(probabilities[:, target]) - np.log(np.delete(probabilities, target, 1).sum(1))
    intact, *erased = odds.reshape(len(variants), -1).mean(1)
    bands = map(Band, axis[peaks], axis[ends[:, 0]], axis[ends[:, 1]], intact - np.array(erased))
    return sorted(bands, key=lambda band: -band.weight)


def disturb(classifier: Classifier, axis: Floats, rows: Floats, truth: NDArray[np.int64]) -> list[Curve]:
    def shares(altered: Floats) -> tuple[float, ...]:
        answers = _predict(classifier, axis, altered)
        right = (answers.probabilities.argmax(1) == truth) & (answers.class_index != INVALID)
        answered = answers.class_index >= 0
        return right.mean(), answered.mean(), (answered & ~right).mean()

    undisturbed = shares(rows)
    return [
        Curve(each, *np.transpose([undisturbed, *(shares(each.apply(axis, rows, level)) for level in each.levels)]))
        for each in DISTURBANCES
    ]


def _predict(classifier: Classifier, axis: Floats, rows: Floats) -> Predictions:
    return classifier.predict(Spectra(axis, rows.reshape(-1, len(axis))))
