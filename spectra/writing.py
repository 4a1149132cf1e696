"""Writing spectra as wide CSV or HDF5, which `read` gives back unchanged."""

import csv
import gzip
from pathlib import Path

import numpy as np
import orjson

from ramankit.errors import UsageError
from ramankit.files import StrPath, atomic
from ramankit.text import spreadsheet_cell

from .axes import Likeness, likeness
from .frames import SpectraLike, as_spectra
from .spectrum import TEXT_FIELDS, Spectra

SUFFIXES = (".csv", ".csv.gz", ".h5", ".hdf5")


def check_suffix(path: StrPath) -> None:
    if not str(path).lower().endswith(SUFFIXES):
        raise UsageError(f"{path}: the name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}")


def write(path: StrPath, spectra: SpectraLike) -> None:
    """The suffix chooses the format: .csv, .csv.gz, .h5 or .hdf5."""
    check_suffix(path)
    name, spectra = str(path).lower(), as_spectra(spectra)
    with atomic(path) as draft:
        if name.endswith("5"):
            _write_hdf5(draft, spectra)
        else:
            _write_csv(draft, spectra, packed=name.endswith(".gz"))


def _write_csv(path: Path, spectra: Spectra, packed: bool) -> None:
    columns = {
        name: _cells(values) if isinstance(values, np.ndarray) else list(map(spreadsheet_cell, values))
        for name, values in spectra.columns().items()
    }
    unit = " cm-1" if likeness(spectra.axis) == Likeness.COUNTS else ""  # Or it would be read back as pixels.
    with (
        gzip.open(path, "wt", 1, "utf-8", "backslashreplace", "")
        if packed
        else path.open("w", -1, "utf-8", "backslashreplace", "")
    ) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*columns, *(shift.removesuffix(".0") + unit for shift in _cells(spectra.axis))])
        for index, row in enumerate(spectra.intensities):
            writer.writerow([*(cells[index] for cells in columns.values()), *_cells(row)])


def _cells(values: np.ndarray) -> list[str]:
    """The shortest text that reads back as each number."""
    cells = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1].split(",")
    for index in np.flatnonzero(~np.isfinite(values)):
        cells[index] = str(values[index])
    return cells


def _write_hdf5(path: Path, spectra: Spectra) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        file.create_dataset("axis", data=spectra.axis).attrs["units"] = "cm-1"
        file["intensities"] = spectra.intensities
        for field in TEXT_FIELDS:
            if (texts := getattr(spectra, field)) is not None:
                encoded = [text.encode(errors="backslashreplace") for text in texts]
                file.create_dataset(field, data=encoded, dtype=h5py.string_dtype())
        if spectra.positions is not None:
            file["positions"] = spectra.positions
