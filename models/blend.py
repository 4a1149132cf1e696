"""The robust recipe's model: it corrects the axis, then weighs a few unlike classifiers."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from ramankit.models.identifier import Scorer
from ramankit.models.kernel import Kernel
from ramankit.models.library import Library, moved
from ramankit.models.networks.containers import Modules, NamedModules
from ramankit.models.networks.network import Cost, Network
from ramankit.models.networks.registry import build
from ramankit.models.views import Views

MEMBERS = ("levelled_networks", "levelled_discriminant", "plain_networks", "plain_discriminant", "library", "kernel")
CLIPPED_SHARE = 0.01  # Of the points at the very maximum, above which the detector was saturated
FILLED_SHARE = 0.11  # What a level end, filled in for a short spectrum, may add to that


class Committee(nn.Module):
    """What is trained alike on two views. A network's first logit stands for "none of these classes"."""

    def __init__(self, network: str, copies: int, points: int, classes: int) -> None:
        super().__init__()
        self.networks = Modules[Network](*(build(network, points, 1 + classes) for _ in range(copies)))
        self.discriminant = nn.Linear(points, classes)
        self.centre: Tensor = nn.Buffer(torch.zeros(points))
        self.gain: Tensor = nn.Buffer(torch.ones(points))

    def prepare(self, view: Tensor) -> Tensor:
        return (view - self.centre) * self.gain

    def votes(self, view: Tensor) -> Tensor:
        """[networks, batch, 1 + classes]"""
        prepared = self.prepare(view)
        return torch.stack([network(prepared) for network in self.networks])


class Blend(Scorer):
    """`copies` is the number of networks on each view, and `references` the library's number for each class.

    A spectrum is familiar as far as it correlates with a reference of the class that it is taken for, and the
    networks on the levelled view, which have met impostors, back that class.
    """

    def __init__(
        self, network: str, points: int, classes: int, copies: dict[str, int], step: float, references: int
    ) -> None:
        super().__init__()
        self.views = Views(points)
        self.library = Library(points, step, classes, references)
        self.kernel = Kernel(points, classes * references, classes)
        self.committees = NamedModules[Committee](
            {view: Committee(network, count, points, classes) for view, count in copies.items()}
        )
        self.trust: Tensor = nn.Buffer(torch.ones(len(MEMBERS)))  # The factor on each member's logits

    def opinions(self, scaled: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """Each member's logits, and the support from 0 to 1 for each class."""
        bands = self.views.bands(scaled)
        correlation, axis_error = self.library(self.views(bands, "levelled"))
        bands = moved(bands, axis_error)
        logits = {"library": correlation, "kernel": self.kernel(self.views(bands, "rooted"))}
        support = correlation.clamp(min=1e-6).sqrt().sqrt()  # Lenient, because noise and dirt lower it too.
        for name, committee in self.committees.items():
            view = self.views(bands, name)
            logits[f"{name}_discriminant"] = committee.discriminant(view)
            if committee.networks:
                votes = committee.votes(view)
                logits[f"{name}_networks"] = votes.mean(0)[:, 1:]
                if name == "levelled":
                    support = support * votes.softmax(2).mean(0)[:, 1:]
        return logits, support

    def trusted(self) -> dict[str, float]:
        """Only these members reach the model file."""
        return {member: trust for member, trust in zip(MEMBERS, self.trust.tolist(), strict=True) if trust}

    def forward(self, scaled: Tensor) -> tuple[Tensor, Tensor]:
        opinions, support = self.opinions(scaled)
        first, *others = (trust * opinions[member] for member, trust in self.trusted().items())
        logits = sum(others, first)
        novelty = (1 - (logits.softmax(1) * support).sum(1)).clamp(0, 0.9999)
        return logits, torch.where(saturated(scaled), 1.0, novelty)

    def folded(self) -> Scorer:
        twin = deepcopy(self)
        for committee in twin.committees.values():
            committee.networks = Modules(*(network.folded() for network in committee.networks))
        return twin

    def cost(self) -> Cost:
        """The classifiers; like the paper, it leaves preprocessing out."""
        costs = [network.cost() for committee in self.committees.values() for network in committee.networks]
        sizes = {f"{name}_discriminant": c.discriminant.weight.numel() for name, c in self.committees.items()}
        sizes["library"] = self.library.references.numel()
        sizes["kernel"] = self.kernel.centres.numel() + self.kernel.head.weight.numel()
        weights = sum(sizes.get(member, 0) for member in self.trusted())
        return Cost(weights + sum(cost.parameters for cost in costs), weights + sum(cost.macs for cost in costs))


def saturated(scaled: Tensor) -> Tensor:
    at_top = (scaled > 1 - 1e-5).float()
    return at_top.mean(1) > CLIPPED_SHARE + FILLED_SHARE * at_top[:, 0].maximum(at_top[:, -1])
