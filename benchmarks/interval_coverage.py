"""How often training's 95% interval covers chance, when each patient's label is drawn at random.

python benchmarks/interval_coverage.py [STUDIES] [MODEL]

Each simulated study has 30 patients with bands of their own, six spectra each, and three labels.
"""

import logging
import sys
from collections import defaultdict

import numpy as np

from ramankit.spectra import Spectra
from ramankit.spectra.simulation import lorentzian
from ramankit.train import RamanClassifier

AXIS = np.linspace(400, 1800, 300)
PATIENTS, EACH, LABELS = 30, 6, 3


def study(random):
    """The first half of the patients, the second, all, and all measured again."""
    bands = lorentzian(AXIS, random.uniform(450, 1750, (PATIENTS, 8, 1)), 10).sum(1).repeat(EACH, 0)
    labels = np.concatenate([random.permutation(PATIENTS // 2) % LABELS for _ in range(2)]).repeat(EACH)
    groups = np.arange(PATIENTS).repeat(EACH)
    both, again = (Spectra(AXIS, bands + random.normal(0, 0.05, bands.shape), labels, groups) for _ in range(2))
    return both[groups < PATIENTS // 2], both[groups >= PATIENTS // 2], both, again


def main(studies=40, model="linear"):
    logging.disable(logging.WARNING)
    options, found = {"model": None if model == "default" else model, "mixtures": False}, defaultdict(list)
    for seed in range(int(studies)):
        old, new, both, again = study(np.random.default_rng(seed))
        first = RamanClassifier(**options).fit(old)
        adapting = {"pretrained": first.checkpoint_, "mixtures": False}
        for route, estimator in {
            "plain": first,
            "--from, new patients": RamanClassifier(**adapting).fit(new),
            "--from, old and new spectra": RamanClassifier(**adapting).fit(both),
            "--finetune, old patients measured again and new ones": RamanClassifier(**options).fit(
                old, finetune=[again]
            ),
        }.items():
            found[route].append(
                [estimator.card.validation["accuracy"], *estimator.card.validation["accuracy_interval"]]
            )
    for route, values in found.items():
        accuracy, low, high = np.transpose(values)
        above, below = np.sum(low > 1 / LABELS), np.sum(high < 1 / LABELS)
        print(f"{route}: mean {accuracy.mean():.1%}; of {studies} intervals, {above} above chance and {below} below")


if __name__ == "__main__":
    main(*sys.argv[1:])
