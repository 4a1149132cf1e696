"""Tables with one spectrum a row: wide CSV, and maps with positions before the intensities. They are streamed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ramankit.errors import RamanError

from ..axes import Likeness, likeness
from ..limits import check_points
from ..options import ReadOptions
from ..spectrum import Recording
from ..vocabulary import check_chosen_columns, coordinate_of, field_of, names_axis
from .dialect import is_word
from .layout import Header
from .parsing import Block, parse
from .summaries import Summaries

GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # What `spreadsheet_cell` adds


def read_rows(header: Header, chunks: Iterable[bytes], options: ReadOptions, live: bool = False) -> Iterator[Recording]:
    check_points(len(header.columns))
    dialect = header.dialect
    if len(header.cells) + 1 == dialect.width and dialect.numeric[-1] == len(header.cells):  # R omits the corner.
        header = replace(header, cells=["", *header.cells], columns=[column + 1 for column in header.columns])
    dialect = replace(dialect, width=len(header.cells), numeric=tuple(header.columns))
    fields = _fields(header, options)
    texts = sorted({column for columns in fields.values() for column in columns})

    def recording(block: Block) -> Recording:
        details = _details(block, fields, header) | {"faults": block.faults}
        if header.axis is None:
            return Recording.without_axis(block.numbers, details)
        return Recording(header.axis, block.numbers, header.unit, notes=header.notes, details=details)

    started, summaries = False, Summaries(dialect, texts)
    for chunk in chunks if live else summaries.cut_from(chunks):
        if not started:
            chunk = _below_headings(chunk, header)
        block = _spectra_only(parse(chunk, dialect, header.columns, texts, np.float32), header)
        if len(block.numbers):
            if not started and len(fields.get("positions", ())) == 1 and _is_index(block, fields, header):
                del fields["positions"]
            started = True
            summaries.count(block)
            yield recording(block)
    if not started or summaries.remark:
        yield replace(recording(parse(b"", dialect, header.columns, texts)), remark=summaries.remark)


def _fields(header: Header, options: ReadOptions) -> dict[str, list[int]]:
    """The columns that hold labels, groups, names and positions."""
    spectral, numeric = set(header.columns), set(header.dialect.numeric)
    others = {column: cell for column, cell in enumerate(header.cells) if column not in spectral}
    fields: dict[str, list[int]] = {}
    for column, heading in others.items():
        field = field_of(heading, options)
        if not heading.strip() and column < header.columns[0]:
            field = "positions" if column in numeric else "names"
        if field and (field != "positions" or column in numeric or coordinate_of(heading) in ("x", "y", "z")):
            fields.setdefault(field, []).append(column)
    check_chosen_columns(fields, others.values(), options)
    for field in ("labels", "groups"):
        if len(fields.get(field, ())) > 1:
            raise RamanError(f"has more than one column of {field}; rename or remove the others")
    if spatial := [i for i in fields.get("positions", ()) if coordinate_of(others[i]) in ("x", "y", "z")]:
        fields["positions"] = sorted(spatial, key=lambda column: coordinate_of(others[column]) or "")
    if "names" not in fields and 0 in others and 0 not in numeric and not any(0 in used for used in fields.values()):
        fields["names"] = [0]
    return fields


def _is_index(block: Block, fields: dict[str, list[int]], header: Header) -> bool:
    """Whether a lone column without a heading only numbers the rows."""
    column = fields["positions"][0]
    values = np.array([header.dialect.number(cell) for cell in block.texts[column]])
    return not header.cells[column].strip() and (
        len(header.cells) > len(header.columns) + 1 or likeness(values) == Likeness.COUNTS
    )


def _details(block: Block, fields: dict[str, list[int]], header: Header) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for field, columns in fields.items():
        if field == "positions":
            details[field] = np.array([list(map(header.dialect.number, block.texts[i])) for i in columns]).T
        else:
            details[field] = [GUARD.sub("", cell.strip()) for cell in block.texts[columns[0]]]
    return details


def _below_headings(chunk: bytes, header: Header) -> bytes:
    """Skip further lines of header: units, or the same axis in another unit."""
    while line := re.match(rb"[\r\n]*+[^\r\n]+", chunk):
        cells = header.dialect.split(line[0].decode().strip("\r\n"))
        spectral = [cells[column] for column in header.columns if column < len(cells)]
        values = np.array([header.dialect.number(cell) for cell in spectral])
        in_words = len(spectral) == len(header.columns) and all(map(is_word, spectral))
        if not in_words and not (any(map(names_axis, cells[: header.columns[0]])) and likeness(values)):
            break
        chunk = chunk[line.end() :]
    return chunk


def _spectra_only(block: Block, header: Header) -> Block:
    """Blank the rows whose cells cannot be trusted; drop the header where files were joined."""
    rows = block.numbers
    if block.faults:
        rows[list(block.faults)] = np.nan
    axis = np.full(1, np.nan) if header.axis is None else header.axis.astype(rows.dtype)
    drop = {
        row
        for row in np.flatnonzero(rows[:, 0] == axis[0])
        if np.array_equal(rows[row], axis)
        and all(cells[row].strip() == header.cells[column].strip() for column, cells in block.texts.items())
    }
    if not drop:
        return block
    keep = [row for row in range(len(rows)) if row not in drop]
    texts = {column: [cells[row] for row in keep] for column, cells in block.texts.items()}
    return Block(rows[keep], texts, {new: block.faults[old] for new, old in enumerate(keep) if old in block.faults})
