"""Folders and manifests as lists of files, each with the label and the group that its place gives it."""

import glob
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
from .remarks import grouped_by
from .tables.dialect import SEPARATORS, Dialect
from .tables.text import chunks
from .vocabulary import Signal, check_chosen_columns, field_of, plain, signal_of, subject_column, unit_of

Paths = StrPath | Iterable[StrPath]

STRAY_SUFFIX = re.compile(
    r"\.(bmp|gif|heic|jpe?g|mp4|png|svg|tiff?|webp|docx?|html?|md|odt|pdf|pptx?|rst|rtf|ipynb|m|py|r|sh"
    r"|bak|db|exe|ini|jsonl?|lnk|log|onnx|pt|tmp|toml|xml|ya?ml)"
)
HIDDEN = (".", "~$", "__MACOSX", "__pycache__")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MANIFEST_NAME = re.compile(r"manifest|label|meta|index|class|annotation|files|samples", re.IGNORECASE)
NUMBER = re.compile(r"\d+")
FILE_HEADING = re.compile(r"(file|path|file ?name|file ?path)s?")


class Entry(NamedTuple):
    path: str
    label: str | None = None
    group: str | None = None
    listed: bool = True  # Named by the user or by a manifest, and not merely found in a folder
    remark: str = ""  # For the user, on how the manifest was read


def as_list(paths: Paths) -> list[str]:
    """The paths, with `*` and `?` expanded where a shell has left them, as it does on Windows."""
    given = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    return [match for path in given for match in _matches(path) or [path]]


def _matches(pattern: str) -> list[str]:
    if not ("*" in pattern or "?" in pattern) or os.path.lexists(pattern):
        return []
    # A bracket is more often part of a name than of a pattern.
    return sorted(glob.glob(pattern.replace("[", "[[]"), recursive=True), key=natural_order)  # noqa: PTH207


def natural_order(name: str) -> tuple[str, str]:
    """A key that sorts p2 before p10."""
    return NUMBER.sub(lambda number: number[0].zfill(20), name), name


def stem(path: str) -> str:
    """A file's name without its extension: its group, so that a map or a measurement saved twice is never split."""
    return SUFFIX.sub("", path.rpartition(os.sep)[2].rpartition("/")[2])


def folder_name(path: str) -> str:
    """The name of `.` too. A link keeps its own name."""
    return Path(os.path.abspath(path)).name  # noqa: PTH100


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


def subfolders(folder: str) -> list[str]:
    """The names of the folders in a folder, and of broken links that stand where one would."""
    with suppress(OSError), os.scandir(folder) as scan:
        return [
            item.name
            for item in scan
            if not item.name.startswith(HIDDEN)
            and (not _leads_up(item, [folder]) if _is_folder(item) else _is_broken(item) and not suffix_of(item.name))
        ]
    return []


def _in_folder(folder: str, options: ReadOptions, strays: list[str]) -> Iterator[Entry]:
    files = list(_walk(folder, (), (), strays))
    own_name = (folder_name(folder),) if options.labels_from == "folder" else ()
    manifests = {
        path: listing
        for path, place in files
        if not place and MANIFEST_NAME.search(Path(path).name) and (listing := _manifest(path, options))
    }
    strays += manifests
    listed = {os.path.realpath(entry.path): entry for listing in manifests.values() for entry in listing}
    for path, place in files:
        if listed and (entry := listed.pop(os.path.realpath(path), None)):
            yield entry._replace(path=path)
        elif path not in manifests:
            place = () if options.labels_from == "filename" else own_name + place
            # Beside a manifest, folders need not be classes.
            label = place[0] if place and not manifests else None
            yield Entry(path, label, "/".join(place[1:2]) or None, listed=False)
    yield from listed.values()


def _walk(
    folder: str, place: tuple[str, ...], above: tuple[str, ...], strays: list[str]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each file in order of name, with the folders that lead to it."""
    try:
        with os.scandir(folder) as scan:
            items = sorted(scan, key=lambda item: natural_order(item.name))
    except OSError:
        yield folder, place  # Reading it reports why.
        return
    for item in items:
        if item.name.startswith(HIDDEN):
            if ".part." not in item.name:  # The draft of this run's own output
                strays.append(item.path)
        elif _is_folder(item):
            if not _leads_up(item, (*above, folder)):
                yield from _walk(item.path, (*place, item.name), (*above, folder), strays)
        elif STRAY_SUFFIX.fullmatch(suffix_of(item.name)) or not (item.is_symlink() or item.is_file()):
            strays.append(item.path)
        else:
            yield item.path, place


def _is_broken(item: os.DirEntry[str]) -> bool:
    return item.is_symlink() and not os.path.exists(item.path)  # noqa: PTH110


def _is_folder(item: os.DirEntry[str]) -> bool:
    return not _is_broken(item) and item.is_dir()  # `is_dir` raises on a link to itself.


def _leads_up(item: os.DirEntry[str], folders: Iterable[str]) -> bool:
    """Whether a link or a Windows junction leads to one of `folders`, or above."""
    if os.name != "nt" and not item.is_symlink():
        return False
    target = Path(item.path).resolve()
    return any(Path(folder).resolve().is_relative_to(target) for folder in folders)


def _manifest(path: str, options: ReadOptions) -> list[Entry] | None:
    """The entries of a table of files with their labels and groups, or None if the file is something else."""
    table = None
    if suffix_of(path) in TABLE_SUFFIXES and Path(path).is_file():
        with suppress(Exception):  # Whatever is wrong with the file is reported when it is read as spectra.
            table = _table_of_files(path)
    if table is None or "best_match" in table[0]:  # Verdicts by file are the model's own answers, and no labels.
        return None
    headings, *rows = table
    columns: dict[str | None, int] = {}
    for column, heading in enumerate(headings):
        columns.setdefault(field_of(heading, options), column)
        if FILE_HEADING.fullmatch(plain(heading)):
            columns.setdefault("files", column)
    rows = [[cell.strip() for cell in row] + [""] * len(headings) for row in rows]
    subject = subject_column(dict(enumerate(headings)), options, lambda column: [row[column] for row in rows])
    used = columns if subject is None else columns | {"groups": subject}
    listing, remark = [], "" if subject is None else grouped_by(headings[subject])
    for cells in rows:
        name, label, group = (cells[used[key]] if key in used else None for key in ("files", "labels", "groups"))
        if name:
            listing.append(Entry(str(Path(path).parent / name.replace("\\", "/")), label, group, remark=remark))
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

            text = iter([next(sheets(path))[1]])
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
