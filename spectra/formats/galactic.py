"""Galactic (Thermo GRAMS) .spc, in the layout that software has written since 1996."""

import io
import struct
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError

from ..limits import check_points
from ..options import ReadOptions
from ..spectrum import Recording
from ..vocabulary import unit_of

HEADER = struct.Struct("<BBxbIddIB189x30sI60xfIf188x")
SUBHEADER = struct.Struct("<xb2xff4xI4xf4x")
VERSION = 0x4B
SHORT, MULTIPLE, RANDOM_Z, UNEVEN_Z, AXIS_LABELS, OWN_AXES, STORED_AXIS = 1, 4, 8, 16, 32, 64, 128  # Flags
FLOATS = -128  # In place of an exponent
UNITS = {0: None, 1: "cm-1", 2: "micrometres", 3: "nm", 13: "cm-1", 14: "eV", 16: "pixel", 17: "pixel", 22: "pixel"}


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    data = Path(path).read_bytes()
    if data[1] != VERSION:
        raise RamanError("is not Galactic SPC, or is its old or big-endian kind; save it again as SPC, or as text")
    file = io.BytesIO(data)
    flags, _, exponent, points, first, last, count, x_kind, labels, log, z_step, planes, w_step = HEADER.unpack(
        file.read(HEADER.size)
    )

    def array(kind: str, length: int) -> NDArray[Any]:
        check_points(length)
        return np.frombuffer(file.read(length * np.dtype(kind).itemsize), kind, length)

    if not flags & OWN_AXES:
        check_points(points)
        axis = array("<f4", points) if flags & STORED_AXIS else np.linspace(first, last, points)
    spectra, places = [], []
    for _ in range(count if flags & MULTIPLE else 1):
        own_exponent, z, next_z, own_points, w = SUBHEADER.unpack(file.read(SUBHEADER.size))
        if flags & OWN_AXES:
            axis = array("<f4", own_points)
        power = own_exponent if flags & MULTIPLE and exponent != FLOATS else exponent
        if power == FLOATS:
            row = array("<f4", len(axis))
        else:
            bits = 16 if flags & SHORT else 32
            row = array(f"<i{bits // 8}", len(axis)) * 2.0 ** (power - bits)
        spectra.append((axis, row))
        places.append((z, next_z, w))

    unit = UNITS.get(x_kind, "an unknown unit")
    if flags & AXIS_LABELS:
        unit = unit_of(labels.split(b"\0")[0].decode("latin-1")) or unit
    notes = data[log + 64 : log + 65536].decode("latin-1") if log else ""
    positions = _positions(np.array(places), flags, z_step, planes, w_step) if len(spectra) > 1 else None
    for _, group in groupby(range(len(spectra)), key=lambda index: spectra[index][0].tobytes()):
        same = list(group)
        rows = np.array([spectra[index][1] for index in same])
        details = {} if positions is None else {"positions": positions[same]}
        yield Recording(spectra[same[0]][0].astype(np.float64), rows, unit, notes=notes, details=details)


def _positions(places: NDArray[Any], flags: int, z_step: float, planes: int, w_step: float) -> NDArray[Any] | None:
    """Each spectrum's Z (a time, a depth or a map's X), and its W (a map's Y) if the file has planes."""
    z, next_z, w = places.T
    plane, step = np.divmod(np.arange(len(z)), max(len(z) // max(planes, 1), 1))
    if not flags & (RANDOM_Z | UNEVEN_Z):
        z = z[0] + step * (z_step or next_z[0] - z[0])
    if planes > 1:
        return np.column_stack([z, w[0] + plane * w_step if w_step else w])
    return z[:, None] if np.ptp(z) > 0 else None
