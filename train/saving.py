"""Writing a trained model's files as one set."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from ramankit.errors import RamanError
from ramankit.export.exporting import model_bytes
from ramankit.files import StrPath, atomic_set, spare_names
from ramankit.infer import Classifier
from ramankit.infer.model_files import ModelFiles, class_map_text
from ramankit.infer.report import model_report
from ramankit.infer.report.library import library_report
from ramankit.infer.report.page import write_page
from ramankit.spectra import Spectra
from ramankit.train.adaptation.report import adaptation_report
from ramankit.train.estimator import RamanClassifier

log = logging.getLogger(__name__)


def paths_of(model: StrPath, report: bool = True) -> list[Path]:
    """In the order of writing. From the first to the last, the checkpoint and the model file disagree, which shows."""
    files = ModelFiles(model)
    return [files.checkpoint, files.class_map, *([files.report] if report else []), files.model]


def save(estimator: RamanClassifier, model: StrPath, report: bool, warnings: Sequence[str]) -> None:
    checkpoint, files, paths = estimator.checkpoint_, ModelFiles(model), paths_of(model, report)
    try:
        contents = model_bytes(checkpoint)
    except RamanError as error:
        kept = spare_names(paths)[0] if any(path.exists() for path in paths) else files.checkpoint
        checkpoint.save(kept)
        raise RamanError(f"{error}; the trained checkpoint is in {kept}") from error
    with atomic_set(paths) as drafts:
        drafts[0].write_bytes(checkpoint.to_bytes())
        drafts[1].write_bytes(class_map_text(checkpoint.card).encode(errors="backslashreplace"))
        drafts[-1].write_bytes(contents)
        if report:
            classifier = Classifier(drafts[-1], "cpu", torch.get_num_threads())
            classifier.path = str(model)
            _write_report(drafts[2], estimator, classifier, warnings)
    if not report and files.report.is_file() and files.is_ours(files.report):
        files.report.unlink()  # It describes the model that has just been replaced.
    log.info("wrote %s", ", ".join(map(str, [paths[-1], *paths[:-1]])))


def _write_report(path: Path, estimator: RamanClassifier, classifier: Classifier, warnings: Sequence[str]) -> None:
    if estimator.adaptation_:
        adaptation_report(path, Path(classifier.path).name, classifier.card, estimator.adaptation_, warnings)
        return
    if classifier.card.library:
        library_report(path, Path(classifier.path).name, classifier.card, warnings)
        return
    if estimator.evaluation_ is None:
        write_page(path, "unscored.html", name=Path(classifier.path).name, card=classifier.card, notes=warnings)
        return
    held_out = estimator.held_out_
    model_report(
        path,
        classifier,
        estimator.evaluation_,
        [Spectra(held_out.axis, held_out.intensities)],
        notes=warnings,
        origins=None if held_out.origins is None else list(map(str, held_out.origins)),
        held_out=True,
        trained_on=estimator.refitted_,
    )
