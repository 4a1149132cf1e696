"""Thermo OMNIC's .spa: a directory of keyed blocks, of which one describes the axis and one holds the intensities."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ramankit.errors import RamanError

from ..options import ReadOptions
from ..spectrum import Recording
from ..vocabulary import NOT_RAMAN

COUNT_AT, DIRECTORY_AT, ENTRY_SIZE = 294, 304, 16
DESCRIPTION, INTENSITIES = 2, 3
UNITS = {1: "cm-1", 2: "pixel", 3: "nm", 4: "micrometres", 32: "cm-1"}
RAMAN_SHIFT = 32
# Reflectance, log 1/R, single beam, transmittance, absorbance, Kubelka-Munk, reflectance, interferogram, photoacoustic
INFRARED = {11, 12, 15, 16, 17, 20, 21, 22, 26}


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    data = Path(path).read_bytes()
    (count,) = struct.unpack_from("<H", data, COUNT_AT)
    entries = [struct.unpack_from("<HII", data, DIRECTORY_AT + ENTRY_SIZE * entry) for entry in range(count)]
    descriptions = [start for key, start, _ in entries if key == DESCRIPTION]
    blocks = [(start, size) for key, start, size in entries if key == INTENSITIES]
    for description, (start, size) in zip(descriptions, blocks, strict=True):
        points, x_kind, y_kind, first, last = struct.unpack_from("<4xIIIff", data, description)
        if x_kind != RAMAN_SHIFT and y_kind in INFRARED:
            raise RamanError(NOT_RAMAN)
        if size != 4 * points:
            raise RamanError("the SPA file is damaged: its axis and its intensities differ in length")
        rows = np.frombuffer(data, "<f4", points, start)[None].copy()
        yield Recording(np.linspace(first, last, points), rows, UNITS.get(x_kind, "an unknown unit"))
