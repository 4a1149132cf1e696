"""A library's temperature, novelty threshold and close-call limit, set with nothing to hold out."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ramankit.models.library.library import LEAST_DISTANCE, Library
from ramankit.train import calibration
from ramankit.train.library.neighbours import NEIGHBOURS, Neighbours

# A simulated remeasurement shares its reference's quirks, and in a small library it is never mistaken. So it may make
# a library more cautious than real remeasurements of minerals suggest, and never bolder.
MOST_INVERSE_TEMPERATURE = 10.0
LOOSEST, STRICTEST = 0.45, 0.3  # Novelty thresholds
LEFT_OUT_ANSWERED = 0.1  # The share of left-out materials that may pass for a relative
TYPICAL_SIMILARITY = 0.9  # Of a remeasurement to its reference


class Limits(NamedTuple):
    novelty_threshold: float
    min_confidence: float
    left_out_answered: float | None  # None in a library of one material


def set_temperature(library: Library, similarities: Tensor, targets: Tensor) -> None:
    """From the `similarities` of remeasured references."""
    library.inverse_temperature = torch.tensor(1.0)
    logits = library.judge(similarities)[0]
    own = logits.gather(1, targets[:, None])
    rivals = logits.scatter(1, targets[:, None], -math.inf).topk(min(100, logits.shape[1] - 1)).values
    fitted = MOST_INVERSE_TEMPERATURE
    if (rivals > own).any():
        fitted = calibration.inverse_temperature(torch.cat([own, rivals], 1), torch.zeros_like(targets))
    library.inverse_temperature = torch.tensor(min(fitted, MOST_INVERSE_TEMPERATURE))


def choose_limits(
    library: Library, similarities: Tensor, targets: Tensor, neighbours: Neighbours, max_error: float
) -> Limits:
    """Few remeasurements may get a wrong label, and few left-out materials any label."""
    logits, novelty = library.judge(similarities)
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
    crowding = (crowding - (neighbours.similarities - crowding).relu() / (NEIGHBOURS - 1)).relu()
    logits, novelty = library.judge(neighbours.similarities, crowding)
    novelty = torch.where(logits.softmax(1).amax(1) > limit, novelty, 1.0)
    threshold = round(float(novelty.quantile(LEFT_OUT_ANSWERED).clamp(STRICTEST, LOOSEST)), 3)
    return Limits(threshold, limit, float((novelty <= threshold).float().mean()))


def look_alike_similarity(library: Library, min_confidence: float) -> float:
    """The similarity of two materials from which a typical spectrum of either is a close call."""
    confidence = min(max(min_confidence, 0.6), 0.999)
    ratio = (confidence / (1 - confidence)) ** (1 / float(library.inverse_temperature))  # Of the two distances
    rival = 1 + LEAST_DISTANCE - ratio * (1 + LEAST_DISTANCE - TYPICAL_SIMILARITY)
    return max(rival / TYPICAL_SIMILARITY, 0.8)
