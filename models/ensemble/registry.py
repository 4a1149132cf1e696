"""The ensemble's members by name. The names are stored in checkpoints."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from ramankit.models.ensemble.discriminant import Discriminant
from ramankit.models.ensemble.kernel import KernelRidge
from ramankit.models.ensemble.member import Member, Sizes
from ramankit.models.ensemble.nearest_reference import NearestReference
from ramankit.models.ensemble.networks import LocalSNVNetworks, SNVNetworks


class Entry(NamedTuple):
    build: Callable[[Sizes], Member]
    prior: float  # Its weight, unless held-out spectra clearly favour another
    used_by: tuple[str, ...] = ("blend",)  # The default, "linear", or "network" for any one that the user names


MEMBERS = {
    "local_snv_networks": Entry(LocalSNVNetworks, 10, ("blend", "network")),
    "local_snv_lda": Entry(partial(Discriminant, attrgetter("local_snv")), 4, ("blend", "linear")),
    "snv_networks": Entry(SNVNetworks, 3),
    "snv_lda": Entry(partial(Discriminant, attrgetter("snv")), 1, ("blend", "linear")),
    "nearest_reference": Entry(NearestReference, 2),
    "kernel_ridge": Entry(KernelRidge, 8),
}
