"""What each member of the default ensemble gives, without the test files; rewrites its table in docs/robust.md.

python benchmarks/ablation.py DATA

Each task is trained once. Then members are silenced, or the alignment is, and the best matches are scored again. The
changes to the held-out minerals are simulated here, by other code than the recipe's augmentation.
"""

import sys
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from documenting import markdown, replace_table
from scipy.ndimage import gaussian_filter1d, grey_opening

from ramankit.models.preprocessing.scaling import min_max
from ramankit.spectra import read
from ramankit.train import fit
from ramankit.train.data import gather
from ramankit.train.robust.augmentation import cut
from ramankit.train.simulation import simulate_cells
from ramankit.train.splitting import assign_folds

REPEATS = 3  # Of each held-out mineral, under each change


def tasks(folder):
    """Yield a trained ensemble, and for each column the rows to score and their classes."""

    def trained(training, others):
        estimator = fit(training, None)
        return estimator.checkpoint_.scorer, gather([others], estimator.card.axis, estimator.card.classes)

    minerals = read(folder / "minerals/train.csv.gz")
    numbered = gather([minerals])
    held_out = assign_folds(numbered.targets, numbered.groups, 3, seed=2) == 0
    ensemble, new = trained(minerals[~held_out], minerals[held_out])
    rows, targets = np.tile(new.intensities, (REPEATS, 1)), np.tile(new.targets, REPEATS)
    yield ensemble, {name: (changed, targets) for name, changed in changes(rows, new.axis).items()}

    melanoma = [read(folder / f"melanoma/{name}.csv.gz") for name in ("finetune", "train")]
    for name, pair in {"surface": melanoma, "cells": (simulate_cells(2, 70), simulate_cells(200, 1, seed=1))}.items():
        ensemble, new = trained(*pair)
        yield ensemble, {name: (new.intensities, new.targets)}


def changes(rows, axis):
    random, place = np.random.default_rng(0), np.linspace(0, 1, len(axis))
    uniform = partial(random.uniform, size=(len(rows), 1))
    bands = rows - gaussian_filter1d(grey_opening(rows, (1, 101)), 25)
    bands /= bands.max(1, keepdims=True)
    axes = axis + uniform(-20, 20) + uniform(-8, 8) * (place - 0.5)
    foreign = sum(uniform(0, 4) / (1 + ((axis - uniform(axis[0], axis[-1])) / 6) ** 2) for _ in range(4))
    half = torch.tensor([[0], [len(axis) // 2]]).expand(2, len(rows))
    return {
        "minerals": rows,
        "axis": np.array([np.interp(x, axis, row) for x, row in zip(axes, rows, strict=True)]),
        "fluorescence": bands
        + uniform(0, 20) * np.exp(-place * uniform(1, 4)) * (1 + np.sin(place * uniform(60, 200)) / 100),
        "noise": bands + uniform(0, 0.5) * random.standard_normal(rows.shape),
        "pigment": bands + foreign,
        "half the range": cut(torch.from_numpy(rows), *half).numpy(),
    }


def variants(ensemble):
    """Yield each row's name and model."""
    yield "the whole ensemble", ensemble
    unaligned = deepcopy(ensemble)
    unaligned.preprocessing.alignment.penalties *= 1000
    yield "without alignment", unaligned
    for name, alone in [*((name, False) for name in ensemble.members), ("networks", True)]:
        variant = deepcopy(ensemble)
        variant.weights *= torch.tensor([(member == name) == alone for member in ensemble.members])
        yield f"`{name}` alone" if alone else f"without `{name}`", variant


@torch.no_grad()
def accuracy(ensemble, rows, targets):
    logits = ensemble(min_max(torch.tensor(rows, dtype=torch.float32))).logits
    return f"{100 * np.mean(logits.argmax(1).numpy() == targets):.1f}"


def main(folder):
    header, table = [""], {}
    for ensemble, columns in tasks(Path(folder)):
        header += columns
        for name, variant in variants(ensemble):
            table.setdefault(name, [name]).extend(accuracy(variant, *column) for column in columns.values())
    replace_table("robust.md", "ablation", markdown(header, table.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
