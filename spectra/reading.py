"""Reading files, folders and manifests into `Spectra`."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ramankit.errors import RamanError
from ramankit.files import StrPath
from ramankit.text import counted, some

from .axes import Calibration, shifts
from .calibration import calibration_in
from .collection import Entry, Paths, as_list, entries, stem
from .formats import recordings, suffix_of
from .options import ReadOptions
from .remarks import RemarkLog
from .resampling import combine
from .spectrum import Axis, NoSpectraError, Recording, ResultsError, Spectra, Unreadable
from .tables import read_live
from .tables.text import CHUNK, chunks

log = logging.getLogger(__name__)

STANDARD_INPUT = "-"
SPECTRA_SUFFIX = re.compile(r"\.(txt|csv|tsv|dat|asc|prn|dpt|xy|j?dx|xlsx|spc|spa|wdf|mat|h5|hdf5|np[yz]|\d+)")
NOTES_NAME = re.compile(
    r"note|read.?me|licen[sc]e|info|\blog|log\b|protocol|method|meta|param|setting|descr|comment|todo"
)


def read(path: StrPath, options: ReadOptions | None = None, **fields: Any) -> Spectra:
    """Everything in a file, a folder or a manifest. Keywords are the fields of `ReadOptions`.

    Spectra whose axes differ are interpolated onto one; `stream` gives each on its own.
    """
    parts = []
    for part in stream(path, replace(options or ReadOptions(), **fields)):
        if isinstance(part, Unreadable):
            raise RamanError(f"{part.source}: {part.reason}")
        parts.append(part)
    return replace(combine(parts), source=os.fspath(path))


def stream(paths: Paths, options: ReadOptions | None = None) -> Iterator[Spectra | Unreadable]:
    """The spectra in files, folders and manifests, in order and in blocks. "-" is standard input."""
    options = options or ReadOptions()
    calibration, remarks = _calibration(options), RemarkLog()
    for path in as_list(paths):
        strays: list[str] = []
        empty = True
        try:
            files = list(entries(path, options, strays))
        except (RamanError, OSError) as error:
            yield Unreadable(path, _reason(error))
            continue
        for entry in files:
            remarks.add(path, entry.remark)
            for part in _read_entry(entry, options, calibration, strays, remarks):
                empty = False
                yield part
        if strays:
            names = some(os.path.relpath(stray, path) for stray in strays)
            log.info("%s: passed over %s, not read as spectra: %s", path, counted(len(strays), "file"), names)
        if empty:
            yield Unreadable(path, "holds no spectra")
    remarks.close()


def stored_axis(path: StrPath, options: ReadOptions | None = None) -> Axis:
    """A file's axis in cm-1, in the order that the file stores it. The file may hold nothing else."""
    return _calibration_from(path, options or ReadOptions()).shifts


def _calibration(options: ReadOptions) -> Calibration | None:
    return None if options.axis is None else _calibration_from(options.axis, ReadOptions(laser=options.laser))


def _calibration_from(path: StrPath, options: ReadOptions) -> Calibration:
    try:
        return calibration_in(next(recordings(os.fspath(path), options)), options, _calibration(options))
    except Exception as error:
        raise RamanError(f"{path}: {_reason(error)}") from error


def _read_entry(
    entry: Entry, options: ReadOptions, calibration: Calibration | None, strays: list[str], remarks: RemarkLog
) -> Iterator[Spectra | Unreadable]:
    index = 0
    try:
        for recording in _recordings(entry.path, options):
            remarks.add(entry.path, recording.remark)
            if len(recording.rows):
                axis, details = shifts(recording, options, calibration), _details(recording, entry)
                yield Spectra(axis, recording.rows, source=entry.path, first_index=index, **details)
                index += len(recording.rows)
        if not index:
            raise RamanError("has an axis but no intensities")
    except Exception as error:  # Libraries fail on damaged files in every way, and one file must not stop the rest.
        name = os.path.basename(entry.path).lower()  # noqa: PTH119
        other_kind = NOTES_NAME.search(name) or not SPECTRA_SUFFIX.fullmatch(suffix_of(name))
        harmless = other_kind or isinstance(error, ResultsError)
        if harmless and not entry.listed and not index and isinstance(error, NoSpectraError):
            strays.append(entry.path)
        else:
            yield Unreadable(entry.path, _reason(error), index)


def _recordings(path: str, options: ReadOptions) -> Iterator[Recording]:
    if path != STANDARD_INPUT:
        return recordings(path, options)
    arrived = sys.stdin.buffer.read1  # type: ignore[union-attr]
    return read_live(chunks(arrived(CHUNK), arrived), options)


def _details(recording: Recording, entry: Entry) -> dict[str, Any]:
    """What the file says of its spectra, with the label and the group that its folder or a manifest gives it."""
    details, group = dict(recording.details), entry.group
    if group is None and entry.label is not None and "labels" not in details and "groups" not in details:
        group = stem(entry.path)
    for field, text in (("labels", entry.label), ("groups", group)):
        if text is not None and (entry.listed or field not in details):  # A manifest overrules a file; a folder not.
            details[field] = [text] * len(recording.rows)
    return details


def _reason(error: Exception) -> str:
    if isinstance(error, RamanError):
        return str(error)
    if isinstance(error, MemoryError):
        return "too large for the memory that is free"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return error.strerror.lower()
    log.debug("could not read a file", exc_info=error)
    return f"damaged, cut short or of an unexpected kind ({type(error).__name__}: {str(error)[:100]})"
