"""Stacking: weighting the members by their out-of-fold logits, with shrinkage towards prior weights."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ramankit.models.ensemble.registry import MEMBERS
from ramankit.train.calibration import inverse_temperature, maximum_likelihood_weights

PRIOR_GROUPS = 50  # With errors in so many groups, the held-out spectra count as much as the prior.
LEAST_ERROR = 0.0125  # That is expected of new spectra, however well the held-out ones did


def prior_shares(names: Sequence[str], subtlety: float) -> Tensor:
    """Between the registry's two priors."""
    priors = torch.tensor([MEMBERS[name].prior for name in names], dtype=torch.float32)
    shares = priors[:, 0].lerp(priors[:, 1], subtlety)
    return shares / shares.sum()


def margins(logits: Tensor) -> Tensor:
    """For logits [spectra, members, classes], each member's mean lead over its runner-up: the unit of its logits."""
    return (-logits.topk(2).values.mean(0).diff()[:, 0]).clamp(min=1e-9)


def shrunk_shares(logits: Tensor, targets: Tensor, groups: Tensor, prior: Tensor) -> Tensor:
    """Each member's share, for logits [spectra, members, classes] in like units.

    Only errors show which member is better, and those within one group are one accident, however many they are.
    """
    wrong = (prior @ logits).argmax(1) != targets
    evidence = len(groups[wrong].unique())
    likeliest = maximum_likelihood_weights(logits.transpose(0, 1), targets)
    return prior.lerp(likeliest / likeliest.sum(), evidence / (evidence + PRIOR_GROUPS))


def calibrated(logits: Tensor, targets: Tensor, shares: Tensor, max_error: float) -> Tensor:
    """The shares, times the one factor that makes the probabilities honest.

    Where next to nothing is wrong, that factor would grow until even a spectrum between two classes seemed certain.
    """
    error = float(((shares @ logits).argmax(1) != targets).float().mean())
    return shares * inverse_temperature(shares @ logits, targets, min(LEAST_ERROR, max_error / 4) - error / 4)
