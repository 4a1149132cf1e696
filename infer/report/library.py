"""The report on a library that has just been built."""

from collections.abc import Sequence
from typing import Any

from ramankit.files import StrPath
from ramankit.infer.card import ModelCard
from ramankit.infer.references import unpack_references
from ramankit.infer.report.page import write_page

MOST_DRAWN = 60


def library_report(path: StrPath, name: str, card: ModelCard, notes: Sequence[str] = ()) -> None:
    """`name` is the model file's, and `notes` are warnings to show."""
    references, drawn = unpack_references(card), set(card.classes[:MOST_DRAWN])
    assert references is not None
    shown: dict[str, Any] = {}
    for label, row in zip(references.labels or (), references.intensities, strict=True):
        if label in drawn:
            shown.setdefault(label, row)
    write_page(path, "library.html", name=name, card=card, notes=notes, axis=references.axis, shown=shown)
