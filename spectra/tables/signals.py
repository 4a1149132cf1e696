"""Choosing the columns that hold spectra, among dark counts, averages and other versions of the same measurement."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..spectrum import Axis
from ..vocabulary import (
    AVERAGE,
    DERIVED,
    EVERYDAY,
    FILLER,
    INTENSITY,
    PROCESSED,
    RAW,
    SIDE_CURVES,
    SUMMARY,
    Signal,
    plain,
    signal_of,
    unit_of,
    words,
)

VERSIONS = PROCESSED | DERIVED | SIDE_CURVES | RAW  # Words that tell apart the columns of one measurement
METHODS = {"als", "asls", "airpls", "arpls", "polynomial", "cosmic", "ray", "spike", "fluorescence", "vector", "and"}
QUALIFIERS = VERSIONS | INTENSITY | FILLER | AVERAGE


def choose_signals(columns: Mapping[int, Axis], headings: Sequence[str]) -> list[int]:
    """The most processed kind of intensity that is filled in, or else every column that may be a sample."""
    if len(columns) == 1 and signal_of(headings[min(columns)]) != Signal.AUXILIARY:
        return list(columns)
    kinds = _kinds(columns, headings)
    filled = [c for c in columns if kinds[c] > Signal.SAMPLE and np.count_nonzero(np.nan_to_num(columns[c]))]
    if described := filled or [column for column in columns if kinds[column] > Signal.SAMPLE]:
        best = words(headings[max(described, key=kinds.__getitem__)])
        samples = [c for c in columns if kinds[c] == Signal.SAMPLE and words(headings[c])[: len(best)] == best]
        found = [column for column in columns if words(headings[column]) == best or column in samples]  # "Intensity B"
    else:
        least = Signal.SAMPLE if Signal.AUXILIARY in kinds.values() else Signal.INSTRUMENT
        found = [column for column in columns if kinds[column] >= least]
    return _without_summaries(_one_version_each(found, headings), headings)


def _kinds(columns: Mapping[int, Axis], headings: Sequence[str]) -> dict[int, Signal]:
    """Beside "Cooked 1", "Raw 1" names a sample too, unless the table is an instrument's own."""
    kinds = {column: signal_of(headings[column]) for column in columns}
    if not any(kind == Signal.SAMPLE and _is_name(headings[column]) for column, kind in kinds.items()):
        return kinds
    described = [column for column, kind in kinds.items() if kind > Signal.SAMPLE]
    everyday = [column for column in described if set(words(headings[column])) <= EVERYDAY]
    derived = [column for column in described if kinds[column] == Signal.DERIVED]
    if {*everyday, *derived} == {*described} and "pixel" not in map(unit_of, headings):
        return kinds | dict.fromkeys(derived, Signal.AUXILIARY) | dict.fromkeys(everyday, Signal.SAMPLE)
    return kinds


def _is_name(heading: str) -> bool:
    return not set(words(heading)) <= QUALIFIERS


def _one_version_each(columns: list[int], headings: Sequence[str]) -> list[int]:
    """Of "PET", "PET smoothed" and "PET (corrected)", keep the best. "Raw milk" is no version of "Milk"."""
    measurements: dict[tuple[str, ...], dict[int, list[str]]] = defaultdict(dict)
    for column in columns:
        tokens = re.findall(r"[^\W\d]+|\d+|[-+](?!\s*\w)", re.sub(r"\ba\. ?u\b", "", plain(headings[column])))
        ignored = QUALIFIERS | METHODS if VERSIONS.intersection(tokens) else QUALIFIERS
        measurements[tuple(token for token in tokens if token not in ignored)][column] = tokens
    dropped: set[int] = set()
    for versions in measurements.values():
        if len(versions) > 1 and any(map(_marks_version, versions.values())):
            best = max(versions.values(), key=_rank)
            dropped.update(column for column, tokens in versions.items() if tokens != best)
    return [column for column in columns if column not in dropped]


def _marks_version(tokens: list[str]) -> bool:
    return bool(VERSIONS.intersection(tokens) - EVERYDAY or VERSIONS.intersection(tokens[1:][-1:]))


def _rank(tokens: list[str]) -> Signal:
    qualifiers = " ".join(token for token in tokens if token in VERSIONS)
    return signal_of(qualifiers) if qualifiers else Signal.INTENSITY


def _without_summaries(columns: list[int], headings: Sequence[str]) -> list[int]:
    """Drop "Mean" or "PET mean" beside the spectra that it sums up. A word that heads several columns is a class."""
    counts = Counter(plain(headings[column]) for column in columns)
    samples = Counter(words(headings[column]) for column in columns)
    summaries = {
        c: match for c in columns if counts[plain(headings[c])] == 1 and (match := SUMMARY.fullmatch(headings[c]))
    }
    averages = [column for column, match in summaries.items() if match[1]]
    dropped = set()
    if averages and len(columns) - len(summaries) != 1:
        dropped = set(summaries) - set(averages[: len(columns) == len(summaries)])
    for column in columns:
        sample = tuple(word for word in words(headings[column]) if word not in AVERAGE)
        if sample and sample != words(headings[column]) and samples[sample] > 1:
            dropped.add(column)
    return [column for column in columns if column not in dropped]
