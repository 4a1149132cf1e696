"""pandas DataFrames as `Spectra`. pandas is optional, so it is imported only once a frame has arrived."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from ramankit.errors import RamanError

from .axes import Calibration, Likeness, likeness, shifts
from .options import ReadOptions
from .remarks import grouped_by, joined, left_out
from .spectrum import Recording, Spectra
from .tables.dialect import Dialect
from .tables.layout import DECORATED
from .vocabulary import check_chosen_columns, coordinate_of, field_of, subject_column, unit_of

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

type SpectraLike = Spectra | DataFrame

HOW_TO_NAME = "give it a row for each spectrum, and name its columns by their Raman shifts"


def is_frame(data: object) -> TypeGuard["DataFrame"]:
    """Whether this is a pandas DataFrame, or one row of one."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def as_spectra(data: Any, axis: ArrayLike | None = None, options: ReadOptions | None = None) -> Spectra:
    """`Spectra` as they are, or a DataFrame that is laid out like a wide CSV file.

    `axis` is for data that has none: an array, or a DataFrame whose columns are only numbered.
    """
    if isinstance(data, Spectra):
        return data
    if is_frame(data):
        return _from_frame(data, axis, options or ReadOptions())
    if axis is None:
        raise RamanError(f"expected Spectra or a DataFrame, not {type(data).__name__}; try Spectra(axis, intensities)")
    return Spectra(axis, data)


def as_parts(data: SpectraLike | Iterable[SpectraLike]) -> Iterator[Spectra]:
    """Each of one or several sets of spectra."""
    return map(as_spectra, [data] if isinstance(data, Spectra) or is_frame(data) else data)


def _from_frame(frame: "DataFrame", axis: ArrayLike | None, options: ReadOptions) -> Spectra:
    import pandas

    frame = pandas.DataFrame(frame).T if frame.ndim == 1 else frame
    headings = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns, unit = _shift_columns(headings, options)
    numbers = np.array(list(columns.values()))
    if len(numbers) < 3 or (axis is None and not (unit or options.unit) and likeness(numbers) == Likeness.COUNTS):
        raise RamanError(f"the DataFrame's columns are {', '.join(headings[:4])}...; {HOW_TO_NAME}")
    table = frame.iloc[:, list(columns)]
    if any(dtype.kind not in "fiu" for dtype in table.dtypes):
        table = table.apply(pandas.to_numeric, errors="coerce")
    with np.errstate(over="ignore"):
        rows = table.to_numpy(np.float32, na_value=np.nan)
    calibration = None if axis is None else Calibration(np.asarray(axis, np.float64))
    try:
        stored = shifts(Recording(numbers, rows, unit), options, calibration)
    except RamanError as error:
        raise RamanError(f"the DataFrame: {error}") from error

    others = [(heading, frame.iloc[:, column]) for column, heading in enumerate(headings) if column not in columns]
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        if level.name is not None or level.inferred_type == "string":
            others.append((str(level.name or "name"), level.to_series()))
    return Spectra(stored, rows, **_details(others, options))


def _shift_columns(headings: list[str], options: ReadOptions) -> tuple[dict[int, float], str | None]:
    """The number in each heading of the commonest form, such as "200.5" or "wn_200.5", and the unit that it names."""
    chosen = (options.label_column, options.group_column)
    found = {i: match for i, text in enumerate(headings) if text not in chosen and (match := DECORATED.fullmatch(text))}
    form = max(forms := Counter(match.group(1, 3) for match in found.values()), key=forms.__getitem__, default=())
    numbers = {
        i: Dialect(",").number(match[2].replace("_", ".")) for i, match in found.items() if match.group(1, 3) == form
    }
    return numbers, unit_of(" ".join(form))


def _details(columns: list[tuple[str, Any]], options: ReadOptions) -> dict[str, Any]:
    """Labels, groups, names and positions, from the columns that hold no intensities."""
    import pandas

    found = dict(reversed(columns))
    texts = {heading: _texts(values) for heading, values in found.items()}
    subject = subject_column({heading: heading for heading, _ in columns}, options, texts.__getitem__)
    fields: dict[str | None, list[str]] = {}
    for heading in dict(columns):
        fields.setdefault("groups" if heading == subject else field_of(heading, options), []).append(heading)
    check_chosen_columns(fields, found, options)
    if remark := joined("" if subject is None else grouped_by(subject), left_out("column", fields.pop(None, ()))):
        log.info("the DataFrame: %s", remark)
    details: dict[str, Any] = {}
    for field, headings in fields.items():
        if field == "positions":
            spatial = sorted((name for name in headings if coordinate_of(name) in tuple("xyz")), key=_coordinate)
            numbers: list[Any] = [pandas.to_numeric(found[name], errors="coerce") for name in spatial or headings]
            details[field] = np.array([values.to_numpy(float, na_value=np.nan) for values in numbers]).T
        elif len(headings) > 1 and field != "names":
            raise RamanError(f"the DataFrame has more than one column of {field} ({', '.join(headings)}); keep one")
        else:
            details[str(field)] = texts[headings[0]]
    return details


def _coordinate(heading: str) -> str:
    return coordinate_of(heading) or ""


def _texts(column: Any) -> list[str]:
    """One missing value makes pandas store a column of integers as floats; 3.0 is still the label 3."""
    return [
        "" if absent else str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
        for value, absent in zip(column, column.isna(), strict=True)
    ]
