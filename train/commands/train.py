"""Train on labelled spectra, and write one ONNX file that names the material.

other commands, each with its own --help:
  raman-train demo        train and classify on simulated polymers
  raman-train benchmark   run the published benchmark, or compare all models on your own spectra
  raman-train fetch       download one of the published data sets
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ramankit.command import add_device, positive_float, positive_int
from ramankit.files import check_output
from ramankit.models.registry import NETWORKS
from ramankit.spectra.options import add_read_arguments, read_options
from ramankit.text import printable
from ramankit.train.settings import PRECISIONS, RECIPES

SETTINGS = ("model", "recipe", "seed", "epochs", "batch_size", "lr", "device", "precision")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="files with a label column, a folder for each class, or a manifest")
    add("-o", "--output", type=Path, metavar="NAME.onnx", help="default: named after --model, or model.onnx")
    add("--model", metavar="NAME", help=f"{', '.join(NETWORKS)}, or package.module:Class (default: the recipe chooses)")
    add("--recipe", choices=RECIPES, help="default: robust")
    add("--from", dest="parent", metavar="CHECKPOINT", help="adapt this model to the spectra, keeping its classes")
    add("--test", action="append", default=[], metavar="DATA", help="score the finished model on this; may be repeated")
    add("--finetune", action="append", default=[], metavar="DATA", help="a second stage, on these spectra")
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="in cm-1 (default: what most files cover)")
    add("--seed", type=int, default=0, metavar="N")
    add("--epochs", type=positive_int, metavar="N")
    add("--batch-size", type=positive_int, metavar="N", help="under the paper recipe, fixes this side of the grid")
    add("--lr", type=positive_float, metavar="X", help="under the paper recipe, fixes this side of the grid")
    add("--precision", choices=PRECISIONS, default="auto", help="auto is mixed bfloat16 where the hardware has it")
    add_device(parser)
    add_read_arguments(parser)


def run(options: Namespace) -> int:
    from ramankit.infer import Classifier, evaluate
    from ramankit.infer.commands.evaluate import describe
    from ramankit.spectra import input_files, read_labelled
    from ramankit.train.fitting import fit, outputs

    output = options.output or Path(f"{(options.model or 'model').rpartition(':')[2].lower()}.onnx")
    for path in outputs(output):
        check_output(path, [*input_files(options.test), *filter(None, [options.axis])])
    reading = read_options(options)
    tests = {path: read_labelled([path], reading) for path in options.test}  # Now, so that a typo costs no training.
    settings = {name: getattr(options, name) for name in SETTINGS}
    test = [part for parts in tests.values() for part in parts]
    fit(
        options.data,
        output,
        finetune=options.finetune,
        parent=options.parent,
        test=test,
        range=options.range,
        read_options=reading,
        **settings,
    )
    for path, parts in tests.items():
        classifier = Classifier(output, "cpu" if options.device == "cpu" else "auto")
        print(f"{printable(path)}\n{describe(evaluate(classifier, parts))}\n")
    return 0
