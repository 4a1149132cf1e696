"""Inputs and outputs with which a port of the model to another language or runtime checks itself.

The inputs are random bands on random baselines: nothing but the model's axis goes into them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.files import StrPath, write_text
from ramankit.infer.batching import OUTPUTS
from ramankit.infer.classifier import Classifier
from ramankit.spectra.simulation import hump, lorentzian

CANDIDATES = 128
SOUND_ROWS = 12
TOLERANCES = {"float32": 1e-3, "int8": 5e-2}  # Processors round integer products differently.


def write_reference(model: StrPath, path: StrPath) -> None:
    classifier = Classifier(model, "cpu")
    tolerance = TOLERANCES[classifier.card.weights]
    takes_axis = "axis" in classifier.run.fixed_inputs
    axis = (_another_unit(*classifier.card.range) if takes_axis else classifier.axis).astype(np.float32)

    def run(rows: NDArray[np.float32]) -> list[NDArray[Any]]:
        return list(classifier.session.run(OUTPUTS, {"spectra": rows} | ({"axis": axis} if takes_axis else {})))

    candidates = _simulate(axis, *classifier.card.range)
    probabilities, class_index, novelty = run(candidates)
    # A row whose verdict hangs on rounding would fail a sound port.
    lead = np.diff(np.sort(probabilities), prepend=0)[:, -1]
    near_threshold = abs(novelty - classifier.card.novelty_threshold) <= tolerance
    doubtful = near_threshold | ((class_index >= 0) & (lead <= 2 * tolerance))
    sound = candidates[np.lexsort((novelty, doubtful))[:SOUND_ROWS]]

    invalid = sound[:3].copy()
    invalid[0], invalid[1, len(axis) // 2], invalid[2, len(axis) // 3] = 600, np.nan, np.inf
    rows = np.insert(sound, [2, 4, 6], invalid, axis=0)  # Between sound rows, which they must not disturb
    outputs = dict(zip(OUTPUTS, run(rows), strict=True))
    write_text(path, as_text({"axis": axis, "spectra": rows, **outputs, "tolerance": np.array(tolerance)}))


def as_text(tensors: Mapping[str, NDArray[Any]]) -> str:
    """A line for each tensor: its name, then its values row by row, spelled so that C, C# and JavaScript read them."""
    spelling = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    return "".join(
        " ".join([name, *(spelling.get(word, word) for word in map(str, tensor.flat))]) + "\n"
        for name, tensor in tensors.items()
    )


def _another_unit(low: float, high: float) -> NDArray[np.float64]:
    """An axis unlike the model's in every way: descending, uneven, a little wider, and of another length."""
    place = np.linspace(1, 0, 1340)
    return low + (high - low) * (1.2 * place - 0.18 * place**2 - 0.01)


def _simulate(axis: NDArray[np.float32], low: float, high: float) -> NDArray[np.float32]:
    """Detector counts: Lorentzian bands, a sloping background, a dark level and shot noise."""
    random = np.random.default_rng(0)
    place = (axis - low) / (high - low)
    centre, width, height = random.random((3, 12, CANDIDATES, 1))
    bands = (height**3 * lorentzian(place, centre, 0.002 + 0.01 * width)).sum(0)
    crest, strength = random.random((2, CANDIDATES, 1))
    background = strength**2 * hump(place, crest, 0.5)
    return np.asarray(random.poisson(600 + 8000 * (bands + background)), np.float32)
