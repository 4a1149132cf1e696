"""Spectra in text: a table with one spectrum a row, or with spectra down its columns."""

import re
from collections.abc import Iterator
from itertools import chain

from ..options import ReadOptions
from ..spectrum import NoSpectraError, Recording, ResultsError
from .columns import read_columns
from .dialect import sniff
from .layout import find_header
from .plain import read_plain
from .rows import read_rows
from .text import HEAD

RESULTS_HEADING = re.compile(
    rb"\W*(check\W+)?(source\W+index|(file|group|folder)\W+spectra)\W[^\n]*\b(best_match|true_components)\b"
)


def refuse_results(head: bytes) -> None:
    if RESULTS_HEADING.match(head[:1000]):
        raise ResultsError("holds ramankit's results, and no spectra")


def read_table(chunks: Iterator[bytes], options: ReadOptions) -> Iterator[Recording]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) > HEAD // 2:
            break
    else:
        if plain := read_plain(head, options):
            return iter([plain])
    if not head or head.isspace():
        raise NoSpectraError("the file is empty")
    refuse_results(head)
    dialect = sniff(head, options)
    header = find_header(head, dialect, options)
    if header is None:
        return read_columns(head, chunks, dialect, options)
    return read_rows(header, chain([head[header.end :]], chunks), options)


def read_live(chunks: Iterator[bytes], options: ReadOptions) -> Iterator[Recording]:
    """Read one spectrum a row, never waiting for more lines than the first row of numbers."""
    head = b""
    for chunk in chunks:
        head += chunk
        try:
            header = find_header(head, sniff(head, options), options)
        except NoSpectraError:
            header = None
        if header is not None and (head[header.end :].strip() or len(head) > HEAD):  # Data shows the decimal mark.
            return read_rows(header, chain([head[header.end :]], chunks), options, live=True)
        if len(head) > HEAD and header is None:
            break
    return read_table(chain([head], chunks), options)
