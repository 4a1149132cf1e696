"""What each ingredient of the robust recipe contributes, on the training files alone; rewrites its table in the docs.

python benchmarks/ablation.py DATA

Each set gives up a quarter of its groups, and every fourth class to stand for unknown materials. The held-out spectra
are scored as measured and after changes simulated here, by other code than the recipe's augmentation.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from documenting import markdown, replace_table
from scipy.ndimage import gaussian_filter1d, grey_opening
from sklearn.metrics import roc_auc_score

from ramankit.models import views
from ramankit.models.identifier import min_max
from ramankit.spectra import read
from ramankit.train import recipes
from ramankit.train.data import gather, split
from ramankit.train.robust import recipe, teaching
from ramankit.train.robust.augmentation import Limits
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds

TASKS = ("polymers", "minerals", "melanoma")
COLUMNS = ("as measured", "axis, resolution", "response, fluorescence", "weak, dirty", "AUROC")
STEPS = 640  # For the single networks


class Problem:
    def __init__(self, folder, task):
        data = gather([read(folder / task / "train.csv.gz")])
        known = [name for number, name in enumerate(data.classes) if number % 4 != 3]
        targets = np.array([known.index(name) if name in known else -1 for name in data.classes])[data.targets]
        held_out = assign_folds(data.targets, data.groups, 4, seed=2) == 0
        self.training = replace(data, classes=tuple(known), targets=targets).take(~held_out & (targets >= 0))
        rows = np.tile(np.flatnonzero(held_out & (targets >= 0)), 5)
        dirt = gather([read(folder / TASKS[task == TASKS[0]] / "train.csv.gz")]).intensities
        self.truth, self.known = targets[rows], conditions(data.intensities[rows], data.axis, dirt)
        self.unknown = conditions(data.intensities[targets < 0], data.axis, dirt)

    def train(self, **settings):
        return recipes.train([split(self.training, 0)], Settings(**settings)).scorer

    def train_one_network(self, **settings):
        with patch.object(teaching, "usual_steps", lambda *_: STEPS):
            return self.train(model="bandnet", **settings)

    @torch.no_grad()
    def score(self, scorer):
        known, unknown = ([scorer(min_max(rows)) for rows in sets] for sets in (self.known, self.unknown))
        novelty = [torch.cat([novelty for _, novelty in outputs]) for outputs in (known, unknown)]
        auroc = roc_auc_score([0] * len(novelty[0]) + [1] * len(novelty[1]), torch.cat(novelty))
        return [*(np.mean(logits.argmax(1).numpy() == self.truth) for logits, _ in known), auroc]


def conditions(rows, axis, dirt):
    random, place = np.random.default_rng(0), np.linspace(0, 1, len(axis))
    uniform = partial(random.uniform, size=(len(rows), 1))
    bands = rows - gaussian_filter1d(grey_opening(rows, (1, 101)), 25)
    bands /= bands.max(1, keepdims=True)

    axes = axis + uniform(-10, 10) + uniform(-8, 8) * (place - 0.5)
    blurs = uniform(0.1, 8)[:, 0] / (axis[1] - axis[0])
    moved = [gaussian_filter1d(np.interp(x, axis, row), blur) for x, row, blur in zip(axes, rows, blurs, strict=True)]
    gains = [np.interp(place, np.linspace(0, 1, 5), random.lognormal(0, 0.5, 5) * [1, 1, 1, 0.2, 0.03]) for _ in rows]
    glow = uniform(0, 20) * np.exp(-place * uniform(1, 4)) * (1 + 0.01 * np.sin(place * uniform(60, 200)))
    dirt = min_max(torch.from_numpy(random.choice(dirt, len(rows)))).numpy()
    dirty = bands + uniform(0, 3) * dirt + uniform(0, 0.4) * random.standard_normal(rows.shape)
    dirty[np.arange(len(rows)), random.integers(len(axis), size=len(rows))] += uniform(0, 5)[:, 0]
    return [torch.tensor(np.array(x), dtype=torch.float32) for x in (rows, moved, bands * gains + glow, dirty)]


def limits(**changes):
    return patch.object(recipe, "Limits", partial(Limits, **changes))


def lesson(**changes):
    return patch.dict(teaching.LESSONS, levelled=replace(teaching.LESSONS["levelled"], **changes))


def without_members(scorer, *members):
    scorer = deepcopy(scorer)
    for view, kind in members:
        scorer.committees[view].trust[recipe.MEMBERS.index(kind)] = 0
    return scorer


def unlevelled(self, spectra):
    return dict.fromkeys(views.VIEWS, views.standardised(spectra - self.baseline(spectra)))


ONE_NETWORK = {
    "one levelled network, 640 steps": nullcontext(),
    "the same, another seed": nullcontext(),
    "- all augmentation": lesson(strength=0),
    **{f"- {name.replace('_', ' ')}": limits(**{name: 0}) for name in vars(Limits())},
    "- impostors": lesson(impostors=0),
    "- levelling": patch.object(views.Views, "forward", unlevelled),
    "- baseline removal": patch.object(views, "Baseline", lambda _: torch.zeros_like),
}
BLEND = {
    "the whole recipe": [],
    "- discriminants": [("levelled", "discriminant"), ("plain", "discriminant")],
    "- plain view": [("plain", "networks"), ("plain", "discriminant")],
    "- levelled networks' vote": [("levelled", "networks")],
}


@cache
def problem_of(folder, task):
    torch.set_num_threads(1)
    return Problem(Path(folder), task)


def trial(folder, name, task):
    """The scores of the rows that one training gives."""
    problem = problem_of(folder, task)
    if name in BLEND:
        scorer = problem.train()
        scores = {row: problem.score(without_members(scorer, *members)) for row, members in BLEND.items()}
    else:
        with ONE_NETWORK[name]:
            scores = {name: problem.score(problem.train_one_network(seed=int("another seed" in name)))}
    print(task, {row: np.round(values, 3).tolist() for row, values in scores.items()}, flush=True)
    return scores


def main(folder):
    jobs = list(product([next(iter(BLEND)), *ONE_NETWORK], TASKS))
    table = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for scores in pool.map(partial(trial, folder), *zip(*jobs, strict=True)):
            for row, values in scores.items():
                table[row].append(values)
    rows = [[row, *(f"{100 * value:.1f}" for value in np.mean(scores, 0))] for row, scores in table.items()]
    replace_table("robust.md", "ablation", markdown(["", *COLUMNS], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
