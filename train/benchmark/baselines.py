"""The baselines: a support vector classifier, a random forest and PLS-DA.

scikit-learn fits them. Each is then restated as a module of tensors, so that it is checkpointed without pickle,
exported and scored exactly like a network.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from torch import Tensor, nn

from ramankit.export import Checkpoint
from ramankit.infer.benchmark.results import Point
from ramankit.models.networks.network import Cost, Network
from ramankit.models.preprocessing.baseline import Baseline
from ramankit.models.preprocessing.snv import snv
from ramankit.models.scorer import Scores
from ramankit.models.single import Single
from ramankit.train.data import Labelled
from ramankit.train.outcome import Trained, conclude
from ramankit.train.paper import fitted_single
from ramankit.train.recipes import Recipe
from ramankit.train.settings import Settings
from ramankit.train.splitting import validation_rows

KERNELS = ("linear", "rbf", "sigmoid")
DEPTHS: tuple[int | str, ...] = ("none", 10, 20)
GRIDS: dict[str, list[Point]] = {
    "svc": [{"C": c, "kernel": kernel} for c, kernel in product((0.1, 1, 10), KERNELS)],
    "forest": [{"trees": trees, "depth": depth} for trees, depth in product((100, 300, 500), DEPTHS)],
    "plsda": [{"components": count} for count in (2, 3, 4, 6, 8, 12, 16, 24, 32, 48)],
}
NETWORKS = {"svc": f"{__name__}:SupportVectors", "forest": f"{__name__}:Forest", "plsda": f"{__name__}:PLSDA"}
RESPONSE_SCALE = 5.0  # From PLS-DA's responses, which lie near 0 and 1, to logits


class Restated(Network):
    """A model whose tensors take their shapes from fitting, or from the checkpoint that is loaded into it."""

    precision: str
    present: Tensor  # [classes that were fitted, all classes], one-hot

    def fit(self, spectra: NDArray[np.float32], targets: NDArray[np.int64], point: Point, seed: int) -> None:
        raise NotImplementedError

    def shares(self, spectra: Tensor) -> Tensor:
        """Each fitted class's share of the votes."""
        raise NotImplementedError

    def forward(self, spectra: Tensor) -> Tensor:
        return (self.shares(spectra).float() @ self.present).clamp(min=1e-12).log()

    def keep(self, targets: NDArray[np.int64], **arrays: Any) -> None:
        arrays["present"] = np.eye(self.classes, dtype=np.float32)[np.unique(targets)]
        for name, array in arrays.items():
            self.register_buffer(name, torch.as_tensor(np.array(array)))

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for key, tensor in state.items():
            if "." not in (name := key.removeprefix(prefix)):  # A submodule loads its own.
                self.register_buffer(name, tensor)


class SupportVectors(Restated):
    """Each pair of classes casts a vote, as in libsvm."""

    precision = "float64"  # Rounding could turn a close vote.
    kernel: Tensor
    gamma: Tensor
    vectors: Tensor  # [vectors, points], in order of class
    counts: Tensor  # Of vectors, by class
    weights: Tensor  # [vectors, classes]: against each other class
    offsets: Tensor  # [classes, classes], above the diagonal

    def fit(self, spectra: NDArray[np.float32], targets: NDArray[np.int64], point: Point, seed: int) -> None:
        gamma = 1 / (spectra.shape[1] * spectra.var(dtype=np.float64))  # scikit-learn's default
        fitted = SVC(C=point["C"], kernel=point["kernel"], gamma=gamma).fit(spectra, targets)
        count = len(fitted.classes_)
        sign = -1 if count == 2 else 1  # scikit-learn turns libsvm's signs around for two classes.
        by_class = np.split(sign * fitted.dual_coef_.T, fitted.n_support_.cumsum()[:-1])
        offsets = np.zeros((count, count))
        offsets[np.triu_indices(count, 1)] = sign * fitted.intercept_
        self.keep(
            targets,
            kernel=KERNELS.index(str(point["kernel"])),
            gamma=gamma,
            vectors=fitted.support_vectors_,
            counts=fitted.n_support_,
            weights=np.concatenate([np.insert(rows, own, 0, axis=1) for own, rows in enumerate(by_class)]),
            offsets=offsets,
        )

    def shares(self, spectra: Tensor) -> Tensor:
        spectra, kernel, counts = spectra.double(), KERNELS[int(self.kernel)], self.counts.tolist()
        likeness = nn.functional.linear(spectra, self.vectors)
        if kernel == "rbf":
            lengths = spectra.norm(dim=1, keepdim=True).square() + self.vectors.norm(dim=1).square()
            likeness = (self.gamma * (2 * likeness - lengths)).exp()
        elif kernel == "sigmoid":
            likeness = (self.gamma * likeness).tanh()
        pulls = torch.stack(list(map(torch.matmul, likeness.split(counts, 1), self.weights.split(counts))), 1)
        first_wins = (pulls + pulls.transpose(1, 2) + self.offsets > 0).float()
        pairs = torch.ones(len(counts), len(counts)).triu(1)
        return ((first_wins * pairs).sum(2) + ((1 - first_wins) * pairs).sum(1)) / pairs.sum()

    def cost(self) -> Cost:
        products = self.vectors.numel() + self.weights.numel()
        return Cost(products, products)


class Forest(Restated):
    """All trees in one table of nodes, which every spectrum descends a level at a time. A leaf leads to itself."""

    precision = "float32"
    depth: Tensor
    roots: Tensor
    features: Tensor
    thresholds: Tensor
    branches: Tensor  # Left and right child of each node in turn
    verdicts: Tensor  # Each leaf's row in `mixtures`
    mixtures: Tensor  # The distinct class shares among the leaves

    def fit(self, spectra: NDArray[np.float32], targets: NDArray[np.int64], point: Point, seed: int) -> None:
        depth = None if point["depth"] == "none" else point["depth"]
        forest = RandomForestClassifier(point["trees"], max_depth=depth, random_state=seed)
        trees = [each.tree_ for each in forest.set_params(n_jobs=torch.get_num_threads()).fit(spectra, targets)]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        left, right, features, exact = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold")
        )
        leaves = left < 0
        branches = np.where(leaves, np.arange(len(left)), np.stack([left, right]) + np.repeat(roots, sizes))
        rounded = exact.astype(np.float32)
        shares = np.concatenate([tree.value[tree.children_left < 0, 0].astype(np.float32) for tree in trees])
        verdicts = np.zeros(len(left), np.int32)
        mixtures, verdicts[leaves] = np.unique(shares, axis=0, return_inverse=True)
        self.keep(
            targets,
            depth=max(tree.max_depth for tree in trees),
            roots=roots,
            features=features.clip(0),
            # Rounded down, a threshold sends every float32 the same way as the exact one.
            thresholds=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            branches=branches.T.ravel(),
            verdicts=verdicts,
            mixtures=mixtures,
        )

    def shares(self, spectra: Tensor) -> Tensor:
        nodes = self.roots.expand(spectra.shape[0], -1)
        for _ in range(int(self.depth)):
            nodes = self.branches[2 * nodes + (spectra.gather(1, self.features[nodes]) > self.thresholds[nodes])]
        return self.mixtures[self.verdicts[nodes]].mean(1)

    def cost(self) -> Cost:
        return Cost(len(self.thresholds), 0)


class PLSDA(Restated):
    """Partial least squares discriminant analysis, after baseline correction, SNV and mean centring."""

    precision = "float32"
    coefficients: Tensor  # [classes, points]
    intercepts: Tensor

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        self.baseline = Baseline(points)

    def preprocess(self, spectra: Tensor) -> Tensor:
        return snv(spectra - self.baseline(spectra))

    def fit(self, spectra: NDArray[np.float32], targets: NDArray[np.int64], point: Point, seed: int) -> None:
        rows = self.preprocess(torch.from_numpy(spectra)).double().numpy()
        # Components beyond the data's rank would be fitted to rounding errors.
        rank = np.linalg.matrix_rank(rows - rows.mean(0), tol=1e-3)
        fitted = PLSRegression(int(np.clip(rank, 1, point["components"])), scale=False)
        fitted.fit(rows, (targets[:, None] == np.unique(targets)).astype(np.float64))
        intercepts = fitted.predict(np.zeros_like(rows[:1]))[0]
        self.keep(targets, coefficients=fitted.coef_.astype(np.float32), intercepts=intercepts.astype(np.float32))

    def shares(self, spectra: Tensor) -> Tensor:
        responses = nn.functional.linear(self.preprocess(spectra), self.coefficients, self.intercepts)
        return (RESPONSE_SCALE * responses).softmax(1)

    def cost(self) -> Cost:
        return Cost(self.coefficients.numel() + self.intercepts.numel(), self.coefficients.numel())


def recipe(name: str, point: Point) -> Recipe:
    """Fits a baseline at one grid point, on the last stage alone."""

    def train(stages: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None) -> Trained:
        data = stages[-1]
        config: dict[str, Any] = {"network": NETWORKS[name], "points": len(data.axis), "classes": len(data.classes)}
        held_out = validation_rows(data, settings.seed)
        scorer, spectra = Single(**config), data.take(~held_out).scaled()
        assert isinstance(scorer.network, Restated)
        scorer.network.fit(spectra.numpy(), data.targets[~held_out], point, settings.seed)
        scorer.learn_components(spectra)
        batches = [scorer(batch)[:2] for batch in data.take(held_out).scaled().split(128)]
        scores = Scores(*map(torch.cat, zip(*batches, strict=True)))
        fitted = fitted_single(scorer, config, held_out, scores, {**point, "precision": scorer.network.precision})
        # Shares of votes are no probabilities, so a baseline refuses no close call.
        settings = replace(settings, recipe="paper", max_error=1.0)
        return conclude(replace(fitted, architecture=name), [data], settings, None)

    return Recipe(train)
