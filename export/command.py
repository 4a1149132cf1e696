"""raman-export"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ramankit.errors import RamanError, UsageError
from ramankit.files import check_output
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option, positive_float
from ramankit.infer.cli.program import Command, run

log = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None) -> int:
    return run(command, "raman-export", arguments)


@click.command(cls=Command)
@click.argument("source", type=PATH, metavar="CHECKPOINT")
@option("-o", "--output", type=PATH, required=True, metavar="NAME.onnx")
@option("--int8", is_flag=True, help="quantise the network, if its confident answers stay the same")
@option(
    "--axis",
    type=PATH_AS_TYPED,
    metavar="FILE|input",
    help="take raw pixels on this file's axis, or take the axis as a second input",
)
@option("--laser", type=positive_float, metavar="NM", help="laser wavelength, if that file's axis is in nm")
@option("--reference", type=PATH, metavar="FILE", help="also write simulated inputs and outputs, to check a port with")
@option("--model", metavar="package.module:Class", help="your own network, if the checkpoint holds one")
@options.threshold
def command(
    source: Path,
    output: Path,
    int8: bool,
    axis: str | None,
    laser: float | None,
    reference: Path | None,
    model: str | None,
    threshold: float | None,
) -> int:
    """Write a checkpoint as a tuned ONNX file, checked against PyTorch.

    CHECKPOINT is the .pt file that raman-train wrote.
    """
    from ramankit.export.checkpoint import Checkpoint
    from ramankit.export.exporting import export
    from ramankit.export.reference import is_reference, write_reference
    from ramankit.infer.model_files import ModelFiles
    from ramankit.spectra import ReadOptions, interpolation, stored_axis
    from ramankit.spectra.outputs import replaceable_by_results

    files, sources = ModelFiles(output), [source, *([Path(axis)] if axis else [])]
    outputs = [output, files.class_map, *filter(None, [reference])]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UsageError(f"{reference}: is also the model or its class map; choose another name")
    files.check_writable(outputs[:2], sources)
    if reference:
        check_output(reference, sources, lambda old: is_reference(old) or replaceable_by_results(old))
    checkpoint = Checkpoint.load(source, allow=model)
    inputs: Any = axis
    if axis and axis != "input":
        inputs = stored_axis(axis, ReadOptions(laser=laser))
        try:
            interpolation(inputs, checkpoint.card.axis, min_coverage=checkpoint.card.min_coverage)
        except RamanError as error:
            raise RamanError(f"{axis}: {error}") from error
    export(checkpoint, output, inputs, threshold, int8)
    if reference:
        write_reference(output, reference)
    log.info("wrote %s", ", ".join(map(str, outputs)))
    return 0
