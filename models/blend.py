"""The robust recipe's model: on each view of a spectrum, a few networks and a linear discriminant."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from ramankit.models.containers import Modules, NamedModules
from ramankit.models.identifier import Scorer
from ramankit.models.network import Cost, Network
from ramankit.models.registry import build
from ramankit.models.views import VIEWS, Views, standardised

CLIPPED_SHARE = 0.01  # Of the points at the very maximum, above which the detector was saturated
FILLED_SHARE = 0.11  # What a level end, filled in for a short spectrum, may add to that


class Committee(nn.Module):
    """Everything that reads one view. A network's first logit stands for "none of these classes"."""

    def __init__(self, network: str, copies: int, points: int, classes: int) -> None:
        super().__init__()
        self.networks = Modules[Network](*(build(network, points, 1 + classes) for _ in range(copies)))
        self.discriminant = nn.Linear(points, classes)
        self.centre: Tensor = nn.Buffer(torch.zeros(points))
        self.gain: Tensor = nn.Buffer(torch.ones(points))
        self.trust: Tensor = nn.Buffer(torch.ones(2))  # Weights of the networks' and the discriminant's logits

    def prepare(self, view: Tensor) -> Tensor:
        return (view - self.centre) * self.gain

    def votes(self, view: Tensor) -> Tensor:
        """[networks, batch, 1 + classes]"""
        prepared = self.prepare(view)
        return torch.stack([network(prepared) for network in self.networks])


class Blend(Scorer):
    """`copies` is the number of networks on each view.

    A spectrum is familiar as far as it correlates with the template of the class that it is taken for, and the
    networks on the levelled view, which have met impostors, back that class.
    """

    def __init__(self, network: str, points: int, classes: int, copies: dict[str, int]) -> None:
        super().__init__()
        self.views = Views(points)
        self.committees = NamedModules[Committee](
            {view: Committee(network, copies[view], points, classes) for view in VIEWS}
        )
        self.templates: Tensor = nn.Buffer(torch.zeros(points, classes))  # Mean levelled views, of unit length

    def forward(self, scaled: Tensor) -> tuple[Tensor, Tensor]:
        views = self.views(scaled)
        correlation = standardised(views["levelled"]) @ self.templates / len(self.templates) ** 0.5
        support = correlation.clamp(min=1e-6).sqrt().sqrt()  # Lenient, because a class may hold unlike members.
        terms = []
        for view, committee in self.committees.items():
            terms.append(committee.trust[1] * committee.discriminant(views[view]))
            if committee.networks:
                votes = committee.votes(views[view])
                terms.append(committee.trust[0] * votes.mean(0)[:, 1:])
                if view == "levelled":
                    support = support * votes.softmax(2).mean(0)[:, 1:]
        logits = sum(terms[1:], terms[0])
        novelty = (1 - (logits.softmax(1) * support).sum(1)).clamp(0, 0.9999)
        return logits, torch.where(saturated(scaled), 1.0, novelty)

    def folded(self) -> Scorer:
        twin = deepcopy(self)
        for committee in twin.committees.values():
            committee.networks = Modules(*(network.folded() for network in committee.networks))
        return twin

    def cost(self) -> Cost:
        """The networks and discriminants; like the paper, it leaves preprocessing out."""
        costs = [network.cost() for committee in self.committees.values() for network in committee.networks]
        linear = sum(p.numel() for committee in self.committees.values() for p in committee.discriminant.parameters())
        return Cost(linear + sum(cost.parameters for cost in costs), linear + sum(cost.macs for cost in costs))


def saturated(scaled: Tensor) -> Tensor:
    at_top = (scaled > 1 - 1e-5).float()
    return at_top.mean(1) > CLIPPED_SHARE + FILLED_SHARE * at_top[:, 0].maximum(at_top[:, -1])
