"""One page on how a model does on labelled spectra: those held out in training, or a test set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import grey_opening, uniform_filter1d

from ramankit.files import StrPath
from ramankit.infer.classifier import Classifier
from ramankit.infer.evaluation import Evaluation
from ramankit.infer.report import charts, probing
from ramankit.infer.report.drawing import unit_height
from ramankit.infer.report.page import write_page
from ramankit.infer.report.pool import Pool
from ramankit.rules import INVALID
from ramankit.spectra import Spectra

DRAWN_CLASSES = 30
AVERAGED = 100  # Spectra in a class's typical spectrum
LISTED = 6  # Spectra in each list of doubtful ones
SURE = 0.8  # A wrong answer with this confidence casts doubt on the label.
MISTAKES = 12

Rows = NDArray[np.intp]


class Portrait(NamedTuple):
    name: str
    quantiles: NDArray[np.float64]  # [3, points]: 10%, 50% and 90%
    bands: list[probing.Band]


class Case(NamedTuple):
    origin: str
    label: str
    guess: str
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
    truth, summary = evaluation.truth, evaluation.summary()
    targets = np.array([card.classes.index(name) if name in card.classes else -1 for name in evaluation.classes])
    valid = np.random.default_rng(0).permutation(np.flatnonzero(evaluation.class_index != INVALID))
    known = valid[targets[truth[valid]] >= 0]
    sample = known[: probing.curve_sample_size(classifier)]
    curves = len(sample) and probing.disturb(classifier, pool.axis, pool.scaled(sample), targets[truth[sample]])

    scores = _class_scores(evaluation)
    present = np.unique(truth[valid])
    drawn = sorted(sorted(present, key=lambda number: scores[number]["f1"])[:DRAWN_CLASSES])
    per_class = probing.band_sample_size(classifier, len(drawn))
    portraits = []
    for number in drawn:
        spectra = pool.scaled(valid[truth[valid] == number][:AVERAGED])
        quantiles, target = np.quantile(_without_baseline(spectra), (0.1, 0.5, 0.9), axis=0), targets[number]
        bands = (
            [] if target < 0 else probing.weigh_bands(classifier, pool.axis, quantiles[1], spectra[:per_class], target)
        )
        portraits.append(Portrait(evaluation.classes[number], quantiles, bands))

    confusion = evaluation.confusion
    write_page(
        path,
        "model.html",
        name=Path(classifier.path).name,
        card=card,
        sources=list(dict.fromkeys(part.source for part in parts if part.source)),
        held_out=held_out,
        trained_on=trained_on,
        notes=notes,
        summary=summary,
        accuracy_interval=charts.interval(evaluation.accuracy, len(truth)).tolist(),
        classes=evaluation.classes,
        scores=scores,
        confusion=confusion,
        mistakes=_commonest_mistakes(confusion),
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


def _without_baseline(spectra: NDArray[np.float64]) -> NDArray[np.float64]:
    """For the eye only: under differing fluorescence, a class's bands would hardly show."""
    width = spectra.shape[1] // 10
    floor = grey_opening(uniform_filter1d(spectra, 5), (1, width), mode="nearest")
    return unit_height((spectra - np.minimum(floor, uniform_filter1d(floor, width, mode="nearest"))).clip(0))


def _class_scores(evaluation: Evaluation) -> list[dict[str, Any]]:
    guessed = evaluation.confusion.sum(0)
    answered = np.bincount(evaluation.truth, evaluation.class_index >= 0, len(evaluation.classes))
    return [
        {
            **score,
            "name": name,
            "number": number + 1,
            "guessed": guessed[number],
            "answered": answered[number] / max(score["support"], 1),
            "recall_interval": charts.interval(score["recall"], score["support"]),
            "precision_interval": charts.interval(score["precision"], guessed[number]),
        }
        for number, (name, score) in enumerate(evaluation.per_class().items())
    ]


def _commonest_mistakes(confusion: NDArray[np.int64]) -> list[tuple[int, int]]:
    cells = [(truth, guess) for truth, guess in np.argwhere(confusion).tolist() if truth != guess]
    return sorted(cells, key=lambda cell: -confusion[cell])[:MISTAKES]


def _doubtful(evaluation: Evaluation, pool: Pool, rows: Rows) -> dict[str, Any]:
    """The spectra that most deserve a second look."""
    confidence, guess, answered = evaluation.probabilities.max(1), evaluation.guess, evaluation.class_index >= 0

    def cases(chosen: Rows) -> list[Case]:
        names = evaluation.classes
        return [
            Case(
                pool.origin(row), names[evaluation.truth[row]], names[guess[row]], confidence[row], answered[row], line
            )
            for row, line in zip(chosen[:LISTED], pool.scaled(chosen[:LISTED]), strict=True)
        ]

    rising = rows[np.argsort(confidence[rows], kind="stable")]
    suspects = rising[(answered & ~evaluation.right & (confidence >= SURE))[rising]][::-1]
    return {"uncertain": cases(rising), "suspects": cases(suspects), "suspect_count": len(suspects), "sure": SURE}
