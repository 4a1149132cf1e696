"""Inputs for the timings. Speed does not depend on what a model has learnt, so the spectra are simulated."""

from functools import cache

import numpy as np
import pytest

from ramankit.spectra import Spectra
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers


def pytest_addoption(parser):
    parser.addoption("--earlier", help="the virtual environment of an earlier release, to compare with")
    parser.addoption("--spectra", help="labelled spectra, on which both releases train")


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """`files(name)` gives our float32 and int8 file and the checkpoint of a network at 1,024 points and 15 classes."""
    folder = tmp_path_factory.mktemp("models")
    simulated = simulate_polymers(10, materials=["PE", "PP", "PS"])
    spectra = Spectra(simulated.axis, simulated.intensities, np.arange(30) // 2)

    @cache
    def files(name):
        paths = {kind: str(folder / f"{name}.{kind}.onnx") for kind in ("float32", "int8")}
        if name == "default":
            trained = fit(simulate_polymers(70), None, epochs=20)  # Enough spectra for all the references
        else:
            trained = fit(spectra, None, model=name, recipe="paper", epochs=1, batch_size=32, lr=1e-5)
        for kind in ("float32", "int8"):
            trained.export(paths[kind], int8=kind == "int8")
        trained.checkpoint_.save(paths.setdefault("checkpoint", str(folder / f"{name}.pt")))
        return paths

    return files
