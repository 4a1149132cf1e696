"""Kernel ridge regression, for classes with unlike members, such as a family of minerals."""

from operator import attrgetter

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from ramankit.models.ensemble.member import Member, Sizes, TrainingSet, Vote
from ramankit.models.preprocessing.features import Features

MEAN_SQUARED_DISTANCE = 1.25  # Between two spectra, after scaling. It sets the kernel's width.
NORMALISATION = attrgetter("sqrt_snv")


class KernelRidge(Member):
    """Radial basis functions centred on the references alone (Nyström's method)."""

    grid = (0.3, 0.03, 0.003)  # Ridges

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        centres = sizes.classes * sizes.references
        self.origin: Tensor = nn.Buffer(torch.zeros(sizes.points))
        self.scale: Tensor = nn.Buffer(torch.ones(()))
        self.centres: Tensor = nn.Buffer(torch.zeros(sizes.points, centres))  # Already `centred`
        self.head = nn.Linear(centres, sizes.classes, bias=False)

    def forward(self, features: Features) -> Vote:
        return Vote(self.head(self.kernel(self.centred(NORMALISATION(features)))))

    def fit(self, data: TrainingSet, setting: float) -> None:
        variance, self.origin = torch.var_mean(data.features(NORMALISATION), 0)
        self.scale = (MEAN_SQUARED_DISTANCE / (2 * variance.sum() + 1e-6)).sqrt()
        self.centres = self.centred(data.references(NORMALISATION)).T.contiguous()
        spectra, targets = data.augmented(NORMALISATION)
        design, among_centres = (self.kernel(x).double() for x in (self.centred(spectra), self.centres.T))
        gram = design.T @ design + 1e-3 * torch.eye(len(among_centres))  # A small class repeats its centres.
        wanted = design.T @ one_hot(targets, self.sizes.classes).double()
        self.head.load_state_dict({"weight": torch.linalg.solve(gram + setting * among_centres, wanted).T})

    def centred(self, spectra: Tensor) -> Tensor:
        """Or else rounding would swallow the small distances between spectra that are much alike."""
        return (spectra - self.origin) * self.scale

    def kernel(self, centred: Tensor) -> Tensor:
        squares = (centred * centred).sum(1, keepdim=True) + self.centres.square().sum(0)
        return (centred @ (2 * self.centres) - squares).clamp(-30, 0).exp()
