"""Writing spectra as wide CSV or HDF5, which `read` gives back unchanged."""

import gzip
from collections.abc import Iterable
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
    spectra = as_spectra(spectra)
    write_blocks(path, [spectra], len(spectra))


def write_blocks(path: StrPath, blocks: Iterable[Spectra], count: int) -> None:
    """Write `count` spectra, which come in blocks that have the same axis and the same fields."""
    check_suffix(path)
    name = str(path).lower()
    with atomic(path) as draft:
        if name.endswith("5"):
            _write_hdf5(draft, blocks, count)
        else:
            _write_csv(draft, blocks, packed=name.endswith(".gz"))


def _write_csv(path: Path, blocks: Iterable[Spectra], packed: bool) -> None:
    with (
        gzip.open(path, "wt", 1, "utf-8", "backslashreplace", "")
        if packed
        else path.open("w", -1, "utf-8", "backslashreplace", "")
    ) as file:
        for number, block in enumerate(blocks):
            columns = {
                name: _line(values).split(",") if isinstance(values, np.ndarray) else list(map(_quoted, values))
                for name, values in block.columns().items()
            }
            if number == 0:
                unit = " cm-1" if likeness(block.axis) == Likeness.COUNTS else ""  # Or it would be read as pixels.
                shifts = (shift.removesuffix(".0") + unit for shift in _line(block.axis).split(","))
                file.write(",".join([*columns, *shifts]) + "\n")
            for index, row in enumerate(block.intensities):
                file.write(",".join([*(cells[index] for cells in columns.values()), _line(row)]) + "\n")


def _quoted(text: str) -> str:
    """The csv module would look through every number for characters to quote, which takes most of the time."""
    cell = spreadsheet_cell(text)
    return '"{}"'.format(cell.replace('"', '""')) if "," in cell or '"' in cell else cell


def _line(values: np.ndarray) -> str:
    """The shortest text that reads back as each number, with commas between."""
    line = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1]
    if "null" not in line:
        return line
    return line.replace("null", "{}").format(*values[~np.isfinite(values)].tolist())


def _write_hdf5(path: Path, blocks: Iterable[Spectra], count: int) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        start = 0
        for block in blocks:
            if "axis" not in file:
                file.create_dataset("axis", data=block.axis).attrs["units"] = "cm-1"
            arrays = {"intensities": block.intensities, "positions": block.positions}
            for field in TEXT_FIELDS:
                if (texts := getattr(block, field)) is not None:
                    encoded = [text.encode(errors="backslashreplace") for text in texts]
                    arrays[field] = np.array(encoded, h5py.string_dtype())
            for name, values in arrays.items():
                if values is not None:
                    file.require_dataset(name, (count, *values.shape[1:]), values.dtype)[start : start + len(block)] = (
                        values
                    )
            start += len(block)
