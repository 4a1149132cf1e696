"""Labelled spectra, for training and evaluation."""

import logging
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from ramankit.errors import RamanError
from ramankit.files import StrPath
from ramankit.text import counted

from .collection import as_list, stem
from .frames import SpectraLike, as_spectra, is_frame
from .options import ReadOptions
from .reading import stream
from .spectrum import Spectra, Unreadable

log = logging.getLogger(__name__)

Data = SpectraLike | StrPath | Iterable[SpectraLike | StrPath]

HOW_TO_LABEL = (
    "add a label column (or name one with --label-column), sort the files into a folder for each class, "
    "or list them in a manifest with the columns file and label"
)
ELEMENTS = (
    "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb "
    "Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au "
    "Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm"
)
FORMULA = re.compile(rf"(?:{ELEMENTS.replace(' ', '|')}|[\d().·+\-\[\] ])+")


def read_labelled(
    paths: Data, options: ReadOptions | None = None, unreadable: list[Unreadable] | None = None
) -> list[Spectra]:
    """Every labelled spectrum under `paths`, with one spelling for each class and each group.

    `Spectra` may stand among the paths, and then come first.
    Files that cannot be read are logged, left out, and appended to `unreadable` if that is given.
    Spectra with no label among labelled ones are logged and left out.
    """
    parts, roots = given_and_paths(paths, options)
    several_folders = sum(Path(root).is_dir() for root in roots) > 1
    failures: list[Unreadable] = []
    unlabelled = Counter[str]()
    for root in roots:
        found = []
        for part in stream(root, options):
            if isinstance(part, Unreadable):
                log.warning("%s: left out: %s", part.source, part.reason)
                failures.append(part)
            else:
                found.append(part)
        if several_folders and Path(root).is_dir() and not any(part.labels for part in found):  # `data/*`
            name = Path(root).resolve().name
            found = [
                replace(part, labels=[name] * len(part), groups=part.groups or [stem(part.source)] * len(part))
                for part in found
            ]
        if found and not any(label.strip() for part in found for label in part.labels or ()):
            raise RamanError(f"{root}: has no labels; {HOW_TO_LABEL}")
        for part in found:
            start = 0
            for labelled, run in groupby(bool(label.strip()) for label in part.labels or [""] * len(part)):
                stop = start + len(list(run))
                if labelled:  # In unbroken runs, so that each spectrum keeps its position in the file
                    parts.append(part if stop - start == len(part) else part.take(range(start, stop)))
                else:
                    unlabelled[part.source] += stop - start
                start = stop
    if unreadable is not None:
        unreadable += failures
    if not parts:
        cause = f"{failures[0].source}: {failures[0].reason}" if failures else "no files were given"
        raise RamanError(f"no spectra could be read ({cause})")
    if unlabelled:
        sources = ", ".join(list(unlabelled)[:5]) + ", ..." * (len(unlabelled) > 5)
        log.warning("left out %s without a label, in %s", counted(unlabelled.total(), "spectrum", "spectra"), sources)

    return _respelled(_respelled(parts, "labels"), "groups")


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
