"""Score a model on labelled spectra, or rebuild the tables of a benchmark's results folder."""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ramankit.errors import UsageError
from ramankit.files import check_output
from ramankit.infer.commands.arguments import add_runtime, add_threshold
from ramankit.spectra.options import add_read_arguments, read_options
from ramankit.text import counted, table

if TYPE_CHECKING:
    from ramankit.infer.evaluation import Evaluation

log = logging.getLogger(__name__)

WIDEST_MATRIX = 32  # Classes. A wider confusion matrix is unreadable on a terminal.


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="labelled files or folders, or a results folder")
    parser.add_argument("--model", metavar="NAME.onnx")
    parser.add_argument("--format", choices=("table", "json"), default="table")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with figures")
    add_threshold(parser)
    add_runtime(parser)
    add_read_arguments(parser)


def run(options: Namespace) -> int:
    from ramankit.infer import Classifier, evaluate, results
    from ramankit.spectra import Unreadable, input_files, read_labelled

    if not options.model:
        if len(options.data) == 1 and results.is_results_folder(options.data[0]):
            if options.report:
                raise UsageError("--report needs --model; a results folder has its own report.html")
            return results.print_tables(options.data[0], options.format, options.device, options.threads)
        raise UsageError(f"give --model, or one results folder: {options.data[0]} holds no {results.INDEX}")
    if options.report:
        from ramankit.infer.report import model_report  # Now, so that a missing extra costs no work.

        check_output(options.report, [options.model, *filter(None, [options.axis]), *input_files(options.data)])
    classifier = Classifier(options.model, options.device, options.threads, options.threshold)
    unreadable: list[Unreadable] = []
    parts = read_labelled(options.data, read_options(options), unreadable)
    evaluation = evaluate(classifier, parts)
    log.info("scored on %s", classifier.device)
    notes = []
    if foreign := [name for name in evaluation.classes if name not in classifier.card.classes]:
        notes.append(f"the model has no class {', '.join(foreign)}; those spectra count as wrong")
    if unreadable:
        notes.append(f"the scores leave out {counted(len(unreadable), 'unreadable file')}")
    for note in notes:
        log.warning("%s", note)
    if options.format == "json":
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
    if options.report:
        model_report(options.report, classifier, evaluation, parts, notes=notes)
        log.info("wrote %s", options.report)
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
