"""raman-infer FILE..."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ramankit.errors import UsageError
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option, positive_int
from ramankit.infer.cli.program import DefaultCommand
from ramankit.rules import STATUSES
from ramankit.spectra.options import ReadOptions
from ramankit.text import counted

if TYPE_CHECKING:
    from ramankit.infer.verdicts import By

log = logging.getLogger(__name__)


@click.command(cls=DefaultCommand)
@options.paths("files", "FILE")
@option("--model", type=PATH_AS_TYPED, required=True, metavar="NAME.onnx")
@option("--format", "style", choices=("table", "csv", "jsonl"), help="default: by the output's suffix, or table")
@option("-o", "--output", type=PATH, metavar="FILE", help="write the results here; FILE.xlsx is a workbook")
@option("--plot", "picture", type=PATH, metavar="FILE.png", help="draw the class map, or the labelled spectra")
@option("--report", "page", type=PATH, metavar="FILE.html", help="show each spectrum over its references, with hits")
@option("--top", type=positive_int, metavar="N", help="list the N most probable classes, with their similarities")
@option(
    "--expect", metavar="LABEL", help="check each spectrum against this class; the exit status is 3 unless all pass"
)
@option("--by", choices=("group", "file", "folder"), help="a verdict for each, with counts and a map's particles")
@options.threshold
@options.device
@options.threads
@options.reading
def command(
    files: tuple[str, ...],
    model: str,
    style: str | None,
    output: Path | None,
    picture: Path | None,
    page: Path | None,
    top: int | None,
    expect: str | None,
    by: "By | None",
    threshold: float | None,
    device: str,
    threads: int | None,
    reading: ReadOptions,
) -> int:
    """Name the material in each spectrum.

    FILE is a file or a folder; - is wide CSV on standard input.
    """
    from ramankit import spectra
    from ramankit.infer import report
    from ramankit.infer.checks import check, expected_class
    from ramankit.infer.classifier import Classifier
    from ramankit.infer.formats import open_writer, style_of
    from ramankit.infer.predictions import Prediction
    from ramankit.spectra import Unreadable, input_files
    from ramankit.spectra.outputs import check_results_file

    outputs = list(filter(None, (output, picture, page)))
    for number, path in enumerate(outputs):
        check_results_file(path, [model, *filter(None, [reading.axis]), *input_files(files)])
        if path.resolve() in map(Path.resolve, outputs[:number]):
            raise UsageError(f"{path}: cannot hold more than one of the results, the plot and the report")
    style = style_of(output, style)
    classifier = Classifier(model, device, threads, threshold)
    if classifier.card.simulated:
        log.warning("%s was trained on simulated spectra; do not rely on it for real samples", model)
    expected = None if expect is None else expected_class(expect, classifier.card.classes)
    plot = report.Plot(picture, classifier.card) if picture else None
    reasons = report.AnswerReport(page, classifier, top or 0, expected) if page else None

    totals, results = Counter[str](dict.fromkeys(STATUSES, 0)), Counter[str]()
    finished = False
    with ExitStack() as stack:
        writer = stack.enter_context(open_writer(output, style, classifier, input_files(files), by, expected))
        if "-" in files:  # Ctrl-C ends an acquisition, and its spectra cannot be read again: keep the results.
            stack.push(lambda kind, *_: kind is KeyboardInterrupt and bool(+totals))
        advance = _progress(stack, shown=sys.stderr.isatty() and bool(output or by or not sys.stdout.isatty()))
        for part in (spectra.stream_as_labelled if by == "group" else spectra.stream)(files, reading):
            answers: Sequence[Prediction]
            if isinstance(part, Unreadable):
                log.error("%s: %s", part.source, part.reason)
                answers = [Prediction(part.source, part.index, "invalid", reason=part.reason, cause="unreadable")]
                totals["unreadable"] += 1
            else:
                answers = predictions = classifier.predict(part, top or 0)
                if plot:
                    plot.add(predictions)
                totals.update(predictions.statuses)
                advance(len(part))
            if reasons:
                reasons.add(part if isinstance(part, Unreadable) else predictions)
            checks = [] if expected is None else check(answers, expected)
            results.update(result for result, _ in checks)
            writer.write(answers, checks)
        finished = True

    if finished:
        total = counted(totals.total() - totals["unreadable"], "spectrum", "spectra")
        log.info("%s on %s: %s", total, classifier.device, _tally(totals))
    if results:
        log.info("as %s: %s", expected, _tally(results))
    if plot:
        plot.save()
    if reasons:
        reasons.save()
    if not finished:
        return 130
    if expected is not None:
        return 0 if set(results) == {"pass"} else 3
    return 1 if totals["invalid"] or totals["unreadable"] or not totals.total() else 0


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in (+counts).items())


def _progress(stack: ExitStack, shown: bool) -> Callable[[int], object]:
    if not shown:
        return lambda _: None
    from tqdm import tqdm

    return stack.enter_context(tqdm(unit=" spectra", delay=1, leave=False)).update
