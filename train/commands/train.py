"""raman-train DATA..."""

from pathlib import Path
from typing import Any

import click

from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option, positive_float, positive_int
from ramankit.infer.cli.program import DefaultCommand
from ramankit.models.networks.registry import NETWORKS
from ramankit.spectra.options import ReadOptions
from ramankit.text import printable
from ramankit.train.settings import MAX_ERROR, PRECISIONS, RECIPES


@click.command(cls=DefaultCommand)
@options.paths("data", "DATA")
@option("-o", "--output", type=PATH, metavar="NAME.onnx", help="default: named after --model, or model.onnx")
@option("--model", metavar="NAME", help=f"{', '.join(NETWORKS)}, or package.module:Class (default: the recipe chooses)")
@option("--recipe", choices=RECIPES, help="default: robust, or library if most classes have under three spectra")
@option(
    "--from",
    "parent",
    type=PATH_AS_TYPED,
    metavar="CHECKPOINT",
    help="adapt this model to the spectra, keeping its classes",
)
@option("--unlabelled", is_flag=True, help="with --from: adapt without labels, ignoring any that are there")
@option(
    "--test",
    type=PATH_AS_TYPED,
    multiple=True,
    metavar="DATA",
    help="score the finished model on this; may be repeated",
)
@option(
    "--finetune", type=PATH_AS_TYPED, multiple=True, metavar="DATA", help="a second stage, on these labelled spectra"
)
@option("--range", type=float, nargs=2, metavar="LOW HIGH", help="in cm-1 (default: what most files cover)")
@option(
    "--max-error",
    type=positive_float,
    metavar="X",
    help=f"the share of ok answers that may be wrong (default: {MAX_ERROR}, or that of --from)",
)
@option(
    "--mixtures/--no-mixtures",
    default=None,
    help="report mixtures and their components (default: if sums of the classes come apart)",
)
@option("--answers", type=PATH, metavar="FILE.csv", help="also write each spectrum's and group's held-out answer")
@option("--seed", default=0, metavar="N")
@option("--epochs", type=positive_int, metavar="N")
@option("--batch-size", type=positive_int, metavar="N", help="under the paper recipe, fixes this side of the grid")
@option("--lr", type=positive_float, metavar="X", help="under the paper recipe, fixes this side of the grid")
@option("--precision", choices=PRECISIONS, default="auto", help="auto is mixed bfloat16 where the hardware has it")
@options.device
@options.reading
def command(
    data: tuple[str, ...], output: Path | None, test: tuple[str, ...], reading: ReadOptions, **keywords: Any
) -> int:
    """Train on labelled spectra, and write one ONNX file that names the material.

    DATA is files with a label column, a folder for each class, or a manifest.
    """
    from ramankit.infer import Classifier, evaluate
    from ramankit.infer.summaries import describe
    from ramankit.spectra import read_labelled
    from ramankit.train.fitting import fit

    output = output or Path(f"{(keywords['model'] or 'model').rpartition(':')[2].lower()}.onnx")
    library = keywords["recipe"] == "library"
    tests = {path: read_labelled(path, reading, library=library) for path in test}  # Now: a typo costs no training.
    test_parts = [part for parts in tests.values() for part in parts]
    fit(data, output, test=test_parts, read_options=reading, **keywords)
    for name, parts in tests.items():
        classifier = Classifier(output, "cpu" if keywords["device"] == "cpu" else "auto")
        print(f"{printable(name)}\n{describe(evaluate(classifier, parts))}\n")
    return 0
