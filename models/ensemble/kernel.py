"""Members that judge by the distance to each reference, for classes with unlike members, such as mineral families."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from ramankit.models.ensemble.member import Member, Normalisation, Sizes, TrainingSet, Vote
from ramankit.models.preprocessing.features import Features
from ramankit.models.preprocessing.references import References

MEAN_SQUARED_DISTANCE = 0.8  # Between two spectra, after scaling. It sets the kernel's width.
RIDGE = 0.05


class KernelMember(Member):
    """Radial basis functions centred on the references. Distances are means over the measured bins."""

    def __init__(self, normalisation: Normalisation, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.normalisation = normalisation
        self.origin: Tensor = nn.Buffer(torch.zeros(sizes.bins))
        self.gamma: Tensor = nn.Buffer(torch.ones(()))
        self.centres = References(sizes.bins, sizes.classes, sizes.references)

    def fit(self, data: TrainingSet) -> None:
        variance, self.origin = torch.var_mean(data.features(self.normalisation), 0)
        self.gamma = MEAN_SQUARED_DISTANCE / (2 * variance.mean() + 1e-9)
        self.centres.store(data.references(self.normalisation) - self.origin)

    def kernel(self, features: Features) -> Tensor:
        """[batch, references]. Without centring, rounding would swallow the distances between spectra much alike."""
        mask = features.binned_mask
        centred = self.normalisation(features) - self.origin * mask
        squares = (centred * centred).sum(1, keepdim=True) + self.centres.squares(features.regions)
        closeness = 2 * self.centres.products(centred) - squares
        return (closeness * (self.gamma / mask.sum(1, keepdim=True))).clamp(-30, 0).exp()


class NearestNeighbour(KernelMember):
    """Each class scores by its nearest reference."""

    def forward(self, features: Features) -> Vote:
        return Vote(self.kernel(features).reshape(-1, self.sizes.classes, self.sizes.references).amax(2))


class KernelRidge(KernelMember):
    """Kernel ridge regression on the references alone (Nyström's method)."""

    def __init__(self, normalisation: Normalisation, sizes: Sizes) -> None:
        super().__init__(normalisation, sizes)
        self.weight: Tensor = nn.Buffer(torch.zeros(sizes.classes * sizes.references, sizes.classes))

    def forward(self, features: Features) -> Vote:
        return Vote(self.kernel(features) @ self.weight)

    def fit(self, data: TrainingSet) -> None:
        super().fit(data)
        chunks, targets = data.augmented()
        design, centres = torch.cat([self.kernel(chunk) for chunk in chunks]).double(), self.centres.coefficients.T
        among_centres = (-self.gamma / self.sizes.bins * torch.cdist(centres, centres).double() ** 2).exp()
        gram = design.T @ design + 1e-3 * torch.eye(len(centres))  # A small class repeats its centres.
        wanted = design.T @ (one_hot(targets, self.sizes.classes).double() - 1 / self.sizes.classes)
        self.weight = torch.linalg.solve(gram + RIDGE * among_centres, wanted).float().contiguous()
