"""Choosing and calibrating on held-out spectra."""

from collections.abc import Iterable
from itertools import combinations_with_replacement

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

PARTS = 8  # Blends are made of eighths.


def sharpness(logits: Tensor, targets: Tensor) -> float:
    """The factor on the logits, one over the temperature, that makes the targets most likely.

    As in Platt's method the targets are softened a little: a few right answers prove no certainty.
    """
    logits = logits - logits.mean(1, keepdim=True)
    wanted = logits.gather(1, targets[:, None]).mean() * (1 - 1 / (len(targets) + 2))
    low, high = 1e-5, 30.0
    for _ in range(12):  # The expected logit rises with the factor, and equals the targets' at the best one.
        middle = (low * high) ** 0.5
        low, high = (middle, high) if ((middle * logits).softmax(1) * logits).sum(1).mean() < wanted else (low, middle)
    return float((low * high) ** 0.5)


def choose(candidates: Iterable[Tensor], targets: Tensor) -> int:
    """The first of the candidates' logits that the held-out spectra cannot tell from the best.

    They come from the same instrument as the rest, so a narrow win there is no reason to give up a safer choice.
    """
    losses = torch.stack([cross_entropy(x * sharpness(x, targets), targets, reduction="none") for x in candidates])
    excess = losses - losses[losses.mean(1).argmin()]
    standard_error = excess.std(1, correction=0) / len(targets) ** 0.5
    return int(torch.nonzero(excess.mean(1) <= standard_error / 2 + 0.01)[0])


def blend_weights(members: Tensor, targets: Tensor, preferred: Tensor) -> tuple[Tensor, Tensor]:
    """For logits [members, spectra, classes]: each member's share of the blend, and the factor on its logits."""
    scales = torch.tensor([sharpness(logits, targets) for logits in members])
    picks = torch.tensor(list(combinations_with_replacement(range(len(members)), PARTS)))
    shares = one_hot(picks, len(members)).sum(1) / PARTS
    shares = shares[(shares - preferred / preferred.sum()).square().sum(1).argsort(stable=True)]
    best = shares[choose((torch.tensordot(share * scales, members, 1) for share in shares), targets)]
    return best, best * scales * sharpness(torch.tensordot(best * scales, members, 1), targets)
