"""The page that shows what adapting without labels has changed."""

from collections.abc import Sequence

import numpy as np

from ramankit.files import StrPath
from ramankit.infer import ModelCard
from ramankit.infer.report.drawing import unit_height
from ramankit.infer.report.page import write_page
from ramankit.train.adaptation.unlabelled import Adaptation

DRAWN_CLASSES = 30


def adaptation_report(path: StrPath, name: str, card: ModelCard, found: Adaptation, notes: Sequence[str]) -> None:
    axis, offset, lines = None, None, []
    if found.offset is not None:
        bins = len(found.offset)
        axis, offset = np.resize(card.axis, (bins, len(card.axis) // bins)).mean(1), unit_height(found.offset[None])[0]
        for change in sorted(found.classes, key=lambda each: -abs(each.after - each.before))[:DRAWN_CLASSES]:
            curves = np.stack([change.trained, change.measured, change.measured - found.offset])
            lines.append((change, *unit_height(curves.reshape(1, -1)).reshape(curves.shape)))
    write_page(
        path, "adaptation.html", name=name, card=card, found=found, notes=notes, axis=axis, offset=offset, lines=lines
    )
