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


class MemberSpec(NamedTuple):
    build: Callable[[Sizes], Member]
    # Its share of the default ensemble in percent: where classes have bands of their own, and where they differ subtly
    prior: tuple[float, float]
    used_by: tuple[str, ...] = ("ensemble",)  # The default, "linear", or "network" for any one that the user names
    coverage_power: float = 1  # On part of the range, its weight falls with this power of the coverage.


MEMBERS = {
    "networks": MemberSpec(Networks, (48, 25), ("ensemble", "network"), coverage_power=0),
    "local_snv_kernel": MemberSpec(partial(KernelRidge, LOCAL_SNV), (10, 23), coverage_power=6),
    "sqrt_snv_kernel": MemberSpec(partial(KernelRidge, SQRT_SNV), (22, 18), coverage_power=6),
    "sqrt_snv_neighbour": MemberSpec(partial(NearestNeighbour, SQRT_SNV), (10, 12)),
    "local_snv_lda": MemberSpec(partial(Discriminant, LOCAL_SNV), (10, 22), ("ensemble", "linear")),
    "sqrt_snv_lda": MemberSpec(partial(Discriminant, SQRT_SNV), (8, 8), ("linear",)),
}
