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
# The share of sums in which both classes, and no other, must be named. A large library misses some for their relatives.
LEAST_NAMED, LEAST_NAMED_SIMULATED = 0.8, 0.5
MANY_REPEATS = 20  # Spectra of a class, from which a library is judged by its own, as a trained model is
SUMS = 300
LIBRARY_HELD_OUT = 1000  # Spectra, at which a library tries no further fold
REMEASURED = Limits(axis_error=1.0, blur=2.0, response=0.2, fluorescence=0.0, contamination=0.0, noise=0.02, spikes=0.0)

Features = NDArray[np.float32]


class Unmixing(NamedTuple):
    unmixer: Unmixer | None
    record: dict[str, Any] | None  # For the card
    mixed: NDArray[np.bool_]  # The spectra that were called a mixture when held out


class Trial(NamedTuple):
    """Pure spectra, and an unmixer that was built without them."""

    unmixer: Unmixer
    scaled: Tensor
    targets: Tensor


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

    references, is_library = References(data, pretrained), folds is None
    unmixer = references.unmixer(np.ones(len(data), bool))
    if folds is None:
        folds = assign_folds(data.targets, data.groups, 3, settings.seed)
        folds[np.isin(folds, np.flatnonzero(np.bincount(folds + 1)[1:-1].cumsum() >= LIBRARY_HELD_OUT) + 1)] = -1
    trials, evidence = [], np.zeros(len(data), np.float32)
    for number in np.unique(folds[folds >= 0]):
        part = data.take(held := folds == number)
        trials.append(Trial(references.unmixer(~held), part.scaled(), torch.from_numpy(part.targets)))
        evidence[held] = _strongest(trials[-1])[1]

    held_out = int((folds >= 0).sum())
    allowed = 1 + int(PURE_AS_MIXTURE * held_out)
    limit = max(unmixer.mixture_t, float(np.sort(evidence)[-1 - allowed]) if len(data) > allowed else 0.0)
    needed = MANY_REPEATS if is_library else 1
    speaks_for_all = 2 * int((np.bincount(data.targets[folds >= 0]) >= needed).sum()) > len(data.classes)
    if pretrained and pretrained.unmixer and not speaks_for_all:
        limit = max(limit, pretrained.unmixer.mixture_t)
    for each in (unmixer, *(trial.unmixer for trial in trials)):
        each.mixture_t = limit

    with reproducible(settings.seed, torch.device("cpu")):
        baseline = Baseline(len(data.axis))
        if not speaks_for_all:
            trials = [_remeasured(unmixer, data, pretrained, baseline)]
        outcomes = torch.cat([_unmix_sums(trial, SUMS // len(trials), baseline) for trial in trials]).float()
    named, as_pure = outcomes.mean(0).tolist() if len(outcomes) else (0.0, 1.0)
    # Simulation cannot overturn what held-out spectra showed for the pretrained model.
    by_simulation = named >= LEAST_NAMED_SIMULATED and (is_library or earlier.get("enabled", True))
    comes_apart = named >= LEAST_NAMED if speaks_for_all else by_simulation
    record = {
        "enabled": bool(wanted or comes_apart),
        "chosen": wanted is not None,
        "sums": len(outcomes),
        "sums_simulated": not speaks_for_all,
        "sums_named": round(named, 4),
        "sums_as_pure": round(as_pure, 4),
        "pure": held_out,
        "pure_as_mixture": round(float((evidence > limit).sum() / held_out), 4) if held_out else None,
        "least_t": round(limit, 2),
    }
    return Unmixing(unmixer, record, evidence > limit) if record["enabled"] else Unmixing(None, record, mixed)


def describe_unmixing(record: dict[str, Any]) -> str:
    """One line for the user."""
    if "sums" not in record:
        return "mixtures are not reported, as asked"
    source = "simulated remeasurements" if record["sums_simulated"] else "held-out spectra"
    finding = f"both classes were named in {record['sums_named']:.0%} of {record['sums']} sums of two {source}"
    if record["enabled"]:
        return f"mixtures are reported: {finding}"
    return f"mixtures are not reported, because the classes do not come apart: {finding}; --mixtures overrules this"


class References:
    """Each class's references: the means of clusters of its spectra, and any that a pretrained model had."""

    def __init__(self, data: Labelled, pretrained: Checkpoint | None) -> None:
        self.data, self.step = data, float(np.median(np.diff(data.axis)))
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


def _strongest(trial: Trial) -> tuple[Tensor, Tensor]:
    """For each spectrum, the class of its most certain component, and the t statistic of the next."""
    classes, evidence = [], []
    for chunk in trial.scaled.split(CHUNK):
        fit = trial.unmixer.fit(chunk)
        t, places = fit.t[:, 0].topk(2)
        classes.append(fit.classes.expand(len(chunk), -1).gather(1, places)[:, 0])
        evidence.append(t[:, 1])
    return torch.cat(classes), torch.cat(evidence)


def _remeasured(unmixer: Unmixer, data: Labelled, pretrained: Checkpoint | None, baseline: Baseline) -> Trial:
    spectra, targets = torch.from_numpy(data.intensities), torch.from_numpy(data.targets)
    if pretrained:
        spectra, targets = torch.cat([spectra, pretrained.exemplars]), torch.cat([targets, pretrained.exemplar_classes])
    rows = torch.randint(len(spectra), (SUMS,))
    scaled = min_max(spectra[rows])
    below = baseline(scaled)
    again = Augmenter(torch.from_numpy(data.axis), REMEASURED).measure(scaled - below, below, torch.ones(SUMS, 1))
    return Trial(unmixer, min_max(again), targets[rows])


def _unmix_sums(trial: Trial, count: int, baseline: Baseline) -> Tensor:
    """Sums of two classes with equally tall bands: whether just those two are named, and whether it passes as pure."""
    rows = torch.randperm(len(trial.targets))[: 2 * count]
    trial = Trial(trial.unmixer, trial.scaled[rows], trial.targets[rows])
    right = _strongest(trial)[0] == trial.targets  # What is not recognised alone cannot be recognised in a sum.
    scaled, targets = trial.scaled[right], trial.targets[right]
    pairs = torch.nonzero(targets[:, None] < targets)
    pairs = pairs[torch.randperm(len(pairs))[:count]]
    if not len(pairs):
        return torch.zeros(0, 2, dtype=torch.bool)
    scaled = scaled / (scaled - baseline(scaled)).amax(1, keepdim=True).clamp(min=1e-6)
    present = trial.unmixer(min_max(scaled[pairs].sum(1))).shares > 0
    found = present.sum(1)
    return torch.stack([present.gather(1, targets[pairs]).all(1) & (found == 2), found < 2], 1)
