"""Linear discriminant analysis (LDA), regularised as suits spectra."""

import torch
from torch import Tensor, nn

from ramankit.models.ensemble.member import Member, Normalisation, Sizes, TrainingSet, Vote
from ramankit.models.preprocessing.features import Features

RIDGE_SPECTRA = 200  # With so many, the ridge equals the mean variance. It falls with the root of their number.
TAPER_WIDTH = 20  # Bins
TAPER_SPECTRA = 70  # With so many, half of the covariance between distant bins is believed.
ROUGHNESS_PENALTY = 1.0
# Variances of changes that the training spectra may not show: a shift and a blur, in bins, and the local gain.
SHIFT, BLUR, GAIN = 0.12, 0.1, 0.005


class Discriminant(Member):
    """Each measured bin adds its own evidence to the logits, and the others add none."""

    def __init__(self, normalisation: Normalisation, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.normalisation = normalisation
        self.weight: Tensor = nn.Buffer(torch.zeros(sizes.bins, sizes.classes))
        self.bias: Tensor = nn.Buffer(torch.zeros(sizes.bins, sizes.classes))

    def forward(self, features: Features) -> Vote:
        return Vote(self.normalisation(features) @ self.weight + features.binned_mask @ self.bias)

    def fit(self, data: TrainingSet) -> None:
        """The covariance is tapered: between distant bins, part of what a small set shows is chance.

        Bands are wider than noise, so rough weights cost extra.
        """
        means, covariance = _moments(data.features(self.normalisation), data, self.sizes.classes)
        count, identity, index = len(data.targets), torch.eye(len(covariance)), torch.arange(len(covariance))
        scale = covariance.diagonal().mean() + 1e-3 * means.var(0).mean() + 1e-9
        (slopes,) = torch.gradient(means, dim=1)
        for variance, change in ((SHIFT, slopes), (BLUR, torch.gradient(slopes, dim=1)[0]), (GAIN, means)):
            covariance += variance * change.T @ change / len(means)
        nearness = (-(((index[:, None] - index) / TAPER_WIDTH) ** 2).clamp(max=60) / 2).exp()
        taper = nearness + min(0.85, count / (count + TAPER_SPECTRA)) * (1 - nearness)
        curvature = identity.diff(n=2, dim=0)
        penalty = scale * ((RIDGE_SPECTRA / count) ** 0.5 * identity + ROUGHNESS_PENALTY * curvature.T @ curvature)
        centre = means.mean(0)
        self.weight = torch.linalg.solve(covariance * taper + penalty, (means - centre).T).contiguous()
        self.bias = (-self.weight * (means + centre).T / 2).contiguous()


def _moments(spectra: Tensor, data: TrainingSet, classes: int) -> tuple[Tensor, Tensor]:
    """The class means and the covariance within classes. Exemplars give a mean only where there are no new spectra.

    What sets one group of a class apart from another counts twice: it is the best sign of what to ignore.
    """
    cells = data.targets + classes * data.replayed
    means = _means(spectra, cells, 2 * classes)
    residuals = spectra - means[cells]
    grouped = data.groups >= 0
    pairs, groups = (data.groups * 2 * classes + cells)[grouped].unique(return_inverse=True)
    offsets = _means(residuals[grouped], groups, len(pairs))[groups]
    covariance = (residuals.T @ residuals + offsets.T @ offsets) / len(spectra)
    (new, old), (has_new, has_old) = means.split(classes), (cells.bincount(minlength=2 * classes) > 0).split(classes)
    drift = (new - old)[has_new & has_old]
    if len(drift) and not has_new.all():
        # Or else whatever sets the new instrument apart would be taken for a sign of the classes measured on it.
        covariance += drift.T @ drift / len(drift)
        old = old + drift.mean(0)
    return torch.where(has_new[:, None], new, old), covariance


def _means(spectra: Tensor, cells: Tensor, count: int) -> Tensor:
    sums = torch.zeros(count, spectra.shape[1]).index_add(0, cells, spectra)
    return sums / cells.bincount(minlength=count).clamp(min=1)[:, None]
