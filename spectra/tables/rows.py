"""Tables with one spectrum a row: wide CSV, and maps with positions before the intensities. They are streamed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ramankit.errors import RamanError

from ..axes import Likeness, likeness
from ..limits import check_points
from ..options import ReadOptions
from ..remarks import column_name, grouped_by, joined, left_out, not_numbers
from ..spectrum import Recording
from ..vocabulary import (
    NOT_RAMAN,
    OTHER_UNIT,
    UNIT_ONLY,
    Signal,
    are_automatic,
    check_chosen_columns,
    coordinate_of,
    field_of,
    is_infrared,
    names_axis,
    signal_of,
    subject_column,
    unit_of,
)
from .dialect import is_word
from .layout import Header
from .parsing import Block, parse
from .signals import choose_signals
from .summaries import Summaries

GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # What `spreadsheet_cell` adds

Fields = dict[str, list[int]]  # The columns that hold labels, groups, names and positions


def read_rows(header: Header, chunks: Iterable[bytes], options: ReadOptions, live: bool = False) -> Iterator[Recording]:
    check_points(len(header.columns))
    if is_infrared(header.notes):
        raise RamanError(NOT_RAMAN)
    dialect = replace(header.dialect, width=len(header.cells), numeric=tuple(header.columns))
    fields = _fields(header, options)
    texts = sorted(set(range(dialect.width)) - set(header.columns))

    def recording(block: Block, remark: str) -> Recording:
        details = _details(block, fields, header) | {"faults": block.faults}
        if header.axis is None:
            return replace(Recording.without_axis(block.numbers, details), remark=remark)
        return Recording(header.axis, block.numbers, header.unit, notes=header.notes, details=details, remark=remark)

    started, remark, unread = False, "", Counter[str]()
    others: list[str] = []
    summaries = Summaries(dialect, [column for columns in fields.values() for column in columns])
    for chunk in chunks if live else summaries.cut_from(chunks):
        if not started:
            chunk, header, skipped = _below_headings(chunk, header)
            remark = joined(remark, skipped)
        block = _spectra_only(parse(chunk, dialect, header.columns, texts, np.float32), header)
        unread.update(cell for _, cell in block.unread.elements())
        if len(block.numbers):
            if not started:
                fields, settled = _settled(fields, block, header, options)
                others = _other_versions(block, fields)
                remark = joined(remark, settled, left_out("row", others))
            if others:
                names = block.texts[fields["names"][0]]
                block = _taken(block, [row for row, name in enumerate(names) if name not in others])
            summaries.count(block)
            yield recording(block, remark)
            started, remark = True, ""
    if (remark := joined(summaries.remark, not_numbers(unread))) or not started:
        yield recording(parse(b"", dialect, header.columns, texts), remark)


def _fields(header: Header, options: ReadOptions) -> Fields:
    spectral, numeric = set(header.columns), set(header.dialect.numeric)
    others = {column: cell for column, cell in enumerate(header.cells) if column not in spectral}
    fields: Fields = {}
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


def _settled(fields: Fields, block: Block, header: Header, options: ReadOptions) -> tuple[Fields, str]:
    """The fields as the first rows show them to be, and a remark on the groups and on the columns that are left."""
    fields, used = dict(fields), {column for columns in fields.values() for column in columns}
    if len(fields.get("positions", ())) == 1 and _is_index(block, fields, header):
        del fields["positions"]
    if "labels" in fields and are_automatic(block.texts[fields["labels"][0]], "", options):
        fields["names"] = fields.pop("labels")
    subject = subject_column({i: header.cells[i] for i in block.texts}, options, block.texts.__getitem__)
    if subject is not None:
        fields["groups"] = [subject]
    unused = [
        column_name(header.cells, column)
        for column, cells in block.texts.items()
        if column not in used and column != subject and (header.cells[column].strip() or any(map(str.strip, cells)))
    ]
    return fields, joined("" if subject is None else grouped_by(header.cells[subject]), left_out("column", unused))


def _other_versions(block: Block, fields: Fields) -> list[str]:
    """Where the rows are an instrument's "Processed", "Raw" and "Dark", the names of those that are not to be read."""
    names = block.texts[fields["names"][0]] if "names" in fields and "labels" not in fields else []
    kinds = set(map(signal_of, names))
    if Signal.SAMPLE in kinds or max(kinds, default=0) < Signal.SAMPLE:
        return []
    kept = {names[row] for row in choose_signals(dict(enumerate(block.numbers)), names)}
    return [name for name in dict.fromkeys(names) if name not in kept]


def _is_index(block: Block, fields: Fields, header: Header) -> bool:
    """Whether a lone column without a heading only numbers the rows."""
    column = fields["positions"][0]
    values = np.array([header.dialect.number(cell) for cell in block.texts[column]])
    return not header.cells[column].strip() and (
        len(header.cells) > len(header.columns) + 1 or likeness(values) == Likeness.COUNTS
    )


def _details(block: Block, fields: Fields, header: Header) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for field, columns in fields.items():
        if field == "positions":
            details[field] = np.array([list(map(header.dialect.number, block.texts[i])) for i in columns]).T
        else:
            details[field] = [GUARD.sub("", cell.strip()) for cell in block.texts[columns[0]]]
    return details


def _below_headings(chunk: bytes, header: Header) -> tuple[bytes, Header, str]:
    """Skip further lines of header: units, or the same axis in another unit. Units such as nm are the axis's."""
    skipped = []
    while line := re.match(rb"[\r\n]*+[^\r\n]+", chunk):
        cells = header.dialect.split(line[0].decode().strip("\r\n"))
        spectral = [cells[column] for column in header.columns if column < len(cells)]
        values = np.array([header.dialect.number(cell) for cell in spectral])
        filled = list(filter(str.strip, cells))
        in_words = len(spectral) == len(header.columns) and all(map(is_word, spectral))
        units = [bool(UNIT_ONLY.match(cell) or OTHER_UNIT.match(cell)) for cell in filled]
        in_units = all(units) or (np.isnan(values).all() and any(map(UNIT_ONLY.match, filled)))
        if not (in_words or in_units or (any(map(names_axis, cells[: header.columns[0]])) and likeness(values))):
            break
        if (
            not header.unit
            and np.isnan(values).all()
            and len(stated := {unit_of(cell) for cell in spectral[:3] if cell}) == 1
        ):
            header = replace(header, unit=stated.pop())
        skipped += [", ".join(filled[:3]) + ", ..."] * bool(filled)
        chunk = chunk[line.end() :]
    return chunk, header, left_out("row", skipped, "units or further headings")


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
    return _taken(block, [row for row in range(len(rows)) if row not in drop]) if drop else block


def _taken(block: Block, keep: list[int]) -> Block:
    texts = {column: [cells[row] for row in keep] for column, cells in block.texts.items()}
    faults = {new: block.faults[old] for new, old in enumerate(keep) if old in block.faults}
    return Block(block.numbers[keep], texts, faults, block.unread)
