"""Galactic (Thermo GRAMS) .spc: the layout of 1996 in either byte order, and the older one of Lab Calc."""

import io
import struct
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError

from ..limits import check_points
from ..options import ReadOptions
from ..spectrum import Recording
from ..vocabulary import unit_of

LITTLE_ENDIAN, BIG_ENDIAN, OLD = 0x4B, 0x4C, 0x4D  # Versions
HEADER, OLD_HEADER = "BxBbIddIBB188x30sI60xfIf188x", "<BxhfffBB176x30s"
SUBHEADER, SUBHEADER_SIZE = "xb2xff4xI4xf4x", 32
SHORT, MULTIPLE, RANDOM_Z, UNEVEN_Z, AXIS_LABELS, OWN_AXES, STORED_AXIS = 1, 4, 8, 16, 32, 64, 128  # Flags
FLOATS = -128  # In place of an exponent
UNITS = {0: None, 1: "cm-1", 2: "micrometres", 3: "nm", 13: "cm-1", 14: "eV", 16: "pixel", 17: "pixel", 22: "pixel"}
RAMAN_SHIFT, RAMAN, ABSORBANCE = 13, 11, 2  # Codes of the axis, the technique and the intensities
OTHER_TECHNIQUES = dict.fromkeys((1, 2, 3, 14), "chromatography") | {
    4: "infrared",  # FT-Raman shares this code, and is told by its axis of Raman shifts.
    5: "near infrared",
    7: "UV-visible",
    8: "X-ray diffraction",
    9: "mass spectrometry",
    10: "NMR",
    12: "fluorescence",
    13: "atomic spectroscopy",
}
INFRARED = {1: "interferogram", 3: "Kubelka-Munk", 10: "log 1/R", 128: "transmittance", 129: "reflectance"}
INFRARED[130] = "single beam"
MAX_ABSORBANCE = 10


class SpcHeader(NamedTuple):
    flags: int
    technique: int
    exponent: int
    points: int
    first: float
    last: float
    spectra: int
    x_kind: int
    y_kind: int
    labels: bytes
    log: int = 0
    z_step: float = 0
    planes: int = 0
    w_step: float = 0


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    data = Path(path).read_bytes()
    if data[1] not in (LITTLE_ENDIAN, BIG_ENDIAN, OLD):
        raise RamanError("is not Galactic SPC; export it as text, or as SPC for GRAMS")
    file, order, old = io.BytesIO(data), ">" if data[1] == BIG_ENDIAN else "<", data[1] == OLD

    def unpack(layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))

    def array(kind: str, length: int) -> NDArray[Any]:
        check_points(length)
        return np.frombuffer(file.read(length * np.dtype(kind).itemsize), order + kind, length)

    header = _old_header(unpack(OLD_HEADER), len(data)) if old else SpcHeader(*unpack(order + HEADER))
    flags = header.flags
    if not flags & OWN_AXES:
        check_points(header.points)
        axis = array("f4", header.points) if flags & STORED_AXIS else np.linspace(*header[4:6], header.points)
    spectra, places = [], []
    for _ in range(header.spectra if flags & MULTIPLE else 1):
        own_exponent, z, next_z, own_points, w = unpack(order + SUBHEADER)
        if flags & OWN_AXES:
            axis = array("f4", own_points)
        power = own_exponent if flags & MULTIPLE and header.exponent != FLOATS else header.exponent
        if power == FLOATS:
            row = array("f4", len(axis))
        elif flags & SHORT:
            row = array("i2", len(axis)) * 2.0 ** (power - 16)
        else:
            integers = array("i4", len(axis))
            if old:  # The more significant half comes first.
                integers = integers.view("<u2").reshape(-1, 2)[:, ::-1].copy().view("<i4").ravel()
            row = integers * 2.0 ** (power - 32)
        spectra.append((axis, row))
        places.append((z, next_z, w))

    labels = header.labels.decode("latin-1") if flags & AXIS_LABELS else ""
    if not options.unit and "raman" not in labels.lower():
        _check_raman(header, max(row.max(initial=0) for _, row in spectra))
    unit = unit_of(labels.split("\0")[0]) or UNITS.get(header.x_kind, "an unknown unit")
    notes = data[header.log + 64 : header.log + 65536].decode("latin-1") if header.log else ""
    positions = _positions(np.array(places), header) if len(spectra) > 1 else None
    for _, group in groupby(range(len(spectra)), key=lambda index: spectra[index][0].tobytes()):
        same = list(group)
        rows = np.array([spectra[index][1] for index in same])
        details = {} if positions is None else {"positions": positions[same]}
        yield Recording(spectra[same[0]][0].astype(np.float64), rows, unit, notes=notes, details=details)


def _old_header(fields: tuple[Any, ...], file_size: int) -> SpcHeader:
    """The old layout does not say how many spectra it holds."""
    flags, exponent, points, first, last, x_kind, y_kind, labels = fields
    spectrum_size = SUBHEADER_SIZE + abs(int(points)) * (2 if flags & SHORT else 4)
    count = (file_size - struct.calcsize(OLD_HEADER)) // spectrum_size
    flags &= ~(OWN_AXES | STORED_AXIS)
    return SpcHeader(flags, 0, exponent, int(points), first, last, count, x_kind, y_kind, labels)


def _check_raman(header: SpcHeader, highest: float) -> None:
    if header.x_kind == RAMAN_SHIFT or header.technique == RAMAN:
        return
    found = OTHER_TECHNIQUES.get(header.technique)
    if header.y_kind in INFRARED:
        found = found or f"infrared ({INFRARED[header.y_kind]})"
    if header.y_kind == ABSORBANCE and highest <= MAX_ABSORBANCE:  # Converters write this code over Raman counts too.
        found = found or "infrared (absorbance)"
    if found:
        raise RamanError(f"is marked as {found}, not as a Raman spectrum; if the mark is wrong, give --unit cm-1")


def _positions(places: NDArray[Any], header: SpcHeader) -> NDArray[Any] | None:
    """Each spectrum's Z (a time, a depth or a map's X), and its W (a map's Y) if the file has planes."""
    z, next_z, w = places.T
    plane, step = np.divmod(np.arange(len(z)), max(len(z) // max(header.planes, 1), 1))
    if not header.flags & (RANDOM_Z | UNEVEN_Z):
        z = z[0] + step * (header.z_step or next_z[0] - z[0])
    if header.planes > 1:
        return np.column_stack([z, w[0] + plane * header.w_step if header.w_step else w])
    return z[:, None] if np.ptp(z) > 0 else None
