"""How near the materials of a library lie to each other."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn.functional import pad

from ramankit.models.library.encoder import Encoded
from ramankit.models.library.library import Library, ranks

NEIGHBOURS = 10  # Whose mean similarity is a material's crowding
KEPT = 24  # Matches of each reference. Any others have next to no probability.
SEARCHED = 4  # References of a material, at most
MOST_CROWDING = 0.8
ALIKE = 0.9  # The similarity of two samples of one material, typically
CHUNK = 256


class Neighbours(NamedTuple):
    """Each row is a search for a reference with its own material left out, as if the library did not hold that."""

    targets: Tensor  # [rows]: the material left out
    materials: Tensor  # [rows, KEPT], the best match first
    similarities: Tensor  # [rows, KEPT]
    scores: Tensor  # [rows, KEPT]

    @property
    def counted(self) -> int:
        """The neighbours in a mean. In a small library the material itself is one, with 0, as few prove little."""
        return min(NEIGHBOURS, int(self.targets.max()) + 1)

    def crowding(self) -> Tensor:
        nearest = self.similarities[:, :NEIGHBOURS].sum(1) / self.counted
        return (self.targets.bincount(nearest) / self.targets.bincount()).float().clamp(max=MOST_CROWDING)

    def look_alikes(self) -> list[list[int]]:
        """Sets of materials that are linked by near twins among their references, the largest first."""
        rows, places = torch.nonzero(self.similarities >= ALIKE, as_tuple=True)
        links = self.targets[rows].numpy(), self.materials[rows, places].numpy()
        size = int(self.targets.max()) + 1
        sets = connected_components(coo_array((np.ones(len(rows)), links), shape=(size, size)), directed=False)[1]
        members = np.split(sets.argsort(kind="stable"), np.bincount(sets).cumsum()[:-1])
        return sorted((each.tolist() for each in members if len(each) > 1), key=len, reverse=True)


def find_neighbours(library: Library, references: Encoded, targets: Tensor) -> Neighbours:
    searched, found = torch.nonzero(ranks(targets) < SEARCHED)[:, 0], []
    for rows in searched.split(CHUNK):
        similarities, scores, _ = library.search(Encoded(*(each[rows] for each in references)))
        similarities, scores = (each.scatter_(1, targets[rows, None], 0.0) for each in (similarities, scores))
        similarities, materials = similarities.topk(min(KEPT, similarities.shape[1]))
        found.append((materials, similarities, scores.gather(1, materials)))
    columns = (pad(torch.cat(part), (0, KEPT - part[0].shape[1])) for part in zip(*found, strict=True))
    return Neighbours(targets[searched], *columns)
