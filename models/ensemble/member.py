"""The one interface of an ensemble's members. To add one, subclass `Member` and list it in `registry.py`."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self

from torch import Tensor, nn

from ramankit.models.networks.network import Cost, Network
from ramankit.models.preprocessing.features import Features

Normalisation = Callable[[Features], Tensor]


class Sizes(NamedTuple):
    """What a member is built from."""

    points: int
    classes: int
    references: int  # For each class
    network: str  # The name of the architecture
    folds: int  # The number of networks in a member that has them


class Vote(NamedTuple):
    logits: Tensor  # [batch, classes]
    support: Tensor | None = None  # [batch, classes], from 0 to 1: whether the spectrum is of that class at all


class Augmentation(NamedTuple):
    strength: float  # From 0 to 1
    outliers: float  # The share of synthetic outliers among the spectra


class TrainingSet(Protocol):
    """What a member learns from: all the spectra, or all but one fold."""

    targets: Tensor
    replayed: Tensor  # Marks the exemplars of a pretrained model, which stand in for its training data

    def features(self, normalisation: Normalisation) -> Tensor:
        """[spectra, points]"""

    def references(self, normalisation: Normalisation) -> Tensor:
        """[classes x references, points]: the means of k-means clusters within each class."""

    def augmented(self, normalisation: Normalisation) -> tuple[Tensor, Tensor]:
        """Features and targets of a bounded sample of the spectra, with a few augmented copies of each."""

    def train(self, network: Network, normalisation: Normalisation, augmentation: Augmentation) -> None:
        """Go on training a network, whose first logit is for synthetic outliers."""


class Member(nn.Module):
    """A classifier in an ensemble.

    For each fold, training calls `fit` with each setting in `grid`, and scores the spectra that were held out.
    It then calls `refit` on the member that is kept, with the best setting and all the spectra.
    """

    grid: ClassVar[Sequence[float]] = (0.0,)  # From the most regularised

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes

    def forward(self, features: Features) -> Vote:
        raise NotImplementedError

    def fit(self, data: TrainingSet, setting: float) -> None:
        raise NotImplementedError

    def refit(self, data: TrainingSet, setting: float, fold_members: Sequence[Self]) -> None:
        self.fit(data, setting)

    def start(self, data: TrainingSet, pretrained: Self | None, fold: int) -> None:
        """Called before `fit`, with all the spectra, and with the same member of the model being adapted."""

    def fold_for_export(self) -> None:
        """Rearrange in place for ONNX runtimes, leaving the function as it is."""

    def cost(self) -> Cost:
        weights = sum(tensor.numel() for tensor in self.state_dict().values() if tensor.ndim > 1)
        return Cost(weights, weights)
