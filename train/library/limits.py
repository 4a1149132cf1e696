"""A library's temperature, novelty threshold and close-call limit, set with nothing to hold out."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ramankit.models.library.library import Library
from ramankit.train import calibration
from ramankit.train.library.neighbours import Neighbours

# A simulated remeasurement shares its reference's quirks, and in a small library it is never mistaken. So it may make
# a library more cautious than real remeasurements of minerals suggest, and never bolder.
MOST_INVERSE_TEMPERATURE = 18.0
LOOSEST, STRICTEST = 0.62, 0.3  # Novelty thresholds
LEFT_OUT_ANSWERED = 0.09  # The share of left-out materials that may pass for a relative
BEYOND_TWINS = 0.02  # Or so many more than pass at the strictest threshold, if those are more already


class Limits(NamedTuple):
    novelty_threshold: float
    min_confidence: float
    left_out_answered: float | None  # None in a library of one material


def set_temperature(library: Library, scores: Tensor, targets: Tensor) -> None:
    """From the `scores` of remeasured references."""
    library.inverse_temperature = torch.tensor(1.0)
    logits = library.judge(scores)[0]
    own = logits.gather(1, targets[:, None])
    rivals = logits.scatter(1, targets[:, None], -math.inf).topk(min(100, logits.shape[1] - 1)).values
    fitted = MOST_INVERSE_TEMPERATURE
    if (rivals > own).any():
        fitted = calibration.inverse_temperature(torch.cat([own, rivals], 1), torch.zeros_like(targets))
    library.inverse_temperature = torch.tensor(min(fitted, MOST_INVERSE_TEMPERATURE))


def choose_limits(
    library: Library, scores: Tensor, targets: Tensor, neighbours: Neighbours, max_error: float
) -> Limits:
    """Few remeasurements may get a wrong label, and few left-out materials any label."""
    logits, novelty = library.judge(scores)
    confidence, best = logits.softmax(1).max(1)
    familiar = novelty <= LOOSEST
    limit = calibration.min_confidence(
        confidence[familiar].numpy(),
        (best == targets)[familiar].numpy(),
        torch.nonzero(familiar)[:, 0].numpy(),
        max_error,
    )
    if logits.shape[1] == 1:
        return Limits(LOOSEST, limit, None)

    # Had the material really been absent, it would not have added to its neighbours' crowding.
    crowding = library.crowding[neighbours.materials]
    crowding = crowding - (neighbours.similarities - crowding).relu() / (neighbours.counted - 1)
    logits, novelty = library.judge(neighbours.scores, crowding.relu())
    novelty = torch.where(logits.softmax(1).amax(1) > limit, novelty, 1.0)
    # No threshold keeps a near twin out, and one pair of them must not make a small library strict about all else.
    share = min(1.0, max(LEFT_OUT_ANSWERED, float((novelty <= STRICTEST).float().mean()) + BEYOND_TWINS))
    threshold = round(float((novelty.quantile(share, interpolation="higher") - 1e-3).clamp(STRICTEST, LOOSEST)), 3)
    return Limits(threshold, limit, round(float((novelty <= threshold).float().mean()), 4))
