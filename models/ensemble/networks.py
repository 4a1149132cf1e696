"""The member that averages a few networks: one from each fold of the cross-validation."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor

from ramankit.models.ensemble.member import Member, Sizes, TrainingSet, Vote
from ramankit.models.networks.containers import Modules
from ramankit.models.networks.network import Cost, Network, copy_weights
from ramankit.models.networks.registry import build
from ramankit.models.preprocessing.features import Features


def network_inputs(features: Features) -> Tensor:
    """A level of -1 marks what was not measured, which a network must tell from a region without bands."""
    return features.local_snv + (features.mask - 1)


class Networks(Member):
    """A network's first logit stands for "none of these classes"."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        networks = (build(sizes.network, sizes.points, 1 + sizes.classes) for _ in range(sizes.folds))
        self.networks = Modules[Network](*networks)

    def forward(self, features: Features) -> Vote:
        inputs = network_inputs(features)
        logits = torch.cat([network(inputs) for network in self.networks], 1)
        logits = logits.reshape(-1, self.sizes.folds, 1 + self.sizes.classes)
        return Vote(logits.mean(1)[:, 1:], logits.softmax(2).mean(1)[:, 1:])

    def start_from(self, pretrained: Self, fold: int) -> None:
        copy_weights(pretrained.networks[fold % len(pretrained.networks)], self.networks[0])

    def fit(self, data: TrainingSet) -> None:
        for network in self.networks:
            data.train(network, network_inputs)

    def refit(self, data: TrainingSet, fold_members: Sequence[Self]) -> None:
        """The folds' networks go on from where they are, which costs far less than new ones would."""
        self.networks = Modules(*(network for member in fold_members for network in member.networks))
        self.fit(data)

    def fuse_layers(self) -> None:
        self.networks = Modules(*self.networks[0].folded_together(list(self.networks)))

    def cost(self) -> Cost:
        return Cost(*map(sum, zip(*(network.cost() for network in self.networks), strict=True)))
