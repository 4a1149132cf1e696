"""95% confidence intervals that take the group, not the spectrum, as the unit of sampling.

Spectra of one patient or sample tend to be right or wrong together. So the variance of a score is that of a Bayesian
bootstrap over groups, in closed form. It gives an effective sample size, and that gives Wilson's interval.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.infer.metrics import Booleans, Floats, Integers, placements

Z = 1.96

Interval = list[float]
"""[low, high]: a list, so that it is the same after a trip through JSON."""


def wilson(share: float, count: float) -> Interval:
    """Wilson's interval for a share of `count` independent trials. It holds for small counts, and at 0 and 1."""
    pull = Z**2 / count
    centre, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return [float(np.clip(low, 0, share)), float(np.clip(high, share, 1))]


def group_numbers(names: Iterable[str]) -> Integers:
    """A number for each spectrum's group, from 0 in order of appearance. Without a name, it is a group of its own."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(name or row, len(numbers)) for row, name in enumerate(names)])


def share_with_interval(name: str, hits: Booleans, groups: Integers) -> dict[str, Any]:
    """The entries `name` and `name_interval`. Both are None without hits."""
    return {name: float(hits.mean()) if len(hits) else None, f"{name}_interval": share_interval(hits, groups)}


def share_interval(hits: NDArray[Any], groups: Integers, weights: Floats | None = None) -> Interval | None:
    """For the (weighted) mean of `hits`, each from 0 to 1. `groups` numbers each one's group. None without hits."""
    if not len(hits):
        return None
    weights = np.full(len(hits), 1 / len(hits)) if weights is None else weights / weights.sum()
    share = float(np.average(hits, weights=weights))
    return _over_groups(share, np.bincount(groups, weights * (hits - share)), _effective_groups(groups, weights))


def auc_interval(positive: Booleans, scores: Floats, groups: Integers) -> Interval:
    """For the area under the ROC curve, from DeLong's placement values summed by group (Obuchowski 1997)."""
    values = placements(positive, scores)
    area = float(values[positive].mean())
    weights = 1 / np.where(positive, positive.sum(), (~positive).sum())
    count = min(_effective_groups(groups[side], weights[side]) for side in (positive, ~positive))
    return _over_groups(area, np.bincount(groups, weights * (values - area)), count)


def _effective_groups(groups: Integers, weights: Floats) -> float:
    """Kish's count, for weights that sum to 1: a few large groups among small ones count as few."""
    return float(1 / np.square(np.bincount(groups, weights)).sum())


def _over_groups(score: float, residuals: NDArray[Any], count: float) -> Interval:
    """`residuals` are what each of `count` groups adds to the score's error.

    A few groups may agree by luck, and resampling them alone would then claim certainty. So Jeffreys' prior adds half
    a group that is all right and half a group that is all wrong. With one spectrum a group, the size is their number.
    """
    mean = (count * score + 0.5) / (count + 1)
    squares = count**2 * np.square(residuals).sum() + count * (score - mean) ** 2 + (mean**2 + (1 - mean) ** 2) / 2
    variance = squares / ((count + 1) * (count + 2))
    return wilson(score, max(mean * (1 - mean) / variance - 2, 1))
