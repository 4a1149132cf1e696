"""Finding the column headings among the lines above a table."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile

from ..options import ReadOptions
from ..remarks import grouped_by
from ..vocabulary import (
    SETTING,
    UNIT_ONLY,
    Signal,
    are_automatic,
    field_of,
    heads_axis,
    names_axis,
    signal_of,
    subject_column,
)
from .dialect import DIGITS_AS_NINES, NUMBER, Dialect

MAX_HEADER = 5000  # Lines
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n)")


@dataclass(frozen=True)
class Headings:
    columns: tuple[str, ...]  # A name, with its unit, for each column
    rows: dict[str, list[str]] = field(default_factory=dict)  # Labels, groups and names that the columns carry
    unit_hint: str = ""  # A line of headings that could not be matched to the columns
    remark: str = ""


def table_start(head: bytes, dialect: Dialect) -> int:
    """Where the first three lines of data in a row start, or the first line of data if there are no three."""
    run: list[int] = []
    first = None
    for _, line in zip(range(MAX_HEADER), LINE.finditer(head), strict=False):
        if _is_data(line[1].translate(DIGITS_AS_NINES), dialect):
            run.append(line.start())
            first = run[0] if first is None else first
            if len(run) == 3:
                return run[0]
        elif line[1].strip(b" \t,;"):
            run = []
    return run[0] if run else first or 0


@lru_cache(256)
def _is_data(line: bytes, dialect: Dialect) -> bool:
    return dialect.is_data(line.decode())


@lru_cache(16)
def headings(preamble: bytes, dialect: Dialect, options: ReadOptions) -> Headings:
    lines = [line for line in preamble.decode().splitlines() if re.search(r"\w", line)]
    aligned = [_aligned(line, dialect) for line in lines[-40:]]
    found = [[cell.strip() for cell in row] for row in aligned if row and dialect.width > 2]
    rows, remark = _field_rows([row for row in found if any(row[1:])], "\n".join(lines), options)
    # A line that starts with a number is data with a bad cell.
    upwards = [row for row in aligned[:-5:-1] if row and not NUMBER.fullmatch(row[0])]
    nearest = list((takewhile if dialect.width == 2 else filter)(lambda row: _is_headings(row, dialect), upwards))
    if 0 in dialect.numeric:
        # Classes or patients, with "label" or "patient" above the axis, are not the headings of a table in long form.
        values = [row for row in rows.values() if field_of(row[0], options) != "names" and _holds_values(row)]
        nearest = [row for row in nearest if not values or [cell.strip() for cell in row] not in rows.values()]
    if not nearest:
        hint = lines[-1] if lines and not re.search(r"\d\d|:", lines[-1]) and names_axis(lines[-1][:16]) else ""
        return Headings(("",) * dialect.width, rows, hint, remark)

    # The line that names the axis has the headings. Lines below it are units or remarks.
    naming = [row for row in nearest if any(heads_axis(cell) and not UNIT_ONLY.match(cell) for cell in row)]
    in_units = 2 * sum(map(bool, map(UNIT_ONLY.match, nearest[0]))) > len(dialect.numeric)
    names = naming[0] if naming else nearest[1] if in_units and len(nearest) > 1 else nearest[0]
    units = nearest[0] if names is not nearest[0] else [""] * dialect.width
    columns = tuple(
        f"{name.strip()} ({unit.strip(' ()[]')})" if unit.strip() and names_axis(unit) else name.strip()
        for name, unit in zip(names, units, strict=True)
    )
    rows = {kind: row for kind, row in rows.items() if row != [name.strip() for name in names]}
    above = nearest[nearest.index(names) + 1 :]
    if above and sum(signal_of(name) > Signal.SAMPLE for name in names) > 1:  # "processed, processed, ..."
        rows["names"] = [cell.strip() for cell in above[0]]
    if extra := _empty_columns(lines[len(lines) - len(aligned) + aligned.index(names)], dialect):
        columns, rows = (*columns, *extra), {kind: row + [""] * len(extra) for kind, row in rows.items()}
    return Headings(columns, rows, remark=remark if "groups" in rows else "")


def _field_rows(rows: list[list[str]], header: str, options: ReadOptions) -> tuple[dict[str, list[str]], str]:
    """The rows that give each column's label, group or name, and a remark if the groups are patients or the like."""
    fields = {kind: row for row in rows if (kind := field_of(row[0], options)) in ("labels", "groups", "names")}
    if "labels" in fields and are_automatic(fields["labels"][1:], header, options):
        fields["names"] = fields.pop("labels")
    candidates = {number: row[0] for number, row in enumerate(rows) if _holds_values(row)}
    subject = subject_column(candidates, options, lambda number: rows[number][1:])
    if subject is None or "groups" in fields:
        return fields, ""
    return fields | {"groups": rows[subject]}, grouped_by(rows[subject][0])


def _holds_values(row: list[str]) -> bool:
    return len(row) > 3 and not any(heads_axis(cell) or signal_of(cell) > Signal.SAMPLE for cell in row)


def _empty_columns(line: str, dialect: Dialect) -> list[str]:
    """Headings past the end of the data's lines, where a program leaves out the separators of empty cells."""
    cells = [cell.strip() for cell in dialect.split(line)]
    if dialect.separator == " " or dialect.fractions or dialect.width < 3 or not heads_axis(cells[0]):
        return []
    return cells[dialect.width :] if all(cells) and not any(map(UNIT_ONLY.match, cells[1:])) else []


def _aligned(line: str, dialect: Dialect) -> list[str] | None:
    """A line's cells, if there is one for each column. Headings are often separated otherwise than the data."""
    line = line.lstrip("#% ") if line.startswith(("# ", "% ")) else line
    cells = dialect.split(line)
    while len(cells) > dialect.width and not cells[-1].strip():
        cells.pop()
    if len(cells) == dialect.width or _empty_columns(line, dialect):
        return cells[: dialect.width]
    filled = dialect.numeric[-1] + 1
    for split in (cells, re.split(r"\t|\s\s", line), re.split("[,;]", line), re.split(r"\s+(?![(\[])", line)):
        found = [cell for cell in split if cell.strip()]
        if filled <= len(found) <= dialect.width:
            return found + [""] * (dialect.width - len(found))
    if len(cells) == dialect.width - 1 > 1:  # R omits the corner; other programs leave a last column unnamed.
        return ["", *cells] if line.startswith('"') else [*cells, ""]
    return None


def _is_headings(row: list[str], dialect: Dialect) -> bool:
    """Not a setting with its value, such as "Laser wavelength, 785"."""
    cells = [row[column].strip() for column in dialect.numeric]
    if sum(map(bool, map(str.strip, row))) < min(2, dialect.width) and not (dialect.width == 2 and heads_axis(row[0])):
        return False
    if dialect.width == 2 and (SETTING.search(row[0]) or re.fullmatch(r"[\d.,\s]+(nm\s*)?", row[1])):
        return False
    return any(map(heads_axis, row)) or not any(map(NUMBER.fullmatch, cells))
