"""Labelled spectra, for training and evaluation."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ramankit.errors import RamanError
from ramankit.text import counted

from .options import ReadOptions
from .reading import Paths, stream
from .spectrum import Spectra, Unreadable

log = logging.getLogger(__name__)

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
    """
    failures = [] if unreadable is None else unreadable
    parts = []
    for part in stream(paths, options):
        if isinstance(part, Unreadable):
            log.warning("%s: left out: %s", part.source, part.reason)
            failures.append(part)
        else:
            parts.append(part)
    if not parts:
        raise RamanError(f"{counted(len(failures), 'file')} could not be read, and there are no other spectra")
    if any(part.labels is None for part in parts):
        raise RamanError("no labels: add a label column, sort the files into a folder per class, or use a manifest")
    spelling = unify(label for part in parts for label in part.labels or ())
    return [replace(part, labels=[spelling[label] for label in part.labels or ()]) for part in parts]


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
