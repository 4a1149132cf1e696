"""The averages of like spectra that fill the library and centre the kernel, and the kernel's weights."""

import warnings
from collections.abc import Callable

import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from ramankit.models.blend import Blend
from ramankit.models.kernel import Kernel

REFERENCES = 256  # In all, unless there are more classes
AVERAGED = 3  # At least, so that a reference is neither one noisy spectrum nor a copy of one
SPECTRA_PER_REFERENCE = 40  # At most
RIDGES = (0.3, 0.03, 0.003)  # From the most cautious
USUAL_SQUARED_DISTANCE = 1.25  # Between two spectra, as the kernel sees them


def for_each_class(targets: Tensor) -> int:
    counts = targets.bincount()
    return max(1, min(REFERENCES // len(counts), int(counts.max()) // 2))


def sample(rows: Tensor, targets: Tensor, replayed: Tensor, size: int) -> Tensor:
    """As many of each class's `rows` as its `size` references can use."""
    rows = rows[torch.randperm(len(rows))]
    cells = 2 * targets[rows] + replayed[rows]
    return torch.cat([rows[cells == cell][: SPECTRA_PER_REFERENCE * size] for cell in cells.unique()])


def fill(model: Blend, spectra: Tensor, targets: Tensor, replayed: Tensor) -> None:
    """`replayed` marks the exemplars of an earlier model. They get half of a class's places if it has new spectra."""
    library, kernel, bands = model.library, model.kernel, model.views.bands(spectra)
    features, rooted = library.unmoved_features(model.views(bands, "levelled")), model.views(bands, "rooted")
    both, references = torch.cat([features, rooted], 1), []
    for target in range(kernel.head.out_features):
        parts = [rows for old in (False, True) if (rows := (targets == target) & (replayed == old)).any()]
        found = torch.cat([_clusters(features[rows], library.size // len(parts)) @ both[rows] for rows in parts])
        references.append(found[torch.arange(library.size) % len(found)])
    matched, centres = torch.cat(references).split([features.shape[1], rooted.shape[1]], 1)
    library.references = normalize(matched).T.contiguous()
    variance, kernel.origin = torch.var_mean(rooted, 0)
    kernel.scale = (USUAL_SQUARED_DISTANCE / (2 * variance.sum() + 1e-6)).sqrt()
    kernel.centres = kernel.placed(centres).T.contiguous()


def regression(kernel: Kernel, rooted: Tensor, targets: Tensor) -> Callable[[float], dict[str, Tensor]]:
    """Kernel ridge regression on the centres alone (Nyström's method), as a function of the ridge."""
    nearness, among_centres = (kernel.nearness(x).double() for x in (kernel.placed(rooted), kernel.centres.T))
    gram = nearness.T @ nearness + 1e-3 * torch.eye(len(among_centres))  # A small class repeats its centres.
    wanted = nearness.T @ one_hot(targets, kernel.head.out_features).double()
    return lambda ridge: {"head.weight": torch.linalg.solve(gram + ridge * among_centres, wanted).T}


def _clusters(features: Tensor, most: int) -> Tensor:
    """The weights [clusters, spectra] that average each cluster."""
    count = min(most, len(features) // 2)
    if count < 2:
        return torch.full((1, len(features)), 1 / len(features))
    with warnings.catch_warnings(action="ignore"):  # Copies of a spectrum leave clusters empty, which is harmless.
        distances = torch.from_numpy(KMeans(count, n_init=1, random_state=0).fit_transform(features.numpy()))
    members = one_hot(distances.argmin(1), count).scatter(0, distances.topk(AVERAGED, 0, largest=False).indices, 1)
    return normalize(members.T.float(), p=1)
