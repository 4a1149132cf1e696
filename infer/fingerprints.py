"""Recognising copies of a spectrum, so that none is scored by a model that was trained on it."""

import base64
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ramankit.infer.card import ModelCard
from ramankit.spectra import Spectra, resample

LENGTH = 12
SAME = 0.005  # Distance between the fingerprints of copies, rounding allowed for. Replicates differ by their noise.
BLOCK = 2048
IN_CARD = 8192  # At most; of more spectra, a card holds an even sample.

Fingerprints = NDArray[np.float64]


def fingerprints(rows: NDArray[np.float32]) -> Fingerprints:
    """A random projection of each spectrum to a few numbers, which ignore its scale and offset.

    They come from the steps between points, where noise tells replicates apart however large their shared background.
    """
    directions = np.random.RandomState(0).normal(size=(rows.shape[1] - 1, LENGTH))  # This stream never changes.
    blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
    prints = np.concatenate([np.diff(block) @ directions for block in blocks])
    # Rounded, so that thousands of copies collapse to a few points before any search for neighbours.
    return np.asarray(prints / np.linalg.norm(prints, axis=1, keepdims=True)).round(3)


def among(prints: Fingerprints, known: Fingerprints) -> NDArray[np.bool_]:
    """Which of `prints` are copies of one of `known`."""
    from scipy.spatial import KDTree

    found, valid = np.zeros(len(prints), bool), np.isfinite(prints).all(1)
    if len(known) and valid.any():
        found[valid] = KDTree(np.unique(known, axis=0)).query(prints[valid], distance_upper_bound=SAME)[0] < SAME
    return found


def pack(prints: Fingerprints) -> str:
    sample = prints[:: -(-len(prints) // IN_CARD)]
    return base64.b64encode((1000 * sample).round().astype("<i2").tobytes()).decode()


def count_trained_on(card: ModelCard, parts: Iterable[Spectra]) -> int:
    """How many of these spectra the model is known to have been trained on."""
    if not card.fingerprints:
        return 0
    known = np.frombuffer(base64.b64decode(card.fingerprints), "<i2").reshape(-1, LENGTH) / 1000
    rows = (resample(part, card.model_axis or card.axis, card.resampling, card.min_coverage)[0] for part in parts)
    return int(among(np.concatenate([fingerprints(block) for block in rows]), known).sum())
