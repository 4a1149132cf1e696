"""Linear discriminant analysis, regularised as suits spectra."""

from typing import NamedTuple

import torch
from torch import Tensor

RIDGES = (3.0, 0.5, 0.1, 0.02)  # From the most cautious
REACH = 40  # Points
DISTANT_TRUST = 0.85  # At most
SMOOTHNESS = 10.0


class Moments(NamedTuple):
    means: Tensor  # [classes, points]
    covariance: Tensor  # Within classes

    def state(self, ridge: float) -> dict[str, Tensor]:
        """The state of a linear layer that gives the logits.

        Neighbouring points really vary together. Between distant ones, part of what a small set shows is chance, and
        the larger the ridge, the less of it is believed. Bands are wider than noise, so rough weights cost extra.
        """
        identity, index = torch.eye(len(self.covariance)), torch.arange(len(self.covariance))
        nearness = (-(((index[:, None] - index) / REACH) ** 2).clamp(max=60) / 2).exp()
        taper = nearness + DISTANT_TRUST / (1 + ridge) * (1 - nearness)
        curvature = identity.diff(n=2, dim=0)
        scale = self.covariance.diagonal().mean() + 1e-3 * self.means.var(0).mean() + 1e-9
        penalty = scale * (ridge * identity + SMOOTHNESS * curvature.T @ curvature)
        centre = self.means.mean(0)
        weight = torch.linalg.solve(self.covariance * taper + penalty, (self.means - centre).T).T
        return {"weight": weight, "bias": -(weight * (self.means + centre)).sum(1) / 2}


def moments(view: Tensor, targets: Tensor, replayed: Tensor, classes: int) -> Moments:
    """`replayed` marks the exemplars of an earlier model. They give a class its mean only if it has no new spectra."""
    cells = targets + classes * replayed
    counts = cells.bincount(minlength=2 * classes)[:, None]
    means = torch.zeros(2 * classes, view.shape[1]).index_add(0, cells, view) / counts.clamp(min=1)
    residuals = view - means[cells]
    covariance = residuals.T @ residuals / len(view)
    (new, old), (has_new, has_old) = means.split(classes), (counts > 0).split(classes)
    drift = (new - old)[(has_new & has_old)[:, 0]]
    if len(drift) and not has_new.all():
        # Or else whatever sets the new instrument apart would be taken for a sign of the classes measured on it.
        covariance += drift.T @ drift / len(drift)
        old = old + drift.mean(0)
    return Moments(torch.where(has_new, new, old), covariance)
