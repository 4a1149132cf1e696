import os
from pathlib import Path

import pytest
import torch

from ramankit.infer.commands import main as raman_infer
from ramankit.spectra import write
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers

# Tests and their child processes run side by side, and spinning threads would starve each other.
torch.set_num_threads(1)
os.environ["OMP_NUM_THREADS"] = "1"


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("cuda") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip("needs a GPU"))


@pytest.fixture(scope="session")
def shared():
    """Real spectra and vendor files, which are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The default recipe, briefly trained on simulated polymers. Its checkpoint lies beside it."""
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    fit(simulate_polymers(40), path, epochs=60, device="cpu", report=False)
    return path


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A wide CSV of labelled simulated spectra that `model` has not seen."""
    path = tmp_path_factory.mktemp("samples") / "samples.csv"
    write(path, simulate_polymers(6, seed=1))
    return path


@pytest.fixture
def infer(capfd):
    """Run raman-infer, and give its exit status, standard output and standard error."""

    def run(*arguments):
        capfd.readouterr()
        return raman_infer([str(argument) for argument in arguments]), *capfd.readouterr()

    return run
