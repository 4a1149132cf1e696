"""The default recipe and the networks' files, beside an earlier release's, on the same real spectra."""

import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from timing import AVX2, TURNS, runner

from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier
from ramankit.models.networks.registry import PUBLISHED
from ramankit.spectra import read, resample, write

SIDES = ["earlier", "ours"]
CASES = [
    (name, side, batch)
    for name in ("default", "without mixtures", *PUBLISHED)
    for batch in ((1, 32) if name == "transformer" else (1, 32, 128, 512))
    for side in SIDES * 5 * TURNS  # Many, as the two sides differ by less than the machine drifts.
]


@pytest.fixture(scope="module")
def trained(request, tmp_path_factory):
    """`trained(side, name)` gives a model file. The networks train for one epoch on a few of the spectra."""
    earlier, spectra = request.config.getoption("earlier"), request.config.getoption("spectra")
    if not earlier or not spectra:
        pytest.skip("needs --earlier and --spectra")
    folder = tmp_path_factory.mktemp("trained")
    write(few := folder / "few.csv", read(spectra)[::20])

    @cache
    def trained(side, name):
        path, data = folder / f"{side}.{name}.onnx", [spectra]
        if name == "without mixtures":
            default = trained(side, "default")
            if side == "earlier":
                return default
            export(replace(Checkpoint.load(default.with_suffix(".pt")), unmixer=None), path)
            return path
        if name != "default":
            data = [few, "--recipe", "paper", "--model", name, "--epochs", "1", "--batch-size", "32", "--lr", "1e-5"]
        program = Path(earlier if side == "earlier" else sys.prefix) / "bin/raman-train"
        subprocess.run([program, *data, "-o", path, "--precision", "float32", "--device", "cpu"], env=AVX2, check=True)
        return path

    return trained


@cache
def rows_for(model, spectra):
    return np.float32(resample(read(spectra), Classifier(model, "cpu").axis)[0])


@pytest.mark.parametrize("side", SIDES)
def test_default_training(benchmark, trained, side):
    benchmark.extra_info["mb"] = benchmark.pedantic(trained, [side, "default"]).stat().st_size / 1e6


@pytest.mark.benchmark(max_time=0.04, min_rounds=2)
@pytest.mark.parametrize(("name", "side", "batch"), CASES)
def test_release_file(benchmark, request, trained, name, side, batch):
    path = str(trained(side, name))
    run, rows = runner(path, "onnxruntime"), rows_for(path, request.config.getoption("spectra"))[:batch]
    run(rows)
    assert len(benchmark(run, rows)[0]) == batch
