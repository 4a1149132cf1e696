"""The charts of a model's report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike, NDArray

from ramankit.infer import metrics
from ramankit.infer.evaluation import Evaluation
from ramankit.infer.report.drawing import BLUE, GREY, ORANGE, embedded
from ramankit.rules import INVALID

if TYPE_CHECKING:
    from ramankit.infer.report.probing import Curve

Z = 1.96  # For intervals of 95%


def interval(share: ArrayLike, count: ArrayLike) -> NDArray[np.float64]:
    """Wilson's interval for a share of `count`, as [low, high]. It holds for small counts, and at 0% and 100%."""
    share, pull = np.asarray(share, np.float64), Z**2 / np.maximum(count, 1)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.asarray(np.stack([share + pull / 2 - reach, share + pull / 2 + reach]) / (1 + pull)).clip(0, 1)


@embedded
def confidence_chart(evaluation: Evaluation, threshold: float) -> Figure:
    valid = evaluation.class_index != INVALID
    confidence, novelty, right = (
        values[valid] for values in (evaluation.probabilities.max(1), evaluation.novelty, evaluation.right)
    )
    figure = Figure((10.5, 3.3))
    calibration, by_confidence, by_novelty = figure.subplots(1, 3)

    bins = metrics.calibration_bins(confidence, right)
    count, claimed, achieved = (values[bins[0] > 0] for values in bins)
    calibration.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    calibration.vlines(claimed, *interval(achieved, count), color=BLUE, alpha=0.35)
    calibration.plot(claimed, achieved, "o", color=BLUE)
    calibration.set(title="Calibration", xlabel="confidence", ylabel="share right")

    for axes, name, values, span in (
        (by_confidence, "confidence", confidence, (0, 1)),
        (by_novelty, "novelty", novelty, (0, min(1, 1.2 * max(novelty.max(), threshold)))),
    ):
        sets = [values[~right], values[right]]
        axes.hist(
            sets, 25, range=span, stacked=True, color=[ORANGE, BLUE], label=["best match wrong", "best match right"]
        )
        axes.set(title=name.capitalize(), xlabel=name, ylabel="spectra (square-root scale)")
        axes.set_yscale("function", functions=(lambda count: np.sqrt(np.maximum(count, 0)), np.square))
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(*by_confidence.get_legend_handles_labels(), loc="outside lower right", ncols=2, reverse=True)
    by_novelty.axvline(threshold, color="black", linewidth=1, linestyle="--")
    by_novelty.set_xlabel(f"novelty (unknown above {threshold:.3g})")
    for axis in (calibration.xaxis, calibration.yaxis, by_confidence.xaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure


@embedded
def disturbance_chart(curves: Sequence["Curve"]) -> Figure:
    figure = Figure((10.5, 3.2))
    for axes, curve in zip(figure.subplots(1, len(curves), sharey=True), curves, strict=True):
        levels = [f"{level:g}" for level in (0, *curve.disturbance.levels)]
        axes.plot(curve.answered, "s--", color=GREY, label="answered")
        axes.plot(curve.accuracy, "o-", color=BLUE, label="accuracy")
        axes.plot(curve.wrongly_answered, "^-", color=ORANGE, label="answered with a wrong label")
        axes.set_xticks(range(len(levels)), levels)
        axes.set(title=curve.disturbance.title, xlabel=curve.disturbance.unit, ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y", alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@embedded
def confusion_picture(counts: ArrayLike) -> Figure:
    """For more classes than a table can name."""
    counts = np.asarray(counts)
    figure = Figure((5.6, 4.8))
    axes = figure.subplots()
    block = -(-len(counts) // 250)  # Cells smaller than a pixel would vanish, so the largest of each block shows.
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    for direction in (0, 1):
        shares = np.maximum.reduceat(shares, np.arange(0, len(counts), block), direction)
    extent = (0.5, len(counts) + 0.5, len(counts) + 0.5, 0.5)
    image = axes.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="none", extent=extent)
    axes.set(xlabel="best match (class number)", ylabel="label (class number)")
    figure.colorbar(image, format=PercentFormatter(1), label="share of the label's spectra", shrink=0.7)
    return figure
