"""Renishaw WiRE's .wdf."""

import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from renishawWiRE import WDFReader

from ramankit.errors import RamanError

from ..options import ReadOptions
from ..spectrum import Recording

UNITS = {"RamanShift": "cm-1", "Nanometre": "nm", "Pixels": "pixel", "Arbitrary": None}
BLOCK = struct.Struct("<4sIQ")  # Name, id, size
SIZES = struct.Struct("<60xI8xQ12xI")  # Points, spectra, and lists of positions and times
MAX_ORIGINS = 100


class _SpectraOnly(WDFReader):  # type: ignore[misc]
    """The photograph and the map's outline are not needed, and a quirk in either would stop the library."""

    def _parse_img(self) -> None: ...

    def _parse_wmap(self) -> None: ...


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    _check_sizes(Path(path))
    with closing(_SpectraOnly(path)) as wdf:
        rows = np.reshape(wdf.spectra, (wdf.count, wdf.point_per_spectrum))
    stage = [getattr(wdf, f"{name}pos", np.zeros(1)) for name in "xyz"]
    moved = [np.ptp(coordinate) > 0 for coordinate in stage]
    coordinates = stage[:2] * any(moved[:2]) + stage[2:] * int(moved[2])
    unit = UNITS.get(wdf.xlist_unit.name, wdf.xlist_unit.name)
    if wdf.xlist_unit.name == "Wavenumber":  # WiRE has used this code for nm as well as for absolute wavenumbers.
        unit = "nm" if wdf.xdata.max() < 2000 else "cm-1"
    details = {"positions": np.transpose(coordinates)} if coordinates else {}
    yield Recording(wdf.xdata.astype(np.float64), rows, unit, np.nan_to_num(wdf.laser_length), details=details)


def _check_sizes(path: Path) -> None:
    """The library trusts every size, and would loop for ever on a damaged one."""
    with path.open("rb") as file:
        points, count, origins = SIZES.unpack(file.read(SIZES.size))
        if not 0 < 4 * points * count < path.stat().st_size or origins > MAX_ORIGINS:
            raise RamanError("the WDF file is empty, cut short or damaged: its header does not fit its size")
        file.seek(0)
        while len(header := file.read(BLOCK.size)) == BLOCK.size:
            size = BLOCK.unpack(header)[2]
            if size < BLOCK.size:
                raise RamanError("the WDF file is damaged: a block has no size")
            file.seek(size - BLOCK.size, 1)
