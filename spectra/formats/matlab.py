"""MATLAB files up to version 7: plain variables, structs, and the DataSet objects that WITec exports."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from ..limits import check_expansion
from ..options import ReadOptions
from ..spectrum import Recording
from ..vocabulary import unit_of
from .arrays import read_arrays

HEADER_SIZE, COMPRESSED = 128, 15


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    _check_size(Path(path).read_bytes())
    variables = {name: value for name, value in loadmat(path, simplify_cells=True).items() if name[0] != "_"}
    datasets = [value for value in variables.values() if isinstance(value, dict) and {"data", "axisscale"} <= {*value}]
    return map(_from_dataset, datasets) if datasets else read_arrays(dict(_flattened("", variables)), options)


def _flattened(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{path}/{name}".lstrip("/"), item)
    else:
        yield path, np.asarray(value)


def _from_dataset(dataset: dict[str, Any]) -> Recording:
    rows = np.atleast_2d(dataset["data"])
    (steps, _), (axis, unit) = dataset["axisscale"][:2]
    details = {}
    if np.size(dataset.get("imagesize", ())) == 2:  # An image is stored column by column.
        height, width = map(int, dataset["imagesize"])
        details["positions"] = np.column_stack(np.unravel_index(np.arange(len(rows)), (width, height)))
    elif np.size(steps) == len(rows) > 1:
        details["positions"] = steps
    if not np.size(axis):
        return Recording.without_axis(rows, details)
    return Recording(np.asarray(axis, np.float64), rows, unit_of(str(unit)), details=details)


def _check_size(data: bytes) -> None:
    """Unpack each variable a piece at a time, since SciPy would unpack any amount at once."""
    start, unpacked = HEADER_SIZE, 0
    while data[HEADER_SIZE - 2 : HEADER_SIZE] == b"IM" and start + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, start)
        if kind == COMPRESSED:
            decompressor = zlib.decompressobj()
            for piece in range(start + 8, min(start + 8 + size, len(data)), 2**14):
                unpacked += len(decompressor.decompress(data[piece : piece + 2**14]))
                check_expansion(unpacked, piece)
        start += 8 + size
