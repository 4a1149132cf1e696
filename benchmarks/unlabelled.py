"""Adapt without labels on the even rows of each test file, and score the odd rows; rewrites docs/adapting.md's table.

python benchmarks/unlabelled.py DATA OUT

OUT holds the default models that accuracy.py has trained. The columns after the first cut or spoil the even rows.
"""

import sys
from collections import defaultdict
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from documenting import markdown, replace_table

from ramankit.export import Checkpoint
from ramankit.spectra import Spectra, read
from ramankit.spectra.simulation import hump
from ramankit.train import RamanClassifier

SEEDS = (0, 1, 2)
TESTS = {"polymers": ["785nm", "field"], "melanoma": ["other_surface"], "pesticides": ["strawberry"]}


def conditions(even, foreign, random):
    """The sets of spectra to adapt on, by name."""
    labels, half = np.array(even.labels), len(even) // 2
    kept = even.intensities[random.permutation(len(even))[:half]]
    place = np.linspace(0, 1, len(even.axis))
    blanks = hump(place, random.random((half, 1)), 0.5) + random.normal(0, 0.01, (half, len(place)))
    others = foreign.intensities[random.integers(len(foreign), size=half)]
    stretched = [np.interp(place, np.linspace(0, 1, len(row)), row) for row in others]
    return {
        "all": even,
        "one class": even[labels == random.choice(labels)],
        "twenty": even[random.permutation(len(even))[:20]],
        "half foreign": Spectra(even.axis, np.r_[kept, stretched]),
        "half blank": Spectra(even.axis, np.r_[kept, blanks]),
    }


@torch.no_grad()
def scores(checkpoint, spectra):
    """Percent right, ok, and ok with a wrong label."""
    estimator = RamanClassifier()
    estimator.checkpoint_, estimator.has_axis_ = checkpoint, True
    answers = estimator.identify(spectra)
    right, ok = np.equal([answer.best_match for answer in answers], spectra.labels), answers.class_index >= 0
    return 100 * np.array([right.mean(), ok.mean(), (ok & ~right).mean()])


def main(data, out):
    unknown, found, seconds = read(Path(data) / "polymers/unknown.csv.gz"), defaultdict(lambda: defaultdict(list)), []
    refused, sizes = defaultdict(list), {}
    for task, tests in TESTS.items():
        for test, seed in ((test, seed) for test in tests for seed in SEEDS):
            spectra, name = read(Path(data) / task / f"test_{test}.csv.gz"), f"{task}, {test.replace('_', ' ')}"
            model = Checkpoint.load(Path(out) / f"robust.{task}.{seed}.pt")
            sizes[name] = len(spectra[1::2])
            found[name]["before"].append(scores(model, spectra[1::2]))
            for condition, new in conditions(spectra[::2], unknown, np.random.default_rng(seed)).items():
                start = perf_counter()
                adapted = RamanClassifier(pretrained=model, unlabelled=True, random_state=seed).fit(new)
                seconds.append(perf_counter() - start)
                print(name, seed, condition, adapted.adaptation_.declined or "adapted", flush=True)
                found[name][condition].append(scores(adapted.checkpoint_, spectra[1::2]))
                if task == "polymers":
                    refused[condition].append([100 - scores(each, unknown)[1] for each in (model, adapted.checkpoint_)])

    rows, errors = [], np.zeros((2, 2))
    for name, results in found.items():
        before, after, *poor = (np.mean(values, 0) for values in results.values())
        changes = [f"{each[0] - before[0]:+.1f}" for each in poor]
        worst = max(each[2] for each in (after, *poor))
        rows.append(
            [name, *(f"{a:.1f} → {b:.1f}" for a, b in zip(before, after, strict=True)), *changes, f"{worst:.1f}"]
        )
        errors += np.outer([1, sizes[name] / 100], [100 - before[0], 100 - after[0]])
    headings = ["", "accuracy", "answered", "wrong label", *list(results)[2:], "wrong label, at worst"]
    replace_table("adapting.md", "unlabelled", markdown(headings, rows))
    print(
        f"before and after: error rates {errors[0].round(1)}, errors {errors[1].round()}; at most {max(seconds):.1f} s"
    )
    print("unknown polymers refused, before and after:", {key: np.mean(x, 0).round(1) for key, x in refused.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
