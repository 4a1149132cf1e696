"""The whole job: read, train, export."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ramankit.errors import UsageError
from ramankit.export.exporting import class_map_path, export
from ramankit.files import StrPath, check_output
from ramankit.models.registry import network_class
from ramankit.spectra import ReadOptions, Spectra, input_files, read_labelled
from ramankit.spectra.labels import unify
from ramankit.text import counted
from ramankit.train import recipes
from ramankit.train.compute import choose_device
from ramankit.train.data import even_axis, gather, split
from ramankit.train.outcome import Trained
from ramankit.train.settings import Settings

log = logging.getLogger(__name__)

Data = Spectra | StrPath | Iterable[Spectra | StrPath]


def outputs(model: StrPath) -> list[Path]:
    """The files that `fit` writes: the model, its checkpoint and its class map."""
    if Path(model).suffix.lower() != ".onnx":
        raise UsageError(f"{model}: the model's name must end in .onnx")
    return [Path(model), Path(model).with_suffix(".pt"), class_map_path(model)]


def fit(
    data: Data,
    output: StrPath | None = "model.onnx",
    *,
    finetune: Data = (),
    range: tuple[float, float] | None = None,
    read_options: ReadOptions | None = None,
    simulated: bool = False,
    **choices: Any,
) -> Trained:
    """Train on labelled spectra or files, and write the model unless `output` is None.

    `choices` are the fields of `Settings`: model, recipe, seed, epochs, batch_size, lr, device and precision.
    """
    settings = Settings(**choices)
    sources = [_listed(data), _listed(finetune)]
    if output is not None:
        paths = [source for stage in sources for source in stage if not isinstance(source, Spectra)]
        for path in outputs(output):
            check_output(path, input_files(paths))
    if range and not range[0] < range[1]:
        raise UsageError(f"the range must run from low to high, not from {range[0]:g} to {range[1]:g}")
    if settings.model:
        network_class(settings.model)
    device = choose_device(settings.device)

    stages = [gather(_parts(sources[0], read_options), even_axis(*range) if range else None)]
    first = stages[0]
    if sources[1]:
        stages.append(gather(_parts(sources[1], read_options), first.axis, first.classes))
    spectra = counted(sum(map(len, stages)), "spectrum", "spectra")
    classes = counted(len(first.classes), "class", "classes")
    log.info(
        "%s in %s, %.0f to %.0f cm-1; training on %s", spectra, classes, first.axis[0], first.axis[-1], device.type
    )

    trained = recipes.train([split(stage, settings.seed) for stage in stages], settings)
    trained = replace(trained, card=replace(trained.card, simulated=simulated))
    log.info("held-out accuracy %.1f%% on %d spectra", 100 * trained.evaluation.accuracy, len(trained.held_out))
    if output is not None:
        trained.save(outputs(output)[1])  # First, so that a failed export loses no training.
        export(trained, output)
        log.info("wrote %s", ", ".join(map(str, outputs(output))))
    return trained


def _listed(data: Data) -> list[Spectra | StrPath]:
    return [data] if isinstance(data, Spectra | str | os.PathLike) else list(data)


def _parts(sources: list[Spectra | StrPath], options: ReadOptions | None) -> list[Spectra]:
    parts = [source for source in sources if isinstance(source, Spectra)]
    if paths := [source for source in sources if not isinstance(source, Spectra)]:
        parts += read_labelled(paths, options)
    spelling = unify(label for part in parts for label in part.labels or ())
    return [replace(part, labels=part.labels and [spelling[label] for label in part.labels]) for part in parts]
