"""Answers. The model's guess and the final label are separate fields, with the reason that they differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ramankit.rules import INVALID, UNKNOWN
from ramankit.spectra import Spectra


class Prediction(NamedTuple):
    source: str
    index: int  # type: ignore[assignment]  # Hides tuple.index, which nobody wants from a result.
    status: Literal["ok", "unknown", "invalid"]
    label: str = ""
    best_match: str = ""
    confidence: float | None = None
    novelty: float | None = None
    reason: str = ""
    name: str = ""
    position: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Predictions(Sequence[Prediction]):
    """One `Prediction` for each spectrum, and the model's outputs as arrays."""

    spectra: Spectra
    classes: Sequence[str]
    probabilities: NDArray[np.float32]  # [spectra, classes]; zeros for an invalid spectrum
    class_index: NDArray[np.int64]  # Or UNKNOWN, or INVALID
    novelty: NDArray[np.float32]
    faults: Sequence[str]  # Why a spectrum could not be put on the model's axis, or ""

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

    def _describe(self, rows: slice) -> Iterator[Prediction]:
        spectra, probabilities = self.spectra, self.probabilities[rows]
        columns = (probabilities.argmax(1), probabilities.max(1), self.novelty[rows], self.class_index[rows])
        for row, best, confidence, novelty, verdict in zip(
            range(len(self))[rows], *(column.tolist() for column in columns), strict=True
        ):
            where = spectra.source, spectra.first_index + row
            name = "" if spectra.names is None else spectra.names[row]
            position = () if spectra.positions is None else tuple(spectra.positions[row].tolist())
            match = self.classes[best]
            if verdict == INVALID:
                reason = self.faults[row] or "flat or not finite within the model's range"
                yield Prediction(*where, "invalid", reason=reason, name=name, position=position)
            elif verdict == UNKNOWN:
                reason = "unlike any one class of the training spectra" if novelty < 1 else "the detector is saturated"
                yield Prediction(*where, "unknown", "", match, confidence, novelty, reason, name, position)
            else:
                yield Prediction(*where, "ok", match, match, confidence, novelty, "", name, position)
