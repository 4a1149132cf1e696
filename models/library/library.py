"""Library search inside the graph: each material's hit quality, its probability, and whether it is any of them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from ramankit.models.library.encoder import BLOCK, CHANNELS, STRIDE, Encoder
from ramankit.models.networks.network import Cost
from ramankit.models.scorer import Scorer, Scores

SHIFT_PENALTY = 0.04  # The share of its similarity that a match loses if it needs a shift
UNCOMPARED = 0.08  # The weight against a match of what only one of the two spectra covers
LEAST_DISTANCE = 0.1  # Added to one less the similarity: even the same sample is never measured quite alike.
AVERAGED = 3  # From this many references, their mean is searched too.
HUBNESS = 0.5  # How far a material is marked down for being close to many others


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
        self.energies: Tensor = nn.Buffer(torch.ones(blocks, references))  # Of those features, in each block
        self.unmeasured: Tensor = nn.Buffer(torch.zeros(blocks, references, dtype=torch.uint8))
        self.crowding: Tensor = nn.Buffer(torch.zeros(len(counts)))
        self.inverse_temperature: Tensor = nn.Buffer(torch.tensor(1.0))

    def store(self, features: Tensor, measured: Tensor, targets: Tensor) -> None:
        """Keep what the encoder gave for the references, whose materials are `targets`."""
        levels, all_targets = _quantised(features), _with_means(targets)
        sums, covering = (
            each.new_zeros(len(self.crowding), *each.shape[1:]).index_add(0, targets, each)[all_targets[len(targets) :]]
            for each in (normalize(levels.flatten(1).double()).view_as(levels), measured)
        )
        means = sums / covering.clamp(min=1).repeat_interleave(BLOCK // STRIDE, 1)[:, None]
        columns = _columns(all_targets)
        levels, measured = torch.cat([levels, _quantised(means)])[columns], torch.cat([measured, covering.sign()])
        self.features = levels.flatten(1).T.to(torch.int8).contiguous()
        self.energies = (self._energies(levels) + 1e-3).T.contiguous()
        self.unmeasured = (1 - measured[columns]).T.to(torch.uint8).contiguous()

    def stored(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """What `store` was given, as far as it was kept."""
        rows = _columns(_with_means(targets)).argsort()[: len(targets)]
        features = normalize(self.features.T[rows].float()).unflatten(1, (CHANNELS, -1))
        return features, 1 - self.unmeasured.T[rows].float()

    def forward(self, scaled: Tensor) -> Scores:
        similarities, axis_shift = self.search(*self.encoder(scaled))
        return Scores(*self.judge(similarities), similarities, axis_shift)

    def search(self, features: Tensor, measured: Tensor) -> tuple[Tensor, Tensor]:
        """The cosine similarity to each material's best reference, where both have data; and the axis shift."""
        length, references = map(int, self.features.shape)
        padded = pad((1 - SHIFT_PENALTY) * features, (1, 1))
        shifted = torch.cat([padded[..., :-2], features, padded[..., 2:]], 1).reshape(-1, length)
        products = (shifted @ _as_float(self.features)).reshape(-1, 3, references)
        energies = (UNCOMPARED + (1 - UNCOMPARED) * measured) @ self.energies
        if self.unmeasured.any():
            energies = energies * (1 - ((1 - UNCOMPARED) * self._energies(features)) @ _as_float(self.unmeasured))
        cosines = products.amax(1) / energies.sqrt()

        best = cosines.argmax(1)[:, None, None].expand(-1, 3, 1)
        axis_shift = self.encoder.hop * _vertex(products.gather(2, best).flatten(1))
        return self._best_of_each_material(cosines).clamp(0, 1), axis_shift

    def judge(self, similarities: Tensor, crowding: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The logits, and the novelty: the distance to the best match, over that match's distance to its neighbours."""
        crowding = self.crowding if crowding is None else crowding
        handicap = HUBNESS * (1 + LEAST_DISTANCE - crowding).log()
        logits = self.inverse_temperature * (handicap - (1 + LEAST_DISTANCE - similarities).log())
        similarity, best = similarities.max(1)
        around = crowding[best] if crowding.ndim == 1 else crowding.gather(1, best[:, None])[:, 0]
        return logits, ((1 - similarity) / (1 - around)).clamp(max=0.9999)

    def cost(self) -> Cost:
        encoder, references = sum(p.numel() for p in self.encoder.parameters()), self.features.numel()
        return Cost(encoder + references, encoder * self.encoder.size // STRIDE + 3 * references)

    def _energies(self, features: Tensor) -> Tensor:
        blocks = features.reshape(-1, CHANNELS, self.encoder.blocks, BLOCK // STRIDE)
        return (blocks * blocks).sum((1, 3))

    def _best_of_each_material(self, cosines: Tensor) -> Tensor:
        parts = cosines.split([count * materials for count, materials in self.groups], 1)
        best = [part.reshape(-1, *shape).amax(1) for part, shape in zip(parts, self.groups, strict=True)]
        return best[0] if len(best) == 1 else torch.cat(best, 1).index_select(1, self.places)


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
