"""raman-infer convert"""

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

import click

from ramankit.errors import RamanError
from ramankit.files import check_output
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH_AS_TYPED, option
from ramankit.infer.cli.program import Command
from ramankit.spectra.options import ReadOptions
from ramankit.text import counted

log = logging.getLogger(__name__)

IN_MEMORY = 32 * 2**20  # Bytes of intensities; more wait in a temporary file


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
    from ramankit.spectra import Spectra, Unreadable, input_files
    from ramankit.spectra.folders import stream_as_labelled
    from ramankit.spectra.spool import Spool
    from ramankit.spectra.writing import check_suffix, write_blocks

    check_suffix(output)
    check_output(output, input_files([*files, *filter(None, [reading.axis])], reading))
    failed = False

    def checked(blocks: Spool) -> Iterator[Spectra]:
        nonlocal failed
        start = 0
        for block in blocks:
            for row, fault in block.faults.items():
                name = f" ({block.names[row]})" if block.names else ""
                log.warning("spectrum %d%s is written as NaN: %s", start + row, name, fault)
                failed = True
            start += len(block)
            yield block

    # Beside the output, since the folder for temporary files may itself be in memory.
    with SpooledTemporaryFile(IN_MEMORY, dir=str(Path(output).parent)) as file:
        spool = Spool(file)
        for part in stream_as_labelled(files, reading):
            if isinstance(part, Unreadable):
                log.error("%s: %s", part.source, part.reason)
                failed = True
            else:
                spool.add(part)
        if not spool:
            raise RamanError("no spectra could be read, so nothing was written")
        if len(spool.axes) > 1:
            log.info("the axes differ, so the spectra are interpolated onto one")
        write_blocks(output, checked(spool), len(spool))
    summary = counted(len(spool), "spectrum", "spectra"), counted(len(spool.axis), "point"), *spool.axis[[0, -1]]
    log.info("wrote %s of %s, %.1f to %.1f cm-1, to %s", *summary, output)
    return int(failed)
