"""The default recipe and its file, beside an earlier release's, on the same real spectra."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from timing import AVX2, TURNS, runner

from ramankit.infer import Classifier

SIDES = ["earlier", "ours"]


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    if not request.config.getoption("earlier") or not request.config.getoption("spectra"):
        pytest.skip("needs --earlier and --spectra")
    return tmp_path_factory.mktemp("trained")


@pytest.mark.parametrize("side", SIDES)
def test_default_training(benchmark, request, folder, side):
    environment = request.config.getoption("earlier") if side == "earlier" else sys.prefix
    command = [Path(environment) / "bin/raman-train", request.config.getoption("spectra"), "-o", f"{side}.onnx"]
    command += ["--precision", "float32", "--device", "cpu"]
    benchmark.pedantic(subprocess.run, [command], {"cwd": folder, "env": AVX2, "check": True})
    benchmark.extra_info["mb"] = (folder / f"{side}.onnx").stat().st_size / 1e6


@pytest.mark.benchmark(max_time=0.2, min_rounds=2)
@pytest.mark.parametrize("side", SIDES * TURNS)
@pytest.mark.parametrize("batch", [1, 32, 128])
def test_default_file(benchmark, folder, side, batch):
    path = str(folder / f"{side}.onnx")
    rows = np.random.default_rng(0).random((batch, len(Classifier(path, "cpu").axis)), np.float32)
    run = runner(path, "onnxruntime")
    run(rows)
    assert len(benchmark(run, rows)[0]) == batch
