"""Write a checkpoint as a tuned ONNX file, checked against PyTorch."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from ramankit.command import dispatch, positive_float
from ramankit.errors import RamanError, UsageError
from ramankit.files import check_output
from ramankit.infer.commands.arguments import add_threshold

log = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None) -> int:
    return dispatch("raman-export", __name__, {}, arguments)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="the .pt file that raman-train wrote")
    add("-o", "--output", type=Path, required=True, metavar="NAME.onnx")
    add("--int8", action="store_true", help="quantise the network, if its confident answers stay the same")
    add("--axis", metavar="FILE|input", help="take raw pixels on this file's axis, or take the axis as a second input")
    add("--laser", type=positive_float, metavar="NM", help="laser wavelength, if that file's axis is in nm")
    add("--reference", type=Path, metavar="FILE", help="also write simulated inputs and outputs, to check a port with")
    add("--model", metavar="package.module:Class", help="your own network, if the checkpoint holds one")
    add_threshold(parser)


def run(options: Namespace) -> int:
    from ramankit.export.checkpoint import Checkpoint
    from ramankit.export.exporting import class_map_path, export
    from ramankit.export.reference import write_reference
    from ramankit.spectra import ReadOptions, interpolation, stored_axis

    outputs = [options.output, class_map_path(options.output), *filter(None, [options.reference])]
    if len({output.resolve() for output in outputs}) < len(outputs):
        raise UsageError(f"{options.reference}: is also the model or its class map; choose another name")
    for output in outputs:
        check_output(output, filter(None, [options.checkpoint, options.axis]))
    checkpoint = Checkpoint.load(options.checkpoint, allow=options.model)
    axis = options.axis
    if axis not in (None, "input"):
        axis = stored_axis(axis, ReadOptions(laser=options.laser))
        try:
            interpolation(axis, checkpoint.card.axis)
        except RamanError as error:
            raise RamanError(f"{options.axis}: {error}") from error
    export(checkpoint, options.output, axis, options.threshold, options.int8)
    if options.reference:
        write_reference(options.output, options.reference)
    log.info("wrote %s", ", ".join(map(str, outputs)))
    return 0
