"""raman-infer evaluate"""

import json
import logging
from pathlib import Path

import click

from ramankit.errors import RamanError, UsageError
from ramankit.files import check_output
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option
from ramankit.infer.cli.program import Command
from ramankit.spectra.options import ReadOptions
from ramankit.text import counted

log = logging.getLogger(__name__)


@click.command(cls=Command)
@options.paths("data", "DATA")
@option("--model", type=PATH_AS_TYPED, metavar="NAME.onnx")
@options.table_or_json
@option("--report", type=PATH, metavar="FILE.html", help="also write a page with figures")
@option("--answers", type=PATH, metavar="FILE.csv", help="also write the answer for each spectrum and each group")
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
    threshold: float | None,
    device: str,
    threads: int | None,
    reading: ReadOptions,
) -> int:
    """Score a model on labelled spectra, or rebuild a benchmark's tables.

    DATA is labelled files or folders, or a results folder.
    """
    from ramankit.infer import Classifier, evaluate
    from ramankit.infer.answers import answer_paths, origins_of, write_answers
    from ramankit.infer.benchmark import results
    from ramankit.infer.fingerprints import count_trained_on
    from ramankit.infer.summaries import as_json, describe
    from ramankit.spectra import Unreadable, input_files, read_labelled

    if not model:
        if len(data) == 1 and results.is_results_folder(data[0]):
            if report or answers:
                raise UsageError("--report and --answers need --model; a results folder has its own")
            return _rebuild_tables(Path(data[0]), style, device, threads)
        raise UsageError(f"give --model, or one results folder: {data[0]} holds no {results.INDEX}")
    if report:
        from ramankit.infer.report import model_report  # Now, so that a missing extra costs no work.
    for path in filter(None, [report, *(answer_paths(answers) if answers else ())]):
        check_output(path, [model, *filter(None, [reading.axis]), *input_files(data)])
    classifier = Classifier(model, device, threads, threshold)
    unreadable: list[Unreadable] = []
    lost: list[str] = []
    parts = read_labelled(data, reading, unreadable, classes=classifier.card.classes, lost=lost)
    evaluation = evaluate(classifier, parts)
    log.info("scored on %s", classifier.device)
    notes = []
    if copies := count_trained_on(classifier.card, parts):
        notes.append(
            f"the model was trained on at least {copies:,} of these {len(evaluation.y_true):,} spectra, "
            "so the scores say little about new ones"
        )
    if foreign := evaluation.classes[len(classifier.card.classes) :]:
        notes.append(f"the model has no class {', '.join(foreign)}; those spectra count as wrong")
    if unreadable:
        notes.append(f"the scores leave out {counted(len(unreadable), 'unreadable file')}")
    if lost:
        notes.append(f"no spectra could be read for {', '.join(lost)}, which the scores leave out")
    for note in notes:
        log.warning("%s", note)
    if style == "json":
        print(json.dumps(as_json(evaluation) | {"trained_on": copies, "unreadable_files": len(unreadable)}))
    else:
        print(*([f"{notes[0].capitalize()}.\n"] if copies else []), describe(evaluation), sep="\n")
    if answers:
        log.info("wrote %s and %s", *write_answers(answers, evaluation, origins_of(parts)))
    if report:
        model_report(report, classifier, evaluation, parts, notes=notes)
        log.info("wrote %s", report)
    return 1 if unreadable or lost else 0


def _rebuild_tables(folder: Path, style: str, device: str, threads: int | None) -> int:
    from ramankit.infer.benchmark import results, scoring, tables

    recorded = results.read_results(folder)
    if not results.rows(recorded):
        raise RamanError(f"{folder}: holds no finished model yet")
    tasks = scoring.rescore(folder, recorded, device, threads)
    print(json.dumps(tables.as_json(tasks)) if style == "json" else tables.describe(tasks))
    return 0 if len(results.rows(tasks)) == len(results.rows(recorded)) else 1
