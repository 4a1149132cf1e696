"""Build a library, or add to one. No network is trained."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ramankit.export import Checkpoint
from ramankit.export.checkpoint import HeldOut, Provenance
from ramankit.infer import Evaluation, fingerprints
from ramankit.infer.references import pack_references
from ramankit.models.decision import Decision
from ramankit.models.library.encoder import Encoded
from ramankit.models.library.library import Library, ranks
from ramankit.models.scorer import Scores
from ramankit.spectra import Spectra
from ramankit.train.compute import reproducible
from ramankit.train.data import Labelled
from ramankit.train.exemplars import SHOWN_PER_CLASS, baseline_corrected
from ramankit.train.library.limits import choose_limits, set_temperature
from ramankit.train.library.neighbours import CHUNK, find_neighbours
from ramankit.train.library.remeasuring import remeasured
from ramankit.train.mixtures import fit_unmixer
from ramankit.train.outcome import LOOSEST, Fitted, Trained, answers_of, card_of, thresholds_of
from ramankit.train.provenance import extended
from ramankit.train.settings import Settings

TRIALS = 1500  # Simulated remeasurements
FINE_STEP = 1.5  # cm-1. On a finer axis, the references for overlays are binned in pairs.
NOTICE = (
    "This file holds its references, so whoever has it can read their spectra. "
    "Its scores, probabilities and limits come from simulated remeasurement, not from held-out spectra."
)


@torch.no_grad()
def train(stages: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None) -> Trained:
    data = _all_references(stages, pretrained)
    spectra, targets = torch.from_numpy(data.intensities), torch.from_numpy(data.targets)
    counts, step = targets.bincount(), data.step
    config: dict[str, Any] = {"points": len(data.axis), "step": step, "counts": counts.tolist()}
    with reproducible(settings.seed, torch.device("cpu")):
        library = Library(**config).eval()
        references = _encode(library, spectra, pretrained)
        library.store(references, targets)
        neighbours = find_neighbours(library, references, targets)
        library.crowding = neighbours.crowding()

        rows = torch.multinomial(1 / counts[targets], TRIALS, replacement=True)
        trials = replace(
            data.take(rows.numpy()), intensities=remeasured(spectra[rows], torch.from_numpy(data.axis)).numpy()
        )
    matched = torch.cat([library.search(library.encoder(part)).scores for part in trials.scaled().split(CHUNK)])
    set_temperature(library, matched, targets[rows])
    limits = choose_limits(library, matched, targets[rows], neighbours, settings.max_error)

    scores, folds = Scores(*library.judge(matched)), np.zeros(TRIALS, np.int64)
    training = {"spectra": len(data), "inverse_temperature": round(float(library.inverse_temperature), 2)}
    fitted = Fitted(library, config, "library", folds, scores, limits.novelty_threshold, training)
    answers, loosest = (
        answers_of(fitted, trials, Decision(threshold, limits.min_confidence, data.min_coverage))
        for threshold in (limits.novelty_threshold, LOOSEST)
    )
    outputs = answers["probabilities"], answers["class_index"], answers["novelty"]
    simulated = Evaluation(list(data.classes), trials.targets, *outputs)
    novelty = np.where(loosest["class_index"] >= 0, loosest["novelty"], 1)
    record = HeldOut(*map(torch.from_numpy, (novelty, simulated.right, trials.samples())))
    alike = neighbours.look_alikes()
    unmixing = fit_unmixer(data, settings, pretrained)
    provenance = reduce(extended, stages, pretrained.provenance if pretrained else Provenance())
    card = replace(
        card_of(fitted, stages, settings, pretrained, unmixing),
        min_confidence=limits.min_confidence,
        validation={"method": "simulated remeasurement", **simulated.summary()},
        thresholds=thresholds_of(novelty),
        fingerprints=fingerprints.pack(provenance.fingerprints.numpy()),
        references=pack_references(_references_to_show(data, step), list(data.classes)),
        library={
            "notice": NOTICE,
            "look_alikes": [[data.classes[number] for number in numbers] for numbers in alike],
            "left_out": {"novelty_threshold": limits.novelty_threshold, "answered": limits.left_out_answered},
        },
    )
    checkpoint = Checkpoint(card, library, config, spectra, targets, [], provenance, record, unmixing.unmixer)
    return Trained(checkpoint, data.take(np.arange(0)), None, True)


def too_few_to_train(parts: Sequence[Spectra]) -> bool:
    """Whether most classes have fewer than three spectra, which makes a library the default."""
    counts = np.unique([label for part in parts for label in part.labels or () if label], return_counts=True)[1]
    return bool(2 * (counts < 3).sum() > len(counts))


def _all_references(stages: Sequence[Labelled], pretrained: Checkpoint | None) -> Labelled:
    """Scaled, and the earlier library's first."""
    spectra, targets = [stage.scaled().numpy() for stage in stages], [stage.targets for stage in stages]
    if pretrained:
        spectra, targets = [pretrained.exemplars.numpy(), *spectra], [pretrained.exemplar_classes.numpy(), *targets]
    first = stages[0]
    arrays = np.concatenate(spectra), np.concatenate(targets)
    return Labelled(first.axis, first.classes, *arrays, resampling=first.resampling, min_coverage=first.min_coverage)


def _encode(library: Library, spectra: Tensor, pretrained: Checkpoint | None) -> Encoded:
    """An earlier library hands on its encoder and its very features, so that its similarities stay as they were."""
    library.encoder.load_pretrained()
    kept = None
    if pretrained and isinstance(earlier := pretrained.scorer, Library):
        library.encoder.load_state_dict(earlier.encoder.state_dict())
        kept = earlier.stored(pretrained.exemplar_classes)
    encoded = Encoded(*map(torch.cat, zip(*map(library.encoder, spectra.split(CHUNK)), strict=True)))
    if kept is not None:
        encoded.features[: len(kept)] = kept
    return encoded


def _references_to_show(data: Labelled, step: float) -> Spectra:
    shown = data.take(ranks(torch.from_numpy(data.targets)).numpy() < SHOWN_PER_CLASS)
    width = 2 if step < FINE_STEP else 1
    rows, axis = baseline_corrected(shown.scaled()), torch.from_numpy(data.axis)
    rows, axis = (values.unfold(-1, width, width).mean(-1) for values in (rows, axis))
    return Spectra(axis.numpy(), rows.numpy(), [data.classes[target] for target in shown.targets])
