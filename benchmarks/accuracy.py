"""Score both recipes and the linear baseline on the three real sets, and rewrite their tables in docs/robust.md.

python benchmarks/accuracy.py DATA OUT [RECIPE:SEED...]

A model that is already in OUT is not trained again. With RECIPE:SEED arguments, it only trains those.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from documenting import markdown, replace_table
from sklearn.metrics import roc_auc_score

from ramankit.infer import Classifier, evaluate
from ramankit.spectra import read
from ramankit.train import fit

SEEDS = (0, 1, 2)
RECIPES = {
    "robust": {},
    "linear": {"model": "linear"},
    "paper": {"recipe": "paper", "model": "sanet", "batch_size": 32, "lr": 1e-3},
}
TESTS = {
    "polymers": ["summer", "785nm", "field", "other_lab"],
    "minerals": ["new_specimens"],
    "melanoma": ["other_surface"],
    "adapted": ["other_surface"],
}
KNOWN_AGAINST_UNKNOWN = {"polymers": "other_lab", "minerals": "new_specimens"}


def trained(data, out, recipe, task, seed):
    path = out / f"{recipe}.{task}.{seed}.onnx"
    if not path.exists():
        source, parent = data / task / "train.csv.gz", None
        if task == "adapted":
            source, parent = data / "melanoma/finetune.csv.gz", out / f"{recipe}.melanoma.{seed}.pt"
        fit(source, path, parent=parent, seed=seed, report=False, **RECIPES[recipe])
    return path


def scores(data, task, model):
    """Yield the table, the row and the value of each figure."""
    classifier, folder = Classifier(model), data / task.replace("adapted", "melanoma")
    results = {test: evaluate(classifier, read(folder / f"test_{test}.csv.gz")) for test in TESTS[task]}
    for test, result in results.items():
        name, summary = f"{task.replace('adapted', 'melanoma, adapted')}, {test.replace('_', ' ')}", result.summary()
        yield "accuracy", name, 100 * summary["accuracy"]
        yield "confidence", f"{name}: answered, %", 100 * summary["answered"]
        yield "confidence", f"{name}: answered wrongly, %", 100 * np.mean(result.answered & ~result.right)
        if test in ("summer", "new_specimens"):
            yield "confidence", f"{name}: calibration error, %", 100 * summary["calibration_error"]
    if task in KNOWN_AGAINST_UNKNOWN:
        unknown, known = classifier.predict(folder / "unknown.csv.gz"), results[KNOWN_AGAINST_UNKNOWN[task]]
        truth = [0] * len(known.novelty) + [1] * len(unknown)
        yield "confidence", f"unknown {task}: refused, %", 100 * np.mean(unknown.class_index < 0)
        yield "confidence", f"unknown {task}: AUROC, %", 100 * roc_auc_score(truth, [*known.novelty, *unknown.novelty])


def main(data, out, *only):
    data, out = Path(data), Path(out)
    out.mkdir(exist_ok=True)
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for recipe, seed in [run.split(":") for run in only] or [(recipe, seed) for recipe in RECIPES for seed in SEEDS]:
        for task in TESTS:
            model = trained(data, out, recipe, task, int(seed))
            for table, row, value in () if only else scores(data, task, model):
                tables[table][row][recipe].append(value)
    for name, table in tables.items():
        rows = [
            [row, *(f"{np.mean(v):.1f} ± {np.std(v, ddof=1):.1f}" for v in cells.values())]
            for row, cells in table.items()
        ]
        replace_table("robust.md", name, markdown(["", "robust", "linear", "paper (SANet)"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
