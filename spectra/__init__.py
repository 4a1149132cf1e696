"""Files in, arrays out.

Names load on first use, so that a command can import `ramankit.spectra.options` without NumPy.
"""

from typing import TYPE_CHECKING

from ramankit.lazy import lazy_exports

if TYPE_CHECKING:
    from .collection import input_files as input_files
    from .faults import cause_of as cause_of
    from .folders import stream_as_labelled as stream_as_labelled
    from .frames import SpectraLike as SpectraLike
    from .frames import as_parts as as_parts
    from .frames import as_spectra as as_spectra
    from .frames import is_frame as is_frame
    from .labels import match_labels as match_labels
    from .labels import read_labelled as read_labelled
    from .options import ReadOptions as ReadOptions
    from .reading import read as read
    from .reading import stored_axis as stored_axis
    from .reading import stream as stream
    from .resampling import common_range as common_range
    from .resampling import interpolation as interpolation
    from .resampling import resample as resample
    from .spectrum import Spectra as Spectra
    from .spectrum import Unreadable as Unreadable
    from .writing import write as write

_MODULE_OF = {
    "cause_of": "faults",
    "input_files": "collection",
    "ReadOptions": "options",
    "stream_as_labelled": "folders",
    "write": "writing",
    **dict.fromkeys(("SpectraLike", "as_parts", "as_spectra", "is_frame"), "frames"),
    **dict.fromkeys(("match_labels", "read_labelled"), "labels"),
    **dict.fromkeys(("read", "stored_axis", "stream"), "reading"),
    **dict.fromkeys(("common_range", "interpolation", "resample"), "resampling"),
    **dict.fromkeys(("Spectra", "Unreadable"), "spectrum"),
}
__all__ = list(_MODULE_OF)
__getattr__ = lazy_exports(__name__, _MODULE_OF)
