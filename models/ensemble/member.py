"""The one interface of an ensemble's members. To add one, subclass `Member` and list it in `registry.py`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, Self

from torch import Tensor, nn

from ramankit.models.networks.network import Cost, Network
from ramankit.models.preprocessing.features import Features, bin_width

Normalisation = Callable[[Features], Tensor]


class Sizes(NamedTuple):
    """What a member is built from."""

    points: int
    classes: int
    references: int  # For each class
    network: str  # The name of the architecture
    folds: int  # The number of networks in a member that has them

    @property
    def bins(self) -> int:
        return self.points // bin_width(self.points)


class Vote(NamedTuple):
    logits: Tensor  # [batch, classes]
    # [batch, classes]: probabilities from a softmax that also has an outlier class, so they sum to less than 1
    open_set: Tensor | None = None


class TrainingSet(Protocol):
    """What a member learns from: all the spectra, or all but one fold."""

    targets: Tensor
    groups: Tensor  # -1: in no group
    replayed: Tensor  # Marks the exemplars of a pretrained model, which stand in for its training data

    def features(self, normalisation: Normalisation) -> Tensor:
        """[spectra, bins]. Where a spectrum was not measured, it has its class's mean."""

    def references(self, normalisation: Normalisation) -> Tensor:
        """[classes x references, bins]: the means of k-means clusters within each class."""

    def augmented(self) -> tuple[Sequence[Features], Tensor]:
        """A bounded sample of the spectra, with a few augmented copies of each, in chunks; and its targets."""

    def train(self, network: Network, inputs: Normalisation) -> None:
        """Go on training a network, whose first logit is for synthetic outliers."""


class Member(nn.Module):
    """A classifier in an ensemble.

    Training calls `fit` on one for each fold, and scores the spectra that were held out. It then calls `refit` on the
    one that is kept, with all the spectra.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes

    def forward(self, features: Features) -> Vote:
        raise NotImplementedError

    def fit(self, data: TrainingSet) -> None:
        raise NotImplementedError

    def refit(self, data: TrainingSet, fold_members: Sequence[Self]) -> None:
        self.fit(data)

    def start_from(self, pretrained: Self, fold: int) -> None:
        """Called before `fit`, with the same member of the model being adapted."""

    def fuse_layers(self) -> None:
        """Rearrange in place for ONNX runtimes, leaving the function as it is."""

    def cost(self) -> Cost:
        weights = sum(tensor.numel() for tensor in self.state_dict().values() if tensor.ndim > 1)
        return Cost(weights, weights)
