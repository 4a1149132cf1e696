"""Inputs and outputs with which a port of the model to another language or runtime checks itself.

The inputs are random bands on random baselines: nothing but the model's axis goes into them.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.files import StrPath, write_text
from ramankit.infer.classifier import Classifier
from ramankit.spectra.simulation import hump, lorentzian

CANDIDATES = 128
SOUND_ROWS = 12
TOLERANCES = {"float32": 1e-3, "int8": 5e-2}  # Processors round integer products differently.
JITTERS = {"float32": 1e-6, "int8": 1e-4}  # Relative noise on the inputs, which stands in for other rounding
TRIALS = 3


def is_reference(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(2**23).startswith(b"axis ") and file.read(8) == b"spectra "


def write_reference(model: StrPath, path: StrPath) -> None:
    classifier = Classifier(model, "cpu")
    card = classifier.card
    tolerance = TOLERANCES[card.weights]
    takes_axis = "axis" in classifier.run.fixed_inputs
    axis = (_another_unit(*card.range) if takes_axis else classifier.axis).astype(np.float32)

    def run(rows: NDArray[np.float32]) -> dict[str, NDArray[Any]]:
        names, feed = classifier.run.names, {"spectra": rows} | ({"axis": axis} if takes_axis else {})
        return dict(zip(names, classifier.session.run(names, feed), strict=True))

    # A row whose answer hangs on rounding would fail a sound port.
    candidates = _simulate(axis, *card.range)
    outputs = run(candidates)
    probabilities, novelty = outputs["probabilities"], outputs["novelty"]
    lead = np.diff(np.sort(probabilities), prepend=0)[:, -1]
    doubtful = abs(novelty - card.novelty_threshold) <= tolerance
    doubtful |= (outputs["class_index"] >= 0) & (lead <= 2 * tolerance)
    doubtful |= (novelty < card.novelty_threshold) & (probabilities.max(1) - card.min_confidence <= tolerance)
    for noise in np.random.default_rng(0).standard_normal((TRIALS, *candidates.shape), np.float32):
        for name, values in run(candidates * (1 + JITTERS[card.weights] * noise)).items():
            doubtful |= abs(values - outputs[name]).reshape(CANDIDATES, -1).max(1) > tolerance / 2
    sound = candidates[np.lexsort((novelty, doubtful))[:SOUND_ROWS]]

    invalid = sound[:3].copy()
    invalid[0], invalid[1, len(axis) // 2], invalid[2, len(axis) // 3] = 600, np.nan, np.inf
    rows = np.insert(sound, [2, 4, 6], invalid, axis=0)  # Between sound rows, which they must not disturb
    write_text(path, as_text({"axis": axis, "spectra": rows, **run(rows), "tolerance": np.array(tolerance)}))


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
