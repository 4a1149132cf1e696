"""The robust recipe's model as checkpoint formats 1 and 2 hold it. It answers and exports, and is never trained.

The names of its parts are those in the stored files.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from ramankit.models.networks.containers import Modules, NamedModules
from ramankit.models.networks.layers import as_image
from ramankit.models.networks.network import Network
from ramankit.models.networks.registry import build
from ramankit.models.preprocessing.alignment import shifted
from ramankit.models.preprocessing.baseline import Baseline
from ramankit.models.preprocessing.snv import snv, sqrt_snv
from ramankit.models.scorer import Scorer, Scores

MEMBERS = ("levelled_networks", "levelled_discriminant", "plain_networks", "plain_discriminant", "library", "kernel")


def _buffers(**shapes: tuple[int, ...]) -> nn.Module:
    """A module that only holds tensors, to be loaded."""
    module = nn.Module()
    for name, shape in shapes.items():
        module.register_buffer(name, torch.zeros(shape))
    return module


class Committee(nn.Module):
    """The networks and the linear discriminant on one normalisation."""

    def __init__(self, network: str, copies: int, points: int, classes: int) -> None:
        super().__init__()
        self.networks = Modules[Network](*(build(network, points, 1 + classes) for _ in range(copies)))
        self.discriminant = nn.Linear(points, classes)
        self.centre: Tensor = nn.Buffer(torch.zeros(points))
        self.gain: Tensor = nn.Buffer(torch.ones(points))

    def votes(self, spectra: Tensor) -> Tensor:
        """[networks, batch, 1 + classes]; the first logit is for "none of these"."""
        inputs = (spectra - self.centre) * self.gain
        return torch.stack([network(inputs) for network in self.networks])


class RetiredEnsemble(Scorer):
    def __init__(
        self, network: str, points: int, classes: int, copies: dict[str, int], step: float, references: int
    ) -> None:
        super().__init__()
        self.step, self.classes, count = step, classes, classes * references
        step = max(step, 0.25)
        hop = max(1, round(3 / step))
        reach = int(24 / step / hop)
        self.stride, self.margin, shifts = max(1, round(4 / step)), int(75 / step + reach * hop), 2 * reach + 1
        self.views = _buffers(average=(points, 32), spread=(32, points))
        self.views.add_module("baseline", Baseline(points))
        self.library = _buffers(
            filters=(shifts, 1, 1, 2 * self.margin + 1),
            moves=(shifts,),
            costs=(shifts,),
            references=(-(-points // self.stride), count),
        )
        self.kernel = _buffers(origin=(points,), scale=(), centres=(points, count))
        self.kernel.add_module("head", nn.Linear(count, classes, bias=False))
        self.committees = NamedModules[Committee](
            {view: Committee(network, number, points, classes) for view, number in copies.items()}
        )
        self.trust: Tensor = nn.Buffer(torch.ones(len(MEMBERS)))  # The factor on each member's logits

    def forward(self, scaled: Tensor) -> Scores:
        corrected = self._corrected(scaled)
        similarities, shift = self._aligned(self._local_snv(corrected))
        corrected = shifted(corrected, shift)
        votes = {"library": similarities, "kernel": self._kernel(sqrt_snv(corrected))}
        support = similarities.clamp(min=1e-6).sqrt().sqrt()
        for name, spectra in (("levelled", self._local_snv(corrected)), ("plain", snv(corrected))):
            committee = self.committees[name]
            votes[f"{name}_discriminant"] = committee.discriminant(spectra)
            if committee.networks:
                each = committee.votes(spectra)
                votes[f"{name}_networks"] = each.mean(0)[:, 1:]
                if name == "levelled":
                    support = support * each.softmax(2).mean(0)[:, 1:]
        first, *others = (w * votes[name] for name, w in zip(MEMBERS, self.trust.tolist(), strict=True) if w)
        logits = sum(others, first)
        novelty = (1 - (logits.softmax(1) * support).sum(1)).clamp(0, 0.9999)
        return Scores(logits, novelty, similarities, shift[:, 0] * self.step)

    def preprocess(self, scaled: Tensor) -> Tensor:
        corrected = self._corrected(scaled)
        return snv(shifted(corrected, self._aligned(self._local_snv(corrected))[1]))

    def folded(self) -> Scorer:
        folded = deepcopy(self)
        for committee in folded.committees.values():
            committee.networks = Modules(*(network.folded() for network in committee.networks))
        return folded

    def _corrected(self, scaled: Tensor) -> Tensor:
        baseline: Tensor = self.views.get_submodule("baseline")(scaled)
        return scaled - baseline

    def _local_snv(self, corrected: Tensor) -> Tensor:
        (average, spread), spectra = self.views.buffers(recurse=False), snv(corrected)
        centred = spectra - spectra @ average @ spread
        return centred / (((centred * centred) @ average + 0.03) @ spread).sqrt()

    def _aligned(self, local_snv: Tensor) -> tuple[Tensor, Tensor]:
        filters, shifts, penalties, references = self.library.buffers()
        length, count = map(int, references.shape)
        features = snv(conv2d(as_image(local_snv), filters, None, (1, self.stride), (0, self.margin)).flatten(2))
        products = features.reshape(-1, length) @ (references / length**0.5)
        correlation = products.reshape(-1, len(shifts), self.classes, count // self.classes).amax(3)
        best = correlation.amax(2).clamp(0, 1)
        weights = (-20 * ((1.01 - best * best).log() + penalties)).softmax(1)
        return (weights[:, :, None] * correlation).sum(1), weights @ shifts[:, None]

    def _kernel(self, spectra: Tensor) -> Tensor:
        origin, scale, centres = self.kernel.buffers(recurse=False)
        centred = (spectra - origin) * scale
        squares = (centred * centred).sum(1, keepdim=True) + centres.square().sum(0)
        logits: Tensor = self.kernel.get_submodule("head")((centred @ (2 * centres) - squares).clamp(-30, 0).exp())
        return logits
