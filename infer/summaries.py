"""An evaluation in words, as tables for a terminal, and as JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ramankit.infer.components import ComponentEvaluation
from ramankit.infer.evaluation import Evaluation
from ramankit.infer.metrics import Integers, confusions
from ramankit.rules import STATUSES
from ramankit.text import counted, table

WIDEST_LINE = 120  # Characters. A confusion matrix that wraps in the terminal is unreadable.
LISTED_MISTAKES = 12
WIDEST_MATRIX = 32  # Classes. A wider confusion matrix is unreadable, and so are more ROC curves.
WIDEST_JSON_MATRIX = 5000  # A library may have more, and the matrix would fill the memory.
LONGEST_TABLE = 100  # Classes. Of more, a terminal gets only the weakest.

Scores = Mapping[str, Any]


def training_summary(evaluation: Evaluation, chose_model: bool = False) -> list[str]:
    """Lines to log after training, on the held-out answers. `chose_model`: they also chose among the models trained."""
    summary = evaluation.summary()
    lines = [
        f"held-out accuracy {summary['accuracy']:.1%} (95% interval {span(summary['accuracy_interval'])}); "
        f"chance is {summary['chance']:.1%}",
        f"{summary['answered']:.1%} of held-out spectra get a label, and {summary['wrongly_answered']:.1%} a wrong one",
        f"these scores rest on {basis(summary)}",
    ]
    if summary["chance"] > 1.2 * summary["balanced_chance"]:
        balanced = with_interval(summary, "balanced_accuracy")
        lines.insert(1, f"balanced accuracy {balanced}; chance is {summary['balanced_chance']:.1%}")
    if chose_model:
        lines.append("they also chose the epoch and the grid point, so the scores are optimistic")
    return lines + chance_warnings(evaluation)


def basis(summary: Scores) -> str:
    """How much the scores rest on."""
    spectra, groups = counted(summary["spectra"], "spectrum", "spectra"), summary["group_count"]
    grouping = f"in {counted(groups, 'group')}" if groups else "without groups"
    covered, known = summary["classes_covered"], summary["model_classes"]
    classes = "every class" if covered == known else f"only {covered:,} of the model's {known:,} classes"
    return f"{spectra} {grouping}, which cover {classes}"


def chance_warnings(evaluation: Evaluation) -> list[str]:
    """Say so if neither accuracy nor balanced accuracy is clearly above chance.

    Both count, because a model that finds a rare class can be less accurate than always naming the common one.
    """
    summary = evaluation.summary()
    if (
        summary["balanced_chance"] == 1  # With one class, there is nothing to tell apart.
        or summary["accuracy_interval"][0] > summary["chance"]
        or summary["balanced_accuracy_interval"][0] > summary["balanced_chance"]
    ):
        return []
    if summary["balanced_accuracy"] > (1 + summary["balanced_chance"]) / 2:
        few = "groups" if summary["group_count"] else "spectra"
        return [f"there are too few {few} to show that anything was learned: the interval includes chance"]
    return ["nothing was learned, as far as these spectra can show: the accuracy is not clearly above chance"]


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    def curves(scored: Evaluation) -> dict[str, Any] | None:
        if len(np.unique(scored.y_true)) > WIDEST_MATRIX:
            return None
        return {
            name: {"false_positive_rate": false.tolist(), "true_positive_rate": true.tolist()}
            for name, (false, true) in scored.roc_curves().items()
        }

    votes, names = evaluation.votes, evaluation.classes
    small = len(names) - evaluation.foreign <= WIDEST_JSON_MATRIX
    return evaluation.summary() | {
        "per_class": evaluation.per_class(),
        "classes": names,
        "confusion_matrix": evaluation.confusion.tolist() if small else None,
        "mistakes": [
            {"label": names[true], "best_match": names[predicted], "spectra": count}
            for true, predicted, count in confusions(evaluation.y_true, evaluation.y_pred)
        ],
        "roc": curves(evaluation),
        "groups": evaluation.by_group(),
        "per_class_by_group": votes and votes.per_class(),
        "roc_by_group": votes and curves(votes),
    }


def describe(evaluation: Evaluation) -> str:
    """What `raman-infer evaluate` prints."""
    summary = evaluation.summary()
    overall = [
        (
            "spectra",
            f"{summary['spectra']} ({summary['unknown']} unknown; {summary['invalid']} invalid, counted wrong)",
        ),
        ("classes", f"{summary['classes_covered']} of the model's {summary['model_classes']}"),
        ("accuracy", f"{with_interval(summary, 'accuracy')}; chance is {summary['chance']:.1%}"),
        (
            "balanced accuracy",
            f"{with_interval(summary, 'balanced_accuracy')}; chance is {summary['balanced_chance']:.1%}",
        ),
        ("macro F1", f"{summary['macro_f1']:.4f}"),
        ("answered", with_interval(summary, "answered")),
        ("accuracy when answered", with_interval(summary, "accuracy_answered")),
        ("wrongly answered", with_interval(summary, "wrongly_answered")),
        ("calibration error", f"{summary['calibration_error']:.3f}"),
    ]
    if summary.get("called_mixture"):
        overall.append(("called a mixture", with_interval(summary, "called_mixture")))
    if evaluation.votes:
        overall.append(("accuracy by group vote", with_interval(summary, "group_accuracy")))
    if mixed := summary["groups_without_vote"]:
        overall.append(("groups without a vote", f"{mixed}, which hold several classes"))
    groups = summary["group_count"]
    unit = f"over {counted(groups, 'group')}" if groups else "which take the spectra to be independent"
    sections = [f"{table(overall)}\nIn brackets: 95% intervals, {unit}.", _class_table(evaluation, "spectra")]
    if evaluation.votes and len(evaluation.votes.y_true) < summary["spectra"]:
        sections.append(f"by group vote\n{_class_table(evaluation.votes, 'groups')}")
    if sum(len(name) + 2 for name in evaluation.classes) <= WIDEST_LINE:
        rows = [(name, *row) for name, row in zip(evaluation.classes, evaluation.confusion, strict=True)]
        sections.append(table([("truth \\ best match", *evaluation.classes), *rows]))
    elif mistakes := confusions(evaluation.y_true, evaluation.y_pred)[:LISTED_MISTAKES]:
        rows = [(evaluation.classes[true], evaluation.classes[match], count) for true, match, count in mistakes]
        sections.append(table([("commonest mistakes", "best match", "spectra"), *rows]))
    return "\n\n".join(sections)


def component_scores(evaluation: ComponentEvaluation) -> list[tuple[str, str]]:
    """The overall scores on mixtures, each with its name."""
    summary = evaluation.summary()
    counts = ", ".join(f"{summary[status]} {status}" for status in STATUSES if summary[status])
    names = {
        "exact_set": "exactly the right components",
        "recall": "recall of components",
        "precision": "precision of components",
        "passed_as_pure": "mixtures passed as pure",
        "called_mixture": "pure spectra called a mixture",
    }
    shares = [(name, with_interval(summary, key)) for key, name in names.items() if summary[key] is not None]
    return [("spectra", f"{summary['spectra']} ({counts})"), *shares]


def describe_components(evaluation: ComponentEvaluation) -> str:
    """What `raman-infer evaluate` prints for mixtures."""
    rows = [
        (
            name,
            *("-" if scores[key] is None else f"{scores[key]:.1%}" for key in ("precision", "recall")),
            scores["support"],
        )
        for name, scores in evaluation.per_component().items()
    ]
    components = table([("component", "precision", "recall", "spectra"), *rows])
    return f"{table(component_scores(evaluation))}\nIn brackets: 95% intervals.\n\n{components}"


def with_interval(scores: Scores, key: str) -> str:
    """A share as `70.5% (60-80%)`, or an area as `0.812 (0.70-0.89)`."""
    value, interval = scores[key], scores[f"{key}_interval"]
    if interval is None:
        return "-"
    if key == "auc":
        return f"{value:.3f} ({interval[0]:.2f}-{interval[1]:.2f})"
    return f"{value:.1%} ({span(interval)})"


def span(interval: list[float]) -> str:
    """As `60-80%`, or with a decimal where it is narrow."""
    low, high = interval
    decimals = 1 if high - low < 0.05 else 0
    return f"{100 * low:.{decimals}f}-{high:.{decimals}%}"


def _class_table(evaluation: Evaluation, unit: str) -> str:
    keys = ("precision", "sensitivity", "specificity", "auc")
    numbers: Integers = np.union1d(evaluation.y_true, evaluation.y_pred[evaluation.valid])
    remark = ""
    if len(numbers) > LONGEST_TABLE:
        numbers = evaluation.weakest_first(np.unique(evaluation.y_true))[:WIDEST_MATRIX]
        remark = f"\nThese are the {len(numbers)} classes with the lowest F1; --format json has all."
    rows = [
        (name, *(with_interval(scores, key) for key in keys), f"{scores['f1']:.4f}", scores["support"])
        for name, scores in evaluation.per_class(numbers).items()
    ]
    return table([("class", "precision", "recall (sensitivity)", "specificity", "AUC", "F1", unit), *rows]) + remark
