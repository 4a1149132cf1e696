"""Finding spectra among named arrays, as MATLAB, HDF5 and NumPy files hold them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ramankit.errors import RamanError

from ..axes import MIN_POINTS, Likeness, is_metadata, likeness, placeholders
from ..limits import BLOCK_NUMBERS, MAX_POINTS
from ..options import ReadOptions
from ..remarks import grouped_by, joined, left_out
from ..spectrum import TEXT_FIELDS, Recording
from ..tables.columns import from_columns
from ..tables.dialect import Dialect
from ..tables.layout import as_header
from ..tables.roles import axis_merit
from ..tables.text import encoding_of
from ..vocabulary import (
    BARE_AXIS,
    Signal,
    check_chosen_columns,
    field_of,
    laser_in_header,
    names_axis,
    plain,
    signal_of,
    subject_column,
    subject_rank,
    unit_of,
)

# By path, with any unit in brackets: "scan/axis (nm)". An array is anything with a shape, a dtype and slicing.
Arrays = Mapping[str, Any]


class Opaque(NamedTuple):
    """A MATLAB string, table, datetime or other object, whose storage is not documented."""

    kind: str


def read_arrays(arrays: Arrays, options: ReadOptions) -> Iterator[Recording]:
    opaque = {path: array for path, array in arrays.items() if isinstance(array, Opaque)}
    kinds = " or ".join(sorted({array.kind for array in opaque.values()}))
    remark = left_out("variable", opaque, f"a MATLAB {kinds} is not read; save text with cellstr, and a table as CSV")
    try:
        yield from _read_folders({path: array for path, array in arrays.items() if path not in opaque}, options)
    except RamanError as error:
        raise RamanError(joined(str(error), remark)) from error
    if remark:
        yield Recording.of_remark(remark)


def _read_folders(arrays: Arrays, options: ReadOptions) -> Iterator[Recording]:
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
    vectors = [path for path in vectors if not _describes_spectra(path, kinds[path], arrays, options)]
    found = [path for path in vectors if kinds[path] == Likeness.SPECTRAL]
    found = [path for path in found or vectors if kinds[path] and BARE_AXIS.match(plain(_name(path)))] or found
    if len(found) > 1:
        raise RamanError(f"{' and '.join(found[:5])} could each be the axis; choose with --shift-column")
    return found[0] if found else None


def _describes_spectra(path: str, kind: Likeness, arrays: Arrays, options: ReadOptions) -> bool:
    """Whether a vector has an id, a time or a position for each spectrum, however much it looks like an axis."""
    name, length = _name(path), arrays[path].size
    if field_of(name, options) in TEXT_FIELDS or subject_rank(name) is not None:
        return True
    widths = [max(array.shape) for array in arrays.values() if array.size > length and length in array.shape]
    return is_metadata(kind, length, max(widths, default=0))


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


def _with_text_axis(arrays: Arrays, options: ReadOptions) -> tuple[Arrays, str | None]:
    """Where text names a matrix's columns, as in a wide table: the axis, the intensities and each other column."""
    for path, array in arrays.items():
        if array.dtype.kind not in "SUO" or not MIN_POINTS <= array.size == max(array.shape) <= MAX_POINTS:
            continue
        cells = list(map(str, _decoded(np.ravel(array[...]))))
        header = as_header(cells, Dialect(",", len(cells), tuple(range(len(cells)))), options)
        if header.axis is None or header.likeness != Likeness.SPECTRAL:
            continue
        found = {name: a for name, a in arrays.items() if name != path}
        for name, matrix in list(found.items()):
            if (
                _numeric(matrix)
                and matrix.ndim == 2
                and len(cells) in matrix.shape
                and len(header.columns) < len(cells)
            ):
                table = matrix[...] if matrix.shape[1] == len(cells) else matrix[...].T
                found |= {cells[i].strip(): table[:, i] for i in sorted(set(range(len(cells))) - set(header.columns))}
                found[name] = table[:, header.columns]
        axis_path = f"{path} ({header.unit})" if header.unit else path
        return found | {axis_path: header.axis}, axis_path
    return arrays, None


def _read_collection(arrays: Arrays, options: ReadOptions) -> Iterator[Recording]:
    if not (axis_path := _find_axis(arrays, options)):
        arrays, axis_path = _with_text_axis(arrays, options)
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
    details, remark = _details(rest, math.prod(grid), signal.shape[points], options)
    if len(sides := [size for size in grid if size > 1]) > 1 and "positions" not in details:
        details["positions"] = np.indices(sides).reshape(len(sides), -1)[::-1].T
    scalars = (f"{_name(path)}={a[...].item()}" for path, a in rest.items() if a.size == 1 and a.dtype.kind in "fiu")
    laser = laser_in_header("\n".join(scalars))

    start = 0
    for rows in _blocks(signal, points):
        found = {field: values[start : start + len(rows)] for field, values in details.items()}
        start += len(rows)
        if axis is None:
            yield Recording.without_axis(rows, found)
        else:
            yield Recording(axis, rows, unit_of(_name(axis_path or "")), laser, details=found)
    if remark:
        yield Recording.of_remark(remark)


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
    step = max(1, BLOCK_NUMBERS * signal.shape[outer] // signal.size)
    for start in range(0, signal.shape[outer], step):
        slab = signal[:, start : start + step] if outer else signal[start : start + step]
        yield np.array(np.moveaxis(slab, points, -1)).reshape(-1, signal.shape[points])


def _details(arrays: Arrays, count: int, points: int, options: ReadOptions) -> tuple[dict[str, Any], str]:
    """Labels, groups, names and positions, and a remark on the other arrays that go with the spectra."""
    names = {path: _name(path) for path, array in arrays.items() if array.size == count == max(array.shape, default=1)}

    def cells(path: str) -> list[Any]:
        return _decoded(np.ravel(arrays[path][...]))

    paths = {"names" if plain(name) == "names" else field_of(name, options): path for path, name in names.items()}
    paths = {field: path for field, path in paths.items() if field in TEXT_FIELDS}
    if (subject := subject_column(names, options, cells)) is not None:
        paths["groups"] = subject
    details: dict[str, Any] = {str(field): cells(path) for field, path in paths.items()}
    for path, array in arrays.items():
        if plain(_name(path)) == "positions" and array.shape[:1] == (count,):
            details["positions"], paths["positions"] = array[...], path
    check_chosen_columns(details, arrays, options)
    unused = [
        path
        for path, array in arrays.items()
        if path not in paths.values() and array.size > 1 and {count, points} - {1} & {*array.shape}
        if not names_axis(_name(path))
    ]
    return details, joined("" if subject is None else grouped_by(subject), left_out("array", unused))


def _decoded(values: Any) -> list[Any]:
    cells = values.tolist()
    text = b" ".join(cell for cell in cells if isinstance(cell, bytes))
    encoding = "ascii" if text.isascii() else encoding_of(text)
    return [
        cell.decode(encoding, "backslashreplace")
        if isinstance(cell, bytes)
        else f"{cell:.15g}"
        if isinstance(cell, float)
        else cell
        for cell in cells
    ]


def _read_matrix(matrix: Any, options: ReadOptions) -> Iterator[Recording]:
    """A lone matrix, which may have its axis as its first row or column."""
    skip = placeholders(matrix[0])
    across, down = (likeness(matrix[0, skip:]), matrix.shape[1]), (likeness(matrix[:, 0]), len(matrix))
    if not options.layout and across[0] == down[0] > Likeness.COUNTS and min(matrix.shape) >= MIN_POINTS:
        raise RamanError("the first row and the first column could each be the axis; say which with --layout")
    runs_down = down > across and not is_metadata(*down, matrix.shape[1])
    if options.layout == "columns" or (options.layout is None and runs_down):
        yield from from_columns(dict(enumerate(matrix.T)), options)
    elif across[0]:
        yield Recording(matrix[0, skip:], matrix[1:, skip:], details={"positions": matrix[1:, :skip]} if skip else {})
    else:
        yield Recording.without_axis(matrix)
