"""One page on a benchmark's results folder."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from ramankit.files import StrPath
from ramankit.infer.benchmark import published, tables
from ramankit.infer.benchmark.results import Result, TaskResults, read_results
from ramankit.infer.report.charts import roc_chart
from ramankit.infer.report.drawing import embedded, shortened, unit_height
from ramankit.infer.report.page import write_page
from ramankit.spectra import Unreadable, stream
from ramankit.text import printable

EXAMPLES = 3  # Classes, shown in each subset
ROC_CLASSES = 12
WIDTH = 10.5

Runs = Mapping[str, Sequence[Result]]  # By model


def benchmark_report(folder: StrPath) -> Path:
    """Write `folder`/report.html from the recorded results, and return its path."""
    folder = Path(folder)
    tasks = [task for task in read_results(folder) if not task.fold_of and (task.results or task.pooled)]
    models = dict.fromkeys(result.model for task in tasks for result in task.results)
    colours = dict(zip(models, cycle(map(colormaps["tab10"], range(10))), strict=False))
    sections = []
    for task in tasks:
        runs = defaultdict(list)
        for result in task.results:
            runs[result.model].append(result)
        timed = any(result.cost for result in task.results)
        sections.append(
            {
                "task": task,
                "runs": runs,
                "learning": any(result.history for result in task.results) and _learning_chart(runs, colours),
                "latency": timed and _latency_chart(task, runs, colours),
                "roc": _roc_charts(task),
                "examples": _examples(folder, task),
            }
        )
    path = folder / "report.html"
    write_page(path, "benchmark.html", sections=sections, tables=tables, published=published)
    return path


def _roc_charts(task: TaskResults) -> dict[str, str]:
    """For each class, the first run of every model. Of two classes, one curve is the other's mirror image."""
    scores = {each.model: each.scores for each in task.pooled if each.run == 1}
    first = next(iter(scores.values()), {})
    classes = list(first.get("roc") or ())
    charts = {}
    for name in classes[1:] if len(classes) == 2 else classes[:ROC_CLASSES]:
        panels = {
            title: {model: tuple(each[key][name].values()) for model, each in scores.items()}
            for title, key in (("By spectrum", "roc"), ("By group vote", "roc_by_group"))
            if name in (first[key] or ())
        }
        charts[name] = roc_chart(panels)
    return charts


def _examples(folder: Path, task: TaskResults) -> dict[str, dict[str, Any]]:
    """The first spectrum that each subset has of the classes that most subsets have."""
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for subset in task.subsets:
        for part in stream(folder / subset.file):
            if not isinstance(part, Unreadable):
                for row, label in enumerate(part.labels or ()):
                    if subset.name not in found[label] and np.isfinite(part.intensities[row]).all():
                        found[label][subset.name] = (part.axis, unit_height(part.intensities[row]))
    commonest = sorted(found, key=lambda label: -len(found[label]))[:EXAMPLES]
    return {label: found[label] for label in commonest}


@embedded
def _learning_chart(runs: Runs, colours: Mapping[str, Any]) -> Figure:
    figure = Figure((WIDTH, 3.4))
    panels = figure.subplots(1, 2)
    tuned = any(record.get("stage") for first, *_ in runs.values() for record in first.history)
    for axes, key in zip(panels, ("loss", "validation_accuracy"), strict=True):
        for model, (first, *_) in runs.items():
            if values := [record.get(key, np.nan) for record in first.history]:
                stages = [record.get("stage", 0) for record in first.history]
                starts = (np.flatnonzero(np.diff(stages)) + 1).tolist()
                axes.plot(np.arange(len(values)) + 1, values, ".-", color=colours[model], label=_name(model))
                axes.plot(np.add(starts, 1), np.take(values, starts), "D", color=colours[model], markersize=6)
        axes.set_xlabel("epoch (a diamond starts fine-tuning)" if tuned else "epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y", alpha=0.3)
    panels[0].set(title="Training loss", ylim=(0, None))
    panels[1].set_title("Validation accuracy")
    panels[1].yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


@embedded
def _latency_chart(task: TaskResults, runs: Runs, colours: Mapping[str, Any]) -> Figure:
    columns = min(len(task.subsets), 4)
    lines = -(-len(task.subsets) // columns)
    figure = Figure((min(WIDTH, 2 + 4 * columns), 0.3 + 2.7 * lines))
    first = None
    for number, subset in enumerate(task.subsets, 1):
        axes = figure.add_subplot(lines, columns, number, sharey=first, xscale="log", xlabel="latency (ms)")
        first = first or axes
        for (model, results), marker in zip(runs.items(), cycle("osD^vPX"), strict=False):
            if cost := results[0].cost:
                accuracy = tables.over_runs(results, subset.name, "accuracy")[0]
                axes.plot(cost.latency_ms, accuracy, marker, color=colours[model], markersize=8, label=_name(model))
        low, high = axes.get_xlim()
        axes.set(title=_name(subset.name), xlim=(low / 2, high * 2))
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 20 * low else (1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("accuracy")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return figure


def _name(text: str) -> str:
    return shortened(printable(text), 30)
