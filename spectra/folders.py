"""Which folders are classes: those that were given, as in `data/*`, or those inside them, as in `lab1 lab2`."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, starmap
from pathlib import Path

from ramankit.errors import RamanError, UsageError

from .collection import HIDDEN, Entry, Paths, as_list, entries, folder_name, stem, subfolders
from .naming import name_materials, names_an_occasion
from .options import LabelSource, ReadOptions
from .reading import stream
from .spectrum import Spectra, Unreadable

log = logging.getLogger(__name__)

NOT_A_CLASS = re.compile(r"(doc|figure|image|model|note|out|output|photo|picture|plot|report|result|script)s?")
DATA_SUFFIXES = (".json", ".jsonl", ".xml")  # Passed over, though they may well hold spectra


@dataclass(frozen=True)
class Folder:
    path: str
    name: str
    parent: Path
    files: list[Entry]
    subfolders: set[str]  # Those that hold files, case-folded

    @classmethod
    def scan(cls, path: str, options: ReadOptions) -> "Folder":
        files = _entries(path, options, [])
        inside = {entry.label.casefold() for entry in files if entry.label and not entry.listed}
        return cls(path, folder_name(path), Path(path).absolute().parent, files, inside)


def label_sources(
    paths: Sequence[str],
    options: ReadOptions,
    is_class: Callable[[str], bool] = lambda _: False,
    library: bool = False,
) -> list[tuple[str, ReadOptions]]:
    """The paths to read, each with options that say where its labels come from. `data/*` becomes `data`.

    `is_class` knows the classes of a model, if there is one. Where two readings are possible, this refuses.
    """
    if options.labels_from:
        return [(path, options) for path in paths]
    folders = [Folder.scan(path, options) for path in paths if os.path.isdir(path)]  # noqa: PTH112
    parent = _listed_in_full(paths)
    if parent and any(entry.listed for entry in _entries(parent, options, [])):
        return [(parent, options)]  # A manifest is among the paths.

    siblings = Counter(folder.parent for folder in folders)
    uses = Counter(name for folder in folders for name in folder.subfolders | {folder.name.casefold()})
    one_subfolder = len(set().union(*(folder.subfolders for folder in folders))) == 1
    parents_of_classes = {folder.parent for folder in folders if is_class(folder.name)}
    wildcard = parent not in (None, ".")  # Whoever types `lab1 lab2` may also name all of the current folder.

    def source(folder: Folder) -> LabelSource | None:
        """Decide by the strongest sign that there is."""
        name, inside = folder.name, folder.subfolders
        if any(entry.listed for entry in folder.files):
            return "subfolder"  # Its manifest decides.
        if is_class(name) != any(map(is_class, inside)):
            return "folder" if is_class(name) else "subfolder"
        if not is_class(name) and folder.parent in parents_of_classes:
            return "folder"
        if len(folders) == 1 and not (wildcard and not names_an_occasion(name)):
            return "subfolder"
        if not inside:
            stems = {stem(entry.path) for entry in folder.files}
            if 2 * sum(map(is_class, stems)) > len(stems):
                return "filename"
            if library and not wildcard and (names_an_occasion(name) or name_materials(stems)):
                return "filename" if names_an_occasion(name) else None
            return "folder"
        occasion, telling = names_an_occasion(name), {sub for sub in inside if not names_an_occasion(sub)}
        if not occasion and not telling:
            return "folder"  # PET/day1
        shared = any(uses[sub] > 1 for sub in telling or inside)
        if occasion and telling:
            return None if wildcard and not shared else "subfolder"  # lab1/PET
        if siblings[folder.parent] == 1:
            return "subfolder"
        loose_files = any(entry.label is None for entry in folder.files)
        return "folder" if one_subfolder or (not shared and (wildcard or loose_files)) else None

    sources = {folder.path: source(folder) for folder in folders}
    if parent and all(found == "folder" for found in sources.values()):
        return [(parent, options)]
    for folder in folders:
        if sources[folder.path] != "subfolder" and _has_own_labels(folder, options):
            sources[folder.path] = "subfolder"
        elif sources[folder.path] is None:
            raise UsageError(_two_readings(folder))
    return [(path, replace(options, labels_from=sources.get(path))) for path in paths]


def stream_as_labelled(paths: Paths, options: ReadOptions) -> Iterator[Spectra | Unreadable]:
    """Like `stream`, but several folders give the labels and groups that they give in training."""
    paths = as_list(paths)
    if sum(Path(path).is_dir() for path in paths) < 2:
        return stream(paths, options)
    return chain.from_iterable(starmap(stream, label_sources(paths, options)))


def promised_classes(path: str, options: ReadOptions) -> dict[str, list[str]]:
    """The files of each class that folders or a manifest promise. An empty folder is a class with none."""
    strays: list[str] = []
    listing = _entries(path, options, strays)
    classes = defaultdict(list)
    for entry in listing:
        if entry.label:
            classes[entry.label].append(entry.path)
    if any(entry.listed for entry in listing) or options.labels_from == "filename":
        return classes
    for name in [folder_name(path)] if options.labels_from == "folder" else subfolders(path):
        place = Path(path) if options.labels_from == "folder" else Path(path, name)
        if name not in classes:
            others = [Path(file) for file in strays if place in Path(file).parents]
            others = [file for file in others if not file.name.startswith(HIDDEN)]
            if not others or any(file.suffix.lower() in DATA_SUFFIXES for file in others):
                classes[name] = []
            elif not NOT_A_CLASS.fullmatch(name.lower()):
                log.warning("%s: holds only pictures or documents, so it is no class", place)
    return {name: files for name, files in classes.items() if not NOT_A_CLASS.fullmatch(name.lower())}


def _entries(path: str, options: ReadOptions, strays: list[str]) -> list[Entry]:
    with suppress(OSError, RamanError):  # Reading reports why.
        return list(entries(path, options, strays))
    return []


def _listed_in_full(paths: Sequence[str]) -> str | None:
    """The folder whose whole content `paths` are, as a shell's `*` gives it."""
    places = list(map(Path, paths))
    if len(places) < 2 or len({place.parent for place in places}) > 1:
        return None
    with suppress(OSError):
        names = {item.name for item in places[0].parent.iterdir()}
        if {name for name in names if not name.startswith(HIDDEN)} <= {place.name for place in places} <= names:
            return str(places[0].parent)
    return None


def _has_own_labels(folder: Folder, options: ReadOptions) -> bool:
    """Whether one of its first files has a label column, so that the folder's name does not matter."""
    firsts = (next(stream(entry.path, options)) for entry in islice(folder.files, 3))
    return any(isinstance(part, Spectra) and part.labels for part in firsts)


def _two_readings(folder: Folder) -> str:
    inside = sorted({entry.label for entry in folder.files if entry.label})
    kind, names = ("subfolder", inside) if inside else ("filename", [stem(entry.path) for entry in folder.files])
    return (
        f"{folder.path}: is {folder.name} a class, or does it hold the classes {', '.join(names[:3])}? "
        f"Say --labels-from folder for the first, or --labels-from {kind} for the second"
    )
