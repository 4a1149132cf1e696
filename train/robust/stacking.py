"""Stacking: choosing settings and weighting the members, by their out-of-fold logits."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ramankit.train.calibration import inverse_temperature, maximum_likelihood_weights

SHRINKAGE = torch.linspace(1, 0, 9)  # Towards the prior weights
NEGLIGIBLE = 0.01  # Of the mean loss
SELECTION_BIAS = 3.0  # What choosing on the held-out spectra takes off their total loss by chance


def choose(candidates: Tensor, targets: Tensor) -> int:
    """For logits [candidates, spectra, classes], the first that the held-out spectra cannot tell from the best.

    They come from the same instrument as the rest, so a narrow win there is no reason to give up a safer choice.
    But the less of the task is solved even there, the less is worth paying for safety elsewhere.
    """
    losses = torch.stack(
        [cross_entropy(x * inverse_temperature(x, targets), targets, reduction="none") for x in candidates]
    )
    best = losses[losses.mean(1).argmin()]
    excess, solved = losses - best, 1 - best.mean() / math.log(candidates.shape[2])
    standard_error = excess.std(1, correction=0) / len(targets) ** 0.5
    return int(
        torch.nonzero(excess.mean(1) <= solved**2 * (standard_error / 2 + NEGLIGIBLE + SELECTION_BIAS / len(targets)))[
            0
        ]
    )


def member_weights(members: Tensor, targets: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
    """For logits [members, spectra, classes]: each member's share of the ensemble, and the factor on its logits."""
    scales = torch.tensor([inverse_temperature(logits, targets) for logits in members])
    goal, start = maximum_likelihood_weights(members, targets) / scales, prior / prior.sum()
    shares = (goal / goal.sum()).lerp(start, SHRINKAGE[:, None])
    best = shares[choose(torch.tensordot(shares * scales, members, 1), targets)]
    return best, best * scales * inverse_temperature(torch.tensordot(best * scales, members, 1), targets)
