"""The charts of a model's report."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.sparse import csr_array

from ramankit.infer import metrics
from ramankit.infer.evaluation import Evaluation
from ramankit.infer.intervals import share_interval
from ramankit.infer.report.drawing import BLUE, COLOURS, GREY, ORANGE, embedded, shortened
from ramankit.text import printable

if TYPE_CHECKING:
    from ramankit.infer.report.probing import Curve


@embedded
def confidence_chart(evaluation: Evaluation, threshold: float) -> Figure:
    valid = evaluation.valid
    confidence, novelty = evaluation.confidence[valid], evaluation.novelty[valid]
    right, groups = evaluation.right[valid], evaluation.group_index[valid]
    figure = Figure((10.5, 3.3))
    calibration, by_confidence, by_novelty = figure.subplots(1, 3)

    calibration.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    bins = metrics.confidence_bin(confidence)
    for rows in (bins == number for number in np.unique(bins)):
        claimed = confidence[rows].mean()
        calibration.plot([claimed] * 2, share_interval(right[rows], groups[rows]) or (), color=BLUE, alpha=0.35)
        calibration.plot(claimed, right[rows].mean(), "o", color=BLUE)
    calibration.set(title="Calibration", xlabel="confidence", ylabel="share right")

    for axes, name, values, span in (
        (by_confidence, "confidence", confidence, (0, 1)),
        (by_novelty, "novelty", novelty, (0, min(1, 1.2 * novelty.max(initial=threshold)))),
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
def roc_chart(panels: Mapping[str, Mapping[str, Sequence[Any]]]) -> Figure:
    """Titled panels of named curves, each its false and true positive rates. A name has one colour throughout."""
    figure = Figure((2.6 + 3.9 * len(panels), 3.9))
    names = dict.fromkeys(name for curves in panels.values() for name in curves)
    colours = dict(zip(names, cycle(COLOURS), strict=False))
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number, aspect="equal", title=title)
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
        for name, curve in curves.items():
            axes.plot(*curve, color=colours[name], linewidth=1.4)
        axes.set(xlabel="1 - specificity", ylabel="sensitivity")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    lines = [Line2D([], [], color=colour) for colour in colours.values()]
    figure.legend(lines, [shortened(printable(name), 30) for name in names], loc="outside right center")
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
def confusion_picture(counts: csr_array) -> Figure:
    """For more classes than a table can name."""
    figure = Figure((5.6, 4.8))
    axes = figure.subplots()
    classes, cells = counts.shape[0], counts.tocoo()
    side = min(classes, 250)  # Cells smaller than a pixel would vanish, so the largest of each block shows.
    shares = np.zeros((side, side))
    blocks = cells.row * side // classes, cells.col * side // classes
    np.maximum.at(shares, blocks, cells.data / counts.sum(1)[cells.row])
    extent = (0.5, classes + 0.5, classes + 0.5, 0.5)
    image = axes.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="none", extent=extent)
    axes.set(xlabel="best match (class number)", ylabel="label (class number)")
    figure.colorbar(image, format=PercentFormatter(1), label="share of the label's spectra", shrink=0.7)
    return figure
