"""The ensemble: preprocess once, ask every member, and add their weighted logits."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ramankit.models.ensemble.member import Member, Sizes
from ramankit.models.ensemble.registry import MEMBERS
from ramankit.models.networks.containers import NamedModules
from ramankit.models.networks.network import Cost
from ramankit.models.preprocessing.features import Preprocessing
from ramankit.models.preprocessing.snv import snv
from ramankit.models.scorer import Scorer, Scores

MISSING = (0, 1 / 6, 2 / 6, 3 / 6, 4 / 6)  # Shares of the range missing at one end, for which weights are kept

SIMILARITY_POWER = 0.4  # Lenient where networks judge too, as noise and pigments also lower the similarity
POWER_PER_MISSING = 2.4  # Stricter on part of the range: over a few bands, toluene can pass for polystyrene.


class Evidence(NamedTuple):
    """All that is known of spectra before the members are weighted."""

    logits: Tensor  # [batch, members, classes]
    open_set: Tensor | None  # The mean over the members that give one
    similarities: Tensor
    missing_ends: Tensor  # [batch, 2]: shares of the range
    axis_shift: Tensor


class Ensemble(Scorer):
    """`members` are names in the registry, and `step` is the axis's in cm-1. The rest are the members' `Sizes`."""

    def __init__(
        self, members: Sequence[str], step: float, points: int, classes: int, references: int, network: str, folds: int
    ) -> None:
        super().__init__()
        self.sizes = Sizes(points, classes, references, network, folds)
        self.preprocessing = Preprocessing(points, step, classes, references)
        self.members = NamedModules[Member]({name: MEMBERS[name].build(self.sizes) for name in members})
        # The factor on each member's logits, by what is missing at the low end and at the high end
        self.weights: Tensor = nn.Buffer(torch.ones(len(MISSING), len(MISSING), len(members)))
        self.similarity_range: Tensor = nn.Buffer(torch.tensor([0.0, 1.0]))  # From wholly foreign to familiar

    def forward(self, scaled: Tensor) -> Scores:
        return self.combine(self.evidence(scaled))

    def preprocess(self, scaled: Tensor) -> Tensor:
        features = self.preprocessing.forward(scaled)
        return snv(features.corrected, features.mask)

    def evidence(self, scaled: Tensor) -> Evidence:
        features = self.preprocessing(scaled)
        votes = [member(features) for member in self.members.values()]
        logits = torch.cat([vote.logits for vote in votes], 1).reshape(-1, len(votes), self.sizes.classes)
        given = [vote.open_set for vote in votes if vote.open_set is not None]
        open_set = torch.stack(given).mean(0) if len(given) > 1 else next(iter(given), None)
        return Evidence(logits, open_set, features.similarities, features.cuts, features.axis_shift)

    def combine(self, evidence: Evidence) -> Scores:
        """A spectrum is familiar as far as it correlates with the class that it is taken for, and the networks agree.

        Agreement is the Bhattacharyya coefficient, squared. Where all hesitate between the same classes, it is high.
        """
        logits = (self._weights(evidence.missing_ends)[:, None] @ evidence.logits).flatten(1)
        probabilities, (foreign, familiar) = logits.softmax(1), self.similarity_range.tolist()
        similarity = (probabilities * evidence.similarities).sum(1)
        familiarity = ((similarity - foreign) / (familiar - foreign)).clamp(1e-6, 1)
        power = 1 if evidence.open_set is None else SIMILARITY_POWER
        familiarity = familiarity ** (POWER_PER_MISSING * evidence.missing_ends.sum(1) + power)
        if evidence.open_set is not None:
            agreement = (probabilities * evidence.open_set + 1e-12).sqrt().sum(1)
            familiarity = familiarity * agreement * agreement
        return Scores(logits, (1 - familiarity).clamp(0, 0.9999), evidence.similarities, evidence.axis_shift)

    def _weights(self, missing_ends: Tensor) -> Tensor:
        """[batch, members], by bilinear interpolation."""
        nearness = (1 - (missing_ends[:, :, None] / MISSING[1] - torch.arange(len(MISSING))).abs()).relu()
        low, high = torch.split(nearness, 1, 1)
        return (low.transpose(1, 2) * high).flatten(1) @ self.weights.flatten(0, 1)

    def folded(self) -> Scorer:
        folded = deepcopy(self)
        for member in folded.members.values():
            member.fuse_layers()
        return folded

    def cost(self) -> Cost:
        """Of the members; like the paper, it leaves preprocessing out."""
        return Cost(*map(sum, zip(*(member.cost() for member in self.members.values()), strict=True)))
