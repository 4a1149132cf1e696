"""Folders and manifests as lists of files, each with the label and the group that its place gives it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ramankit.errors import RamanError
from ramankit.files import StrPath

from .formats import opened, suffix_of
from .options import ReadOptions
from .tables.dialect import NUMBER, SEPARATORS, Dialect
from .tables.text import chunks
from .vocabulary import field_of, names_axis, plain, unit_of

Paths = StrPath | Iterable[StrPath]

STRAY_SUFFIXES = frozenset(
    ".bak .bmp .db .doc .docx .exe .gif .heic .htm .html .ini .ipynb .jpeg .jpg .json .jsonl .lnk .log .m .md .mp4 "
    ".odt .onnx .pdf .png .ppt .pptx .pt .py .r .rst .rtf .sh .svg .tif .tiff .tmp .toml .webp .xml .yaml .yml".split()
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
    name = path.rpartition(os.sep)[2].rpartition("/")[2]
    return name[: len(name) - len(suffix_of(name)) - 3 * name.lower().endswith(".gz")]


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
        elif suffix_of(item.name) in STRAY_SUFFIXES or not (item.is_file() or item.is_symlink()):
            strays.append(item.path)
        else:
            yield item.path, place


def _manifest(path: str, options: ReadOptions) -> list[Entry] | None:
    """The entries of a table of files with their labels and groups, or None if the file is something else."""
    if suffix_of(path) not in TABLE_SUFFIXES or not Path(path).is_file():
        return None
    with suppress(Exception), Path(path).open("rb") as file:  # Whatever is wrong is reported when it is read.
        if suffix_of(path) == ".xlsx":
            from .formats.excel import sheets

            text = iter([next(sheets(path))])
        else:
            text = chunks(*opened(file)[:2])
        head = next(text)
        for number, line in enumerate(head[:4096].decode(errors="ignore").splitlines()[:10]):
            if re.search("file|path", line, re.IGNORECASE) and (found := _manifest_columns(line, options)):
                lines = b"".join([head, *text]).decode().splitlines()[number + 1 :]
                return list(_listed(Path(path).parent, lines, *found))
    return None


def _manifest_columns(line: str, options: ReadOptions) -> tuple[Dialect, dict[str, int]] | None:
    dialect = Dialect(next((separator for separator in SEPARATORS[:-1] if separator in line), ","))
    cells = dialect.split(line)
    columns: dict[str, int] = {}
    for column, cell in enumerate(cells):
        field = "file" if FILE_HEADING.fullmatch(plain(cell)) else field_of(cell, options)
        columns.setdefault(field or ("class" if plain(cell) == "class" else ""), column)
    if "class" in columns and not options.label_column:
        columns.setdefault("labels", columns["class"])
    spectral = any(re.search(r"\d\d", cell) and NUMBER.search(cell) for cell in cells[8:]) or any(
        NUMBER.fullmatch(cell) or (names_axis(cell) and unit_of(cell) != "nm") for cell in cells
    )
    if "file" not in columns or spectral or not (len(cells) == 1 or columns.keys() & {"labels", "groups"}):
        return None
    return dialect, columns


def _listed(folder: Path, lines: list[str], dialect: Dialect, columns: dict[str, int]) -> Iterator[Entry]:
    for line in lines:
        cells = [cell.strip() for cell in dialect.split(line)] + [""] * (max(columns.values()) + 1)
        name, label, group = (cells[columns[key]] if key in columns else None for key in ("file", "labels", "groups"))
        if name:
            yield Entry(str(folder / name.replace("\\", "/")), label, group)
