"""Name the material in each spectrum.

other commands, each with its own --help:
  raman-infer evaluate   score a model on labelled spectra, or rebuild a benchmark's tables
  raman-infer profile    size and speed of model files
  raman-infer inspect    what a model file says about itself
  raman-infer convert    write what was read, as wide CSV or HDF5
"""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ramankit.errors import UsageError
from ramankit.files import atomic, check_output
from ramankit.infer.commands.arguments import add_runtime, add_threshold
from ramankit.spectra.options import add_read_arguments, read_options
from ramankit.text import counted

log = logging.getLogger(__name__)

FORMAT_OF_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".json": "jsonl"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="files or folders; - is wide CSV on standard input")
    parser.add_argument("--model", required=True, metavar="NAME.onnx")
    parser.add_argument("--format", choices=("table", "csv", "jsonl"), help="default: by the output's suffix, or table")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the results here")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the class map, or the labelled spectra")
    add_threshold(parser)
    add_runtime(parser)
    add_read_arguments(parser)


def run(options: Namespace) -> int:
    from ramankit.infer import report
    from ramankit.infer.classifier import Classifier
    from ramankit.infer.formats import WRITERS
    from ramankit.infer.predictions import Prediction
    from ramankit.rules import INVALID, UNKNOWN
    from ramankit.spectra import Unreadable, input_files, stream

    for path in filter(None, (options.output, options.plot)):
        check_output(path, [options.model, *filter(None, [options.axis]), *input_files(options.files)])
    if options.output and options.plot and options.output.resolve() == options.plot.resolve():
        raise UsageError(f"{options.plot}: cannot hold both the results and the plot")
    suffix = options.output.suffix.lower() if options.output else ""
    if suffix in (".xls", ".xlsx"):
        raise UsageError(f"{options.output}: cannot write a workbook; name a .csv file, which spreadsheets open")
    classifier = Classifier(options.model, options.device, options.threads, options.threshold)
    if classifier.card.simulated:
        log.warning("%s was trained on simulated spectra; do not rely on it for real samples", options.model)
    style = options.format or FORMAT_OF_SUFFIX.get(suffix, "table")
    plot = report.Plot(options.plot, classifier.card) if options.plot else None

    totals: Counter[str] = Counter()
    finished = False
    with ExitStack() as stack:
        file = sys.stdout
        if options.output:
            draft = stack.enter_context(atomic(options.output))
            file = stack.enter_context(draft.open("w", encoding="utf-8", errors="backslashreplace", newline=""))
        if "-" in options.files:  # Ctrl-C ends an acquisition, and its spectra cannot be read again: keep the results.
            stack.push(lambda kind, *_: kind is KeyboardInterrupt and bool(totals))
        advance = _progress(stack, shown=sys.stderr.isatty() and not file.isatty())
        writer = WRITERS[style](file, classifier.card.classes, input_files(options.files))
        for part in stream(options.files, read_options(options)):
            if isinstance(part, Unreadable):
                log.error("%s: %s", part.source, part.reason)
                writer.write([Prediction(part.source, part.index, "invalid", reason=part.reason)])
                totals["unreadable"] += 1
            else:
                predictions = classifier.predict(part)
                writer.write(predictions)
                if plot:
                    plot.add(predictions)
                verdicts = predictions.class_index
                for status, rows in (
                    ("ok", verdicts >= 0),
                    ("unknown", verdicts == UNKNOWN),
                    ("invalid", verdicts == INVALID),
                ):
                    totals[status] += int(rows.sum())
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
