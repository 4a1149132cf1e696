"""Keeping results from replacing measurements, as `-o *.txt` would when the output's name is forgotten."""

from collections.abc import Iterable
from pathlib import Path

from ramankit.files import StrPath, check_output, is_no_model

from .collection import STRAY_SUFFIX
from .formats import recordings, suffix_of
from .options import ReadOptions
from .spectrum import NoSpectraError


def check_results_file(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """`check_output`, for a file of results: it may replace neither a model nor spectra."""
    check_output(path, inputs, replaceable_by_results)


def replaceable_by_results(path: Path) -> bool:
    return is_no_model(path) and not _may_hold_spectra(str(path))


def _may_hold_spectra(path: str) -> bool:
    if STRAY_SUFFIX.fullmatch(suffix_of(path)):
        return False
    try:
        return next(recordings(path, ReadOptions()), None) is not None
    except Exception as error:  # Spectra that are damaged, or that need an option, are still someone's data.
        return not isinstance(error, NoSpectraError | OSError)
