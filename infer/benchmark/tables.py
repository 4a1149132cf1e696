"""A benchmark's tables, with the published figures beside ours."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, stdev
from typing import Any

from ramankit.infer.benchmark.published import TABLE_1_SHAPE, TABLE_OF_TASK, published_scores, published_sizes
from ramankit.infer.benchmark.results import Result, TaskResults, rows
from ramankit.infer.summaries import basis, with_interval
from ramankit.text import counted, printable, table

# Each metric's heading and format. The paper has no balanced accuracy.
METRICS = {
    "accuracy": ("accuracy", "{:.2%}"),
    "macro_f1": ("macro F1", "{:.4f}"),
    "balanced_accuracy": ("balanced accuracy", "{:.2%}"),
}
PUBLISHED_METRICS = ("accuracy", "macro_f1")
POOLED_SCORES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "group_accuracy": "by group vote",
    "answered": "answered",
    "wrongly_answered": "wrongly answered",
}


def describe(tasks: Sequence[TaskResults]) -> str:
    tested = [task for task in tasks if task.results and not task.fold_of]
    validated = [task for task in tasks if task.pooled]
    return "\n\n".join([*map(_sizes, tested), *map(_scores, tested), *map(_cross_validation, validated)])


def as_json(tasks: Sequence[TaskResults]) -> dict[str, Any]:
    sizes = [
        {"task": task.name, "model": result.model, "parameters": result.cost.parameters, "macs": result.cost.macs}
        for task in tasks
        for result in task.results
        if result.cost and not task.fold_of
    ]
    pooled = [
        {"task": task.name, "model": each.model, "run": each.run, **each.scores}
        for task in tasks
        for each in task.pooled
    ]
    return {"sizes": sizes, "scores": rows(tasks), "cross_validation": pooled}


def over_runs(results: Iterable[Result], subset: str, metric: str) -> tuple[float, float | None]:
    """The mean and, of several runs, the standard deviation."""
    values = [getattr(result.scores[subset], metric) for result in results]
    return fmean(values), stdev(values) if len(values) > 1 else None


def pooled_tables(task: TaskResults) -> Iterator[tuple[str, list[list[str]]]]:
    """A cross-validation's tables, each with its title: the overall scores, and then those of each class."""
    several = any(each.run > 1 for each in task.pooled)
    scores = {f"{each.model}, run {each.run}" if several else each.model: each.scores for each in task.pooled}
    first = task.pooled[0].scores
    keys = [key for key in POOLED_SCORES if first[key] is not None]
    overall = [[model, *(with_interval(each, key) for key in keys)] for model, each in scores.items()]
    yield (
        f"{basis(first)}; chance is {first['chance']:.1%}",
        [["model", *map(POOLED_SCORES.__getitem__, keys)], *overall],
    )
    for title, part in (("by spectrum", "per_class"), ("by group vote", "per_class_by_group")):
        if first[part]:
            lines = [
                [name, model, *(with_interval(each[part][name], key) for key in ("sensitivity", "specificity", "auc"))]
                for name in first[part]
                for model, each in scores.items()
            ]
            yield title, [["class", "model", "sensitivity", "specificity", "AUC"], *lines]


def _cross_validation(task: TaskResults) -> str:
    tables = "\n\n".join(f"{title}\n{table(lines)}" for title, lines in pooled_tables(task))
    title = f"{task.folds}-fold cross-validation for {printable(task.name)}, {task.recipe} recipe, with 95% intervals"
    return f"{title}\n{tables}"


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
    compared = PUBLISHED_METRICS if task.published else ()
    for metric, (heading, _) in METRICS.items():
        lines[0] += [heading, "paper", "authors' 5 runs"] if metric in compared else [heading]
    for subset in task.subsets:
        for model in dict.fromkeys(result.model for result in task.results):
            runs = [result for result in task.results if result.model == model]
            published = published_scores().get((task.name, subset.name, model), {})
            lines.append([subset.name, model, str(len(runs))])
            for metric, (_, style) in METRICS.items():
                lines[-1].append(_spread(style, *over_runs(runs, subset.name, metric)))
                if metric in compared:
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
