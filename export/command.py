"""Write a checkpoint as a tuned ONNX file, checked against PyTorch."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from ramankit.command import dispatch, positive_float
from ramankit.errors import RamanError
from ramankit.files import check_output
from ramankit.infer.commands.arguments import add_threshold

log = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None) -> int:
    return dispatch("raman-export", __name__, {}, arguments)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="the .pt file that raman-train wrote")
    add("-o", "--output", type=Path, required=True, metavar="NAME.onnx")
    add("--axis", metavar="FILE|input", help="take raw pixels on this file's axis, or take the axis as a second input")
    add("--laser", type=positive_float, metavar="NM", help="laser wavelength, if that file's axis is in nm")
    add("--model", metavar="package.module:Class", help="your own network, if the checkpoint holds one")
    add_threshold(parser)


def run(options: Namespace) -> int:
    from ramankit.export.checkpoint import Checkpoint
    from ramankit.export.exporting import class_map_path, export
    from ramankit.spectra import ReadOptions, interpolation, stored_axis

    for output in (options.output, class_map_path(options.output)):
        check_output(output, filter(None, [options.checkpoint, options.axis]))
    checkpoint = Checkpoint.load(options.checkpoint, allow=options.model)
    axis = options.axis
    if axis not in (None, "input"):
        axis = stored_axis(axis, ReadOptions(laser=options.laser))
        try:
            interpolation(axis, checkpoint.card.axis)
        except RamanError as error:
            raise RamanError(f"{options.axis}: {error}") from error
    export(checkpoint, options.output, axis, options.threshold)
    log.info("wrote %s and %s", options.output, class_map_path(options.output))
    return 0
