"""MATLAB files of versions 5 to 7: arrays, text, cells, structs, and the DataSet objects that WITec exports.

SciPy's reader is not used: a damaged file can crash the whole process in it, and it unpacks any amount of data.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ramankit.errors import RamanError

from ..limits import check_expansion
from ..options import ReadOptions
from ..spectrum import Recording
from ..vocabulary import unit_of
from .arrays import Opaque, read_arrays
from .parts import read_parts

HEADER_SIZE, PIECE = 128, 2**14
COMPRESSED, UTF8 = 15, 16  # Kinds of element, as are these:
NUMBERS = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
CODE_UNITS = NUMBERS | {17: "<u2", 18: "<u4"}
CELL, STRUCT, OBJECT, TEXT, NUMERIC, OPAQUE = 1, 2, 3, 4, range(6, 16), 17  # Classes of array
COMPLEX = 0x08  # A flag


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    data = memoryview(Path(path).read_bytes())
    if bytes(data[HEADER_SIZE - 2 : HEADER_SIZE]) != b"IM":
        raise RamanError("is not a little-endian MATLAB file of version 5 or later; save it again with -v7")
    variables = dict(
        _variable(_unpacked(content) if kind == COMPRESSED else content)
        for kind, content in _elements(data[HEADER_SIZE:])
    )
    variables.pop("", None)  # MATLAB's own storage for tables and other objects
    datasets = {name: v for name, v in variables.items() if isinstance(v, dict) and {"data", "axisscale"} <= {*v}}
    if options.intensity_column in datasets:
        datasets = {options.intensity_column: datasets[options.intensity_column]}
    if datasets:
        return read_parts("variable", ((name, _from_dataset(value)) for name, value in datasets.items()), options)
    return read_arrays(dict(_flattened("", variables)), options)


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from("<II", data, start)
        if kind >> 16:  # Up to four bytes fit in the tag itself.
            yield kind & 0xFFFF, data[start + 4 : start + 4 + (kind >> 16)]
            size = 0
        else:
            yield kind, data[start + 8 : start + 8 + size]
        start += 8 + size + (0 if kind == COMPRESSED else -size % 8)


def _unpacked(packed: memoryview) -> memoryview:
    decompressor, data = zlib.decompressobj(), bytearray()
    for start in range(0, len(packed), PIECE):
        data += decompressor.decompress(packed[start : start + PIECE])
        check_expansion(len(data), len(packed))
    return next(_elements(memoryview(data)))[1]


def _variable(data: memoryview) -> tuple[str, Any]:
    """A name with an array, a dict for a struct, or a list (column by column) for cells and arrays of structs."""
    elements = list(_elements(data))
    if len(elements) < 3:
        return "", np.empty(0)
    if elements[0][1][0] == OPAQUE:  # It has no dimensions: its name, "MCOS" and its class follow the flags.
        return str(elements[1][1], "latin-1"), Opaque(str(elements[3][1], "latin-1"))
    (_, flags), (_, sizes), (_, name), *parts = elements
    shape = np.frombuffer(sizes, "<u4").tolist()
    value: Any = np.empty(0)  # For sparse and complex arrays, functions and so on
    if flags[0] == CELL:
        value = [_variable(content)[1] for _, content in parts]
    elif flags[0] in (STRUCT, OBJECT):
        (_, length), (_, names), *parts = parts[flags[0] == OBJECT :]  # An object starts with its class's name.
        fields = [field.decode() for field in np.frombuffer(names, f"S{int.from_bytes(length, 'little')}")]
        values = iter([_variable(content)[1] for _, content in parts])
        value = [dict(zip(fields, values, strict=False)) for _ in range(len(parts) // max(len(fields), 1))]
        value = value[0] if len(value) == 1 else value
    elif flags[0] == TEXT:
        kind, content = parts[0]
        text = str(content, "utf-8") if kind == UTF8 else "".join(map(chr, np.frombuffer(content, CODE_UNITS[kind])))
        value = np.array([text[row :: shape[0]].rstrip() for row in range(min(shape[0], len(text)))] or [""]).squeeze()
    elif flags[0] in NUMERIC and not flags[1] & COMPLEX:
        kind, content = parts[0]
        value = np.frombuffer(content, NUMBERS[kind], math.prod(shape)).reshape(shape, order="F").squeeze()
    return str(name, "latin-1"), value


def _flattened(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and all(isinstance(item, np.ndarray) and item.ndim == 0 for item in value):
        value = np.array(value)  # Cells of labels
    if isinstance(value, np.ndarray | Opaque):
        yield path, value
    else:
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{path}/{name}".lstrip("/"), item)


def _from_dataset(dataset: dict[str, Any]) -> Iterator[Recording]:
    """A DataSet of PLS_Toolbox has a cell of [dimensions, (values, their name)] for its axes, and one for labels."""
    rows = np.array(dataset["data"], ndmin=2)
    if rows.ndim > 2:
        raise RamanError(f"the DataSet has {rows.ndim} dimensions; unfold it to one spectrum a row")
    steps, axis, _, unit = dataset["axisscale"][:4]
    details: dict[str, Any] = {}
    if np.size(dataset.get("imagesize", ())) == 2:  # An image is stored column by column.
        height, width = map(int, dataset["imagesize"])
        details["positions"] = np.column_stack(np.unravel_index(np.arange(len(rows)), (width, height)))
    elif np.size(steps) == len(rows) > 1:
        details["positions"] = steps
    names = next(iter(dataset.get("label", ())), None)
    if isinstance(names, np.ndarray) and names.size == len(rows) and any(names.ravel()):
        details["names"] = names.ravel()
    if np.size(axis):
        yield Recording(axis.astype(np.float64), rows, unit_of(str(unit)), details=details)
    else:
        yield Recording.without_axis(rows, details)
