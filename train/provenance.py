"""What a model was trained on, so that no later stage validates on it."""

import hashlib
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ramankit.export.checkpoint import Provenance
from ramankit.infer.fingerprints import SAME, Fingerprints, among
from ramankit.train.data import Labelled


def extended(provenance: Provenance, data: Labelled) -> Provenance:
    """`provenance` once `data` has been trained on too."""
    prints = torch.cat([provenance.fingerprints, torch.from_numpy(data.fingerprints).float()])
    hashes = _group_hashes(data)
    present = [] if data.groups is None or not hashes else np.unique(data.groups[data.groups >= 0]).tolist()
    return Provenance(prints, sorted({*provenance.groups, *(hashes[number] for number in present)}))


def mark_seen(data: Labelled, provenance: Provenance) -> Labelled:
    """Mark the spectra that were trained on already, the others of their groups, and groups with a known name."""
    seen = among(data.fingerprints, provenance.fingerprints.double().numpy())
    if data.groups is not None:
        known = np.flatnonzero(np.isin(_group_hashes(data), provenance.groups))
        seen |= np.isin(data.groups, [*known, *np.unique(data.groups[seen])]) & (data.groups >= 0)
    return replace(data, seen=seen) if seen.any() else data


def copy_numbers(prints: Fingerprints) -> NDArray[np.int64]:
    """A number for each spectrum, from 0, which it shares with its copies."""
    distinct, place = np.unique(prints, axis=0, return_inverse=True)
    distances, neighbours = KDTree(distinct).query(distinct, k=8, distance_upper_bound=SAME)
    rows, columns = np.nonzero(distances < SAME)
    links = coo_array((np.ones(len(rows)), (rows, neighbours[rows, columns])), shape=(len(distinct),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][place.ravel()], np.int64)


def _group_hashes(data: Labelled) -> list[str]:
    """A checkpoint holds no patient's name."""
    names = (name.casefold().encode(errors="backslashreplace") for name in data.group_names)
    return [hashlib.sha256(name).hexdigest()[:16] for name in names]
