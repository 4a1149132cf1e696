"""From held-out answers to honest probabilities, and to the confidence below which an answer is a close call."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import stats
from scipy.optimize import minimize
from torch import Tensor

BOUND_LEVEL = 0.9  # One-sided, of the upper bound on the error rate
CLOSE_CALL = 4  # One answer alone may be at most this many times as likely to be wrong as `max_error`.
CANDIDATES = 200


def maximum_likelihood_weights(members: Tensor, targets: Tensor, smoothing: float = 0) -> Tensor:
    """For logits [members, spectra, classes], the factors whose sum makes the targets most likely. All are positive.

    As in Platt's method the targets are softened, by `smoothing` at least: a few right answers prove no certainty.
    """
    members = members.double() - members.double().mean(2, keepdim=True)
    spreads = members.flatten(1).std(1).clamp(min=1e-12)
    members = members / spreads[:, None, None]
    wanted = members[:, torch.arange(len(targets)), targets].mean(1) * (1 - max(smoothing, 1 / (len(targets) + 2)))

    def loss_and_slope(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        factors = torch.tensor(values)
        logits = torch.tensordot(factors, members, 1)
        expected = torch.tensordot(members, logits.softmax(1)) / len(targets)
        return float(logits.logsumexp(1).mean() - factors @ wanted), (expected - wanted).numpy()

    found = minimize(loss_and_slope, np.ones(len(members)) / len(members), jac=True, bounds=[(1e-4, 50)] * len(members))
    return (torch.tensor(found.x) / spreads).float()


def inverse_temperature(logits: Tensor, targets: Tensor, smoothing: float = 0) -> float:
    """One over the temperature that calibrates the logits."""
    return float(maximum_likelihood_weights(logits[None], targets, smoothing))


def confidence_floor(max_error: float) -> float:
    """A low mean error would otherwise let a toss-up between two classes pass."""
    return max(0.0, 1 - CLOSE_CALL * max_error)


def min_confidence(
    confidence: NDArray[np.float32], right: NDArray[np.bool_], groups: NDArray[np.int64], max_error: float
) -> float:
    """The lowest limit such that the held-out answers above it are wrong at most `max_error` of the time.

    That must hold for an upper bound on their error rate, and for the rate that their own probabilities predict,
    which keeps a lucky few from passing. `groups` numbers the independent samples. If no limit will do, it is 1.
    """
    floor = confidence_floor(max_error)
    candidates = np.unique(confidence[confidence > floor])
    candidates = candidates[np.linspace(0, len(candidates) - 1, min(len(candidates), CANDIDATES)).astype(int)]
    softening = 1 / (len(right) + 2)  # What calibration takes off even a sure answer
    for limit in (floor, *candidates.tolist()):
        above = confidence > limit
        if not above.any():
            break
        predicted = 1 - confidence[above].mean() - softening
        if max(predicted, error_bound(~right[above], groups[above])) <= max_error:
            return limit
    return floor if right.all() or not floor else 1.0


def error_bound(wrong: NDArray[np.bool_], groups: NDArray[np.int64]) -> float:
    """An upper confidence bound on the error rate, from its cluster-robust standard error and Student's t."""
    rate, groups = wrong.mean(), np.unique(groups, return_inverse=True)[1]
    residuals = np.bincount(groups, wrong - rate)
    freedom = max(len(residuals) - 1, 1)
    between_groups = (residuals**2).sum() * len(residuals) / freedom / len(wrong) ** 2
    variance = max(between_groups, rate * (1 - rate) / len(wrong))
    return min(1.0, float(rate + stats.t.ppf(BOUND_LEVEL, freedom) * variance**0.5))
