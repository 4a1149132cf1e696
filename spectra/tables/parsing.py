"""Lines of text as arrays. Each of three parsers is the fastest for its kind of text (benchmarks/test_parsers.py).

pyarrow takes large chunks, orjson small ones of nothing but numbers, and Python whatever those refuse.
"""

import re
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dialect import NUMBER, Dialect, is_word

LARGE = 2 * 2**20  # Bytes from which pyarrow repays the time that its import takes
MAX_FOOTER = 200  # Lines
COMMENT = re.compile(r"\s*(#|//|```)")
BLANK_ROW = re.compile(rb'(?<![^\r\n])[ \t,;|"]+(?![^\r\n])')
QUOTED = re.compile(r'(?<![^\n,;\t])"(?:[^"]|""){1,500}"(?![^\r\n,;\t])')


@dataclass
class Block:
    numbers: NDArray[Any]  # [lines, number columns]; NaN where a cell is no number
    texts: dict[int, list[str]] = field(default_factory=dict)  # By column
    faults: dict[int, str] = field(default_factory=dict)  # By line: why its cells cannot be matched to the columns
    unread: Counter[tuple[int, str]] = field(default_factory=Counter)  # Words among numbers, with their column


def parse(
    chunk: bytes, dialect: Dialect, numbers: Sequence[int], texts: Sequence[int], dtype: type = np.float64
) -> Block:
    """Read the columns `numbers` and `texts`. A column is in at most one of them."""
    if not dialect.thousands and not dialect.fractions:
        with suppress(ValueError):
            if len(chunk) > LARGE and dialect.separator != " ":
                return with_arrow(chunk, dialect, numbers, texts, dtype)
            if len(numbers) == dialect.width:
                return Block(as_json(chunk, dialect))
    return cell_by_cell(chunk, dialect, numbers, texts, dtype)


def without_footer(
    chunks: Iterable[bytes], dialect: Dialect, footer: list[bytes], also: Callable[[str], str] = lambda line: ""
) -> Iterator[bytes]:
    """Pass on the chunks, but leave in `footer` the last lines, if they are short or `also` finds something in them."""
    for chunk in chunks:
        if footer:
            chunk = footer.pop() + chunk
        end = len(chunk)
        for _ in range(MAX_FOOTER):
            start = chunk.rfind(b"\n", 0, end - 1) + 1 or chunk.rfind(b"\r", 0, max(end - 2, 0)) + 1
            line = chunk[start:end].decode()
            if not end or (_ends_table(line, dialect) and not also(line)):
                break
            end = start
        if end < len(chunk):
            footer.append(chunk[end:])
        if end:
            yield chunk[:end]


def _ends_table(line: str, dialect: Dialect) -> bool:
    first = dialect.numeric[0]
    cells = dialect.cells(line)
    return (first < len(cells) and bool(NUMBER.fullmatch(cells[first]))) or sum(map(bool, map(str.strip, cells))) > 8


def with_arrow(chunk: bytes, dialect: Dialect, numbers: Sequence[int], texts: Sequence[int], dtype: type) -> Block:
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(dialect.width)))
    types = dict.fromkeys((names[column] for column in numbers), pa.from_numpy_dtype(dtype))
    types |= {names[column]: pa.string() for column in texts}
    # Every block costs a fixed time for each column, so blocks are as large as keeps the cores busy.
    block_size = max(LARGE, len(chunk) // pa.cpu_count() + 1)
    table = csv.read_csv(
        pa.BufferReader(chunk),
        csv.ReadOptions(column_names=names, block_size=block_size),
        csv.ParseOptions(delimiter=dialect.separator),
        csv.ConvertOptions(column_types=types, include_columns=list(types), decimal_point=dialect.decimal),
    )
    batches = table.select(range(len(numbers))).to_batches()
    values = np.concatenate([batch.to_tensor(null_to_nan=True).to_numpy() for batch in batches if len(batch)])
    if np.isnan(values).all(axis=1).any() and (filled := BLANK_ROW.sub(b"", chunk)) != chunk:
        return with_arrow(filled, dialect, numbers, texts, dtype)
    return Block(values, {column: table[names[column]].to_pylist() for column in texts})


def as_json(chunk: bytes, dialect: Dialect) -> NDArray[np.float64]:
    """Read nothing but numbers as one JSON list, 2 to 4 times as fast as `numpy.loadtxt` for one spectrum."""
    import orjson  # Here, so that spectra in memory need no reader installed.

    skeleton = chunk.translate(None, b"0123456789+-eE \r" + dialect.decimal.encode())
    line = dialect.separator.strip(" ").encode() * (dialect.width - 1) + b"\n"
    lines = len(skeleton) // len(line)
    if skeleton != line * lines:
        raise ValueError("not a rectangle of numbers")
    if dialect.separator == " " and (b"  " in chunk or chunk.startswith(b" ")):
        chunk = b" ".join(chunk.split()) + b"\n"
    values = orjson.loads(b"[%b0]" % chunk.translate(_to_json(dialect.separator, dialect.decimal)))
    return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))[:-1].reshape(lines, dialect.width)


@cache
def _to_json(separator: str, decimal: str) -> bytes:
    return bytes.maketrans(f"{decimal}{separator}\n".encode(), b".,,")


def cell_by_cell(chunk: bytes, dialect: Dialect, numbers: Sequence[int], texts: Sequence[int], dtype: type) -> Block:
    text = chunk.decode()
    if '"' in text:  # A spreadsheet's cell may hold a line break.
        text = QUOTED.sub(lambda cell: re.sub(r"[\r\n]+", " ", cell[0]), text)
    rows: list[Any] = []
    lines, words, faults = [], [], {}
    for line in re.findall(r"[^\r\n]+", text):
        cells = dialect.cells(line)
        if not any(map(str.strip, cells)) or (COMMENT.match(line) and not dialect.is_data(line)):
            continue
        if len(cells) < dialect.width or any(map(str.strip, cells[dialect.width :])):
            faults[len(rows)] = f"the row has {len(cells):,} cells, and the table {dialect.width:,} columns"
            cells += [""] * (dialect.width - len(cells))
        rows.append(_numbers([cells[column] for column in numbers], dialect, dtype))
        lines.append(line)
        words.append([cells[column] for column in texts])
    by_column = {column: [row[place] for row in words] for place, column in enumerate(texts)}
    block = Block(np.array(rows, dtype).reshape(len(rows), len(numbers)), by_column, faults)
    missing = np.isnan(block.numbers)
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)).tolist():
        if row not in faults:
            cells = dialect.cells(lines[row])
            columns = (numbers[place] for place in np.flatnonzero(missing[row]).tolist())
            block.unread.update((column, cells[column].strip()[:30]) for column in columns if is_word(cells[column]))
    return block


def _numbers(cells: list[str], dialect: Dialect, dtype: type) -> Any:
    if len(cells) > 16 and not dialect.thousands:
        with suppress(ValueError):
            return np.array(cells, dtype)
    return list(map(dialect.number, cells))
