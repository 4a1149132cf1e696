"""Write what was read from instrument files as one wide CSV or HDF5 file, to check it or to use it elsewhere."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ramankit.errors import RamanError
from ramankit.files import check_output
from ramankit.spectra.options import add_read_arguments, read_options
from ramankit.text import counted

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="spectra: files, folders or manifests")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a name ending in .csv, .csv.gz or .h5")
    add_read_arguments(parser)


def run(options: Namespace) -> int:
    from ramankit.spectra import Unreadable, input_files, stream, write
    from ramankit.spectra.resampling import combine
    from ramankit.spectra.writing import check_suffix

    reading = read_options(options)
    check_suffix(options.output)
    check_output(options.output, input_files([*options.files, *filter(None, [options.axis])], reading))
    parts, failed = [], False
    for part in stream(options.files, reading):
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
    write(options.output, spectra)
    summary = counted(len(spectra), "spectrum", "spectra"), counted(len(spectra.axis), "point"), *spectra.axis[[0, -1]]
    log.info("wrote %s of %s, %.1f to %.1f cm-1, to %s", *summary, options.output)
    return int(failed or bool(spectra.faults))
