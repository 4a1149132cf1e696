"""The whole job: read, train, export."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ramankit.errors import RamanError, UsageError
from ramankit.export.checkpoint import Checkpoint
from ramankit.export.exporting import class_map_path, export
from ramankit.files import StrPath, check_output
from ramankit.infer import Classifier
from ramankit.infer.report import model_report
from ramankit.models.networks.registry import network_class
from ramankit.spectra import ReadOptions, Spectra, Unreadable, input_files, read_labelled
from ramankit.spectra.labels import Data, given_and_paths
from ramankit.spectra.reading import STANDARD_INPUT
from ramankit.text import counted
from ramankit.train import diagnostics, recipes
from ramankit.train.compute import choose_device
from ramankit.train.data import gather, model_axis, split
from ramankit.train.outcome import Trained
from ramankit.train.settings import Settings

log = logging.getLogger(__name__)


def outputs(model: StrPath, report: bool = True) -> list[Path]:
    """The files that `fit` writes: the model, its checkpoint, its class map and its report."""
    if Path(model).suffix.lower() != ".onnx":
        raise UsageError(f"{model}: the model's name must end in .onnx")
    paths = [Path(model), Path(model).with_suffix(".pt"), class_map_path(model)]
    return [*paths, Path(model).with_suffix(".report.html")] if report else paths


def fit(
    data: Data,
    output: StrPath | None = "model.onnx",
    *,
    finetune: Data = (),
    parent: StrPath | None = None,
    test: Sequence[Spectra] = (),
    range: tuple[float, float] | None = None,
    read_options: ReadOptions | None = None,
    simulated: bool = False,
    report: bool = True,
    **choices: Any,
) -> Trained:
    """Train on labelled spectra or files, and write the model unless `output` is None.

    `parent` is a checkpoint to adapt to these spectra; its recipe, network and range stay.
    `test` is what the model will be scored on, and is only checked for copies of the training spectra.
    `choices` are the fields of `Settings`: model, recipe, seed, epochs, batch_size, lr, device and precision.
    """
    choices = {name: value for name, value in choices.items() if value is not None}
    ancestor = None if parent is None else Checkpoint.load(parent, allow=choices.get("model"))
    if ancestor:
        choices.setdefault("recipe", ancestor.card.recipe)
    settings = Settings(**choices)
    if ancestor and (
        range or settings.recipe != ancestor.card.recipe or settings.model not in (None, ancestor.card.architecture)
    ):
        made = f"{ancestor.card.architecture} under the {ancestor.card.recipe} recipe"
        raise UsageError(f"{parent}: holds {made}; adapting it cannot change the model, the recipe or the range")
    (given, paths), (later_given, later_paths) = given_and_paths(data), given_and_paths(finetune)
    if absent := [path for path in paths + later_paths if path != STANDARD_INPUT and not Path(path).exists()]:
        raise RamanError(f"{absent[0]}: no such file or folder")  # Or a slip of the finger would lose a class.
    if output is not None:
        for path in outputs(output, report):
            check_output(path, [*input_files(paths + later_paths), *filter(None, [parent])])
    if range and not range[0] < range[1]:
        raise UsageError(f"the range must run from low to high, not from {range[0]:g} to {range[1]:g}")
    if settings.model and not ancestor:
        network_class(settings.model)
    device = choose_device(settings.device)

    unreadable: list[Unreadable] = []
    parts = read_labelled([*given, *paths], read_options, unreadable)
    if ancestor:
        card = ancestor.card
        first = gather(parts, card.axis, card.classes, True, card.resampling, card.min_coverage)
    else:
        first = gather(parts, model_axis(parts, range))
    left_out = diagnostics.left_out_warnings(first, parts, unreadable)
    del parts
    stages = [first]
    if later_given or later_paths:
        later = read_labelled([*later_given, *later_paths], read_options)
        stages.append(gather(later, first.axis, first.classes, resampling=first.resampling))
    spectra = counted(sum(map(len, stages)), "spectrum", "spectra")
    classes = f"{counted(len(first.classes), 'class', 'classes')} ({diagnostics.some(first.classes)})"
    log.info(
        "%s in %s, %.0f to %.0f cm-1; training on %s", spectra, classes, first.axis[0], first.axis[-1], device.type
    )
    notes = _warn(left_out + diagnostics.data_warnings(stages) + diagnostics.overlap_warnings(stages, test))

    trained = recipes.train([split(stage, settings.seed) for stage in stages], settings, ancestor)
    trained = replace(trained, card=replace(trained.card, simulated=simulated or trained.card.simulated))
    log.info("held-out accuracy %.1f%% on %d spectra", 100 * trained.evaluation.accuracy, len(trained.held_out))
    notes += _warn(diagnostics.confusion_warnings(trained.evaluation))
    if output is not None:
        trained.save(outputs(output)[1])  # First, so that a failed export loses no training.
        export(trained, output)
        if report:
            _write_report(trained, output, notes)
        log.info("wrote %s", ", ".join(map(str, outputs(output, report))))
    return trained


def _warn(notes: list[str]) -> list[str]:
    for note in notes:
        log.warning("%s", note)
    return notes


def _write_report(trained: Trained, model: StrPath, notes: list[str]) -> None:
    held_out = trained.held_out
    model_report(
        outputs(model)[-1],
        Classifier(model, "cpu", torch.get_num_threads()),
        trained.evaluation,
        [Spectra(held_out.axis, held_out.intensities)],
        notes=notes,
        origins=None if held_out.origins is None else held_out.origins.tolist(),
        held_out=True,
        trained_on=trained.card.recipe == "robust",
    )
