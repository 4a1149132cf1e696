"""raman-infer FILE..."""

import logging
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import click

from ramankit.errors import UsageError
from ramankit.files import atomic, check_output
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option, positive_int
from ramankit.infer.cli.program import DefaultCommand
from ramankit.rules import STATUSES
from ramankit.spectra.options import ReadOptions
from ramankit.text import counted

log = logging.getLogger(__name__)

FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl"}


@click.command(cls=DefaultCommand)
@options.paths("files", "FILE")
@option("--model", type=PATH_AS_TYPED, required=True, metavar="NAME.onnx")
@option("--format", "style", choices=("table", "csv", "jsonl"), help="default: by the output's suffix, or table")
@option("-o", "--output", type=PATH, metavar="FILE", help="write the results here")
@option("--plot", "picture", type=PATH, metavar="FILE.png", help="draw the class map, or the labelled spectra")
@option("--top", type=positive_int, metavar="N", help="list the N most probable classes, with their similarities")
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
    top: int | None,
    threshold: float | None,
    device: str,
    threads: int | None,
    reading: ReadOptions,
) -> int:
    """Name the material in each spectrum.

    FILE is a file or a folder; - is wide CSV on standard input.
    """
    from ramankit.infer import report
    from ramankit.infer.classifier import Classifier
    from ramankit.infer.formats import WRITERS
    from ramankit.infer.predictions import Prediction
    from ramankit.spectra import Unreadable, input_files, stream

    for path in filter(None, (output, picture)):
        check_output(path, [model, *filter(None, [reading.axis]), *input_files(files)])
    if output and picture and output.resolve() == picture.resolve():
        raise UsageError(f"{picture}: cannot hold both the results and the plot")
    suffix = output.suffix.lower() if output else ""
    if suffix in (".xls", ".xlsx"):
        raise UsageError(f"{output}: cannot write a workbook; name a .csv file, which spreadsheets open")
    classifier = Classifier(model, device, threads, threshold)
    if classifier.card.simulated:
        log.warning("%s was trained on simulated spectra; do not rely on it for real samples", model)
    style = style or FORMAT_OF_SUFFIX.get(suffix, "table")
    plot = report.Plot(picture, classifier.card) if picture else None

    totals = Counter[str](dict.fromkeys(STATUSES, 0))
    finished = False
    with ExitStack() as stack:
        file = sys.stdout
        if output:
            draft = stack.enter_context(atomic(output))
            file = stack.enter_context(draft.open("w", encoding="utf-8", errors="backslashreplace", newline=""))
        if "-" in files:  # Ctrl-C ends an acquisition, and its spectra cannot be read again: keep the results.
            stack.push(lambda kind, *_: kind is KeyboardInterrupt and bool(+totals))
        advance = _progress(stack, shown=sys.stderr.isatty() and not file.isatty())
        writer = WRITERS[style](file, classifier.card.classes, input_files(files))
        for part in stream(files, reading):
            if isinstance(part, Unreadable):
                log.error("%s: %s", part.source, part.reason)
                writer.write([Prediction(part.source, part.index, "invalid", reason=part.reason, cause="unreadable")])
                totals["unreadable"] += 1
            else:
                predictions = classifier.predict(part, top or 0)
                writer.write(predictions)
                if plot:
                    plot.add(predictions)
                totals.update(predictions.statuses)
                advance(len(part))
            file.flush()
        finished = True

    if finished:
        spectra = counted(totals.total() - totals["unreadable"], "spectrum", "spectra")
        log.info("%s on %s: %s", spectra, classifier.device, ", ".join(f"{n:,} {s}" for s, n in (+totals).items()))
    if plot:
        plot.save()
    if not finished:
        return 130
    return 1 if totals["invalid"] or totals["unreadable"] or not totals.total() else 0


def _progress(stack: ExitStack, shown: bool) -> Callable[[int], object]:
    if not shown:
        return lambda _: None
    from tqdm import tqdm

    return stack.enter_context(tqdm(unit=" spectra", delay=1, leave=False)).update
