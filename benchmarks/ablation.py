"""What each ingredient of the robust recipe contributes, on the training files alone; rewrites its table in the docs.

python benchmarks/ablation.py DATA

Twice over, each set gives up a quarter of its groups, and every fourth class to stand for unknown materials. The
held-out spectra are scored as measured and after changes simulated here, by other code than the recipe's augmentation.
The last two columns are a real change, to melanoma's 60 adapting spectra, and simulated strains that differ little.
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
from ramankit.models.blend import MEMBERS
from ramankit.models.preprocessing.scaling import min_max
from ramankit.spectra import read
from ramankit.train import recipes
from ramankit.train.data import gather, split
from ramankit.train.robust import recipe, teaching, threshold
from ramankit.train.robust.augmentation import Limits
from ramankit.train.settings import Settings
from ramankit.train.simulation import simulate_cultures
from ramankit.train.splitting import assign_folds

TASKS = ("polymers", "minerals", "melanoma")
CONDITIONS = ("as measured", "axis", "resolution", "response", "fluorescence", "noise", "pigment", "cosmic rays")
COLUMNS = ("accuracy", *CONDITIONS, "blanks refused", "unknowns", "surface", "strains")
PROBLEMS = [*product(TASKS, (0, 1)), ("surface", 0), ("strains", 0)]


class Problem:
    def __init__(self, folder, task, part):
        data = gather([read(folder / task / "train.csv.gz")])
        known = [name for number, name in enumerate(data.classes) if number % 4 != 3 - 2 * part]
        targets = np.array([known.index(name) if name in known else -1 for name in data.classes])[data.targets]
        held_out = assign_folds(data.targets, data.groups, 4, seed=2) == part
        self.training = replace(data, classes=tuple(known), targets=targets).take(~held_out & (targets >= 0))
        rows = np.tile(np.flatnonzero(held_out & (targets >= 0)), 5)
        dirt = gather([read(folder / TASKS[task == TASKS[0]] / "train.csv.gz")]).intensities
        self.truth, self.known = targets[rows], conditions(data.intensities[rows], data.axis, dirt)
        self.unknown = conditions(data.intensities[targets < 0], data.axis, dirt)
        self.blanks = cosmic_rays(2000, len(data.axis))

    @torch.no_grad()
    def score(self, scorer):
        known, unknown = ([scorer(min_max(x)) for x in part] for part in (self.known, self.unknown))
        familiar, foreign = (torch.cat([novelty for _, novelty in outputs]) for outputs in (known, unknown))
        right = np.array([logits.argmax(1).numpy() == self.truth for logits, _ in known])
        return [
            right.mean(),
            *np.mean(right & (familiar <= threshold.USUAL).numpy().reshape(right.shape), 1),
            np.mean(scorer(min_max(self.blanks))[1].numpy() > threshold.USUAL),
            roc_auc_score([0] * len(familiar) + [1] * len(foreign), torch.cat([familiar, foreign])),
        ]


class Transfer:
    def __init__(self, training, others):
        self.training = gather([training])
        self.others = gather([others], self.training.axis, self.training.classes)

    @torch.no_grad()
    def score(self, scorer):
        logits, _ = scorer(min_max(torch.from_numpy(self.others.intensities)))
        return [np.mean(logits.argmax(1).numpy() == self.others.targets)]


def train(problem, **settings):
    return recipes.train([split(problem.training, 0)], Settings(**settings))


def conditions(rows, axis, dirt):
    random, place = np.random.default_rng(0), np.linspace(0, 1, len(axis))
    uniform = partial(random.uniform, size=(len(rows), 1))
    bands = rows - gaussian_filter1d(grey_opening(rows, (1, 101)), 25)
    bands /= bands.max(1, keepdims=True)

    axes = axis + uniform(-20, 20) + uniform(-8, 8) * (place - 0.5)
    moved = [np.interp(x, axis, row) for x, row in zip(axes, rows, strict=True)]
    blurred = [gaussian_filter1d(row, random.uniform(4, 12) / (axis[1] - axis[0])) for row in rows]
    gains = [np.interp(place, np.linspace(0, 1, 5), random.lognormal(0, 0.5, 5) * [1, 1, 1, 0.2, 0.03]) for _ in rows]
    glow = uniform(0, 20) * np.exp(-place * uniform(1, 4)) * (1 + 0.01 * np.sin(place * uniform(60, 200)))
    noisy = bands + uniform(0, 0.5) * random.standard_normal(rows.shape)
    faded = bands * gains / np.max(bands * gains, 1, keepdims=True) + uniform(0, 0.05) * random.normal(size=rows.shape)
    rays = np.zeros(rows.shape)
    np.put_along_axis(rays, random.integers(len(axis), size=(len(rows), 3)), 20 ** uniform(0, 1), 1)
    pigments = min_max(torch.from_numpy(random.choice(dirt, len(rows)))).numpy()
    pigmented = bands + 15 ** uniform(0, 1) * np.array([np.interp(2 * place, place, x) for x in pigments])
    changed = rows, moved, blurred, faded, bands + glow, noisy, pigmented, bands + gaussian_filter1d(rays, 0.6)
    return [torch.tensor(np.array(x), dtype=torch.float32) for x in changed]


def cosmic_rays(count, points):
    """Nothing but noise and one cosmic ray."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((count, points)) * 10 ** random.uniform(-2.5, -1, (count, 1))
    rows[np.arange(count), random.integers(points, size=count)] += 1
    return torch.tensor(gaussian_filter1d(rows, 0.6), dtype=torch.float32)


def limits(**changes):
    return patch.object(recipe, "Limits", partial(Limits, **changes))


def lesson(**changes):
    return patch.dict(teaching.LESSONS, levelled=replace(teaching.LESSONS["levelled"], **changes))


def without(trained, *parts):
    """The other members take over the share of those that go."""
    scorer = deepcopy(trained.scorer)
    if parts == ("axis correction",):
        scorer.library.costs *= 1000
    else:
        scorer.trust[[MEMBERS.index(part) for part in parts]] = 0
        scorer.trust /= 1 - sum(trained.card.training[part] for part in parts)
    return scorer


def unlevelled(self, bands, view):
    return views.standardised(bands)


BLEND = {
    "the whole recipe": [],
    "- axis correction": ["axis correction"],
    "- levelled networks' vote": ["levelled_networks"],
    "- kernel": ["kernel"],
    "- library's vote": ["library"],
    "- plain networks": ["plain_networks"],
    "- discriminants": ["levelled_discriminant", "plain_discriminant"],
}
RETRAINED = {"the whole recipe, another seed": nullcontext(), "- response": limits(response=0)}
ONE_NETWORK = {
    "one levelled network": nullcontext(),
    "the same, another seed": nullcontext(),
    **{f"- {name.replace('_', ' ')}": limits(**{name: 0}) for name in vars(Limits()) if name != "response"},
    "- impostors": lesson(impostors=0),
    "- levelling": patch.object(views.Views, "forward", unlevelled),
    "- baseline removal": patch.object(views.Views, "bands", lambda _, spectra: spectra),
}


@cache
def problem_of(folder, task, part):
    torch.set_num_threads(1)
    if task == "surface":
        return Transfer(*(read(Path(folder) / f"melanoma/{name}.csv.gz") for name in ("train", "finetune")))
    if task == "strains":
        return Transfer(simulate_cultures(6), simulate_cultures(800, each=1, seed=1))
    return Problem(Path(folder), task, part)


def trial(folder, name, which):
    """The scores of the rows that one training gives."""
    problem = problem_of(folder, *which)
    if name in BLEND:
        trained = train(problem)
        scores = {row: problem.score(without(trained, *parts)) for row, parts in BLEND.items()}
    else:
        with (RETRAINED | ONE_NETWORK)[name]:
            model = "bandnet" if name in ONE_NETWORK else None
            scores = {name: problem.score(train(problem, model=model, seed=int("another seed" in name)).scorer)}
    print(*which, {row: np.round(values, 3).tolist() for row, values in scores.items()}, flush=True)
    return scores


def main(folder):
    jobs = list(product([next(iter(BLEND)), *RETRAINED, *ONE_NETWORK], PROBLEMS))
    table = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for scores in pool.map(partial(trial, folder), *zip(*jobs, strict=True)):
            for row, values in scores.items():
                table[row].append(values)
    means = {row: [*np.mean(real, 0), *surface, *strains] for row, (*real, surface, strains) in table.items()}
    rows = [[row, *(f"{100 * value:.1f}" for value in values)] for row, values in means.items()]
    replace_table("robust.md", "ablation", markdown(["", *COLUMNS], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
