"""The whole job, as `raman-train` does it: read, fit the estimator, write."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ramankit.errors import RamanError, UsageError
from ramankit.export import Checkpoint
from ramankit.files import StrPath
from ramankit.infer.answers import answer_paths, write_answers
from ramankit.infer.fingerprints import count_trained_on
from ramankit.infer.model_files import ModelFiles
from ramankit.spectra import ReadOptions, SpectraLike, Unreadable, as_parts, input_files, read_labelled
from ramankit.spectra.labels import Data, given_and_paths, readable
from ramankit.spectra.outputs import check_results_file
from ramankit.spectra.reading import STANDARD_INPUT
from ramankit.text import counted, some
from ramankit.train.estimator import RamanClassifier
from ramankit.train.saving import paths_of, save

log = logging.getLogger(__name__)


def fit(
    data: Data,
    output: StrPath | None = "model.onnx",
    *,
    finetune: Data = (),
    parent: StrPath | None = None,
    unlabelled: bool = False,
    test: Sequence[SpectraLike] = (),
    read_options: ReadOptions | None = None,
    report: bool = True,
    answers: StrPath | None = None,
    recipe: str | None = None,
    model: str | None = None,
    seed: int | None = None,
    max_error: float | None = None,
    mixtures: bool | None = None,
    range: tuple[float, float] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    lr: float | None = None,
    device: str | None = None,
    precision: str | None = None,
    simulated: bool = False,
) -> RamanClassifier:
    """Train on labelled spectra or files, write the model unless `output` is None, and return the fitted estimator.

    `parent` is a checkpoint file to adapt. `test` is what the model will be scored on, and is only checked for copies
    of the training spectra. `answers` names a CSV file for the held-out answers. The rest are the estimator's.
    """
    estimator = RamanClassifier(
        recipe=recipe,
        model=model,
        random_state=seed or 0,
        max_error=max_error,
        mixtures=mixtures,
        range=range,
        pretrained=None if parent is None else Checkpoint.load(parent, allow=model),
        unlabelled=unlabelled,
        epochs=epochs,
        batch_size=batch_size,
        lr=lr,
        device=device or "auto",
        precision=precision or "auto",
        simulated=simulated,
        verbose=True,
    )
    library = estimator.settings().recipe == "library"  # Now, so that a wrong option costs no reading.
    (given, paths), (later_given, later_paths) = (
        given_and_paths(data, read_options),
        given_and_paths(finetune, read_options),
    )
    if absent := [path for path in paths + later_paths if path != STANDARD_INPUT and not Path(path).exists()]:
        raise RamanError(f"{absent[0]}: no such file or folder")  # Or a slip of the finger would lose a class.
    tests = list(as_parts(test))
    others = [parent, read_options.axis if read_options else None, *(part.source for part in tests)]
    check_outputs(output, report, answers, [*input_files(paths + later_paths), *filter(None, others)])

    unreadable: list[Unreadable] = []
    classes = estimator.pretrained.card.classes if estimator.pretrained else []
    if unlabelled:
        parts = [replace(part, labels=None) for part in (*given, *readable(paths, read_options, unreadable))]
        if not parts:
            raise RamanError(f"no spectra could be read from {', '.join(paths)}")
    else:
        parts = read_labelled([*given, *paths], read_options, unreadable, classes=classes, library=library)
    later = []
    if later_given or later_paths:
        classes = sorted({*classes, *(label for part in parts for label in part.labels or ())})
        later = read_labelled([*later_given, *later_paths], read_options, unreadable, classes=classes)
    estimator.fit(parts, finetune=later)

    warnings = []
    if unreadable:
        warnings.append(f"{counted(len(unreadable), 'file')} could not be read: {some(u.source for u in unreadable)}")
    if tests and (copies := count_trained_on(estimator.card, tests)):
        copied = counted(copies, "test spectrum", "test spectra")
        warnings.append(f"the training data has copies of {copied}, so the test score is optimistic")
    for warning in warnings:
        log.warning("%s", warning)
    if output is not None:
        save(estimator, output, report, warnings + estimator.warnings_)
    if answers is not None and not estimator.evaluation_:
        log.warning("%s is not written, as no spectrum was held out", answers)
    if answers is not None and estimator.evaluation_ and estimator.held_out_.origins is not None:
        log.info(
            "wrote %s and %s", *write_answers(answers, estimator.evaluation_, estimator.held_out_.origins.tolist())
        )
    return estimator


def check_outputs(output: StrPath | None, report: bool, answers: StrPath | None, inputs: Sequence[StrPath]) -> None:
    if output is not None:
        if Path(output).suffix.lower() != ".onnx":
            raise UsageError(f"{output}: the model's name must end in .onnx")
        ModelFiles(output).check_writable(paths_of(output, report), inputs)
    for path in () if answers is None else answer_paths(answers):
        check_results_file(path, inputs)
