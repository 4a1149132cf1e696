"""A benchmark's tables: scored from its ONNX files, and set beside the published figures."""

import csv
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from math import nan
from pathlib import Path
from statistics import fmean, stdev

from ramankit.errors import RamanError
from ramankit.infer.classifier import Classifier
from ramankit.infer.evaluation import evaluate
from ramankit.infer.results import Cost, Result, Score, Subset, TaskResults, read_results, rows
from ramankit.spectra import read
from ramankit.text import counted, printable, table

log = logging.getLogger(__name__)

TABLE_OF_TASK = {"mlrod": 3, "bacteria-30": 4, "bacteria-8": 4, "api": 5}
TABLE_1_SHAPE = (1024, 15)  # Points and classes
STYLES = {"accuracy": "{:.2%}", "macro_f1": "{:.4f}"}


@cache
def published_scores() -> dict[tuple[str, str, str], dict[str, float]]:
    """By task, subset and model: the paper's scores, and the authors' later five-run means and deviations.

    Keys are `paper_X`, `five_run_X` and `five_run_X_sd`, for X `accuracy` and `macro_f1`. All are fractions.
    The paper itself has no baselines.
    """
    return {
        (row.pop("task"), row.pop("subset"), row.pop("model")): {
            name: round(float(cell) / (100 if "accuracy" in name else 1), 4) for name, cell in row.items() if cell
        }
        for row in _shipped("published_scores.csv")
    }


@cache
def published_sizes() -> dict[str, tuple[int, int]]:
    """Table 1: each network's parameters and MACs at `TABLE_1_SHAPE`."""
    return {row["model"]: (int(row["parameters"]), int(row["macs"])) for row in _shipped("published_sizes.csv")}


def score(classifier: Classifier, folder: Path, subsets: Iterable[Subset]) -> dict[str, Score]:
    scores = {}
    for subset in subsets:
        found = evaluate(classifier, read(folder / subset.file), subset.merges)
        scores[subset.name] = Score(found.accuracy, found.macro_f1, found.classes, found.confusion.tolist())
    return scores


def print_rebuilt(folder: Path, format: str, device: str, threads: int | None) -> int:
    recorded = read_results(folder)
    if not any(task.results for task in recorded):
        raise RamanError(f"{folder}: holds no finished model yet")
    tasks = []
    for task in recorded:
        rescored = (_rescore(folder, task, result, device, threads) for result in task.results)
        tasks.append(replace(task, results=list(filter(None, rescored))))
    if format == "json":
        sizes = [
            {"task": task.name, "model": result.model, "parameters": result.cost.parameters, "macs": result.cost.macs}
            for task in tasks
            for result in task.results
            if result.cost
        ]
        print(json.dumps({"sizes": sizes, "scores": rows(tasks)}))
    else:
        print(describe(tasks))
    return 0 if len(rows(tasks)) == len(rows(recorded)) else 1


def describe(tasks: Sequence[TaskResults]) -> str:
    tasks = [task for task in tasks if task.results]
    return "\n\n".join([*map(_sizes, tasks), *map(_scores, tasks)])


def _rescore(folder: Path, task: TaskResults, result: Result, device: str, threads: int | None) -> Result | None:
    try:
        classifier = Classifier(folder / result.file, device, threads)
        scores = score(classifier, folder, task.subsets)
    except RamanError as error:
        log.error("%s", error)
        return None
    for name, fresh in scores.items():
        if fresh.accuracy != (before := result.scores[name].accuracy):
            log.warning("%s, %s: scores %.4f here, and %.4f when trained", result.file, name, fresh.accuracy, before)
    cost = Cost(classifier.card.parameters, classifier.card.macs, nan, classifier.device)
    return replace(result, scores=scores, cost=cost if result.run == 1 else None)


def _sizes(task: TaskResults) -> str:
    comparable = (task.points, len(task.classes)) == TABLE_1_SHAPE
    lines = [["model", "parameters", "MACs", *(["paper's parameters", "paper's MACs"] if comparable else [])]]
    for result in task.results:
        if result.cost:
            published = published_sizes().get(result.model, (None, None)) if comparable else ()
            counts = (result.cost.parameters, result.cost.macs, *published)
            lines.append([result.model, *("" if count is None else f"{count:,}" for count in counts)])
    title = f"sizes for {printable(task.name)}, at {task.points:,} points and {len(task.classes)} classes"
    return f"{'Table 1: ' + title if task.published else title}\n{table(lines)}"


def _scores(task: TaskResults) -> str:
    lines = [["subset", "model", "runs"]]
    for heading in ("accuracy", "macro F1"):
        lines[0] += [heading, "paper", "authors' 5 runs"] if task.published else [heading]
    for subset in task.subsets:
        for model in dict.fromkeys(result.model for result in task.results):
            scores = [result.scores[subset.name] for result in task.results if result.model == model]
            published = published_scores().get((task.name, subset.name, model), {})
            lines.append([subset.name, model, str(len(scores))])
            for metric, style in STYLES.items():
                values = [getattr(each, metric) for each in scores]
                lines[-1].append(_spread(style, fmean(values), stdev(values) if len(values) > 1 else None))
                if task.published:
                    paper, mean, sd = (f"paper_{metric}", f"five_run_{metric}", f"five_run_{metric}_sd")
                    lines[-1].append(_spread(style, published.get(paper)))
                    lines[-1].append(_spread(style, published.get(mean), published.get(sd)))
    limit = f", at most {counted(task.epochs, 'epoch')}" if task.epochs else ""
    title = f"scores for {printable(task.name)}, {task.recipe} recipe{limit}"
    title = f"Table {TABLE_OF_TASK[task.name]}: {title}" if task.published else title
    caution = "\nThe data differs from the published set, so the scores are not comparable." if task.differences else ""
    return f"{title}\n{table(lines)}{caution}"


def _spread(style: str, *mean_and_deviation: float | None) -> str:
    return " ± ".join(style.format(value) for value in mean_and_deviation if value is not None)


def _shipped(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(files("ramankit.infer").joinpath(name).read_text(encoding="utf-8").splitlines()))
