"""Choosing and calibrating on held-out spectra, both as they are and under a simulated change of instrument."""

from collections.abc import Iterable
from itertools import combinations_with_replacement

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

PARTS = 5  # Blends are made of fifths.


def sharpness(logits: Tensor, targets: Tensor) -> float:
    """The factor on the logits, one over the temperature, that makes the targets most likely.

    As in Platt's method the targets are softened a little: a few right answers prove no certainty.
    """
    logits = logits - logits.mean(1, keepdim=True)
    wanted = logits.gather(1, targets[:, None]).mean() * (1 - 1 / (len(targets) + 2))
    low, high = 1e-5, 30.0
    for _ in range(14):  # The expected logit rises with the factor, and equals the targets' at the best one.
        middle = (low * high) ** 0.5
        low, high = (middle, high) if ((middle * logits).softmax(1) * logits).sum(1).mean() < wanted else (low, middle)
    return float((low * high) ** 0.5)


def choose(candidates: Iterable[Tensor], targets: Tensor) -> int:
    """Each candidate is logits [2, spectra, classes]: as measured, and shifted.

    Among those that the measured spectra cannot tell from the best, take the one that bears the shift best. So
    robustness never costs accuracy that can be seen.
    """
    measured, shifted = [], []
    for logits in candidates:
        logits = logits * sharpness(logits[0], targets)
        measured.append(cross_entropy(logits[0], targets, reduction="none"))
        shifted.append((logits[1].softmax(1) - one_hot(targets, logits.shape[2])).square().sum(1).mean())
    losses = torch.stack(measured)
    excess = losses - losses[losses.mean(1).argmin()]
    tied = excess.mean(1) <= excess.std(1, correction=0) / len(targets) ** 0.5 + 0.01
    return int(torch.stack(shifted).masked_fill(~tied, torch.inf).argmin())


def blend_weights(members: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """For logits [members, 2, spectra, classes]: each member's share of the blend, and the factor on its logits."""
    scales = torch.tensor([sharpness(logits[0], targets) for logits in members])
    picks = torch.tensor(list(combinations_with_replacement(range(len(members)), PARTS)))
    shares = one_hot(picks, len(members)).sum(1) / PARTS
    best = shares[choose((torch.tensordot(share * scales, members, 1) for share in shares), targets)]
    return best, best * scales * sharpness(torch.tensordot(best * scales, members[:, 0], 1), targets)
