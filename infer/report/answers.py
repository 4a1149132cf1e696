"""One page on a run's answers, with the reason for each: the spectrum over its references, and the hit list."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ramankit.errors import UsageError
from ramankit.files import StrPath
from ramankit.infer.checks import Check, check
from ramankit.infer.classifier import Classifier
from ramankit.infer.predictions import Prediction, Predictions
from ramankit.infer.report.overlay import Overlay, Overlays
from ramankit.infer.report.page import write_page
from ramankit.rules import CAUSES, STATUS_OF_CAUSE, Cause
from ramankit.spectra import Spectra, Unreadable

ALL_SHOWN = 30  # Up to so many spectra are all drawn.
DOUBTFUL = 6  # Of more, so many for each cause
HITS = 5
RUNNERS_UP = 2
TABLED = 50  # Materials, and unreadable files

# In the order of the page. Any other cause follows, under its own name.
HEADINGS = {
    Cause.AMBIGUOUS: "Close calls",
    Cause.MIXTURE: "Mixtures",
    Cause.CONTAMINATED: "With bands of something else",
    Cause.FOREIGN: "Unlike any of the materials",
    Cause.NONE: "The least certain labels",
    Cause.NO_SIGNAL: "No signal",
    Cause.SATURATED: "Saturated",
    Cause.RANGE: "Too little of the range",
    Cause.BAD_VALUES: "Flat or not finite",
    Cause.GAPS: "With gaps",
    Cause.PEAK_LIST: "Lists of peaks",
}


class Case(NamedTuple):
    answer: Prediction
    spectrum: Spectra
    certainty: float
    check: Check | None


class AnswerReport:
    """Collects answers block by block, and keeps only the counts and the spectra that the page will draw.

    With an `expected` label, each spectrum shows its check, and those that fail come first.
    """

    def __init__(self, path: StrPath, classifier: Classifier, top: int = 0, expected: str | None = None) -> None:
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"{path}: a report's name must end in .html")
        self.path, self.classifier, self.hits, self.expected = path, classifier, top or HITS, expected
        self.causes: Counter[int] = Counter()
        self.pure = np.zeros(len(classifier.card.classes), np.int64)
        self.mixed = np.zeros_like(self.pure)
        self.first: list[Case] = []
        self.doubtful: dict[int, list[Case]] = defaultdict(list)
        self.failed: list[Case] = []
        self.checks: Counter[str] = Counter()
        self.unreadable: list[Unreadable] = []
        self.unreadable_count = 0

    def add(self, predictions: Predictions | Unreadable) -> None:
        if isinstance(predictions, Unreadable):
            self.unreadable = [*self.unreadable, predictions][:TABLED]
            self.unreadable_count += 1
            if self.expected:
                self.checks["inconclusive"] += 1
            return
        causes, verdicts = predictions.causes, predictions.class_index
        self.causes.update(causes.tolist())
        np.add.at(self.pure, verdicts[verdicts >= 0], 1)
        certainty = predictions.probabilities.max(1)
        if (mixtures := causes == Cause.MIXTURE).any():
            self.mixed += (predictions.outputs["shares"][mixtures] > 0).sum(0)
            certainty[mixtures] = 1 - predictions.outputs["unexplained"][mixtures]  # No one class should be probable.

        checks = check(predictions, self.expected) if self.expected else []

        def case(row: int) -> Case:
            answer = predictions[row]
            hits = () if answer.status == "invalid" else predictions.matches(row, self.hits)
            spectrum = predictions.spectra.take([row])
            return Case(answer._replace(matches=hits), spectrum, certainty[row], checks[row] if checks else None)

        failed = [row for row, (result, _) in enumerate(checks) if result == "fail"]
        self.failed += map(case, failed[: ALL_SHOWN - len(self.failed)])
        self.checks.update(result for result, _ in checks)
        self.first += map(case, range(len(predictions))[: ALL_SHOWN - len(self.first)])
        for cause in np.unique(causes).tolist():
            rows, kept = np.flatnonzero(causes == cause), self.doubtful[cause]
            rows = rows[np.argsort(certainty[rows], kind="stable")[:DOUBTFUL]]
            limit = kept[-1].certainty if len(kept) == DOUBTFUL else np.inf
            kept += map(case, rows[certainty[rows] < limit].tolist())
            kept[:] = sorted(kept, key=lambda case: case.certainty)[:DOUBTFUL]

    def save(self, scores: Sequence[tuple[str, str]] = (), notes: Sequence[str] = ()) -> None:
        """`scores` are named figures to show at the top, and `notes` are warnings."""
        card, total = self.classifier.card, self.causes.total()
        overlays = Overlays(card)
        sections = [("", total, sorted(self.first, key=lambda case: not case.check or case.check.result != "fail"))]
        if total > ALL_SHOWN:
            order = [cause for cause in dict.fromkeys([*HEADINGS, *self.causes]) if self.causes[cause]]
            sections = [(HEADINGS.get(Cause(c), CAUSES[c]), self.causes[c], self.doubtful[c]) for c in order]
            if self.failed:
                sections.insert(0, (f"Failed as {self.expected}", self.checks["fail"], self.failed))
        statuses: dict[str, Counter[str]] = defaultdict(Counter)
        for cause, count in self.causes.most_common():
            statuses[STATUS_OF_CAUSE[cause]][CAUSES[cause]] = count
        found = sorted(np.flatnonzero(self.pure + self.mixed), key=lambda n: -(self.pure[n] + self.mixed[n]))
        write_page(
            self.path,
            "answers.html",
            name=Path(self.classifier.path).name,
            classifier=self.classifier,
            card=card,
            total=total,
            scores=scores,
            notes=notes,
            statuses=statuses,
            checks=self.checks,
            expected=self.expected,
            materials=[(card.classes[n], self.pure[n], self.mixed[n]) for n in found[:TABLED]],
            untabled=len(found[TABLED:]),
            unreadable=self.unreadable,
            unreadable_count=self.unreadable_count,
            has_references=overlays.references is not None,
            sections=[(title, count, [_drawn(case, overlays) for case in cases]) for title, count, cases in sections],
        )


def _drawn(case: Case, overlays: Overlays) -> tuple[Prediction, Overlay, Check | None]:
    answer = case.answer
    runners_up = [] if answer.status == "mixture" else [hit.label for hit in answer.matches[1 : 1 + RUNNERS_UP]]
    return answer, overlays.of(case.spectrum, answer, runners_up), case.check
