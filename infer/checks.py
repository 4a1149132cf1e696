"""Checking spectra against the identity that is claimed for them."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple

from ramankit.errors import UsageError
from ramankit.infer.predictions import Prediction, Predictions
from ramankit.spectra import match_labels

Result = Literal["pass", "fail", "inconclusive"]

WEAK = ("no_signal", "saturated", "range")  # Causes that tell of the measurement, and not of the material
POSSIBLE = 0.01  # In a close call, a class less probable than this is ruled out.


class Check(NamedTuple):
    result: Result
    reason: str = ""


def expected_class(label: str, classes: Sequence[str]) -> str:
    """The model's spelling of a label. No spectrum could pass as a class that the model lacks, so that is an error."""
    (name,) = match_labels([label], classes)
    if name not in classes:
        near = get_close_matches(label, classes, 5, 0) if len(classes) > 10 else classes
        some = ", ".join(near) + ", ..." * (len(near) < len(classes))
        raise UsageError(f"the model has no class {label!r} to expect; it has {some}")
    return name


def check(answers: Iterable[Prediction], expected: str) -> list[Check]:
    """Pass, fail or inconclusive for each answer, with the reason. Only `ok` with the expected label passes."""
    if not isinstance(answers, Predictions):
        return [_check(answer, expected, possible=True) for answer in answers]
    expected = expected_class(expected, answers.classes)
    possible = answers.probabilities[:, answers.classes.index(expected)] >= POSSIBLE
    return [_check(answer, expected, each) for answer, each in zip(answers, possible.tolist(), strict=True)]


def _check(answer: Prediction, expected: str, possible: bool) -> Check:
    if answer.status == "ok":
        return Check("pass") if answer.label == expected else Check("fail", f"is {answer.label}, not {expected}")
    if answer.status == "invalid" or answer.cause in WEAK:
        return Check("inconclusive", answer.reason)
    if answer.cause == "ambiguous" and (possible or answer.best_match == expected):
        return Check("inconclusive", answer.reason)
    return Check("fail", answer.reason)
