"""Small models and realistic rows, shared by the tests of the model file and of the examples."""

import json
import os
import re
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from ramankit.export import export
from ramankit.infer.runtime import open_session
from ramankit.spectra import Spectra
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers

EXAMPLES = Path(__file__).parents[1] / "examples"
# Names that need escaping in JSON, and that a page must not take for markup
NAMES = {"PET": 'PET "Mylar"', "PP": "Polypropylène, <b>β</b>", "PS": "PS"}


@cache
def trained(model="ramannet", recipe="paper", epochs=20, per_class=60, **options):
    spectra = simulate_polymers(per_class, materials=list(NAMES))
    named = Spectra(spectra.axis, spectra.intensities, [NAMES[label] for label in spectra.labels])
    if recipe != "library":
        options |= {"epochs": epochs, "batch_size": 32, "lr": 1e-3, "device": "cpu"}
    return fit(named, None, model=model, recipe=recipe, **options).checkpoint_


IDENTIFIERS = {  # Models with references, which report mixtures
    "default": partial(trained, None, "robust", epochs=2, mixtures=True),
    "library": partial(trained, None, "library", per_class=1),
}


def measured(axis, per_class=4):
    """Raw rows in the order of `axis`: the known materials in turn, then calcite, which is unknown."""
    shifts, columns = np.unique(axis, return_inverse=True)
    rows = simulate_polymers(per_class, seed=1, materials=[*NAMES, "calcite"], axis=shifts).intensities
    return rows[:, columns]


def hard_cases(axis):
    """Raw rows by name: one material, two at once, a foreign one, noise alone, and a saturated spectrum."""
    first, second, third, foreign = measured(axis, per_class=1)
    first, third = (
        (row - row.min()) / np.ptp(row - np.convolve(np.pad(row, 50, "edge"), np.ones(101) / 101, "valid"))
        for row in (first, third)
    )
    noise = np.random.default_rng(0).normal(600, 20, len(axis))
    saturated = np.minimum(second, np.quantile(second, 0.9))
    return {
        "known": second,
        "mixed": 1000 * (first + third),
        "foreign": foreign,
        "noise": noise,
        "saturated": saturated,
    }


def run_bare(model, rows, axis=None):
    """Probabilities, class indices and novelty, from a session alone."""
    feed = {"spectra": np.ascontiguousarray(rows, np.float32)}
    if axis is not None:
        feed["axis"] = np.ascontiguousarray(axis, np.float32)
    return open_session(model, threads=1).run(["probabilities", "class_index", "novelty"], feed)


def assert_reports(text, prediction, with_cause=True):
    """An example's line of output holds the prediction's answer and scores."""
    answer, *scores = re.match(r"(.*) \(confidence (\S+), novelty (\S+)\)", text).groups()
    assert [float(score.replace(",", ".")) for score in scores] == pytest.approx(prediction[5:7], abs=1e-3)
    if prediction.status == "mixture":
        assert answer == "mixture of " + " + ".join(f"{part.label} {part.share:.0%}" for part in prediction.components)
    elif prediction.status == "unknown":
        cause = f" ({prediction.cause})" if with_cause else ""
        assert answer.replace(", nearest", " nearest") == f"unknown{cause} nearest to {prediction.best_match}"
    else:
        assert answer == prediction.label


def assert_steady(folder, calls):
    """Known, unknown and invalid rows keep their answers over this many calls, and memory stays level."""
    export(trained(), folder / "model.onnx")
    rows = measured(trained().card.axis)
    rows[0], rows[1] = 600, np.nan
    np.save(folder / "rows.npy", rows)
    script = EXAMPLES.parent / "benchmarks/soak.py"
    found = json.loads(
        subprocess.check_output([sys.executable, script, "model.onnx", "rows.npy", str(calls)], cwd=folder)
    )
    assert (found["statuses"], found["changed_answers"]) == (["invalid", "ok", "unknown"], 0)
    assert found["growth_mb"] < 2 and found["growth_objects"] < 1000, found
    return found


def toolchain(variable):
    """What `.ci/toolchains` exported under this name. In CI, a missing toolchain is a failure."""
    if variable not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{variable} is not set: source .ci/toolchains")
    return os.environ[variable]
