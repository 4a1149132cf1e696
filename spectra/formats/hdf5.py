"""HDF5, including MATLAB's version 7.3. Arrays stay on disk until their turn comes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ramankit.errors import RamanError

from ..limits import check_expansion
from ..options import ReadOptions
from ..spectrum import Recording
from .arrays import Opaque, read_arrays


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    with h5py.File(path) as file:
        datasets: dict[str, Any] = {}
        file.visititems(lambda name, item: datasets.update({name: item} if isinstance(item, h5py.Dataset) else {}))
        datasets = {name: item for name, item in datasets.items() if item.shape is not None and name[0] != "#"}
        if any(dataset.external or dataset.is_virtual for dataset in datasets.values()):
            raise RamanError("keeps its data in other files, which are not followed")
        check_expansion(sum(dataset.nbytes for dataset in datasets.values()), Path(path).stat().st_size)
        arrays = {name + _unit(dataset): _resolved(dataset) for name, dataset in datasets.items()}
        for name in filter(lambda name: name.lower().startswith(("laser", "excitation")), file.attrs):
            arrays.setdefault(name, np.asarray(file.attrs[name]))
        yield from read_arrays(arrays, options)


def _unit(dataset: Any) -> str:
    for key in ("units", "unit"):
        if key in dataset.attrs:
            unit = np.ravel(dataset.attrs[key])[0]
            return f" ({unit.decode('latin-1') if isinstance(unit, bytes) else unit})"
    return ""


def _resolved(dataset: Any) -> Any:
    """MATLAB stores text as UTF-16 code units, transposed, and a cell array as references."""
    kind = dataset.attrs.get("MATLAB_class")
    if "MATLAB_object_decode" in dataset.attrs:
        return Opaque(kind.decode("latin-1"))
    if kind == b"char":
        return np.array([row.tobytes().decode("utf-16-le").rstrip() for row in np.atleast_2d(dataset[...]).T])
    if kind != b"cell":
        return dataset
    cells = [dataset.file[reference] for reference in np.ravel(dataset[...])]
    return np.array([c[...].tobytes().decode("utf-16-le") if c.attrs["MATLAB_class"] == b"char" else "" for c in cells])
