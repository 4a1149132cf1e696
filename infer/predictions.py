"""Answers. The model's best match and the final label are separate fields, with the cause where they differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError
from ramankit.rules import CAUSES, INVALID, STATUS_OF_CAUSE, UNKNOWN, Cause, Status
from ramankit.spectra import Spectra, cause_of

if TYPE_CHECKING:
    from pandas import DataFrame

RIVAL = 0.1  # The probability from which a runner-up is named as a candidate
NOTABLE_SHARE = 0.1  # Of a mixture's signal, from which its reason tells what is unexplained
WHOLE_RANGE = 0.9  # A refusal mentions a coverage below this.


class Fields(Mapping[str, Any]):
    """Fields that can be read as attributes or, as in JSON, by key."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))


@dataclass(frozen=True, eq=False)
class Component(Fields):
    label: str
    share: float  # Of the signal, not of the mass


@dataclass(frozen=True, eq=False)
class Match(Fields):
    label: str
    probability: float
    similarity: float | None  # None where the model holds no references


class Prediction(NamedTuple):
    source: str
    index: int  # type: ignore[assignment]  # Hides tuple.index, which nobody wants from a result.
    status: Status
    label: str = ""
    best_match: str = ""
    confidence: float | None = None
    novelty: float | None = None
    reason: str = ""
    name: str = ""
    position: tuple[float, ...] = ()
    cause: str = ""
    components: tuple[Component, ...] = ()
    matches: tuple[Match, ...] = ()
    coverage: float | None = None
    axis_shift: float | None = None
    group: str = ""
    unexplained: float | None = None


@dataclass(frozen=True, eq=False)
class Predictions(Sequence[Prediction]):
    """One `Prediction` for each spectrum, and the model's outputs as arrays."""

    spectra: Spectra
    classes: Sequence[str]
    probabilities: NDArray[np.float32]  # [spectra, classes]; zeros for an invalid spectrum
    class_index: NDArray[np.int64]  # Or UNKNOWN, or INVALID
    novelty: NDArray[np.float32]
    faults: Sequence[str]  # Why a spectrum could not be put on the model's axis, or ""
    outputs: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # The file's other outputs, by name
    top: int = 0  # The length of each hit list

    @classmethod
    def of(
        cls, spectra: Spectra, classes: Sequence[str], outputs: dict[str, NDArray[Any]], faults: Sequence[str], top: int
    ) -> "Predictions":
        probabilities, class_index, novelty = map(outputs.pop, ("probabilities", "class_index", "novelty"))
        return cls(spectra, classes, probabilities, class_index, novelty, faults, outputs, top)

    @cached_property
    def causes(self) -> NDArray[np.int64]:
        """Each spectrum's `Cause`. A file without that output tells only saturation from other refusals."""
        if "cause" in self.outputs:
            causes = self.outputs["cause"].copy()
        else:
            refused = np.where(self.novelty < 1, Cause.FOREIGN, Cause.SATURATED)
            causes = np.select([self.class_index == INVALID, self.class_index == UNKNOWN], [Cause.BAD_VALUES, refused])
        for row in np.flatnonzero(self.class_index == INVALID).tolist():  # The graph saw only NaN for these.
            if self.faults[row] and cause_of(self.faults[row]) in CAUSES:
                causes[row] = CAUSES.index(cause_of(self.faults[row]))
        return causes

    @property
    def statuses(self) -> list[Status]:
        return [STATUS_OF_CAUSE[cause] for cause in self.causes.tolist()]

    def to_frame(self) -> "DataFrame":
        """A pandas DataFrame with a row for each spectrum, and a column for each field."""
        try:
            import pandas
        except ImportError as error:
            raise RamanError("a DataFrame needs pandas: pip install pandas") from error
        return pandas.DataFrame(list(self), columns=list(Prediction._fields))

    def __len__(self) -> int:
        return len(self.class_index)

    def __repr__(self) -> str:
        return f"Predictions({self[:3]!r}{f' and {len(self) - 3} more' if len(self) > 3 else ''})"

    @overload
    def __getitem__(self, rows: int) -> Prediction: ...
    @overload
    def __getitem__(self, rows: slice) -> list[Prediction]: ...
    def __getitem__(self, rows: int | slice) -> Prediction | list[Prediction]:
        if isinstance(rows, slice):
            return list(self._describe(rows))
        row = range(len(self))[rows]
        return next(self._describe(slice(row, row + 1)))

    def __iter__(self) -> Iterator[Prediction]:
        return self._describe(slice(None))

    def matches(self, row: int, count: int) -> tuple[Match, ...]:
        """A spectrum's hit list: the most probable classes, and of equally probable ones the most similar."""
        probabilities, similarities = self.probabilities[row], self.outputs.get("similarities")
        least = np.partition(probabilities, -count)[-count] if count < len(probabilities) else 0
        chosen = np.flatnonzero(probabilities >= least)
        tie_break = chosen if similarities is None else -similarities[row, chosen]
        order = np.lexsort((tie_break, chosen != probabilities.argmax(), -probabilities[chosen]))
        best = chosen[order[:count]].tolist()
        qualities = [None] * len(best) if similarities is None else similarities[row, best].tolist()
        return (*map(Match, [self.classes[number] for number in best], probabilities[best].tolist(), qualities),)

    def _describe(self, rows: slice) -> Iterator[Prediction]:
        spectra, probabilities, numbers = self.spectra, self.probabilities[rows], range(len(self))[rows]
        columns = (probabilities.argmax(1), probabilities.max(1), self.novelty[rows], self.causes[rows])
        optional = (
            self.outputs[name][rows].tolist() if name in self.outputs else [None] * len(numbers)
            for name in ("coverage", "axis_shift", "unexplained")
        )
        pure: dict[str, tuple[Component, ...]] = {}
        for row, best, confidence, novelty, cause, coverage, axis_shift, unexplained in zip(
            numbers, *(column.tolist() for column in columns), *optional, strict=True
        ):
            where, status = (spectra.source, spectra.first_index + row), STATUS_OF_CAUSE[cause]
            name = "" if spectra.names is None else spectra.names[row]
            group = "" if spectra.groups is None else spectra.groups[row]
            position = () if spectra.positions is None else tuple(spectra.positions[row].tolist())
            if status == "invalid":
                reason = str(self.faults[row]) or self._reason(row, cause, coverage)
                yield Prediction(
                    *where, status, reason=reason, name=name, position=position, cause=CAUSES[cause], group=group
                )
                continue
            match = self.classes[best]
            if status == "ok":
                label, reason = match, ""
                components = pure.get(match) or pure.setdefault(match, (Component(match, 1.0),))
            else:
                label, reason = "", self._reason(row, cause, coverage)
                components = self._components(row) if status == "mixture" else ()
            matches = self.matches(row, self.top) if self.top else ()
            yield Prediction(
                *(*where, status, label, match, confidence, novelty, reason, name, position, CAUSES[cause]),
                *(components, matches, coverage, axis_shift, group, unexplained),
            )

    @cached_property
    def _candidates(self) -> dict[int, list[tuple[int, float]]]:
        """Each refused row's three most probable classes, with their probabilities. Found at once, for speed."""
        rows = np.flatnonzero(self.class_index == UNKNOWN)
        remaining, places, ranks = self.probabilities[rows], np.arange(len(rows)), []
        for _ in self.classes[:3]:
            best = remaining.argmax(1)
            ranks.append(zip(best.tolist(), remaining[places, best].tolist(), strict=True))
            remaining[places, best] = -1
        return {row: found for row, *found in zip(rows.tolist(), *ranks, strict=True)}

    def _components(self, row: int) -> tuple[Component, ...]:
        shares = self.outputs["shares"][row]
        present = sorted(np.flatnonzero(shares).tolist(), key=lambda number: -shares[number])
        return tuple(Component(self.classes[number], float(shares[number])) for number in present)

    def _reason(self, row: int, cause: int, coverage: float | None) -> str:
        match cause:
            case Cause.BAD_VALUES:
                return "flat or not finite within the model's range"
            case Cause.RANGE:
                return f"level over all but {coverage:.0%} of the model's range"
            case Cause.SATURATED:
                return "the detector is saturated"
            case Cause.NO_SIGNAL:
                return "no Raman bands stand out from the noise or fluorescence"
            case Cause.MIXTURE:
                parts = _listed([f"{part.label} ({part.share:.0%})" for part in self._components(row)])
                left = self.outputs["unexplained"][row]
                return f"a mixture of {parts}" + (f"; {left:.0%} is unexplained" if left >= NOTABLE_SHARE else "")
        (best, probability), *others = self._candidates[row]
        if cause == Cause.AMBIGUOUS:
            named = [(best, probability), *others[:1], *(other for other in others[1:] if other[1] >= RIVAL)]
            reason = _listed([f"{self.classes[number]} ({value:.2f})" for number, value in named])
            reason = f"between {reason}" if others else f"not surely {reason}"
        elif cause == Cause.CONTAMINATED:
            reason = f"perhaps {self.classes[best]}, but with strong bands of something else, such as a pigment"
        else:
            reason = "unlike any of the model's materials"
            if "similarities" in self.outputs:
                reason += f" (similarity to {self.classes[best]}: {self.outputs['similarities'].item(row, best):.2f})"
        narrow = coverage is not None and coverage < WHOLE_RANGE
        return f"{reason}; only {coverage:.0%} of the range was measured" if narrow else reason


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
