import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from ramankit.errors import RamanError
from ramankit.infer import Classifier, evaluate
from ramankit.models.networks.layers import Dropout
from ramankit.models.networks.registry import PUBLISHED, build
from ramankit.spectra import Spectra
from ramankit.train import compute, fit, loop, paper
from ramankit.train.simulation import simulate_polymers

QUICK = {"model": "ramannet", "recipe": "paper", "batch_size": 32, "lr": 1e-3, "device": "cpu"}


@pytest.fixture(scope="module")
def spectra():
    return simulate_polymers(20, materials=["PE", "PP", "PS"])


@pytest.fixture
def script(monkeypatch):
    """Dictate the validation accuracy after each epoch. Records each run's plan, and the weights after each epoch."""

    class Script:
        def __init__(self):
            self.accuracies, self.plans, self.weights, self.targets = [], [], [], None

    state, real_run = Script(), loop.run

    def run(network, epoch, loss, plan, validation):
        state.plans.append(plan)
        state.targets = validation[1]
        return real_run(network, epoch, loss, plan, validation)

    def predict(network, spectra, bfloat16=False):
        state.weights.append(network.head.weight.detach().clone())
        right = torch.arange(len(spectra)) < len(spectra) * (state.accuracies.pop(0) if state.accuracies else 0)
        return torch.eye(3)[(state.targets + ~right) % 3]

    monkeypatch.setattr(loop, "run", run)
    monkeypatch.setattr(loop, "predict", predict)
    return state


def test_training_stops_ten_epochs_after_the_first_best_and_keeps_it(spectra, script):
    script.accuracies = [0.2, 0.5, 0.75, 0.5, 0.75]
    trained = fit(spectra, None, **QUICK)
    assert len(trained.checkpoint_.history) == 13
    assert torch.equal(trained.checkpoint_.scorer.network.head.weight, script.weights[2])


def test_training_stops_once_validation_cannot_improve(spectra, script):
    script.accuracies = [0.5, 1]
    assert len(fit(spectra, None, **QUICK | {"lr": None}).checkpoint_.history) == 2
    assert len(script.plans) == 1


def test_the_grid_keeps_the_first_best_point(spectra, script):
    script.accuracies = [0.2, 0.2, 0.2, 0.2, 0.75, 0.5, 0.75]
    trained = fit(spectra, None, model="ramannet", recipe="paper", epochs=1)
    assert len(script.plans) == 9
    assert (trained.card.training["batch_size"], trained.card.training["lr"]) == (128, 1e-4)
    assert paper.grid(lr=0.5) == [(32, 0.5), (128, 0.5), (512, 0.5)]
    assert paper.grid(batch_size=7) == [(7, 1e-3), (7, 1e-4), (7, 1e-5)]


def test_fine_tuning_runs_at_a_tenth_of_the_rate_under_the_same_rule(spectra, script):
    fit(spectra, None, finetune=spectra, **QUICK)
    rules = [(plan.lr, plan.epochs, plan.patience, plan.weight_decay, plan.lr_factor) for plan in script.plans]
    assert rules == [(1e-3, 40, 10, 0, None), (1e-4, 40, 10, 0, None)]


@pytest.mark.parametrize("recipe", ["paper", "robust"])
def test_the_same_seed_gives_the_same_file(spectra, tmp_path, recipe):
    files = []
    for seed in (1, 1, 2):
        fit(spectra, tmp_path / "m.onnx", report=False, epochs=2, seed=seed, **QUICK if recipe == "paper" else {})
        files.append((tmp_path / "m.onnx").read_bytes())
    assert files[0] == files[1] != files[2]


def test_a_last_batch_of_one_and_invalid_spectra_are_left_out(spectra, caplog):
    rows = spectra.intensities.copy()
    rows[:5] = 3
    data = Spectra(spectra.axis, rows, spectra.labels)
    size = fit(data, None, epochs=1, **QUICK).card.training["spectra"]
    assert "left out 5 invalid spectra" in caplog.text
    assert np.isfinite(fit(data, None, epochs=1, **QUICK | {"batch_size": size - 1}).checkpoint_.history[0]["loss"])


def test_sanet_learns_from_a_set_too_small_for_its_batch_norms(spectra):
    assert fit(spectra, None, epochs=15, **QUICK | {"model": "sanet", "batch_size": 16}).evaluation_.accuracy > 0.8


@pytest.mark.parametrize("name", [*PUBLISHED, "bandnet"])
def test_mixed_precision_never_rounds_the_spectra(name):
    torch.manual_seed(0)
    network = build(name, 256, 2)
    spectra = 1 + 0.003 * torch.rand(4, 256)  # Bands that bfloat16 would round away
    assert (spectra.bfloat16() == 1).all()
    for layer in network.modules():
        layer.training = not isinstance(layer, Dropout)
    with torch.autocast("cpu"):
        logits = network(spectra)
    assert not (logits == logits[0]).all()


def test_a_paper_checkpoint_adapts_and_gains_a_class(spectra, tmp_path):
    fit(spectra, tmp_path / "old.onnx", report=False, **QUICK)
    new = simulate_polymers(30, seed=1, materials=["PET"])
    trained = fit(new, tmp_path / "new.onnx", parent=tmp_path / "old.pt", report=False, batch_size=16, lr=1e-2)
    assert (trained.card.recipe, trained.card.classes) == ("paper", ["PE", "PP", "PS", "PET"])
    assert evaluate(Classifier(tmp_path / "new.onnx"), [spectra, new]).accuracy > 0.8


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU works")
def test_an_unusable_gpu_is_explained(monkeypatch, caplog):
    monkeypatch.setattr(compute, "has_nvidia_gpu", lambda: True)
    assert compute.choose_device.__wrapped__("auto").type == "cpu"
    assert "install a CUDA build of PyTorch" in caplog.text
    with pytest.raises(RamanError, match="cannot train on CUDA"):
        compute.choose_device.__wrapped__("cuda")


def test_a_pytorch_that_is_held_to_avx2_trains_in_float32():
    code = "import torch, ramankit.train.compute as c; print(c.uses_bfloat16('auto', torch.device('cpu')))"
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "False"
