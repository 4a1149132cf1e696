"""Folders and manifests as lists of files, each with the label and the group that its place gives it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ramankit.errors import RamanError
from ramankit.files import StrPath

from .formats import SUFFIX, opened, suffix_of
from .options import ReadOptions
from .tables.dialect import SEPARATORS, Dialect
from .tables.text import chunks
from .vocabulary import Signal, check_chosen_columns, field_of, plain, signal_of, unit_of

Paths = StrPath | Iterable[StrPath]

STRAY_SUFFIX = re.compile(
    r"\.(bmp|gif|heic|jpe?g|mp4|png|svg|tiff?|webp|docx?|html?|md|odt|pdf|pptx?|rst|rtf|ipynb|m|py|r|sh"
    r"|bak|db|exe|ini|jsonl?|lnk|log|onnx|pt|tmp|toml|xml|ya?ml)"
)
HIDDEN = (".", "~$", "__MACOSX", "__pycache__")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MANIFEST_NAME = re.compile(r"manifest|label|meta|index|class|annotation|files|samples", re.IGNORECASE)
FILE_HEADING = re.compile(r"(file|path|file ?name|file ?path)s?")


class Entry(NamedTuple):
    path: str
    label: str | None = None
    group: str | None = None
    listed: bool = True  # Named by the user or by a manifest, and not merely found in a folder


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def stem(path: str) -> str:
    """A file's name without its extension: its group, so that a map or a measurement saved twice is never split."""
    return SUFFIX.sub("", path.rpartition(os.sep)[2].rpartition("/")[2])


def input_files(paths: Paths, options: ReadOptions | None = None) -> Iterator[Path]:
    """Every file that `paths` would read: themselves, what folders hold, and what manifests name."""
    for path in as_list(paths):
        if not Path(path).is_dir():
            yield Path(path)
        used: list[str] = []
        with suppress(OSError, RamanError):
            yield from (
                Path(entry.path) for entry in entries(path, options or ReadOptions(), used) if entry.path != path
            )
        yield from (Path(stray) for stray in used if suffix_of(stray) in TABLE_SUFFIXES)


def entries(path: str, options: ReadOptions, strays: list[str]) -> Iterator[Entry]:
    """The files behind one path. Those in a folder that are plainly not spectra go to `strays`."""
    if Path(path).is_dir():
        return _in_folder(path, options, strays)
    return iter(_manifest(path, options) or [Entry(path)])


def _in_folder(folder: str, options: ReadOptions, strays: list[str]) -> Iterator[Entry]:
    files = list(_walk(folder, (), {Path(folder).resolve()}, strays))
    manifests = {
        path: listing
        for path, place in files
        if not place and MANIFEST_NAME.search(Path(path).name) and (listing := _manifest(path, options))
    }
    strays += manifests
    listed = {Path(entry.path).resolve(): entry for listing in manifests.values() for entry in listing}
    for path, place in files:
        if listed and (entry := listed.pop(Path(path).resolve(), None)):
            yield entry._replace(path=path)
        elif path not in manifests:
            # Beside a manifest, folders need not be classes.
            label = place[0] if place and not manifests else None
            yield Entry(path, label, "/".join(place[1:2]) or None, listed=False)
    yield from listed.values()


def _walk(
    folder: str, place: tuple[str, ...], above: set[Path], strays: list[str]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each file in order of name, with the folders that lead to it."""
    try:
        with os.scandir(folder) as scan:
            items = sorted(scan, key=lambda item: item.name)
    except OSError:
        yield folder, place  # Reading it reports why.
        return
    for item in items:
        if item.name.startswith(HIDDEN):
            strays.append(item.path)
        elif item.is_dir():
            if (real := Path(item.path).resolve()) not in above:  # A link may lead back up.
                yield from _walk(item.path, (*place, item.name), above | {real}, strays)
        elif STRAY_SUFFIX.fullmatch(suffix_of(item.name)) or not (item.is_file() or item.is_symlink()):
            strays.append(item.path)
        else:
            yield item.path, place


def _manifest(path: str, options: ReadOptions) -> list[Entry] | None:
    """The entries of a table of files with their labels and groups, or None if the file is something else."""
    table = None
    if suffix_of(path) in TABLE_SUFFIXES and Path(path).is_file():
        with suppress(Exception):  # Whatever is wrong with the file is reported when it is read as spectra.
            table = _table_of_files(path)
    if table is None:
        return None
    headings, *rows = table
    columns: dict[str | None, int] = {}
    for column, heading in enumerate(headings):
        columns.setdefault(field_of(heading, options), column)
        if FILE_HEADING.fullmatch(plain(heading)):
            columns.setdefault("files", column)
    listing = []
    for row in rows:
        cells = [cell.strip() for cell in row] + [""] * len(headings)
        name, label, group = (cells[columns[key]] if key in columns else None for key in ("files", "labels", "groups"))
        if name:
            listing.append(Entry(str(Path(path).parent / name.replace("\\", "/")), label, group))
    # "File name, a.txt" may also be a line in an instrument's header.
    if not listing or not (columns.keys() & {"labels", "groups"} or os.path.isfile(listing[0].path)):  # noqa: PTH113
        return None
    check_chosen_columns(columns, headings, options)
    return listing


def _table_of_files(path: str) -> list[list[str]] | None:
    """The rows from the headings on, if one of a table's first lines has a heading for files and none for spectra."""
    with Path(path).open("rb") as file:
        if suffix_of(path) == ".xlsx":
            from .formats.excel import sheets

            text = iter([next(sheets(path))])
        else:
            text = chunks(*opened(file)[:2])
        head = next(text)
        for number, line in enumerate(head[:4096].decode(errors="ignore").splitlines()[:10]):
            dialect = Dialect(next((separator for separator in SEPARATORS[:-1] if separator in line), ","))
            cells = dialect.split(line) if re.search("file|path", line, re.IGNORECASE) else []
            if any(FILE_HEADING.fullmatch(plain(cell)) for cell in cells):
                numbered = sum(bool(re.search(r"\d", cell)) for cell in cells)
                if numbered > 8 or any(unit_of(cell) == "cm-1" or signal_of(cell) > Signal.SAMPLE for cell in cells):
                    return None
                return list(map(dialect.split, b"".join([head, *text]).decode().splitlines()[number:]))
    return None
