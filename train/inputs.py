"""scikit-learn's X, y and groups as `Spectra`."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from ramankit.errors import DataError, UsageError
from ramankit.spectra import Spectra, as_spectra, is_frame
from ramankit.train.data import POINTS

NOMINAL_RANGE = (400.0, 1800.0)  # cm-1, assumed of an array without an axis, so that its bands have a plausible width


def seed(random_state: Any) -> int:
    return int(random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31))


def spectra(estimator: Any, X: Any, reset: bool) -> Spectra:
    """`reset` is true in fitting, where an array's width is recorded and not checked."""
    if _has_own_axis(X):
        if not reset and not estimator.has_axis_:
            raise UsageError("the model was fitted on an array without an axis, so it takes only such arrays")
        return as_spectra(X)
    rows = validate_data(estimator, X, reset=reset, ensure_all_finite=False, ensure_min_features=2 if reset else 1)
    if estimator.axis is not None:
        return Spectra(estimator.axis, rows)
    if not reset and estimator.has_axis_:  # As after a Pipeline's transformer, with the columns of the training data
        return Spectra(estimator.input_axis_, rows)
    places = np.linspace(0, rows.shape[1] - 1, max(POINTS, rows.shape[1]))
    stretched = [np.interp(places, np.arange(len(row)), row) for row in rows]
    return Spectra(np.linspace(*NOMINAL_RANGE, len(places)), stretched)


def parts_of(estimator: Any, X: Any) -> list[Spectra]:
    """The spectra to fit on. It records their axis in the estimator, and whether that is a real one."""
    if isinstance(X, list | tuple) and X and all(isinstance(part, Spectra) for part in X):
        parts, estimator.has_axis_ = list(X), True
    else:
        estimator.has_axis_ = _has_own_axis(X) or estimator.axis is not None
        if estimator.pretrained and not estimator.has_axis_:
            raise UsageError("to adapt a model to an array, give its Raman shifts as axis=")
        parts = [spectra(estimator, X, reset=True)]
    estimator.input_axis_ = parts[0].axis
    return parts


def labelled(parts: list[Spectra], y: Any, groups: Any) -> tuple[list[Spectra], dict[str, Any]]:
    """The spectra with their labels and groups, and each value of `y` by its text."""
    values = {}
    if y is not None:
        y = column_or_1d(y, warn=True)
        with warnings.catch_warnings():  # A library has as many classes as spectra, and is no regression problem.
            warnings.filterwarnings("ignore", "The number of unique classes")
            check_classification_targets(y)
        values = {str(value): value for value in np.unique(y) if str(value)}
        parts = _with(parts, "labels", [str(value) for value in y])
    elif any(part.labels is None for part in parts):
        raise DataError("RamanClassifier requires y to be passed, but the target y is None and X has no labels")
    if groups is not None:
        names = ["" if name is None or name != name else str(name) for name in np.asarray(groups, object).ravel()]
        parts = _with(parts, "groups", names)
    return parts, values


def _has_own_axis(X: Any) -> bool:
    if is_frame(X):  # Unless its columns are merely numbered
        return X.ndim == 1 or not np.array_equal(X.columns, range(X.shape[1]))
    return isinstance(X, Spectra)


def _with(parts: list[Spectra], field: str, texts: list[str]) -> list[Spectra]:
    ends = np.cumsum([len(part) for part in parts]).tolist()
    if len(texts) != ends[-1]:
        raise DataError(f"{len(texts):,} {field} do not fit {ends[-1]:,} spectra")
    changes: list[dict[str, Any]] = [
        {field: texts[end - len(part) : end]} for part, end in zip(parts, ends, strict=True)
    ]
    return [replace(part, **change) for part, change in zip(parts, changes, strict=True)]
