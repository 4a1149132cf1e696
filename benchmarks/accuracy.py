"""Score recipes on the real test files, and rewrite their tables in docs/robust.md.

python benchmarks/accuracy.py DATA OUT [paper]

It scores the default and `linear`; or, with `paper`, the paper's networks. A model in OUT is not trained again.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from documenting import markdown, replace_table
from sklearn.metrics import roc_auc_score

from ramankit.infer import Classifier, evaluate
from ramankit.spectra import Spectra, read
from ramankit.train import fit

SEEDS = (0, 1, 2)
ROBUST = {"robust": {}, "linear": {"model": "linear"}}
PAPER = {name: {"recipe": "paper", "model": name, "batch_size": 32, "lr": 1e-3} for name in ("sanet", "deepcnn")}
TESTS = {
    "polymers": ["summer", "785nm", "field", "other_lab"],
    "minerals": ["new_specimens"],
    "melanoma": ["other_surface"],
    "melanoma, adapted": ["other_surface"],
    "pesticides": ["strawberry"],
}
KNOWN_AGAINST_UNKNOWN = {"polymers": "other lab", "minerals": "new specimens"}
FINGERPRINT_END = 1800  # cm-1


def trained(data, out, name, options, task, seed):
    path = out / f"{name}.{task.split()[-1]}.{seed}.onnx"
    if not path.exists():
        source, parent = data / task / "train.csv.gz", None
        if task.endswith("adapted"):
            source, parent = data / "melanoma/finetune.csv.gz", out / f"{name}.melanoma.{seed}.pt"
        fit(source, path, parent=parent, seed=seed, report=False, **options)
    return Classifier(path)


def scores(folder, task, classifier):
    """Yield the table, the row, the measure and its value, as a share."""
    tests = {test.replace("_", " "): read(folder / f"test_{test}.csv.gz") for test in TESTS[task]}
    if task == "polymers" and classifier.card.min_coverage < 0.5:
        whole = tests["summer"]
        kept = whole.axis <= FINGERPRINT_END
        tests[f"summer to {FINGERPRINT_END} cm-1"] = Spectra(whole.axis[kept], whole.intensities[:, kept], whole.labels)
    results = {test: evaluate(classifier, spectra) for test, spectra in tests.items()}
    for test, result in results.items():
        summary = result.summary()
        for measure in ("accuracy", "answered", "wrongly_answered"):
            yield "accuracy", f"{task}, {test}", measure.replace("_", " "), summary[measure]
    if task in KNOWN_AGAINST_UNKNOWN:
        unknown, known = classifier.predict(folder / "unknown.csv.gz"), results[KNOWN_AGAINST_UNKNOWN[task]]
        y_true = [0] * len(known.novelty) + [1] * len(unknown)
        yield "unknown", task, "refused", np.mean(unknown.class_index < 0)
        yield "unknown", task, "AUROC", roc_auc_score(y_true, [*known.novelty, *unknown.novelty])


def main(data, out, paper=None):
    data, out = Path(data), Path(out)
    out.mkdir(exist_ok=True)
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for name, options in (PAPER if paper else ROBUST).items():
        for seed in SEEDS:
            for task in TESTS:
                classifier = trained(data, out, name, options, task, seed)
                for table, row, measure, value in scores(data / task.split(",")[0], task, classifier):
                    if not paper:
                        tables[table][row][f"{name}: {measure}"].append(100 * value)
                    elif measure == "accuracy":
                        tables["paper"][row][name].append(100 * value)
    for name, table in tables.items():
        rows = [
            [row, *(f"{np.mean(v):.1f} ± {np.std(v, ddof=1):.1f}" for v in cells.values())]
            for row, cells in table.items()
        ]
        replace_table("robust.md", name, markdown(["", *next(iter(table.values()))], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
