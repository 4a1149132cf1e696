"""Scoring a model on mixtures, whose labels are the names of their components joined by +."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ramankit.errors import RamanError
from ramankit.infer.classifier import Classifier
from ramankit.infer.intervals import group_numbers, share_with_interval
from ramankit.infer.metrics import Booleans
from ramankit.rules import STATUSES
from ramankit.spectra import ReadOptions, Spectra, match_labels, stream
from ramankit.spectra.reading import STANDARD_INPUT


@dataclass(frozen=True, eq=False)
class ComponentEvaluation:
    """A spectrum that is `ok` has one component found, and one that is unknown or invalid has none."""

    true: list[frozenset[str]]
    found: list[frozenset[str]]
    statuses: list[str]
    groups: list[str]

    @property
    def exact(self) -> Booleans:
        same = [true == found for true, found in zip(self.true, self.found, strict=True)]
        return np.logical_and(same, np.isin(self.statuses, ("ok", "mixture")))

    def summary(self) -> dict[str, Any]:
        """The overall scores, ready for JSON. Each share `X` comes with an `X_interval`."""
        groups, statuses = group_numbers(self.groups), np.array(self.statuses)
        pairs = list(zip(self.true, self.found, strict=True))
        true, found = (np.array(list(map(len, sets))) for sets in (self.true, self.found))
        recalled = np.array([name in b for a, b in pairs for name in a], bool)
        present = np.array([name in a for a, b in pairs for name in b], bool)
        passed = (statuses == "ok") & (true > 1)
        called = (found > 1) & (true == 1)
        return {
            "spectra": len(pairs),
            **{status: self.statuses.count(status) for status in STATUSES},
            **share_with_interval("exact_set", self.exact, groups),
            **share_with_interval("recall", recalled, groups.repeat(true)),
            **share_with_interval("precision", present, groups.repeat(found)),
            **share_with_interval("passed_as_pure", passed[true > 1], groups[true > 1]),
            **share_with_interval("called_mixture", called[true == 1], groups[true == 1]),
        }

    def per_component(self) -> dict[str, dict[str, Any]]:
        true, found = (Counter(name for names in sets for name in names) for sets in (self.true, self.found))
        right = Counter(name for a, b in zip(self.true, self.found, strict=True) for name in a & b)
        return {
            name: {
                "precision": right[name] / found[name] if found[name] else None,
                "recall": right[name] / true[name] if true[name] else None,
                "support": true[name],
                "found": found[name],
            }
            for name in sorted(true | found)
        }


def components_of(labels: Iterable[str], classes: Sequence[str]) -> dict[str, list[str]]:
    """Each distinct label's components, spelled as the classes are. A + within a class's name, as in CD4+, stays."""
    known, longest = set(classes), 1 + max(name.count("+") for name in classes)
    pieces = {label: label.split("+") for label in set(labels)}

    def names_at(parts: list[str], start: int) -> list[str]:
        return ["+".join(parts[start:end]).strip() for end in range(start + 1, min(start + longest, len(parts)) + 1)]

    runs = list({name for parts in pieces.values() for start in range(len(parts)) for name in names_at(parts, start)})
    spelled = dict(zip(runs, match_labels(runs, classes), strict=True))

    def split(parts: list[str]) -> list[str]:
        names: list[str] = []
        start = 0
        while start < len(parts):
            options = [spelled[name] for name in names_at(parts, start)]
            length = max((count for count, name in enumerate(options, 1) if name in known), default=1)
            names.append(options[length - 1])
            start += length
        return list(filter(None, names))

    return {label: split(parts) for label, parts in pieces.items()}


def prefer_components(paths: Sequence[str], options: ReadOptions, classes: Sequence[str]) -> ReadOptions:
    """`options`, changed to take the labels from a `components` column if the first file has one of these classes."""
    if options.label_column or STANDARD_INPUT in paths:
        return options
    changed = replace(options, label_column="components")
    silenced = logging.root.manager.disable
    logging.disable(logging.WARNING)  # The real reading will make the same remarks.
    try:
        first = next(iter(stream(paths[:1], changed)), None)
    finally:
        logging.disable(silenced)
    labels = (first.labels or ()) if isinstance(first, Spectra) else ()
    names = {name for names in components_of(labels, classes).values() for name in names}
    return options if names.isdisjoint(classes) else changed


def has_mixtures(parts: Iterable[Spectra], classes: Sequence[str]) -> bool:
    """Whether some label joins one of the classes to another name."""
    known, labels = set(classes), {label for part in parts for label in part.labels or () if "+" in label}
    return any(len(names) > 1 and known.intersection(names) for names in components_of(labels, classes).values())


def evaluate_components(
    classifier: Classifier, parts: Spectra | Iterable[Spectra], ignore: Collection[str] = ()
) -> ComponentEvaluation:
    """Classify labelled mixtures. Components in `ignore`, such as the solvent, count neither as true nor as found."""
    classes = classifier.card.classes
    ignored = set(match_labels(ignore, classes))
    evaluation = ComponentEvaluation([], [], [], [])
    for part in [parts] if isinstance(parts, Spectra) else parts:
        if part.labels is None:
            raise RamanError(f"{part.source or 'the spectra'}: no labels to score against")
        components = components_of(part.labels, classes)
        for label, answer in zip(part.labels, classifier.predict(part), strict=True):
            evaluation.true.append(frozenset(components[label]) - ignored)
            evaluation.found.append(frozenset(each.label for each in answer.components) - ignored)
            evaluation.statuses.append(answer.status)
            evaluation.groups.append(answer.group)
    if not evaluation.true:
        raise RamanError("there are no spectra to score")
    return evaluation
