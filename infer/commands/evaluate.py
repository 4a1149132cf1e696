"""raman-infer evaluate"""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ramankit.errors import UsageError
from ramankit.files import check_output
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option
from ramankit.infer.cli.program import Command
from ramankit.spectra.options import ReadOptions
from ramankit.text import counted, table

if TYPE_CHECKING:
    from ramankit.infer.evaluation import Evaluation

log = logging.getLogger(__name__)

WIDEST_MATRIX = 32  # Classes. A wider confusion matrix is unreadable on a terminal.


@click.command(cls=Command)
@options.paths("data", "DATA")
@option("--model", type=PATH_AS_TYPED, metavar="NAME.onnx")
@options.table_or_json
@option("--report", type=PATH, metavar="FILE.html", help="also write a page with figures")
@options.threshold
@options.device
@options.threads
@options.reading
def command(
    data: tuple[str, ...],
    model: str | None,
    style: str,
    report: Path | None,
    threshold: float | None,
    device: str,
    threads: int | None,
    reading: ReadOptions,
) -> int:
    """Score a model on labelled spectra, or rebuild a benchmark's tables.

    DATA is labelled files or folders, or a results folder.
    """
    from ramankit.infer import Classifier, evaluate, results
    from ramankit.spectra import Unreadable, input_files, read_labelled

    if not model:
        if len(data) == 1 and results.is_results_folder(data[0]):
            if report:
                raise UsageError("--report needs --model; a results folder has its own report.html")
            return results.print_tables(data[0], style, device, threads)
        raise UsageError(f"give --model, or one results folder: {data[0]} holds no {results.INDEX}")
    if report:
        from ramankit.infer.report import model_report  # Now, so that a missing extra costs no work.

        check_output(report, [model, *filter(None, [reading.axis]), *input_files(data)])
    classifier = Classifier(model, device, threads, threshold)
    unreadable: list[Unreadable] = []
    parts = read_labelled(data, reading, unreadable)
    evaluation = evaluate(classifier, parts)
    log.info("scored on %s", classifier.device)
    notes = []
    if foreign := [name for name in evaluation.classes if name not in classifier.card.classes]:
        notes.append(f"the model has no class {', '.join(foreign)}; those spectra count as wrong")
    if unreadable:
        notes.append(f"the scores leave out {counted(len(unreadable), 'unreadable file')}")
    for note in notes:
        log.warning("%s", note)
    if style == "json":
        details = {
            "unreadable_files": len(unreadable),
            "per_class": evaluation.per_class(),
            "classes": evaluation.classes,
            "confusion_matrix": evaluation.confusion.tolist(),
            "groups": evaluation.by_group(),
        }
        print(json.dumps(evaluation.summary() | details))
    else:
        print(describe(evaluation))
    if report:
        model_report(report, classifier, evaluation, parts, notes=notes)
        log.info("wrote %s", report)
    return 1 if unreadable else 0


def describe(evaluation: "Evaluation") -> str:
    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.1%}"

    summary = evaluation.summary()
    overall = [
        (
            "spectra",
            f"{summary['spectra']} ({summary['unknown']} unknown; {summary['invalid']} invalid, counted wrong)",
        ),
        ("accuracy", share(summary["accuracy"])),
        ("macro F1", f"{summary['macro_f1']:.4f}"),
        ("answered", share(summary["answered"])),
        ("accuracy when answered", share(summary["accuracy_answered"])),
        ("calibration error", f"{summary['calibration_error']:.3f}"),
    ]
    if evaluation.groups:
        overall.append(("accuracy by group vote", share(summary["group_accuracy"])))
    scores = [
        (name, share(row["precision"]), share(row["recall"]), f"{row['f1']:.4f}", row["support"])
        for name, row in evaluation.per_class().items()
    ]
    tables = [table(overall), table([("class", "precision", "recall", "F1", "spectra"), *scores])]
    if len(evaluation.classes) <= WIDEST_MATRIX:
        rows = [(name, *row) for name, row in zip(evaluation.classes, evaluation.confusion, strict=True)]
        tables.append(table([("truth \\ best match", *evaluation.classes), *rows]))
    return "\n\n".join(tables)
