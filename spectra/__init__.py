"""Files in, arrays out.

Names load on first use, so that a command can import `ramankit.spectra.options` without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .collection import input_files as input_files
    from .labels import match_labels as match_labels
    from .labels import read_labelled as read_labelled
    from .options import ReadOptions as ReadOptions
    from .reading import read as read
    from .reading import stored_axis as stored_axis
    from .reading import stream as stream
    from .resampling import MIN_COVERAGE as MIN_COVERAGE
    from .resampling import common_range as common_range
    from .resampling import interpolation as interpolation
    from .resampling import resample as resample
    from .spectrum import Spectra as Spectra
    from .spectrum import Unreadable as Unreadable
    from .writing import write as write

_EXPORTS = {
    "collection": ("input_files",),
    "labels": ("match_labels", "read_labelled"),
    "options": ("ReadOptions",),
    "reading": ("read", "stored_axis", "stream"),
    "resampling": ("MIN_COVERAGE", "common_range", "interpolation", "resample"),
    "spectrum": ("Spectra", "Unreadable"),
    "writing": ("write",),
}
__all__ = [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
