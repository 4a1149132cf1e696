"""Linear discriminant analysis (LDA), regularised as suits spectra."""

import torch
from torch import Tensor, nn

from ramankit.models.ensemble.member import Member, Normalisation, Sizes, TrainingSet, Vote
from ramankit.models.preprocessing.features import Features

TAPER_WIDTH = 40  # Points
TAPER_FLOOR = 0.85  # At most
ROUGHNESS_PENALTY = 10.0


class Discriminant(Member):
    grid = (3.0, 0.5, 0.1, 0.02)  # Ridges

    def __init__(self, normalisation: Normalisation, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.normalisation = normalisation
        self.head = nn.Linear(sizes.points, sizes.classes)

    def forward(self, features: Features) -> Vote:
        return Vote(self.head(self.normalisation(features)))

    def fit(self, data: TrainingSet, setting: float) -> None:
        """The covariance is tapered: between distant points, part of what a small set shows is chance.

        Bands are wider than noise, so rough weights cost extra.
        """
        means, covariance = _moments(data.features(self.normalisation), data.targets, data.replayed, self.sizes.classes)
        identity, index = torch.eye(len(covariance)), torch.arange(len(covariance))
        nearness = (-(((index[:, None] - index) / TAPER_WIDTH) ** 2).clamp(max=60) / 2).exp()
        taper = nearness + TAPER_FLOOR / (1 + setting) * (1 - nearness)
        curvature = identity.diff(n=2, dim=0)
        scale = covariance.diagonal().mean() + 1e-3 * means.var(0).mean() + 1e-9
        penalty = scale * (setting * identity + ROUGHNESS_PENALTY * curvature.T @ curvature)
        centre = means.mean(0)
        weight = torch.linalg.solve(covariance * taper + penalty, (means - centre).T).T
        self.head.load_state_dict({"weight": weight, "bias": -(weight * (means + centre)).sum(1) / 2})


def _moments(spectra: Tensor, targets: Tensor, replayed: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """The class means and the covariance within classes. Exemplars give a mean only where there are no new spectra."""
    cells = targets + classes * replayed
    counts = cells.bincount(minlength=2 * classes)[:, None]
    means = torch.zeros(2 * classes, spectra.shape[1]).index_add(0, cells, spectra) / counts.clamp(min=1)
    residuals = spectra - means[cells]
    covariance = residuals.T @ residuals / len(spectra)
    (new, old), (has_new, has_old) = means.split(classes), (counts > 0).split(classes)
    drift = (new - old)[(has_new & has_old)[:, 0]]
    if len(drift) and not has_new.all():
        # Or else whatever sets the new instrument apart would be taken for a sign of the classes measured on it.
        covariance += drift.T @ drift / len(drift)
        old = old + drift.mean(0)
    return torch.where(has_new, new, old), covariance
