"""Every network, recipe and model file on CUDA, beside the CPU, on simulated spectra. `.ci/gpu` runs this.

Where PyTorch or ONNX Runtime cannot use a GPU, the CPU takes its place. A failed check does not stop the others.
"""

import logging
import sys
import traceback
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import torch

from ramankit.errors import RamanError
from ramankit.infer import Classifier
from ramankit.models.networks.layers import Dropout
from ramankit.models.networks.registry import NETWORKS, build
from ramankit.train import RamanClassifier
from ramankit.train.compute import choose_device, reproducible
from ramankit.train.simulation import simulate_polymers
from ramankit.train.stepping import WARM_UP_STEPS, step_for

DEVICE = choose_device("auto")
GPU = DEVICE.type == "cuda"
MATERIALS = ["PE", "PET", "PP", "PS"]
PER_CLASS, EPOCHS, BATCH, FRESH = (60, 40, 64, 64) if GPU else (10, 2, 4, 4)
STEPS = WARM_UP_STEPS + 5 if GPU else 2  # The step after the warm-up records the graph, and the last ones are timed.
LEAST_ACCURACY = 0.9 if GPU else 0  # The small run is too short to learn.


def timed(function):
    start = perf_counter()
    return function(), perf_counter() - start


def speeds(seconds):
    """Of the CPU, and then of CUDA if it ran."""
    times = ", ".join(f"{device} {time:.3g} s" for device, time in seconds.items())
    return f"{times}: {seconds['cpu'] / seconds['cuda']:.1f}x" if "cuda" in seconds else times


def check_steps(name):
    """From the same weights, on the same batches, in float32 and without dropout, the losses must be the CPU's."""
    torch.manual_seed(0)
    original, losses, seconds = build(name, 1024, len(MATERIALS)), {}, {}
    for layer in original.modules():
        if isinstance(layer, Dropout | torch.nn.Dropout):
            layer.eval()
    batches = list(zip(torch.rand(STEPS, BATCH, 1024), torch.randint(len(MATERIALS), (STEPS, BATCH)), strict=True))
    for device in dict.fromkeys(["cpu", DEVICE.type]):
        network = deepcopy(original).to(device)
        with reproducible(0, torch.device(device)):
            step = step_for(network, network.loss, 1e-5, 0.0, bfloat16=False)
            results = [timed(lambda: step(x.to(device), y.to(device)).item()) for x, y in batches]  # noqa: B023
        losses[device], seconds[device] = [loss for loss, _ in results], min(time for _, time in results[-3:])
    np.testing.assert_allclose(losses[DEVICE.type], losses["cpu"], rtol=0.02, equal_nan=False)
    return f"a step of {BATCH}: {speeds(seconds)}"


class Trainings:
    """Each job on each device. The last device's models are kept, to adapt and to run."""

    def __init__(self, folder):
        self.folder, self.checkpoints = folder, {}
        self.spectra, self.fresh = simulate_polymers(PER_CLASS, 0, MATERIALS), simulate_polymers(FRESH, 1, MATERIALS)
        self.other = replace(simulate_polymers(max(PER_CLASS // 2, 15), 2, MATERIALS, instruments=1), groups=None)

    def check(self, name, parent=None, learns=True, on_cpu_too=True, **choices):
        """Train and export, which compares the file with PyTorch; then score the file on fresh spectra."""
        path, accuracies, seconds = self.folder / f"{name}.onnx", {}, {}
        for device in dict.fromkeys(["cpu"] * on_cpu_too + [DEVICE.type]):
            estimator = RamanClassifier(device=device, pretrained=parent and self.checkpoints[parent], **choices)
            _, seconds[device] = timed(partial(estimator.fit, self.other if parent else self.spectra))
            estimator.export(path)
            answers = Classifier(path, "cpu").predict(self.fresh)
            accuracies[device] = np.mean([a.best_match == b for a, b in zip(answers, self.fresh.labels, strict=True)])
        if name == "robust":
            self.checkpoints[name] = estimator.checkpoint_
        assert not learns or min(accuracies.values()) >= LEAST_ACCURACY, accuracies
        scores = " and ".join(f"{accuracy:.0%}" for accuracy in accuracies.values())
        return f"{scores} right; {speeds(seconds) if on_cpu_too else f'{seconds[DEVICE.type]:.1f} s'}"


def check_file(path, spectra, device):
    answers, seconds = {}, {}
    for each in dict.fromkeys(["cpu", device]):
        predict = partial(Classifier(path, each).predict, spectra)
        answers[each], seconds[each] = min((timed(predict) for _ in range(3)), key=lambda result: result[1])
    ours, expected = answers[device], answers["cpu"]
    np.testing.assert_allclose(ours.probabilities, expected.probabilities, atol=2e-3, equal_nan=False)
    assert np.mean(ours.class_index == expected.class_index) >= 0.99
    return f"{len(spectra)} spectra: {speeds(seconds)}"


def checks(folder):
    if not GPU:
        print("SKIPPED: PyTorch on CUDA, as it can use no GPU. The CPU trains instead, briefly.")
    for name in NETWORKS:
        yield f"steps of {name}", partial(check_steps, name)

    trainings = Trainings(folder)
    paper = {"recipe": "paper", "batch_size": 32, "lr": 1e-4, "epochs": 4 if GPU else 1, "learns": False}
    jobs = {
        "robust": {"epochs": None if GPU else EPOCHS},
        "robust sanet": {"model": "sanet", "epochs": EPOCHS, "batch_size": 32, "on_cpu_too": False},
        "linear": {"model": "linear"},
        "library": {"recipe": "library"},
        "adapting": {"parent": "robust", "epochs": None if GPU else EPOCHS},
        "adapting without labels": {"parent": "robust", "unlabelled": True},
        **{f"paper {name}": paper | {"model": name} for name in NETWORKS},
    }
    for name, choices in jobs.items():
        yield f"training {name}", partial(trainings.check, name, **choices)

    files, device = sorted(folder.glob("*.onnx")), "cuda"
    try:
        Classifier(files[0], device)
    except RamanError as error:
        print(f"SKIPPED: ONNX Runtime on CUDA ({error}). The CPU runs the files instead.")
        device = "cpu"
    for path in files:
        yield f"running {path.stem}", partial(check_file, path, trainings.fresh, device)


def main():
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if GPU else 'the CPU'}")
    print("Libraries, adapting without labels and all but the networks of `robust` always train on the CPU.")
    logging.getLogger("ramankit").setLevel(logging.ERROR)  # Such short runs earn warnings.
    failed = []
    with TemporaryDirectory() as folder:
        for title, check in checks(Path(folder)):
            try:
                print(f"{title:<34}{check()}")
            except ModuleNotFoundError as error:
                if error.name != "ptflops":
                    raise
                print(f"{title:<34}SKIPPED: it needs ptflops")
            except Exception:
                print(f"{title:<34}FAILED\n{traceback.format_exc()}")
                failed.append(title)
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
