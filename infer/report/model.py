"""One page on how a model does on labelled spectra: those held out in training, or a test set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ramankit.files import StrPath
from ramankit.infer import metrics, summaries
from ramankit.infer.classifier import Classifier
from ramankit.infer.evaluation import Evaluation
from ramankit.infer.report import charts, probing
from ramankit.infer.report.drawing import COLOURS, unit_height
from ramankit.infer.report.page import write_page
from ramankit.infer.report.pool import Pool
from ramankit.spectra import Spectra
from ramankit.whittaker import baseline_corrected

DRAWN_CLASSES = 30
TABLED_CLASSES = 200
AVERAGED = 100  # Spectra in a class's typical spectrum
LISTED = 6  # Spectra in each list of doubtful ones
SURE = 0.8  # A wrong answer with this confidence casts doubt on the label.
MISTAKES = 12

Rows = NDArray[np.intp]


class Portrait(NamedTuple):
    name: str
    quantiles: NDArray[np.float64]  # [3, points]: 10%, 50% and 90%
    bands: list[probing.Band]


class DoubtfulSpectrum(NamedTuple):
    origin: str
    label: str
    best_match: str
    confidence: float
    answered: bool
    spectrum: NDArray[np.float64]


def model_report(
    path: StrPath,
    classifier: Classifier,
    evaluation: Evaluation,
    parts: Sequence[Spectra],
    *,
    notes: Sequence[str] = (),
    origins: Sequence[str] | None = None,
    held_out: bool = False,
    trained_on: bool = False,
) -> None:
    """Write the page. `evaluation` holds the answers for the spectra in `parts`, and `notes` are warnings to show.

    `held_out` says that these answers date from training, and `trained_on` that the model file saw the spectra later.
    """
    card = classifier.card
    pool = Pool(parts, card.range, origins)
    y_true, y_pred, classes = evaluation.y_true, evaluation.y_pred, evaluation.classes
    class_number = {name: number for number, name in enumerate(card.classes)}
    targets = np.array([class_number.get(name, -1) for name in classes])
    valid = np.random.default_rng(0).permutation(np.flatnonzero(evaluation.valid))
    known = valid[targets[y_true[valid]] >= 0]
    sample = known[: probing.curve_sample_size(classifier)]
    curves = len(sample) and probing.disturb(classifier, pool.axis, pool.scaled(sample), targets[y_true[sample]])

    present = np.unique(y_true[valid])
    drawn = np.sort(evaluation.weakest_first(present)[:DRAWN_CLASSES])
    per_class = probing.band_sample_size(classifier, len(drawn))
    portraits = []
    for number in drawn:
        spectra = pool.scaled(valid[y_true[valid] == number][:AVERAGED])
        quantiles, target = (
            np.quantile(unit_height(baseline_corrected(spectra).clip(0)), (0.1, 0.5, 0.9), axis=0),
            targets[number],
        )
        bands = (
            [] if target < 0 else probing.weigh_bands(classifier, pool.axis, quantiles[1], spectra[:per_class], target)
        )
        portraits.append(Portrait(classes[number], quantiles, bands))

    occurring = np.union1d(y_true, y_pred[valid])
    too_many = len(occurring) > summaries.WIDEST_MATRIX
    tabled = evaluation.weakest_first(np.unique(y_true))[:TABLED_CLASSES] if too_many else occurring
    scored = {"By spectrum": evaluation}
    if evaluation.votes and len(evaluation.votes.y_true) < len(y_true):
        scored["By group vote"] = evaluation.votes
    ranked = {t: each.roc_curves() for t, each in scored.items() if 1 < len(np.unique(each.y_true)) <= len(COLOURS)}
    summary = evaluation.summary()
    write_page(
        path,
        "model.html",
        name=Path(classifier.path).name,
        card=card,
        classifier=classifier,
        sources=list(dict.fromkeys(part.source for part in parts if part.source)),
        held_out=held_out,
        trained_on=trained_on,
        notes=list(dict.fromkeys([*notes, *summaries.chance_warnings(evaluation)])),
        summary=summary,
        basis=summaries.basis(summary),
        classes=classes,
        many=len(occurring) > summaries.WIDEST_MATRIX,
        class_tables={title: _class_scores(each, tabled) for title, each in scored.items()},
        roc_chart=ranked and charts.roc_chart(ranked),
        support=np.bincount(y_true),
        confusion=csr_array((np.ones_like(valid), (y_true[valid], y_pred[valid])), shape=(len(classes),) * 2),
        mistakes=metrics.confusions(y_true, y_pred)[:MISTAKES],
        axis=pool.axis,
        portraits=portraits,
        undrawn=len(present) - len(drawn),
        per_class=per_class,
        confidence_chart=len(valid)
        and charts.confidence_chart(evaluation, classifier.threshold or card.novelty_threshold),
        disturbance_chart=curves and charts.disturbance_chart(curves),
        disturbed=len(sample),
        **_doubtful(evaluation, pool, known),
    )


def _class_scores(evaluation: Evaluation, numbers: metrics.Integers) -> list[dict[str, Any]]:
    answered = np.bincount(evaluation.y_true, evaluation.answered, len(evaluation.classes))
    return [
        score | {"name": name, "number": number + 1, "answered": answered[number] / max(score["support"], 1)}
        for number, (name, score) in zip(numbers, evaluation.per_class(numbers).items(), strict=True)
    ]


def _doubtful(evaluation: Evaluation, pool: Pool, rows: Rows) -> dict[str, Any]:
    """The spectra that most deserve a second look."""
    confidence, answered = evaluation.confidence, evaluation.answered

    def cases(chosen: Rows) -> list[DoubtfulSpectrum]:
        names, y_true, y_pred = evaluation.classes, evaluation.y_true, evaluation.y_pred
        return [
            DoubtfulSpectrum(
                pool.origin(row), names[y_true[row]], names[y_pred[row]], confidence[row], answered[row], line
            )
            for row, line in zip(chosen[:LISTED], pool.scaled(chosen[:LISTED]), strict=True)
        ]

    rising = rows[np.argsort(confidence[rows], kind="stable")]
    suspects = rising[(answered & ~evaluation.right & (confidence >= SURE))[rising]][::-1]
    return {"uncertain": cases(rising), "suspects": cases(suspects), "suspect_count": len(suspects), "sure": SURE}
