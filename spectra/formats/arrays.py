"""Finding spectra among named arrays, as MATLAB, HDF5 and NumPy files hold them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ramankit.errors import RamanError

from ..axes import MIN_POINTS, Likeness, likeness, placeholders
from ..limits import MAX_POINTS
from ..options import ReadOptions
from ..spectrum import Recording
from ..tables.columns import from_columns
from ..tables.headings import Headings
from ..tables.roles import axis_merit
from ..tables.text import to_utf8
from ..vocabulary import (
    BARE_AXIS,
    Signal,
    check_chosen_columns,
    field_of,
    laser_in_header,
    names_axis,
    plain,
    signal_of,
    unit_of,
)

BLOCK = 2**22  # Numbers read at a time

# By path, with any unit in brackets: "scan/axis (nm)". An array is anything with a shape, a dtype and slicing.
Arrays = Mapping[str, Any]


def read_arrays(arrays: Arrays, options: ReadOptions) -> Iterator[Recording]:
    folders: dict[str, dict[str, Any]] = {}
    for path, array in arrays.items():
        folders.setdefault(path.partition(" (")[0].rpartition("/")[0], {})[path] = array
    complete = [folder for folder in folders.values() if len(folder) > 1 and _find_axis(folder, options)]
    for collection in complete if len(complete) > 1 else [arrays]:  # Each measurement may have a group of its own.
        yield from _read_collection(collection, options)


def _name(path: str) -> str:
    name, bracket, unit = path.partition(" (")
    return name.rpartition("/")[2] + bracket + unit


def _numeric(array: Any) -> bool:
    return bool(array.dtype.kind in "fiu" and array.size > 1)


def _vector(array: Any) -> Any:
    return np.ravel(array[...]).astype(np.float64)


def _is_named(path: str, choice: str) -> bool:
    return choice.strip("/") in (path.partition(" (")[0], _name(path).partition(" (")[0])


def _find_axis(arrays: Arrays, options: ReadOptions) -> str | None:
    vectors = [path for path, a in arrays.items() if _numeric(a) and max(a.shape) == a.size <= MAX_POINTS]
    if options.shift_column:
        return next((path for path in vectors if _is_named(path, options.shift_column)), None)
    kinds = {path: likeness(_vector(arrays[path])) for path in vectors}
    if named := [path for path in vectors if kinds[path] and names_axis(_name(path))]:
        return max(named, key=lambda path: axis_merit(_name(path), _vector(arrays[path])))
    found = [path for path in vectors if kinds[path] == Likeness.SPECTRAL]
    found = [path for path in found or vectors if kinds[path] and BARE_AXIS.match(plain(_name(path)))] or found
    if len(found) > 1:
        raise RamanError(f"{' and '.join(found[:5])} could each be the axis; choose with --shift-column")
    return found[0] if found else None


def _find_signal(arrays: Arrays, axis: str | None, options: ReadOptions) -> str | None:
    found = [path for path, array in arrays.items() if path != axis and _numeric(array)]
    if options.intensity_column:
        if not (found := [path for path in found if _is_named(path, options.intensity_column)]):
            raise RamanError(f"has no array {options.intensity_column!r} among {list(arrays)[:20]}")
        return found[0]
    found = [path for path in found if axis is None or arrays[axis].size in arrays[path].shape]

    def merit(path: str) -> tuple[bool, bool, int]:
        name, array = _name(path), arrays[path]
        is_vector = max(array.shape) == array.size
        other = (
            field_of(name, options) in ("labels", "groups") or name == "positions" or (is_vector and names_axis(name))
        )
        return not other and signal_of(name) > Signal.AUXILIARY, not is_vector, signal_of(name)

    best = [path for path in found if merit(path) == max(map(merit, found)) and merit(path)[0]]
    if len(best) > 1:
        raise RamanError(f"{' and '.join(best[:5])} could each hold the spectra; choose with --intensity-column")
    return best[0] if best else None


def _read_collection(arrays: Arrays, options: ReadOptions) -> Iterator[Recording]:
    axis_path = _find_axis(arrays, options)
    if options.shift_column and not axis_path:
        raise RamanError(f"has no one-dimensional array {options.shift_column!r} among {list(arrays)[:20]}")
    signal_path = _find_signal(arrays, axis_path, options)
    axis = _vector(arrays[axis_path]) if axis_path else None
    if signal_path is None:
        if axis is None:
            raise RamanError("has no array of numbers that could be spectra")
        signal = np.empty((0, len(axis)))
    else:
        signal = arrays[signal_path]
    if axis is None and signal.ndim == 2 and not options.axis:
        yield from _read_matrix(np.asarray(signal[...], np.float64), options)
        return

    points = _spectral_dimension(signal_path or "", signal.shape, axis, options)
    grid = [size for dimension, size in enumerate(signal.shape) if dimension != points]
    rest = {path: array for path, array in arrays.items() if path not in (axis_path, signal_path)}
    details = _details(rest, math.prod(grid), options)
    if len(sides := [size for size in grid if size > 1]) > 1 and "positions" not in details:
        details["positions"] = np.indices(sides).reshape(len(sides), -1)[::-1].T
    scalars = (f"{_name(path)}={a[...].item()}" for path, a in rest.items() if a.size == 1 and a.dtype.kind in "fiu")
    laser = laser_in_header("\n".join(scalars))

    start = 0
    for rows in _blocks(signal, points):
        found = {field: _decoded(values[start : start + len(rows)], field) for field, values in details.items()}
        start += len(rows)
        if axis is None:
            yield Recording.without_axis(rows, found)
        else:
            yield Recording(axis, rows, unit_of(_name(axis_path or "")), laser, details=found)


def _spectral_dimension(path: str, shape: tuple[int, ...], axis: Any, options: ReadOptions) -> int:
    fitting = [dimension for dimension, size in enumerate(shape) if (size > 1 if axis is None else size == len(axis))]
    if not fitting:
        raise RamanError(f"{path} has shape {shape}, which does not fit the axis")
    if axis is not None and len(fitting) > 1 and not options.layout and _name(path) != "intensities":
        raise RamanError(f"{path} is square, so its rows or its columns could be spectra; say which with --layout")
    return fitting[0] if options.layout == "columns" else fitting[-1]


def _blocks(signal: Any, points: int) -> Iterator[Any]:
    """The spectra as [some, points], a slab at a time, so that an array on disk is never loaded whole."""
    if signal.ndim == 1 or not signal.size:
        yield np.reshape(signal[...], (-1, signal.shape[points]))
        return
    outer = 1 if points == 0 else 0
    step = max(1, BLOCK * signal.shape[outer] // signal.size)
    for start in range(0, signal.shape[outer], step):
        slab = signal[:, start : start + step] if outer else signal[start : start + step]
        yield np.array(np.moveaxis(slab, points, -1)).reshape(-1, signal.shape[points])


def _details(arrays: Arrays, count: int, options: ReadOptions) -> dict[str, Any]:
    details = {}
    for path, array in arrays.items():
        name = plain(_name(path))
        if name == "positions" and array.shape[:1] == (count,):
            details[name] = array
        elif array.size == count == max(array.shape, default=1):
            field = "names" if name == "names" else field_of(name, options)
            if field in ("labels", "groups", "names"):
                details[field] = array if array.ndim == 1 else np.ravel(array[...])
    check_chosen_columns(details, arrays, options)
    return details


def _decoded(values: Any, field: str) -> Any:
    if field == "positions":
        return values
    return [
        to_utf8(value).decode() if isinstance(value, bytes) else f"{value:.15g}" if isinstance(value, float) else value
        for value in values.tolist()
    ]


def _read_matrix(matrix: Any, options: ReadOptions) -> Iterator[Recording]:
    """A lone matrix, which may have its axis as its first row or column."""
    skip = placeholders(matrix[0])
    across, down = (likeness(matrix[0, skip:]), matrix.shape[1]), (likeness(matrix[:, 0]), len(matrix))
    if not options.layout and across[0] == down[0] > Likeness.COUNTS and min(matrix.shape) >= MIN_POINTS:
        raise RamanError("the first row and the first column could each be the axis; say which with --layout")
    if options.layout == "columns" or (options.layout is None and down > across):
        yield from from_columns(dict(enumerate(matrix.T)), {}, Headings(("",) * matrix.shape[1]), options)
    elif across[0]:
        yield Recording(matrix[0, skip:], matrix[1:, skip:], details={"positions": matrix[1:, :skip]} if skip else {})
    else:
        yield Recording.without_axis(matrix)
