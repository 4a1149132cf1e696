"""raman-infer convert"""

import logging
from dataclasses import replace

import click

from ramankit.errors import RamanError
from ramankit.files import check_output
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH_AS_TYPED, option
from ramankit.infer.cli.program import Command
from ramankit.spectra.options import ReadOptions
from ramankit.text import counted

log = logging.getLogger(__name__)


@click.command(cls=Command)
@options.paths("files", "FILE")
@option(
    "-o", "--output", type=PATH_AS_TYPED, required=True, metavar="OUT", help="a name ending in .csv, .csv.gz or .h5"
)
@options.reading
def command(files: tuple[str, ...], output: str, reading: ReadOptions) -> int:
    """Write what was read as one wide CSV or HDF5 file, to check it or to use it elsewhere.

    FILE is a file, a folder or a manifest.
    """
    from ramankit.spectra import Unreadable, input_files, write
    from ramankit.spectra.folders import stream_as_labelled
    from ramankit.spectra.resampling import combine
    from ramankit.spectra.writing import check_suffix

    check_suffix(output)
    check_output(output, input_files([*files, *filter(None, [reading.axis])], reading))
    parts, failed = [], False
    for part in stream_as_labelled(files, reading):
        if isinstance(part, Unreadable):
            log.error("%s: %s", part.source, part.reason)
            failed = True
        else:
            parts.append(part)
    if not parts:
        raise RamanError("no spectra could be read, so nothing was written")
    if len({part.source for part in parts}) > 1:  # Each row says where it came from.
        parts = [replace(part, names=part.names or [part.source] * len(part)) for part in parts]

    spectra = combine(parts)
    if len({part.axis.tobytes() for part in parts}) > 1:
        log.info("the axes differ, so the spectra are interpolated onto one")
    for row, fault in spectra.faults.items():
        log.warning(
            "spectrum %d%s is written as NaN: %s", row, f" ({spectra.names[row]})" if spectra.names else "", fault
        )
    write(output, spectra)
    summary = counted(len(spectra), "spectrum", "spectra"), counted(len(spectra.axis), "point"), *spectra.axis[[0, -1]]
    log.info("wrote %s of %s, %.1f to %.1f cm-1, to %s", *summary, output)
    return int(failed or bool(spectra.faults))
