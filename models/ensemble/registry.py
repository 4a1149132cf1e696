"""The ensemble's members by name. The names are stored in checkpoints."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from ramankit.models.ensemble.discriminant import Discriminant
from ramankit.models.ensemble.kernel import KernelRidge, NearestNeighbour
from ramankit.models.ensemble.member import Member, Sizes
from ramankit.models.ensemble.networks import Networks

LOCAL_SNV, SQRT_SNV = attrgetter("binned_local_snv"), attrgetter("binned_sqrt_snv")


class Entry(NamedTuple):
    build: Callable[[Sizes], Member]
    prior: tuple[float, float]  # Its weight where the classes have bands of their own, and where they differ subtly
    used_by: tuple[str, ...] = ("blend",)  # The default, "linear", or "network" for any one that the user names
    learns_cuts: bool = False  # It trains with parts of the range hidden. The others fade with the coverage.


MEMBERS = {
    "networks": Entry(Networks, (45, 22), ("blend", "network"), learns_cuts=True),
    "local_snv_kernel": Entry(partial(KernelRidge, LOCAL_SNV), (12, 24)),
    "sqrt_snv_kernel": Entry(partial(KernelRidge, SQRT_SNV), (18, 18)),
    "sqrt_snv_neighbour": Entry(partial(NearestNeighbour, SQRT_SNV), (12, 12)),
    "local_snv_lda": Entry(partial(Discriminant, LOCAL_SNV), (13, 24), ("blend", "linear")),
    "sqrt_snv_lda": Entry(partial(Discriminant, SQRT_SNV), (10, 8), ("linear",)),
}
