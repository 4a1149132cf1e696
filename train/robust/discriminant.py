"""Linear discriminant analysis, regularised as suits spectra."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

RIDGES = (3.0, 0.5, 0.1, 0.02)  # From the most cautious
REACH = 24  # Points
DISTANT_TRUST = 0.2


class Moments(NamedTuple):
    means: Tensor  # [classes, points]
    covariance: Tensor  # Within classes

    def state(self, ridge: float) -> dict[str, Tensor]:
        """The state of a linear layer that gives the logits.

        Neighbouring points really vary together. Between distant ones, much of what a small set shows is chance.
        """
        index = torch.arange(len(self.covariance))
        taper = DISTANT_TRUST + (1 - DISTANT_TRUST) * (-(index[:, None] - index).abs() / REACH).exp()
        variance = self.covariance.diagonal()
        local = avg_pool1d(variance[None], REACH + 1, 1, REACH // 2, count_include_pad=False)[0]
        floor = (local + variance.mean()) / 2 + 1e-3 * self.means.var(0).mean() + 1e-9
        centre = self.means.mean(0)
        weight = torch.linalg.solve(self.covariance * taper + ridge * floor.diag(), (self.means - centre).T).T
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
