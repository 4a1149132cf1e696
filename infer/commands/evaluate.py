"""raman-infer evaluate"""

import json
import logging
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from ramankit.errors import RamanError, UsageError
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option
from ramankit.infer.cli.program import Command
from ramankit.spectra.options import ReadOptions
from ramankit.text import counted

if TYPE_CHECKING:
    from ramankit.infer import Classifier
    from ramankit.spectra import Spectra

log = logging.getLogger(__name__)


class Request(NamedTuple):
    """What to print and write, and what is known before scoring."""

    style: str
    report: Path | None
    answers: Path | None
    notes: list[str]  # Warnings, for the report
    counts: dict[str, int]  # For the JSON


@click.command(cls=Command)
@options.paths("data", "DATA")
@option("--model", type=PATH_AS_TYPED, metavar="NAME.onnx")
@options.table_or_json
@option("--report", type=PATH, metavar="FILE.html", help="also write a page with figures")
@option("--answers", type=PATH, metavar="FILE.csv", help="also write the answer for each spectrum and each group")
@option("--ignore", multiple=True, metavar="LABEL", help="a component of mixtures not to score, such as the solvent")
@options.threshold
@options.device
@options.threads
@options.reading
def command(
    data: tuple[str, ...],
    model: str | None,
    style: str,
    report: Path | None,
    answers: Path | None,
    ignore: tuple[str, ...],
    threshold: float | None,
    device: str,
    threads: int | None,
    reading: ReadOptions,
) -> int:
    """Score a model on labelled spectra, or rebuild a benchmark's tables.

    DATA is labelled files or folders, or a results folder.
    """
    from ramankit.infer import Classifier
    from ramankit.infer.answers import answer_paths
    from ramankit.infer.benchmark import results
    from ramankit.infer.components import has_mixtures, prefer_components
    from ramankit.infer.fingerprints import count_trained_on
    from ramankit.spectra import Unreadable, input_files, read_labelled
    from ramankit.spectra.outputs import check_results_file

    if not model:
        if len(data) == 1 and results.is_results_folder(data[0]):
            if report or answers:
                raise UsageError("--report and --answers need --model; a results folder has its own")
            return _rebuild_tables(Path(data[0]), style, device, threads)
        raise UsageError(f"give --model, or one results folder: {data[0]} holds no {results.INDEX}")
    if report:
        import_module("ramankit.infer.report.page")  # Now, so that a missing extra costs no work.
    for path in filter(None, [report, *(answer_paths(answers) if answers else ())]):
        check_results_file(path, [model, *filter(None, [reading.axis]), *input_files(data)])
    classifier = Classifier(model, device, threads, threshold)
    classes = classifier.card.classes
    unreadable: list[Unreadable] = []
    lost: list[str] = []
    parts = read_labelled(data, prefer_components(data, reading, classes), unreadable, classes=classes, lost=lost)
    mixtures = has_mixtures(parts, classes)
    if ignore and not mixtures:
        raise UsageError("--ignore is for mixtures, and no label here joins components with +")
    notes = []
    if copies := count_trained_on(classifier.card, parts):
        notes.append(
            f"the model was trained on at least {copies:,} of these {sum(map(len, parts)):,} spectra, "
            "so the scores say little about new ones"
        )
    if unreadable:
        notes.append(f"the scores leave out {counted(len(unreadable), 'unreadable file')}")
    if lost:
        notes.append(f"no spectra could be read for {', '.join(lost)}, which the scores leave out")
    for note in notes:
        log.warning("%s", note)
    if copies and style == "table":
        print(f"{notes[0].capitalize()}.\n")
    request = Request(style, report, answers, notes, {"trained_on": copies, "unreadable_files": len(unreadable)})
    if mixtures:
        _score_mixtures(classifier, parts, request, ignore)
    else:
        _score_classes(classifier, parts, request)
    log.info("scored on %s", classifier.device)
    return 1 if unreadable or lost else 0


def _score_classes(classifier: "Classifier", parts: "list[Spectra]", request: Request) -> None:
    from ramankit.infer import evaluate
    from ramankit.infer import report as reports
    from ramankit.infer.answers import origins_of, write_answers
    from ramankit.infer.summaries import as_json, describe

    style, report, answers, notes, counts = request
    evaluation = evaluate(classifier, parts)
    if foreign := evaluation.classes[len(classifier.card.classes) :]:
        notes = [*notes, f"the model has no class {', '.join(foreign)}; those spectra count as wrong"]
        log.warning("%s", notes[-1])
    print(json.dumps(as_json(evaluation) | counts) if style == "json" else describe(evaluation))
    if answers:
        log.info("wrote %s and %s", *write_answers(answers, evaluation, origins_of(parts)))
    if report:
        reports.model_report(report, classifier, evaluation, parts, notes=notes)
        log.info("wrote %s", report)


def _score_mixtures(classifier: "Classifier", parts: "list[Spectra]", request: Request, ignore: Sequence[str]) -> None:
    from ramankit.infer import report as reports
    from ramankit.infer.answers import origins_of, write_components
    from ramankit.infer.components import evaluate_components
    from ramankit.infer.summaries import component_scores, describe_components

    style, report, answers, notes, counts = request
    evaluation = evaluate_components(classifier, parts, ignore)
    components = evaluation.per_component()
    if foreign := sorted(components.keys() - set(classifier.card.classes)):
        notes = [*notes, f"the model has no class {', '.join(foreign)}; those components count as missed"]
        log.warning("%s", notes[-1])
    if style == "json":
        print(json.dumps(evaluation.summary() | {"per_component": components} | counts))
    else:
        print(describe_components(evaluation))
    if answers:
        write_components(answers, evaluation, origins_of(parts))
        log.info("wrote %s", answers)
    if report:
        page = reports.AnswerReport(report, classifier)
        for part in parts:
            page.add(classifier.predict(part))
        page.save(component_scores(evaluation), notes)
        log.info("wrote %s", report)


def _rebuild_tables(folder: Path, style: str, device: str, threads: int | None) -> int:
    from ramankit.infer.benchmark import results, scoring, tables

    recorded = results.read_results(folder)
    if not results.rows(recorded):
        raise RamanError(f"{folder}: holds no finished model yet")
    tasks = scoring.rescore(folder, recorded, device, threads)
    print(json.dumps(tables.as_json(tasks)) if style == "json" else tables.describe(tasks))
    return 0 if len(results.rows(tasks)) == len(results.rows(recorded)) else 1
