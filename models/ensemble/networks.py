"""Members that average a few networks: one from each fold of the cross-validation."""

from collections.abc import Sequence
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from ramankit.models.ensemble.member import Augmentation, Member, Sizes, TrainingSet, Vote
from ramankit.models.networks.containers import Modules
from ramankit.models.networks.network import Cost, Network, copy_weights
from ramankit.models.networks.registry import build
from ramankit.models.preprocessing.features import Features


class Networks(Member):
    """A network's first logit stands for "none of these classes"."""

    augmentation: ClassVar[Augmentation]

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        networks = (build(sizes.network, sizes.points, 1 + sizes.classes) for _ in range(sizes.folds))
        self.networks = Modules[Network](*networks)
        self.centre: Tensor = nn.Buffer(torch.zeros(sizes.points))
        self.gain: Tensor = nn.Buffer(torch.ones(sizes.points))

    @staticmethod
    def normalised(features: Features) -> Tensor:
        raise NotImplementedError

    def inputs(self, features: Features) -> Tensor:
        return (self.normalised(features) - self.centre) * self.gain

    def forward(self, features: Features) -> Vote:
        inputs = self.inputs(features)
        logits = torch.stack([network(inputs) for network in self.networks])
        support = logits.softmax(2).mean(0)[:, 1:] if self.augmentation.outliers else None
        return Vote(logits.mean(0)[:, 1:], support)

    def start(self, data: TrainingSet, pretrained: Self | None, fold: int) -> None:
        if pretrained:
            self.centre, self.gain = pretrained.centre.clone(), pretrained.gain.clone()
            copy_weights(pretrained.networks[fold % len(pretrained.networks)], self.networks[0])

    def fit(self, data: TrainingSet, setting: float) -> None:
        for network in self.networks:
            data.train(network, self.inputs, self.augmentation)

    def refit(self, data: TrainingSet, setting: float, fold_members: Sequence[Self]) -> None:
        """The folds' networks go on from where they are, which costs far less than new ones would."""
        self.networks = Modules(*(network for member in fold_members for network in member.networks))
        self.centre, self.gain = fold_members[0].centre, fold_members[0].gain
        self.fit(data, setting)

    def fold_for_export(self) -> None:
        self.networks = Modules(*(network.folded() for network in self.networks))

    def cost(self) -> Cost:
        return Cost(*map(sum, zip(*(network.cost() for network in self.networks), strict=True)))


class LocalSNVNetworks(Networks):
    """Trained to survive another instrument, and to refuse foreign materials."""

    augmentation = Augmentation(strength=1.0, outliers=0.25)

    @staticmethod
    def normalised(features: Features) -> Tensor:
        return features.local_snv


class SNVNetworks(Networks):
    """For subtle differences, as between cells, which would not survive strong augmentation."""

    augmentation = Augmentation(strength=0.1, outliers=0.0)

    @staticmethod
    def normalised(features: Features) -> Tensor:
        return features.snv

    def start(self, data: TrainingSet, pretrained: Self | None, fold: int) -> None:
        # Autoscaling: what all spectra share would drown the small differences.
        deviation, self.centre = torch.std_mean(data.features(self.normalised), 0)
        self.gain = 1 / (deviation + deviation.mean() + 1e-6)
        super().start(data, pretrained, fold)
