"""What a checkpoint and a model file keep of the training spectra: averages of similar ones."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from ramankit.export import Checkpoint
from ramankit.models.preprocessing.baseline import Baseline
from ramankit.models.preprocessing.snv import snv
from ramankit.spectra import Spectra
from ramankit.train.data import Labelled

EXEMPLARS = 2048
EXEMPLARS_PER_CLASS = 48
AVERAGED = 3  # At least, so that an average is neither one noisy spectrum nor a copy of one
SHOWN_PER_CLASS = 6


def exemplars_of(stages: Sequence[Labelled]) -> tuple[Tensor, Tensor]:
    """Averages of a spectrum and its nearest neighbours in its class, scaled, and their classes."""
    random = np.random.default_rng(0)
    classes = len(stages[-1].classes)
    wanted = int(np.clip(EXEMPLARS // classes, 4, EXEMPLARS_PER_CLASS))
    averages, targets = [], []
    for target in range(classes):
        for data in stages:
            rows = random.permutation(np.flatnonzero(data.targets == target))[: 4 * wanted]
            if len(rows):
                spectra = data.take(rows).scaled()
                distances = torch.cdist(spectra[: -(-wanted // len(stages))], spectra)
                nearest = distances.topk(min(AVERAGED, len(rows)), largest=False).indices.sort().values.unique(dim=0)
                averages.append(spectra[nearest].mean(1))
                targets += [target] * len(nearest)
    return torch.cat(averages), torch.tensor(targets)


def with_exemplars(data: Labelled, pretrained: Checkpoint) -> Labelled:
    """The new spectra, then the pretrained model's exemplars, which stand in for its training data."""
    intensities = np.concatenate([data.intensities, pretrained.exemplars.numpy()])
    targets = np.concatenate([data.targets, pretrained.exemplar_classes.numpy()])
    return Labelled(data.axis, data.classes, intensities, targets)


def cluster_weights(features: Tensor, most: int) -> Tensor:
    """The weights [clusters, spectra] that average each of at most `most` k-means clusters."""
    count = min(most, len(features) // 2)
    if count < 2:
        return torch.full((1, len(features)), 1 / len(features))
    with warnings.catch_warnings(action="ignore"):  # Copies of a spectrum leave clusters empty, which is harmless.
        distances = torch.from_numpy(KMeans(count, n_init=1, random_state=0).fit_transform(features.numpy()))
    members = one_hot(distances.argmin(1), count).scatter(0, distances.topk(AVERAGED, 0, largest=False).indices, 1)
    return normalize(members.T.float(), p=1)


def baseline_corrected(spectra: Tensor) -> Tensor:
    """With the tallest band at 1."""
    corrected: Tensor = spectra - Baseline(spectra.shape[1])(spectra)
    return corrected / corrected.amax(1, keepdim=True).clamp(min=1e-6)


def references_to_show(exemplars: Tensor, targets: Tensor, data: Labelled) -> Spectra:
    """A few baseline-corrected averages of each class, for overlays."""
    corrected = baseline_corrected(exemplars)
    blocks = [corrected[targets == target] for target in range(len(data.classes))]
    means = [cluster_weights(snv(block), SHOWN_PER_CLASS) @ block if len(block) else block for block in blocks]
    labels = np.repeat(data.classes, [len(block) for block in means]).tolist()
    return Spectra(data.axis, torch.cat(means).numpy(), labels)
