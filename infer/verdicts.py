"""One verdict for each group, file or folder of spectra: a patient's result, or a filter's. It needs no labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from pathlib import PurePath
from typing import Literal, NamedTuple

from ramankit.errors import UsageError
from ramankit.infer.checks import Check, Result, check
from ramankit.infer.particles import Particle, ParticleFinder, material_of
from ramankit.infer.predictions import Prediction
from ramankit.spectra.collection import stem

By = Literal["group", "file", "folder"]

LEAD = 2  # The winner needs this many times the runner-up's spectra.


class Verdict(NamedTuple):
    name: str  # Of the group, file or folder
    spectra: int
    status: str
    label: str  # Empty unless the status is ok
    best_match: str
    confidence: float  # The mean confidence in the best match, where a spectrum with another answer or none counts 0
    reason: str
    counts: dict[str, int]  # Of the spectra that are ok, by label, commonest first
    mixture: int
    unknown: int  # Other than no_signal
    no_signal: int
    invalid: int
    particles: list[Particle] | None  # None without a map
    check: Result | None  # Against an expected label: pass if all its spectra pass, and fail if any fails


def verdicts_by(answers: Iterable[Prediction], by: By = "file", expected: str | None = None) -> list[Verdict]:
    """A verdict for each group, file or folder, in order of appearance.

    It is `ok` if more than half of all its spectra have one label, and at least twice as many as have any other.
    """
    tally = Tally(by)
    answers = answers if isinstance(answers, Sequence) or not expected else list(answers)
    tally.add(answers, check(answers, expected) if expected else ())
    return tally.finish()


@dataclass
class _Votes:
    answers: Counter[tuple[str, str]] = field(default_factory=Counter)  # By status, and label or else cause
    confidence: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # Summed over those that are ok
    best_matches: Counter[str] = field(default_factory=Counter)
    reasons: dict[tuple[str, str], str] = field(default_factory=dict)  # The first for each answer
    checks: Counter[Result] = field(default_factory=Counter)
    objections: dict[Result, str] = field(default_factory=dict)  # The first reason for each result


class Tally:
    """Counts answers block by block. Its memory grows with the groups and the particles, and not with the spectra."""

    def __init__(self, by: By) -> None:
        if by not in ("group", "file", "folder"):
            raise UsageError(f"verdicts go by group, file or folder, not by {by!r}")
        self.by = by
        self.finder = ParticleFinder()
        self._votes: dict[tuple[str, str], _Votes] = defaultdict(_Votes)

    def add(self, answers: Iterable[Prediction], checks: Iterable[Check] = ()) -> None:
        for answer, checked in zip_longest(answers, checks):
            votes = self._votes[_key(self.by, answer.source, answer.group)]
            kind = answer.status, material_of(answer) or answer.cause
            votes.answers[kind] += 1
            votes.reasons.setdefault(kind, answer.reason)
            if answer.label:
                votes.confidence[answer.label] += answer.confidence or 0
            if answer.best_match and answer.cause != "no_signal":
                votes.best_matches[answer.best_match] += 1
            if checked:
                votes.checks[checked.result] += 1
                votes.objections.setdefault(checked.result, checked.reason)
            self.finder.add(answer)

    def finish(self) -> list[Verdict]:
        particles: dict[tuple[str, str], list[Particle]] = {}
        found = self.finder.finish()
        for source, group in self.finder.maps:
            particles[_key(self.by, source, group)] = []
        for particle in found:
            particles[_key(self.by, particle.source, particle.group)].append(particle)
        uses = Counter(name for _, name in self._votes)
        return [
            _verdict(
                str(PurePath(place, name)) if place and uses[name] > 1 else name, votes, particles.get((place, name))
            )
            for (place, name), votes in self._votes.items()
        ]


@lru_cache(1024)
def _key(by: By, source: str, group: str) -> tuple[str, str]:
    """The folder that sets a group apart from others of its name, if any, and the name."""
    path = PurePath(source)
    if by == "folder":
        return "", str(path.parent)
    if by == "file" or not group:
        return "", source
    # Training joins a/1.txt with b/1.txt, and a/day1 with b/day1, to be safe. Here it is safe to keep them apart.
    if group == stem(source):
        return str(path.parent), group
    return next((str(folder.parent) for folder in path.parents if folder.name == group), ""), group


def _verdict(name: str, votes: _Votes, particles: list[Particle] | None) -> Verdict:
    total, ranked = votes.answers.total(), votes.answers.most_common()
    counts = {label: count for (status, label), count in ranked if status == "ok"}
    others = Counter[str]()
    for (status, cause), count in ranked:
        others["no_signal" if (status, cause) == ("unknown", "no_signal") else status] += count

    status, reason = _decide(votes)
    best_match = next(iter(counts), None) or next((label for label, _ in votes.best_matches.most_common(1)), "")
    results: tuple[Result, ...] = ("fail", "inconclusive", "pass")
    result = next((result for result in results if votes.checks[result]), None)
    if result and result != "pass":
        reason = f"{votes.checks[result]:,} of {total:,} {result}: {votes.objections[result]}"
    label, confidence = best_match * (status == "ok"), votes.confidence[best_match] / total
    numbers = others["mixture"], others["unknown"], others["no_signal"], others["invalid"]
    return Verdict(name, total, status, label, best_match, confidence, reason, counts, *numbers, particles, result)


def _decide(votes: _Votes) -> tuple[str, str]:
    """The status, and the reason if that is not ok."""
    total, ranked = votes.answers.total(), votes.answers.most_common()
    named = [(status, label, count) for (status, label), count in ranked if status in ("ok", "mixture")]
    refused = [(kind, count) for kind, count in ranked if kind[0] not in ("ok", "mixture")]
    unanswered = sum(count for _, count in refused)
    if 2 * unanswered >= total:
        status = "invalid" if all(status == "invalid" for (status, _), _ in ranked) else "unknown"
        share = f"{unanswered:,} of {total:,} have no label, most often: " * (total > 1)
        return status, share + votes.reasons[refused[0][0]]
    (status, label, count), runner_up = named[0], named[1][2] if named[1:] else 0
    if 2 * count > total and count >= LEAD * runner_up:
        return status, "" if status == "ok" else f"a mixture of {label} in {count:,} of {total:,}"
    return "unknown", "split between " + " and ".join(f"{label} ({count:,})" for _, label, count in named[:2])
