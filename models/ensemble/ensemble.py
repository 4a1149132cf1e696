"""The ensemble: preprocess once, ask every member, and add their weighted logits."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from ramankit.models.ensemble.member import Member, Sizes, Vote
from ramankit.models.ensemble.registry import MEMBERS
from ramankit.models.networks.containers import NamedModules
from ramankit.models.networks.network import Cost
from ramankit.models.preprocessing.features import Preprocessing
from ramankit.models.scorer import Scorer, Scores


class Ensemble(Scorer):
    """`members` are names in the registry, and `step` is the axis's in cm-1. The rest are the members' `Sizes`."""

    def __init__(
        self, members: Sequence[str], step: float, points: int, classes: int, references: int, network: str, folds: int
    ) -> None:
        super().__init__()
        sizes = Sizes(points, classes, references, network, folds)
        self.preprocessing = Preprocessing(points, step, classes, references)
        self.members = NamedModules[Member]({name: MEMBERS[name].build(sizes) for name in members})
        self.weights: Tensor = nn.Buffer(torch.ones(len(members)))  # The factor on each member's logits

    def forward(self, scaled: Tensor) -> Scores:
        features = self.preprocessing(scaled)
        scores = self.combine([member(features) for member in self.members.values()], features.similarities)
        return scores._replace(axis_shift=features.axis_shift)

    def preprocess(self, scaled: Tensor) -> Tensor:
        return self.preprocessing.forward(scaled).snv

    def combine(self, votes: Sequence[Vote], similarities: Tensor) -> Scores:
        """Novelty is low as far as the spectrum correlates with the class that it is taken for, and has support."""
        first, *others = (weight * vote.logits for weight, vote in zip(self.weights.tolist(), votes, strict=True))
        logits = sum(others, first)
        support = similarities.clamp(min=1e-6).sqrt().sqrt()  # Lenient: noise and contaminants lower it too.
        for vote in votes:
            if vote.support is not None:
                support = support * vote.support
        novelty = (1 - (logits.softmax(1) * support).sum(1)).clamp(0, 0.9999)
        return Scores(logits, novelty, similarities)

    def folded(self) -> Scorer:
        folded = deepcopy(self)
        for member in folded.members.values():
            member.fold_for_export()
        return folded

    def cost(self) -> Cost:
        """Of the members; like the paper, it leaves preprocessing out."""
        return Cost(*map(sum, zip(*(member.cost() for member in self.members.values()), strict=True)))
