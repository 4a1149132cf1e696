"""Choosing and calibrating on held-out spectra."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.functional import cross_entropy

CONCESSIONS = (0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1.0)  # From the preferred blend to the likeliest
NEGLIGIBLE = 0.01  # Of the mean loss
LUCK = 3.0  # What choosing on the held-out spectra takes off their total loss by chance


def likeliest(members: Tensor, targets: Tensor) -> Tensor:
    """For logits [members, spectra, classes], the factors whose sum makes the targets most likely. All are positive.

    As in Platt's method the targets are softened a little: a few right answers prove no certainty.
    """
    members = members.double() - members.double().mean(2, keepdim=True)
    spreads = members.flatten(1).std(1).clamp(min=1e-12)
    members = members / spreads[:, None, None]
    wanted = members[:, torch.arange(len(targets)), targets].mean(1) * (1 - 1 / (len(targets) + 2))

    def loss_and_slope(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        factors = torch.tensor(values)
        logits = torch.tensordot(factors, members, 1)
        expected = torch.tensordot(members, logits.softmax(1)) / len(targets)
        return float(logits.logsumexp(1).mean() - factors @ wanted), (expected - wanted).numpy()

    found = minimize(loss_and_slope, np.ones(len(members)) / len(members), jac=True, bounds=[(1e-4, 50)] * len(members))
    return (torch.tensor(found.x) / spreads).float()


def sharpness(logits: Tensor, targets: Tensor) -> float:
    """One over the temperature that calibrates the logits."""
    return float(likeliest(logits[None], targets))


def choose(candidates: Tensor, targets: Tensor) -> int:
    """For logits [candidates, spectra, classes], the first that the held-out spectra cannot tell from the best.

    They come from the same instrument as the rest, so a narrow win there is no reason to give up a safer choice.
    But the less of the task is solved even there, the less is worth paying for safety elsewhere.
    """
    losses = torch.stack([cross_entropy(x * sharpness(x, targets), targets, reduction="none") for x in candidates])
    best = losses[losses.mean(1).argmin()]
    excess, solved = losses - best, 1 - best.mean() / math.log(candidates.shape[2])
    standard_error = excess.std(1, correction=0) / len(targets) ** 0.5
    return int(torch.nonzero(excess.mean(1) <= solved**2 * (standard_error / 2 + NEGLIGIBLE + LUCK / len(targets)))[0])


def blend_weights(members: Tensor, targets: Tensor, preferred: Tensor) -> tuple[Tensor, Tensor]:
    """For logits [members, spectra, classes]: each member's share of the blend, and the factor on its logits."""
    scales = torch.tensor([sharpness(logits, targets) for logits in members])
    goal, start = likeliest(members, targets) / scales, preferred / preferred.sum()
    shares = start.lerp(goal / goal.sum(), torch.tensor(CONCESSIONS)[:, None])
    best = shares[choose(torch.tensordot(shares * scales, members, 1), targets)]
    return best, best * scales * sharpness(torch.tensordot(best * scales, members, 1), targets)
