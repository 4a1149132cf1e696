"""raman-train demo"""

import logging
from itertools import count
from pathlib import Path
from typing import Any

import click

from ramankit.infer.cli import options
from ramankit.infer.cli.program import Command
from ramankit.text import table

log = logging.getLogger(__name__)

CHOICES: dict[str, Any] = {"epochs": 15, "batch_size": 32}  # A short run, which is enough for spectra this clean
PER_CLASS = 40
FOLDER = "raman-demo"


@click.command(cls=Command)
@options.device
def command(device: str) -> int:
    """Train on simulated spectra of common polymers, and classify fresh ones. Nothing is downloaded."""
    from dataclasses import replace

    from ramankit.infer import Classifier
    from ramankit.spectra import write
    from ramankit.train.compute import choose_device
    from ramankit.train.fitting import fit
    from ramankit.train.simulation import FOREIGN_BANDS, POLYMERS, simulate_polymers

    choose_device(device)  # Now, so that a refusal leaves no empty folder.
    folder = _new_folder()
    model, samples = folder / "sanet.onnx", folder / "spectra.csv"
    log.info("simulating %s from their band positions", ", ".join(POLYMERS))
    training = simulate_polymers(PER_CLASS, seed=0)
    fit(training, model, model="sanet", device=device, simulated=True, **CHOICES)

    fresh = replace(simulate_polymers(1, seed=1, materials=[*POLYMERS, *FOREIGN_BANDS]), groups=None)
    write(samples, fresh)
    rows = [
        (truth, answer.status, answer.label, answer.best_match, f"{answer.confidence:.3f}", f"{answer.novelty:.3f}")
        for truth, answer in zip(fresh.labels or (), Classifier(model, device).predict(samples), strict=True)
    ]
    steps = [
        (f"  raman-infer {samples} --model {model} --plot {folder / 'spectra.png'}", "# classify, and draw"),
        (f"  raman-infer inspect {model}", "# what the file holds"),
        ("  raman-train YOUR_SPECTRA -o model.onnx", "# train on your own"),
    ]
    print(
        f"Fresh simulated spectra. The model was never shown {', '.join(FOREIGN_BANDS)}, so it should say unknown.",
        table([("simulated", "status", "label", "best_match", "confidence", "novelty"), *rows]),
        "This model knows only simulated spectra: do not use it on real samples.",
        f"Next, open {model.with_suffix('.report.html')} in a browser, or try:\n{table(steps)}",
        sep="\n\n",
    )
    return 0


def _new_folder() -> Path:
    names = (Path(FOLDER if number == 1 else f"{FOLDER}-{number}") for number in count(1))
    folder = next(name for name in names if not name.exists())
    if folder.name != FOLDER:
        log.warning("%s is already there, and is left as it is; writing to %s", FOLDER, folder)
    folder.mkdir()
    return folder
