"""Renishaw WiRE's .wdf: a chain of named blocks. The spectra are read a few thousand at a time."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError

from ..axes import NM_PER_CM
from ..limits import BLOCK_NUMBERS, check_points
from ..options import ReadOptions
from ..spectrum import Recording

BLOCK = struct.Struct("<4s4xQ")  # Name, size
HEADER = struct.Struct("<60xIQQ12xI60xf")  # Points, spectra planned and measured, origin lists, the laser in cm-1
ORIGIN = struct.Struct("<H22x")  # What a list with one value for each planned spectrum holds
STAGE = (3, 4, 5)  # The origin lists of X, Y and Z
WAVENUMBER = 2
UNITS = {0: None, 1: "cm-1", 3: "nm", 4: "eV", 5: "micrometres", 16: "pixel"}
MAX_BLOCKS, MAX_ORIGINS = 10_000, 100
DAMAGED = "the WDF file is empty, cut short or damaged"


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    with Path(path).open("rb") as file:
        points, planned, count, origins, laser = HEADER.unpack(file.read(HEADER.size))
        if not 0 < 4 * points * count < Path(path).stat().st_size or origins > MAX_ORIGINS:
            raise RamanError(f"{DAMAGED}: its header does not fit its size")
        check_points(points)
        starts = _blocks(file)
        if not {b"XLST", b"DATA"} <= starts.keys():
            raise RamanError(f"{DAMAGED}: it lacks its axis or its spectra")
        code = int(_array(file, starts[b"XLST"] + 4, "<u4", 1)[0])
        axis = _array(file, starts[b"XLST"] + 8, "<f4", points).astype(np.float64)
        unit = UNITS.get(code, "an unknown unit")
        if code == WAVENUMBER:  # WiRE has used this code for nm as well as for absolute wavenumbers.
            unit = "nm" if axis.max() < 2000 else "cm-1"
        positions = _positions(file, starts[b"ORGN"], origins, planned, count) if b"ORGN" in starts else None

        step = max(1, BLOCK_NUMBERS // points)
        for first in range(0, count, step):
            size = min(step, count - first)
            rows = _array(file, starts[b"DATA"] + 4 * points * first, "<f4", size * points).reshape(size, points)
            details = {} if positions is None else {"positions": positions[first : first + size]}
            yield Recording(axis, rows, unit, NM_PER_CM / laser if laser > 0 else None, details=details)


def _blocks(file: BinaryIO) -> dict[bytes, int]:
    """Where the content of the first block of each name starts."""
    starts: dict[bytes, int] = {}
    start, end = 0, file.seek(0, 2)
    for _ in range(MAX_BLOCKS):
        if start + BLOCK.size > end:
            break
        file.seek(start)
        name, size = BLOCK.unpack(file.read(BLOCK.size))
        if size < BLOCK.size:
            raise RamanError(f"{DAMAGED}: a block has no size")
        starts.setdefault(name, start + BLOCK.size)
        start += size
    return starts


def _array(file: BinaryIO, start: int, kind: str, length: int) -> NDArray[Any]:
    file.seek(start)
    values = np.fromfile(file, kind, length)
    if len(values) < length:
        raise RamanError(f"{DAMAGED}: a block ends early")
    return values


def _positions(file: BinaryIO, start: int, origins: int, planned: int, count: int) -> NDArray[Any] | None:
    """X and Y if the stage moved sideways, and Z if it moved up or down."""
    stage = np.zeros((count, len(STAGE)))
    for origin in range(origins):
        file.seek(place := start + 4 + origin * (ORIGIN.size + 8 * planned))
        (kind,) = ORIGIN.unpack(file.read(ORIGIN.size))
        if kind in STAGE:
            stage[:, STAGE.index(kind)] = _array(file, place + ORIGIN.size, "<f8", count)
    moved = np.ptp(stage, axis=0) > 0
    moved[:2] = moved[:2].any()
    return stage[:, moved] if moved.any() else None
