"""Every score of a benchmark comes from here: an exported ONNX file, run on a stored subset."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import nan
from pathlib import Path

import numpy as np

from ramankit.errors import RamanError
from ramankit.infer.answers import Origin
from ramankit.infer.benchmark.results import Footprint, Pooled, Result, Score, Subset, TaskResults
from ramankit.infer.classifier import Classifier
from ramankit.infer.evaluation import Evaluation, evaluate
from ramankit.infer.summaries import as_json
from ramankit.spectra import read

log = logging.getLogger(__name__)


def score(classifier: Classifier, folder: Path, subsets: Iterable[Subset]) -> dict[str, Score]:
    scores = {}
    for subset in subsets:
        found = evaluate(classifier, read(folder / subset.file), subset.merges)
        support = np.bincount(found.y_true, minlength=len(found.classes)).tolist()
        scores[subset.name] = Score(found.accuracy, found.macro_f1, found.classes, found.confusion.tolist(), support)
    return scores


def out_of_fold(
    folder: Path, folds: list[TaskResults], model: str, run: int, device: str, threads: int | None
) -> tuple[Evaluation, list[Origin]] | None:
    """Every fold's answers as one evaluation, in the order of the data. None unless the run finished in every fold."""
    results = [result for fold in folds for result in fold.results if (result.model, result.run) == (model, run)]
    if len(results) < len(folds):
        return None
    parts, origins = [], []
    for fold, result in zip(folds, results, strict=True):
        spectra = folder / fold.subsets[0].file
        parts.append(evaluate(Classifier(folder / result.file, device, threads), read(spectra)))
        origins += read_origins(spectra)
    order = sorted(range(len(origins)), key=origins.__getitem__)
    y_true, probabilities, class_index, novelty, groups = (
        np.concatenate(arrays)[order]
        for arrays in zip(
            *((p.y_true, p.probabilities, p.class_index, p.novelty, p.groups or [""] * len(p.y_true)) for p in parts),
            strict=True,
        )
    )
    return Evaluation(parts[0].classes, y_true, probabilities, class_index, novelty, groups.tolist()), sorted(origins)


def read_origins(spectra: Path) -> list[Origin]:
    path = spectra.with_suffix(".json")
    try:
        return [Origin(*origin) for origin in json.loads(path.read_bytes())]
    except (OSError, ValueError, TypeError) as error:
        raise RamanError(f"{path}: is missing or damaged; run the benchmark again") from error


def rescore(folder: Path, tasks: list[TaskResults], device: str, threads: int | None) -> list[TaskResults]:
    """The same results, scored afresh. Those whose files cannot be used are reported and left out."""
    fresh = {task.name: replace(task, results=list(_results(folder, task, device, threads))) for task in tasks}
    return [replace(task, pooled=list(_pooled(folder, task, fresh, device, threads))) for task in fresh.values()]


def _results(folder: Path, task: TaskResults, device: str, threads: int | None) -> Iterator[Result]:
    for result in task.results:
        try:
            classifier = Classifier(folder / result.file, device, threads)
            scores = score(classifier, folder, task.subsets)
        except RamanError as error:
            log.error("%s", error)
            continue
        for name, now in scores.items():
            if now.accuracy != (before := result.scores[name].accuracy):
                log.warning("%s, %s: scores %.4f here, and %.4f when trained", result.file, name, now.accuracy, before)
        cost = Footprint(classifier.card.parameters, classifier.card.macs, nan, classifier.device)
        yield replace(result, scores=scores, cost=cost if result.run == 1 else None)


def _pooled(
    folder: Path, task: TaskResults, tasks: Mapping[str, TaskResults], device: str, threads: int | None
) -> Iterator[Pooled]:
    folds = [fold for fold in tasks.values() if fold.fold_of == task.name]
    for pooled in task.pooled:
        if found := out_of_fold(folder, folds, pooled.model, pooled.run, device, threads):
            yield replace(pooled, scores=as_json(found[0]))
