"""Labelled spectra, for training and evaluation."""

import logging
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from ramankit.errors import RamanError
from ramankit.files import StrPath
from ramankit.text import counted, some

from .collection import Paths, as_list, stem
from .folders import label_sources, promised_classes
from .frames import SpectraLike, as_spectra, is_frame
from .naming import COUNTER, REPLICATE, materials_of, name_materials, samples_of, without
from .options import ReadOptions
from .reading import stream
from .spectrum import Spectra, Unreadable

log = logging.getLogger(__name__)

Data = SpectraLike | StrPath | Iterable[SpectraLike | StrPath]

HOW_TO_LABEL = (
    "add a label column (or name one with --label-column), sort the files into a folder for each class, "
    "list them in a manifest with the columns file and label, or name each after its material and say "
    "--labels-from filename. To adapt a model without labels, say --from MODEL.pt --unlabelled"
)
ELEMENTS = (
    "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb "
    "Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au "
    "Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm"
)
FORMULA = re.compile(rf"(?:{ELEMENTS.replace(' ', '|')}|[\d().·+\-\[\] ])+")


def read_labelled(
    paths: Data,
    options: ReadOptions | None = None,
    unreadable: list[Unreadable] | None = None,
    *,
    classes: Sequence[str] = (),
    library: bool = False,
    lost: list[str] | None = None,
) -> list[Spectra]:
    """Every labelled spectrum under `paths`, with one spelling for each class and each group.

    `Spectra` may stand among the paths, and then come first.
    Files that cannot be read are logged, left out, and appended to `unreadable` if that is given.
    Spectra with no label among labelled ones are logged and left out.
    A class that is left with no spectra is an error, or is appended to `lost` if that is given.

    Where there are no other labels, files are labelled by their names if those look like materials, and with `library`
    whatever they look like. `classes` are a model's, and help to tell which names are labels.
    """
    options = options or ReadOptions()
    parts, roots = given_and_paths(paths, options)
    known = set(map(_key, classes))
    sources = label_sources(roots, options, lambda name: _key(name) in known, library)
    failures: list[Unreadable] = []
    promised: dict[str, list[str]] = defaultdict(list)
    read: list[Spectra] = []
    unlabelled: dict[Spectra, str] = {}  # Of the paths that have no label at all
    for root, reading in sources:
        read += (found := readable(root, reading, failures))
        if found and not any(label.strip() for part in found for label in part.labels or ()):
            unlabelled |= dict.fromkeys(found, root)
        else:
            for name, files in promised_classes(root, reading).items():
                promised[name] += files
    if unreadable is not None:
        unreadable += failures
    if unlabelled:
        by_name = _labels_by_name([part.source for part in unlabelled] + [file.source for file in failures], known)
        names = {stem(part.source): by_name[part.source] for part in unlabelled}
        one_table = len(names) == 1 and sum(map(len, unlabelled)) > 1
        if not (
            options.labels_from == "filename"
            or (library and not one_table)
            or 2 * sum(_key(name) in known for name in names.values()) > len(names)
            or (len(unlabelled) == len(read) and name_materials(set(names.values())))
        ):
            raise RamanError(f"{next(iter(unlabelled.values()))}: has no labels; {HOW_TO_LABEL}")
        log.info("the labels are the files' names: %s", some(dict.fromkeys(names.values())))
        read = [_with_label(part, by_name[part.source]) if part in unlabelled else part for part in read]
        for failure in failures:
            promised[by_name[failure.source]].append(failure.source)

    parts += _group_replicates(_labelled_runs(read))
    if not parts:
        cause = f"{failures[0].source}: {failures[0].reason}" if failures else "no files were given"
        raise RamanError(f"no spectra could be read ({cause})")
    if missing := _lost_classes(promised, parts):
        if lost is None:
            which = f"the class{'es' * (len(missing) > 1)} {some(missing)}"
            raise RamanError(f"no spectra could be read for {which}; mend the files, or take the class out of the data")
        lost += missing
    return _respelled(_respelled(parts, "labels"), "groups")


def readable(paths: Paths, options: ReadOptions | None, failures: list[Unreadable]) -> list[Spectra]:
    """The spectra under `paths`. A file that cannot be read is logged, and appended to `failures`."""
    parts = []
    for part in stream(paths, options):
        if isinstance(part, Unreadable):
            log.warning("%s: left out: %s", part.source, part.reason)
            failures.append(part)
        else:
            parts.append(part)
    return parts


def _labels_by_name(files: list[str], known: set[str]) -> dict[str, str]:
    """The label of each file. `PET_7` is PET if the model has that class, and has no `PET_7`."""
    labels = materials_of(map(stem, files))
    for name in labels:
        readings = name, without(REPLICATE, name), without(COUNTER, name)
        labels[name] = next((reading for reading in readings if _key(reading) in known), labels[name])
    return {file: labels[stem(file)] for file in files}


def _with_label(part: Spectra, label: str) -> Spectra:
    return replace(part, labels=[label] * len(part), groups=part.groups or [stem(part.source)] * len(part))


def _labelled_runs(parts: list[Spectra]) -> list[Spectra]:
    """The spectra that have a label, in unbroken runs, so that each keeps its position in the file."""
    kept = []
    unlabelled = Counter[str]()
    for part in parts:
        start = 0
        for labelled, run in groupby(bool(label.strip()) for label in part.labels or [""] * len(part)):
            stop = start + len(list(run))
            if labelled:
                kept.append(part if stop - start == len(part) else part.take(range(start, stop)))
            else:
                unlabelled[part.source] += stop - start
            start = stop
    if unlabelled:
        spectra = counted(unlabelled.total(), "spectrum", "spectra")
        log.warning("left out %s without a label, in %s", spectra, some(unlabelled))
    return kept


def _group_replicates(parts: list[Spectra]) -> list[Spectra]:
    """Give `s1_rep1.txt` and `s1_rep2.txt` the group s1, where their names are all the group that they have."""
    stems = {part: name for part in parts if set(part.groups or ()) == {name := stem(part.source)}}
    sample = samples_of({(part.labels[0], name) for part, name in stems.items() if part.labels})
    if not sample:
        return parts
    log.info("files are grouped by their names: %s", some(f"{a} in {b}" for a, b in sample.items() if a != b))
    return [replace(part, groups=[sample[stems[part]]] * len(part)) if part in stems else part for part in parts]


def _lost_classes(promised: dict[str, list[str]], parts: list[Spectra]) -> list[str]:
    present = {_tidy(label) for part in parts for label in set(part.labels or ())}
    names = dict(zip(promised, match_labels(promised, list(present)), strict=True))
    read = {part.source for part in parts}
    kept = [name for name, files in promised.items() if not read.isdisjoint(files)]
    if kept and present.isdisjoint(names[name] for name in kept):
        return []  # The files have labels of their own, so their folders are no classes.
    gone = [name for name, files in promised.items() if names[name] not in present and read.isdisjoint(files)]
    return [name for name in gone if kept or promised[name]]  # An empty folder is a class only beside others.


def given_and_paths(data: Data, options: ReadOptions | None = None) -> tuple[list[Spectra], list[str]]:
    """The spectra that are in memory already, and the paths to read."""
    sources: list[Any] = [data] if isinstance(data, Spectra | str | os.PathLike) or is_frame(data) else list(data)
    sources = [as_spectra(source, options=options) if is_frame(source) else source for source in sources]
    given = [source for source in sources if isinstance(source, Spectra)]
    return given, as_list(source for source in sources if not isinstance(source, Spectra))


def _respelled(parts: list[Spectra], field: str) -> list[Spectra]:
    spelling = unify(text for part in parts for text in getattr(part, field) or ())
    changed = {text for text, name in spelling.items() if text != name}
    for index, part in enumerate(parts):
        if not changed.isdisjoint(texts := getattr(part, field) or ()):
            changes: dict[str, Any] = {field: [spelling[text] for text in texts]}
            parts[index] = replace(part, **changes)
    return parts


def match_labels(labels: Iterable[str], classes: Sequence[str]) -> list[str]:
    """Respell labels as the known classes that they differ from only in case or surrounding spaces."""
    labels = list(labels)
    known = defaultdict(list)
    for name in classes:
        known[_key(name)].append(name)

    def respell(label: str) -> str:
        tidy = _tidy(label)
        matches = [name for name in known[_key(label)] if not _different_formulas(tidy, _tidy(name))]
        return matches[0] if len(matches) == 1 else tidy if tidy in matches else label

    spelling = {label: respell(label) for label in set(labels)}
    return [spelling[label] for label in labels]


def unify(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the commonest spelling of its class."""
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(labels).items():
        variants[_key(label)][label] = count
    spelling = {}
    for counts in variants.values():
        tidy = {label: _tidy(label) for label in counts}
        if len(counts) == 1 or sum(bool(FORMULA.fullmatch(name)) for name in set(tidy.values())) > 1:
            spelling.update(tidy)
        else:
            spelling.update(dict.fromkeys(counts, tidy[max(sorted(counts), key=counts.__getitem__)]))
    return spelling


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", label).strip()


def _key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip().casefold()


def _different_formulas(first: str, second: str) -> bool:
    return first != second and bool(FORMULA.fullmatch(first) and FORMULA.fullmatch(second))
