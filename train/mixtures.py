"""Build a model's unmixer, and measure whether its classes can be unmixed at all."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor

from ramankit.export import Checkpoint
from ramankit.models.preprocessing.baseline import Baseline
from ramankit.models.preprocessing.linear_bandpass import BandPass
from ramankit.models.preprocessing.scaling import min_max
from ramankit.models.unmixing import MOST_FITTED_WHOLE, Unmixer
from ramankit.train.compute import reproducible
from ramankit.train.data import Labelled
from ramankit.train.robust.augmentation import Augmenter, Limits
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds

FEWEST_POINTS = 64
CHUNK = 256

REFERENCES_PER_CLASS = (3, 8)  # The limit where the classes are many, and where they are few
CLUSTERED = 300  # Spectra of a class, at most
SAME_CLUSTER = 0.25  # Ward's distance between features of unit length, up to which spectra are always averaged
RAREST_CLUSTER = 0.1  # Of its class. A rarer one is often contaminated or mislabelled.
WEAKEST_CLUSTER = 0.5  # Of the longest mean of its class. Noise averages out, so a short mean had few bands.

PURE_AS_MIXTURE = 0.005  # The share of held-out pure spectra that may be called a mixture, beside one more
LEAST_NAMED, LEAST_NAMED_SIMULATED = 0.85, 0.5  # The share of sums in which both classes must be named
LARGE_LIBRARY = 128  # Classes. A larger one misses sums because its limits are strict, and not for subtle classes.
MANY_REPEATS = 20  # Spectra of a class, from which a library is judged by its own, as a trained model is
SUMS_WITH_A_THIRD = 0.05  # The share of sums of held-out spectra that may be given a component that is not in them
LEAKAGES = (0.005, 0.02)  # For a trained model: the second, if too many held-out spectra pass for mixtures at the first
SUMS = 300
LIBRARY_HELD_OUT = 1000  # Spectra, at which a library tries no further fold
REMEASURED = Limits(axis_error=1.0, blur=2.0, response=0.2, fluorescence=0.0, contamination=0.0, noise=0.02, spikes=0.0)

Features = NDArray[np.float32]


class Unmixing(NamedTuple):
    unmixer: Unmixer | None
    record: dict[str, Any] | None  # For the card
    mixed: NDArray[np.bool_]  # The spectra that were called a mixture when held out


class Trial(NamedTuple):
    """Spectra, and the unmixer to try on them."""

    unmixer: Unmixer
    scaled: Tensor
    targets: Tensor  # [spectra], or [spectra, 2] for sums


class Candidates(NamedTuple):
    """Of each spectrum, the most certain first."""

    classes: Tensor
    t: Tensor
    clutter: Tensor  # [spectra]


@torch.no_grad()
def fit_unmixer(
    data: Labelled, settings: Settings, pretrained: Checkpoint | None, folds: NDArray[np.int64] | None = None
) -> Unmixing:
    """An unmixer, unless sums of pure spectra do not come apart. `settings.mixtures` overrules that.

    `folds` holds spectra out, with -1 for never. A library passes none. Where most classes have nothing held out,
    the sums are of simulated remeasurements.
    """
    earlier = (pretrained.card.mixtures if pretrained else None) or {}
    wanted = earlier.get("enabled") if settings.mixtures is None and earlier.get("chosen") else settings.mixtures
    mixed = np.zeros(len(data), bool)
    if settings.recipe == "paper" or len(data.classes) < 2 or len(data.axis) < FEWEST_POINTS:
        return Unmixing(None, None, mixed)
    if wanted is False:
        return Unmixing(None, {"enabled": False, "chosen": True}, mixed)

    is_library = folds is None
    pretrained = None if is_library else pretrained  # A library's `data` has all its references, old and new.
    references = References(data, pretrained)
    unmixer = references.unmixer(np.ones(len(data), bool))
    folds = _library_folds(data, settings.seed) if folds is None else folds
    parts = {number: data.take(folds == number) for number in np.unique(folds[folds >= 0])}
    trials = [
        Trial(references.unmixer(folds != number), part.scaled(), torch.from_numpy(part.targets))
        for number, part in parts.items()
    ]
    held_out = np.bincount(data.targets[folds >= 0], minlength=1)
    simulated = 2 * int((held_out >= (MANY_REPEATS if is_library else 1)).sum()) <= len(data.classes)
    old = pretrained.unmixer if pretrained and simulated else None  # Nothing shows how most of its classes fare.
    if old:
        unmixer.least_t, unmixer.mixture_t = max(unmixer.least_t, old.least_t), max(unmixer.mixture_t, old.mixture_t)
    allowed, evidence = 1 + int(PURE_AS_MIXTURE * held_out.sum()), np.zeros(len(data), np.float32)
    for leakage in [old.leakage if old else 0.0] if simulated else LEAKAGES:
        unmixer.leakage = leakage
        for number, trial in zip(parts, trials, strict=True):
            trial.unmixer.leakage = leakage
            found = _candidates(trial)
            evidence[folds == number] = found.t[:, 1] / found.clutter
        if (evidence > unmixer.mixture_t).sum() <= allowed:
            break

    with reproducible(settings.seed, torch.device("cpu")):
        baseline = Baseline(len(data.axis))
        if simulated:
            trials = [_remeasured(unmixer, data, pretrained, baseline)]
        sums = [each for trial in trials if (each := _sums(trial, SUMS // len(trials), baseline))]
    unmixer.mixture_t = max([unmixer.mixture_t, *np.sort(evidence)[:-allowed][-1:].tolist()])
    if sums and not simulated:
        spurious = float(torch.cat([_spurious(each) for each in sums]).quantile(1 - SUMS_WITH_A_THIRD))
        unmixer.least_t = float(np.clip(spurious, unmixer.least_t, unmixer.mixture_t))

    scores, mixed = _score(sums, unmixer), evidence > unmixer.mixture_t
    if simulated:  # That cannot overturn what held-out spectra showed for a pretrained model.
        named = scores["both_named"] >= LEAST_NAMED_SIMULATED or (is_library and len(data.classes) > LARGE_LIBRARY)
        comes_apart = named and (is_library or earlier.get("enabled", True))
    else:
        comes_apart = scores["both_named"] >= LEAST_NAMED
    enabled = bool(wanted or comes_apart)
    record = {
        "enabled": enabled,
        "chosen": wanted is not None,
        "simulated": simulated,
        **scores,
        "pure": int(held_out.sum()),
        "pure_as_mixture": round(float(mixed.sum() / held_out.sum()), 4) if held_out.any() else None,
        "mixture_t": round(unmixer.mixture_t, 2),
        "least_t": round(unmixer.least_t, 2),
        "leakage": unmixer.leakage,
    }
    return Unmixing(unmixer if enabled else None, record, mixed & enabled)


def describe_unmixing(record: dict[str, Any]) -> str:
    """One line for the user."""
    if "sums" not in record:
        return "mixtures are not reported, as asked"
    source = "simulated remeasurements" if record["simulated"] else "held-out spectra"
    finding = f"both classes were named in {record['both_named']:.0%} of {record['sums']} sums of two {source}"
    if record["enabled"]:
        return f"mixtures are reported: {finding}"
    if record["simulated"] and record["both_named"] >= LEAST_NAMED_SIMULATED:
        return "mixtures are not reported, as in the model that was adapted; --mixtures overrules this"
    return f"mixtures are not reported, because the classes do not come apart: {finding}; --mixtures overrules this"


class References:
    """Each class's references: the means of clusters of its spectra, and any that a pretrained model had."""

    def __init__(self, data: Labelled, pretrained: Checkpoint | None) -> None:
        self.data, self.step = data, data.step
        self.most = int(np.clip(MOST_FITTED_WHOLE // len(data.classes), *REFERENCES_PER_CLASS))
        self.bandpass = BandPass(len(data.axis), self.step)
        self.features = self._features(torch.from_numpy(data.intensities))
        self.earlier = self._by_class(self.features[:0], data.targets[:0])
        if pretrained and (old := pretrained.unmixer):
            self.earlier = self._by_class(_unit(old.references.float().numpy()), old.classes.numpy())
        elif pretrained:
            blocks = self._by_class(self._features(pretrained.exemplars), pretrained.exemplar_classes.numpy())
            self.earlier = [_cluster_means(block, self.most) for block in blocks]

    def unmixer(self, rows: NDArray[np.bool_]) -> Unmixer:
        blocks = []
        for new, old in zip(self._by_class(self.features[rows], self.data.targets[rows]), self.earlier, strict=True):
            both = np.concatenate([old, _cluster_means(new, self.most)])
            blocks.append(_cluster_means(both, self.most) if len(both) > self.most and len(new) else both)
        references = np.concatenate(blocks)
        unmixer = Unmixer(len(self.data.axis), self.step, len(blocks), len(references))
        levels = 127 * references / np.abs(references).max(1, keepdims=True).clip(1e-12)
        unmixer.references.copy_(torch.from_numpy(levels.round()))
        unmixer.classes.copy_(torch.repeat_interleave(torch.tensor([len(block) for block in blocks])))
        return unmixer.eval()

    def _features(self, spectra: Tensor) -> Features:
        return torch.cat([self.bandpass(min_max(chunk)) for chunk in spectra.split(CHUNK)]).numpy()

    def _by_class(self, features: Features, targets: NDArray[Any]) -> list[Features]:
        counts = np.bincount(targets, minlength=len(self.data.classes))
        return np.split(features[targets.argsort(kind="stable")], counts.cumsum()[:-1])


def _cluster_means(features: Features, most: int) -> Features:
    """By Ward's method."""
    if len(features) < 2:
        return features
    features = features[:: -(-len(features) // CLUSTERED)]
    tree = linkage(features, "ward")
    clusters = fcluster(tree, max(SAME_CLUSTER, tree[-most, 2] if len(features) > most else 0), "distance")
    sizes = np.bincount(clusters)
    means = np.stack([features[clusters == k].mean(0) for k in np.flatnonzero(sizes >= RAREST_CLUSTER * len(features))])
    lengths = np.linalg.norm(means, axis=1)
    return _unit(means[lengths >= WEAKEST_CLUSTER * lengths.max()])


def _unit(features: Features) -> Features:
    return np.asarray(features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12))


def _library_folds(data: Labelled, seed: int) -> NDArray[np.int64]:
    """Three folds, or as few as hold out enough."""
    folds = assign_folds(data.targets, data.groups, 3, seed)
    last = np.searchsorted(np.bincount(folds[folds >= 0]).cumsum(), LIBRARY_HELD_OUT)
    return np.where(folds <= last, folds, -1)


def _candidates(trial: Trial) -> Candidates:
    chunks = []
    for chunk in trial.scaled.split(CHUNK):
        fit = trial.unmixer.fit(chunk)
        t, places = fit.t[:, 0].sort(descending=True)
        chunks.append((fit.classes.expand(len(chunk), -1).gather(1, places), t, fit.clutter.flatten()))
    return Candidates(*map(torch.cat, zip(*chunks, strict=True)))


def _remeasured(unmixer: Unmixer, data: Labelled, pretrained: Checkpoint | None, baseline: Baseline) -> Trial:
    spectra, targets = torch.from_numpy(data.intensities), torch.from_numpy(data.targets)
    if pretrained:
        spectra, targets = torch.cat([spectra, pretrained.exemplars]), torch.cat([targets, pretrained.exemplar_classes])
    rows = torch.randint(len(spectra), (SUMS,))
    scaled = min_max(spectra[rows])
    below = baseline(scaled)
    again = Augmenter(torch.from_numpy(data.axis), REMEASURED).measure(scaled - below, below, torch.ones(SUMS, 1))
    return Trial(unmixer, min_max(again), targets[rows])


def _sums(trial: Trial, count: int, baseline: Baseline) -> Trial | None:
    """Sums of two spectra of different classes, with equally tall bands."""
    rows = torch.randperm(len(trial.targets))[: 2 * count]
    trial = Trial(trial.unmixer, trial.scaled[rows], trial.targets[rows])
    right = _candidates(trial).classes[:, 0] == trial.targets  # What is not recognised alone cannot be in a sum.
    scaled, targets = trial.scaled[right], trial.targets[right]
    pairs = torch.nonzero(targets[:, None] < targets)
    if not len(pairs):
        return None
    pairs = pairs[torch.randperm(len(pairs))[:count]]
    scaled = scaled / (scaled - baseline(scaled)).amax(1, keepdim=True).clamp(min=1e-6)
    return Trial(trial.unmixer, min_max(scaled[pairs].sum(1)), targets[pairs])


def _spurious(sums: Trial) -> Tensor:
    """For each sum, the highest t of a class that is not in it."""
    classes, t, _ = _candidates(sums)
    return (t * (classes[:, :, None] != sums.targets[:, None]).all(2)).amax(1)


def _score(sums: list[Trial], limits: Unmixer) -> dict[str, float]:
    """How the sums come apart, with the least t values of `limits`."""
    outcomes = [torch.zeros(0, 3)]
    for unmixer, scaled, targets in sums:
        unmixer.least_t, unmixer.mixture_t = limits.least_t, limits.mixture_t
        present = unmixer(scaled).shares > 0
        both, found = present.gather(1, targets).all(1), present.sum(1)
        outcomes.append(torch.stack([both, both & (found == 2), found < 2], 1).float())
    shares = torch.cat(outcomes).mean(0).nan_to_num().double().round(decimals=4).tolist()
    names = "both_named", "exactly_right", "passed_as_pure"
    return {"sums": sum(map(len, outcomes)), **dict(zip(names, shares, strict=True))}
