"""Small models and realistic rows, shared by the tests of the model file and of the examples."""

import os
from functools import cache

import numpy as np
import pytest

from ramankit.infer.runtime import open_session
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers

# Names that need escaping in JSON, and that a page must not take for markup
NAMES = {"PET": 'PET "Mylar"', "PP": "Polypropylène, <b>β</b>", "PS": "PS"}


@cache
def trained(model="ramannet", recipe="paper", epochs=8, per_class=60):
    spectra = simulate_polymers(per_class, materials=list(NAMES))
    named = type(spectra)(spectra.axis, spectra.intensities, [NAMES[label] for label in spectra.labels])
    return fit(named, None, model=model, recipe=recipe, epochs=epochs, batch_size=32, lr=1e-3, device="cpu")


def measured(axis, per_class=4):
    """Raw rows in the order of `axis`: the known materials in turn, then calcite, which is unknown."""
    shifts, columns = np.unique(axis, return_inverse=True)
    rows = simulate_polymers(per_class, seed=1, materials=[*NAMES, "calcite"], axis=shifts).intensities
    return rows[:, columns]


def run_bare(model, rows, axis=None):
    """Probabilities, class indices and novelty, from a session alone."""
    feed = {"spectra": np.ascontiguousarray(rows, np.float32)}
    if axis is not None:
        feed["axis"] = np.ascontiguousarray(axis, np.float32)
    return open_session(model, threads=1).run(None, feed)


def toolchain(variable):
    """What `.ci/toolchains` exported under this name. In CI, a missing toolchain is a failure."""
    if variable not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{variable} is not set: source .ci/toolchains")
    return os.environ[variable]
