"""Library search inside the graph: each material's hit quality, its probability, and whether it is any of them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from ramankit.models.library.encoder import BLOCK, CHANNELS, STRIDE, Encoded, Encoder, unit
from ramankit.models.networks.network import Cost
from ramankit.models.scorer import Scorer, Scores

SHIFT_PENALTY = 0.04  # The share of its similarity that a match loses if it needs a shift
UNCOMPARED = 0.08  # The weight against a match of what only one of the two spectra covers
AVERAGED = 3  # From this many references, their mean is searched too.
HUBNESS = 0.5  # How far a material is marked down for being close to many others
CHANCE = 0.13  # The similarity of unrelated spectra over the whole range. Over a part of it, they can be more alike.
DETAIL = 0.2  # What a perfect agreement in detail adds to a material's score
DETAIL_STRIDE = 2  # Points of the grid from one stored value of the detail to the next
PRIOR, MOST_COUNTED = 0.015, 8  # What the logarithm of its number of references adds, up to so many


class Matches(NamedTuple):
    similarities: Tensor  # [batch, materials], from 0 to 1
    scores: Tensor  # [batch, materials]: those, with what the detail and the prior add
    axis_shift: Tensor  # [batch], in cm-1


class Library(Scorer):
    """`counts` is each material's number of references. They lie on `points` values, `step` cm-1 apart.

    A material's similarity depends on its own references alone. Its logit and the novelty also depend on `crowding`,
    its mean similarity to its nearest neighbours among the other materials.
    """

    def __init__(self, points: int, step: float, counts: list[int]) -> None:
        super().__init__()
        self.encoder = Encoder(points, step)
        sizes = torch.tensor([count + (count >= AVERAGED) for count in counts])
        references, blocks = int(sizes.sum()), self.encoder.blocks
        # Materials with equally many references lie together, so that the best of each is one reduction.
        order = sizes.argsort(stable=True)
        self.groups: list[list[int]] = torch.stack(sizes.unique(return_counts=True), 1).tolist()
        self.places = nn.Buffer(order.argsort(), persistent=False)
        self.features: Tensor = nn.Buffer(
            torch.zeros(CHANNELS * blocks * BLOCK // STRIDE, references, dtype=torch.int8)
        )
        self.unmeasured: Tensor = nn.Buffer(torch.zeros(blocks, references, dtype=torch.uint8))
        self.detail: Tensor = nn.Buffer(torch.zeros(self.encoder.size // DETAIL_STRIDE, len(counts), dtype=torch.int8))
        self.prior = nn.Buffer(PRIOR * torch.tensor(counts).clamp(max=MOST_COUNTED).log(), persistent=False)
        self.crowding: Tensor = nn.Buffer(torch.zeros(len(counts)))
        self.inverse_temperature: Tensor = nn.Buffer(torch.tensor(1.0))

    def store(self, references: Encoded, targets: Tensor) -> None:
        """Keep what the encoder gave for the references, whose materials are `targets`."""
        features, measured, detail = references
        detail = torch.zeros(self.detail.T.shape).index_add(0, targets, unit(detail[:, ::DETAIL_STRIDE]))
        self.detail = _quantised(detail[:, None])[:, 0].T.to(torch.int8).contiguous()

        levels, all_targets = _quantised(features), _with_means(targets)
        sums, covering = (
            each.new_zeros(len(self.crowding), *each.shape[1:]).index_add(0, targets, each)[all_targets[len(targets) :]]
            for each in (normalize(levels.flatten(1).double()).view_as(levels), measured)
        )
        means = sums / covering.clamp(min=1).repeat_interleave(BLOCK // STRIDE, 1)[:, None]
        columns = _columns(all_targets)
        levels, measured = torch.cat([levels, _quantised(means)])[columns], torch.cat([measured, covering.sign()])
        self.features = levels.flatten(1).T.to(torch.int8).contiguous()
        self.unmeasured = (1 - measured[columns]).T.to(torch.uint8).contiguous()

    def stored(self, targets: Tensor) -> Tensor:
        """The features that `store` was given, as far as they were kept."""
        rows = _columns(_with_means(targets)).argsort()[: len(targets)]
        return normalize(self.features.T[rows].float()).reshape(len(rows), CHANNELS, -1)

    def forward(self, scaled: Tensor) -> Scores:
        spectra = self.encoder(scaled)
        similarities, scores, axis_shift = self.search(spectra)
        chance = CHANCE / spectra.measured.mean(1, keepdim=True).clamp(min=0.25)
        return Scores(*self.judge(scores, chance=chance), similarities, axis_shift)

    def search(self, spectra: Encoded) -> Matches:
        similarities, axis_shift = self._similarities(spectra.features, spectra.measured)
        scores = similarities + DETAIL * self._agreement(spectra.detail, axis_shift) + self.prior
        return Matches(similarities, scores, axis_shift)

    def judge(
        self, scores: Tensor, crowding: Tensor | None = None, chance: Tensor | float = CHANCE
    ) -> tuple[Tensor, Tensor]:
        """The logits, and the novelty: the distance to the best match, over that match's distance to its neighbours."""
        crowding = self.crowding if crowding is None else crowding
        logits = self.inverse_temperature * (scores - HUBNESS * crowding)
        best = logits.argmax(1, keepdim=True)
        around = crowding[best] if crowding.ndim == 1 else crowding.gather(1, best)
        novelty = (1 + DETAIL - scores.gather(1, best)) / (1 + DETAIL - around.clamp(min=chance))
        return logits, novelty.flatten().clamp(0, 0.9999)

    def cost(self) -> Cost:
        encoder = sum(p.numel() for p in self.encoder.parameters())
        references, detail = self.features.numel(), self.detail.numel()
        return Cost(encoder + references + detail, encoder * self.encoder.size // STRIDE + 3 * references + detail)

    def _similarities(self, features: Tensor, measured: Tensor) -> tuple[Tensor, Tensor]:
        """The cosine to each material's best reference, where both have data; and the axis shift."""
        (length, references), levels = map(int, self.features.shape), _as_float(self.features)
        padded = pad((1 - SHIFT_PENALTY) * features, (1, 1))
        shifted = torch.cat([padded[..., :-2], features, padded[..., 2:]], 1).reshape(-1, length)
        products = (shifted @ levels).reshape(-1, 3, references)
        # A runtime works out what depends on the references alone just once, as it loads the file.
        blocks = (levels * levels).reshape(CHANNELS, self.encoder.blocks, -1, references).sum((0, 2)) + 1e-3
        energies = (UNCOMPARED + (1 - UNCOMPARED) * measured) @ blocks
        if self.unmeasured.any():
            energies = energies * (1 - ((1 - UNCOMPARED) * self._energies(features)) @ _as_float(self.unmeasured))
        cosines = products.amax(1) / energies.sqrt()

        best = cosines.argmax(1)[:, None, None].expand(-1, 3, 1)
        axis_shift = self.encoder.hop * _vertex(products.gather(2, best).flatten(1))
        return self._best_of_each_material(cosines).clamp(0, 1), axis_shift

    def _agreement(self, detail: Tensor, axis_shift: Tensor) -> Tensor:
        """The cosine to each material's mean detail. The shift is undone first, or it would favour a relative."""
        size, shift = self.encoder.size, axis_shift[:, None] * (STRIDE / self.encoder.hop)
        shift = torch.where(shift < size, shift, 0.0)  # An invalid row's NaN must not become an index.
        whole, edge = shift.floor(), STRIDE + 2
        # The places are integers, as a runtime at half precision would round large floats.
        places = torch.arange(edge, edge + size, DETAIL_STRIDE) + whole.long()
        padded = pad(detail[:, None], (edge, edge), "replicate").flatten(1)
        lower, upper = padded.gather(1, places), padded.gather(1, places + 1)
        aligned = lower + (shift - whole) * (upper - lower)
        # Another instrument's detail may not agree at all, so a disagreement counts for nothing.
        return (unit(aligned) @ unit(_as_float(self.detail).T).T).relu()

    def _energies(self, features: Tensor) -> Tensor:
        blocks = features.reshape(-1, CHANNELS, self.encoder.blocks, BLOCK // STRIDE)
        return (blocks * blocks).sum((1, 3))

    def _best_of_each_material(self, cosines: Tensor) -> Tensor:
        parts = cosines.split([count * materials for count, materials in self.groups], 1)
        best = [part.reshape(-1, *shape).amax(1) for part, shape in zip(parts, self.groups, strict=True)]
        # Transposed, because ONNX Runtime gathers rows far faster than columns.
        return best[0] if len(best) == 1 else torch.cat(best, 1).T.index_select(0, self.places).T


def ranks(targets: Tensor) -> Tensor:
    """Each reference's place among those of its material, from 0."""
    order, counts, places = targets.argsort(stable=True), targets.bincount(), torch.empty_like(targets)
    places[order] = torch.arange(len(targets)) - (counts.cumsum(0) - counts)[targets[order]]
    return places


def _vertex(products: Tensor) -> Tensor:
    """Where a Gaussian through the products [batch, 3] at the shifts -1, 0 and 1 has its peak, within those shifts."""
    heights = products / torch.tensor([1 - SHIFT_PENALTY, 1, 1 - SHIFT_PENALTY])
    lower, middle, upper = (heights.relu() + 0.03 * heights.amax(1, keepdim=True).clamp(min=1e-3)).log().unbind(1)
    return ((upper - lower) / (2 * (2 * middle - lower - upper)).clamp(min=1e-3)).clamp(-1, 1)


def _as_float(matrix: Tensor) -> Tensor:
    # The exporter would fold a bare cast, and write four bytes for each one. It does not fold a Flatten.
    return matrix.flatten(1).float()


def _with_means(targets: Tensor) -> Tensor:
    """The material of each reference, and then of each mean."""
    return torch.cat([targets, torch.nonzero(targets.bincount() >= AVERAGED)[:, 0]])


def _quantised(features: Tensor) -> Tensor:
    return (127 * features / features.abs().amax((1, 2), keepdim=True).clamp(min=1e-12)).round().float()


def _columns(targets: Tensor) -> Tensor:
    """The references in the order of storage: by their material's count, then by rank, then by material."""
    counts = targets.bincount()
    return ((counts[targets] * counts.max() + ranks(targets)) * len(counts) + targets).argsort()
