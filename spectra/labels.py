"""Labelled spectra, for training and evaluation."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ramankit.errors import RamanError
from ramankit.text import counted

from .collection import Paths, as_list, stem
from .options import ReadOptions
from .reading import stream
from .spectrum import Spectra, Unreadable

log = logging.getLogger(__name__)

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
    paths: Paths, options: ReadOptions | None = None, unreadable: list[Unreadable] | None = None
) -> list[Spectra]:
    """Every labelled spectrum under `paths`, with one spelling for each class.

    Files that cannot be read are logged, left out, and appended to `unreadable` if that is given.
    Spectra with no label among labelled ones are logged and left out.
    """
    roots = as_list(paths)
    several_folders = sum(Path(root).is_dir() for root in roots) > 1
    failures: list[Unreadable] = []
    parts, unlabelled = [], Counter[str]()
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
            keep = [row for row, label in enumerate(part.labels or ()) if label.strip()]
            if len(keep) < len(part):
                unlabelled[part.source] += len(part) - len(keep)
            if keep:
                parts.append(part if len(keep) == len(part) else part.take(keep))
    if unreadable is not None:
        unreadable += failures
    if not parts:
        cause = f"{failures[0].source}: {failures[0].reason}" if failures else "no files were given"
        raise RamanError(f"no spectra could be read ({cause})")
    if unlabelled:
        sources = ", ".join(list(unlabelled)[:5]) + ", ..." * (len(unlabelled) > 5)
        log.warning("left out %s without a label, in %s", counted(unlabelled.total(), "spectrum", "spectra"), sources)

    spelling = unify(label for part in parts for label in part.labels or ())
    respelled = {label for label, name in spelling.items() if label != name}
    return [
        part
        if respelled.isdisjoint(part.labels or ())
        else replace(part, labels=[spelling[label] for label in part.labels or ()])
        for part in parts
    ]


def match_labels(labels: Iterable[str], classes: Sequence[str]) -> list[str]:
    """Respell labels as the known classes that they differ from only in case or surrounding spaces."""
    labels = list(labels)
    known = defaultdict(list)
    for name in classes:
        known[_tidy(name).casefold()].append(name)

    def respell(label: str) -> str:
        tidy = _tidy(label)
        matches = [name for name in known[tidy.casefold()] if not _different_formulas(tidy, _tidy(name))]
        return matches[0] if len(matches) == 1 else tidy if tidy in matches else label

    spelling = {label: respell(label) for label in set(labels)}
    return [spelling[label] for label in labels]


def unify(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the commonest spelling of its class."""
    counts = Counter(labels)
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in counts.items():
        variants[_tidy(label).casefold()][_tidy(label)] += count
    classes = []
    for spellings in variants.values():
        chemistry = sum(bool(FORMULA.fullmatch(spelling)) for spelling in spellings) > 1
        classes += list(spellings) if chemistry else [max(sorted(spellings), key=spellings.__getitem__)]
    return dict(zip(counts, match_labels(map(_tidy, counts), classes), strict=True))


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", label).strip()


def _different_formulas(first: str, second: str) -> bool:
    return first != second and bool(FORMULA.fullmatch(first) and FORMULA.fullmatch(second))
