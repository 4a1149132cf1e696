"""Self-training of a linear discriminant whose class means stay those of the training data.

What the new spectra teach is their common offset from those means, and what else to ignore. A wrong pseudo-label
then blurs a boundary, but cannot drag a class onto another's spectra.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ramankit.models.adapter import ANCHOR, FLOOR

ROUNDS = 10
FOLDS = 3
FIRST_SHARE, LAST_SHARE = 0.4, 0.9  # Of each class's spectra, the most confident of which are learned from
LABELLED_WEIGHT = 5.0  # Against a pseudo-label's 1
PRIOR_SPECTRA = 50  # The exemplars' covariance counts as that of so many new spectra.
RIDGE = 0.2
BALANCE = 10.0  # Logits that a class gains for each factor of e by which it falls short of an even share


@dataclass(frozen=True)
class Problem:
    """`features` and `exemplars` have a tensor for each normalisation."""

    features: Sequence[Tensor]
    probabilities: Tensor  # The model's, [spectra, classes]
    labels: Tensor  # -1 where there is none
    exemplars: Sequence[Tensor]
    exemplar_classes: Tensor


def self_train(problem: Problem, balanced: bool) -> tuple[Tensor, Tensor]:
    """The weights [features, classes] and bias of the discriminant. `balanced` expects the classes in even shares.

    In each round, a spectrum's next pseudo-label comes from a discriminant that was fitted without it.
    """
    classes, anchor = problem.probabilities.shape[1], ANCHOR * (problem.probabilities + FLOOR).log()
    sources = [_moments(exemplars, problem.exemplar_classes, classes) for exemplars in problem.exemplars]
    joined, random = torch.cat(list(problem.features), 1), torch.Generator().manual_seed(0)

    def discriminant(weights: Tensor) -> tuple[Tensor, Tensor]:
        parts = [_fit(features, weights, *source) for features, source in zip(problem.features, sources, strict=True)]
        return torch.cat([weight for weight, _ in parts]), torch.stack([bias for _, bias in parts]).sum(0)

    probabilities, factor = _probabilities(anchor / ANCHOR, balanced), 1.0
    for share in torch.linspace(FIRST_SHARE, 1, ROUNDS - 1).clamp(max=LAST_SHARE).tolist() + [LAST_SHARE]:  # noqa: RUF005
        weights = _pseudo_labels(probabilities, problem.labels, share)
        folds, logits = torch.randperm(len(joined), generator=random) % FOLDS, torch.zeros_like(anchor)
        for fold in range(FOLDS):
            weight, bias = discriminant(weights * (folds != fold)[:, None])
            logits[folds == fold] = joined[folds == fold] @ weight + bias
        factor = _inverse_temperature(logits, probabilities.argmax(1))
        probabilities = _probabilities(factor * logits + anchor, balanced)
    weight, bias = discriminant(_pseudo_labels(probabilities, problem.labels, LAST_SHARE))
    return factor * weight, factor * bias


def separation(features: Tensor, labellings: Sequence[Tensor]) -> list[float]:
    """For each labelling, the leave-one-out R² of a ridge regression that predicts it from the spectra.

    It is high where the classes follow the gaps in the data, and low where a boundary cuts through a cluster.
    """
    centred = (features - features.mean(0)).double()
    gram = centred @ centred.T
    inverse = torch.linalg.inv(gram / gram.diagonal().mean().clamp(min=1e-12) + 1 + 0.3 * torch.eye(len(gram)))
    scores = []
    for labels in labellings:
        wanted = one_hot(labels.unique(return_inverse=True)[1]).double()
        residuals, spread = inverse @ wanted / inverse.diagonal()[:, None], (wanted - wanted.mean(0)).square().sum()
        scores.append(float(1 - residuals.square().sum() / spread) if spread else 0.0)
    return scores


def _moments(exemplars: Tensor, targets: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    members = one_hot(targets, classes).float()
    means = members.T @ exemplars / members.sum(0)[:, None]
    residuals = exemplars - means[targets]
    return means, 2 * residuals.T @ residuals / len(exemplars)  # Exemplars are averages, and vary less than spectra.


def _fit(features: Tensor, weights: Tensor, means: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
    """LDA. `weights` is [spectra, classes]; `means` and `prior` are the exemplars' means and covariance."""
    counts = weights.sum(0)
    new_means = weights.T @ features / counts.clamp(min=1e-6)[:, None]
    residuals = (features - new_means[weights.argmax(1)]) * weights.sum(1, keepdim=True).sqrt()
    within = (residuals.T @ residuals + PRIOR_SPECTRA * prior) / (counts.sum() + PRIOR_SPECTRA)
    offset = counts @ (new_means - means) / counts.sum().clamp(min=1)
    # The offset itself is uncertain, and so is whatever moved one class more than the others.
    drift, reliability = new_means - means - offset, counts / (counts + 5)
    nuisance = (drift.T * reliability) @ drift / reliability.sum().clamp(min=1e-6) + 3 * offset[:, None] * offset
    ridge = RIDGE * (within.diagonal().mean() + 1e-6) * torch.eye(len(within))
    centre = means.mean(0)
    weight = torch.linalg.solve(within + nuisance + ridge, (means - centre).T)
    return weight, -(weight.T * (means + centre + 2 * offset)).sum(1) / 2


def _pseudo_labels(probabilities: Tensor, labels: Tensor, share: float) -> Tensor:
    """Weights [spectra, classes], for the most confident `share` of each class and for every real label."""
    (confidence, best), weights = probabilities.max(1), torch.zeros_like(probabilities)
    for target in best.unique():
        rows = torch.nonzero((best == target) & (labels < 0))[:, 0]
        weights[
            rows[confidence[rows].argsort(descending=True, stable=True)[: math.ceil(share * len(rows))]], target
        ] = 1
    weights[labels >= 0, labels[labels >= 0]] = LABELLED_WEIGHT
    return weights


def _probabilities(logits: Tensor, balanced: bool) -> Tensor:
    """Balancing finds each class's bias by a damped fixed-point iteration, as in unbalanced Sinkhorn scaling."""
    bias = torch.zeros(logits.shape[1])
    for _ in range(30 if balanced else 0):
        counts = (logits + bias).softmax(1).sum(0) + 0.5
        bias += (-(counts / counts.mean()).log() - bias / BALANCE) / (2 + 2 / BALANCE)
    return (logits + bias).softmax(1)


def _inverse_temperature(logits: Tensor, targets: Tensor) -> float:
    factors = torch.logspace(-3, 0.5, 22)
    losses = [torch.nn.functional.cross_entropy(factor * logits, targets) for factor in factors]
    return float(factors[torch.stack(losses).argmin()])
