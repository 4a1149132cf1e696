"""Excel workbooks. Each sheet is read as the text table that it would be saved as."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineWorkbook

from ramankit.errors import RamanError

from ..limits import MAX_NUMBERS, check_expansion
from ..options import ReadOptions
from ..spectrum import Recording
from ..tables import read_table, refuse_results
from ..tables.text import HEAD, chunks
from .parts import read_parts

MAX_CELLS = MAX_NUMBERS // 4
CELL = re.compile(rb"""\br=["']([A-Za-z]+)(\d+)""")


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    def parts() -> Iterator[tuple[str, Iterator[Recording]]]:
        for number, (name, text) in enumerate(sheets(path)):
            if number == 0:  # A workbook of results has other sheets of numbers too.
                refuse_results(text)
            if text.strip():
                yield name, _read_sheet(text, options)

    return read_parts("sheet", parts(), options)


def _read_sheet(text: bytes, options: ReadOptions) -> Iterator[Recording]:
    sheet = io.BytesIO(text)
    yield from read_table(chunks(sheet.read(HEAD), sheet.read), options)


def sheets(path: str) -> Iterator[tuple[str, bytes]]:
    _check_size(path)
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            text = io.StringIO()
            rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, row) for row in rows)
            yield name, text.getvalue().encode()


def _cell(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else re.sub(r"\s", " ", str(value))


def _check_size(path: str) -> None:
    """The library holds the whole rectangle around a sheet's cells, and aborts the process if that is too large."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(sum(member.file_size for member in archive.infolist()), Path(path).stat().st_size)
        for name in filter(re.compile(r".*sheets/[^/]*\.xml").fullmatch, archive.namelist()):
            rows, columns = 0, set()
            for cell in CELL.finditer(archive.read(name)):
                rows = max(rows, int(cell[2]))
                columns.add(cell[1].upper())
            widths = (sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in columns)
            if rows * max(widths, default=0) > MAX_CELLS:
                raise RamanError(f"a sheet spans more than the limit of {MAX_CELLS:,} cells; save it as CSV")
