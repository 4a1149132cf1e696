"""Spectra in, answers out."""

import hashlib
import os
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ramankit.errors import RamanError
from ramankit.files import StrPath
from ramankit.infer.batching import OUTPUTS, runner_for
from ramankit.infer.card import ModelCard, check_threshold
from ramankit.infer.model_files import ModelFiles
from ramankit.infer.predictions import Predictions
from ramankit.infer.references import unpack_references
from ramankit.infer.runtime import device_of, open_session
from ramankit.rules import INVALID, MIN_COVERAGE, UNKNOWN
from ramankit.spectra import Spectra, SpectraLike, as_spectra, read, resample
from ramankit.spectra.faults import Fault, cause_of

THRESHOLD = "decision.novelty_threshold"  # Its name in the graph
REMEDY = "; train the model again with this release's default recipe, which needs less, or with --range"


class Classifier:
    """A model file, ready to answer. One instance can be shared between threads.

    `threshold` replaces the file's novelty threshold: lower is stricter.
    """

    def __init__(
        self, path: StrPath, device: str = "auto", threads: int | None = None, threshold: float | None = None
    ) -> None:
        check_threshold(threshold)
        self.path, self.threshold = os.fspath(path), threshold
        self.session = open_session(path, device, threads)
        if threshold is not None and any(node.name == "cause" for node in self.session.get_outputs()):
            self.session = open_session(_with_threshold(path, threshold), device, threads)
        self.device = device_of(self.session)
        self.card = ModelCard.from_metadata(self.session.get_modelmeta().custom_metadata_map, path)
        ModelFiles(path).warn_if_mixed(self.card)
        self.file_threshold = self.card.novelty_threshold
        if threshold is not None:
            self.card = self.card.with_threshold(threshold)
        self.axis = np.array(self.card.axis)
        inputs = {node.name: node.shape for node in self.session.get_inputs()}
        outputs = {node.name: node.shape for node in self.session.get_outputs()}
        if "spectra" not in inputs or not outputs.keys() >= set(OUTPUTS):
            raise RamanError(f"{path}: does not have a ramankit model's inputs and outputs")
        if outputs["probabilities"][1] != len(self.card.classes) or not (
            "axis" in inputs or inputs["spectra"][1] == len(self.axis)
        ):
            raise RamanError(f"{path}: its metadata is damaged: the classes or the axis do not fit the graph")
        self.run = runner_for(self.session, {"axis": self.axis.astype(np.float32)} if "axis" in inputs else {})

        # An instrument's axis may descend, repeat values, or reach beyond the part that the model reads.
        shifts = np.unique(self.axis)
        low, high = self.card.range
        self._shifts = shifts[max(shifts.searchsorted(low, "right") - 1, 0) : shifts.searchsorted(high) + 1]
        columns = self._shifts.searchsorted(self.axis).clip(max=len(self._shifts) - 1)
        self._columns = None if np.array_equal(self._shifts, self.axis) else columns

    @cached_property
    def references(self) -> Spectra | None:
        """Labelled, baseline-corrected spectra of each class, to draw; None if the file holds none."""
        return unpack_references(self.card)

    @cached_property
    def sha256(self) -> str:
        """The model file's hash, by which a result names it."""
        with Path(self.path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def predict(self, spectra: SpectraLike | StrPath | ArrayLike, top: int = 0) -> Predictions:
        """Classify `Spectra`, a DataFrame, a file, or an array of raw rows that are already on the model's axis.

        Each answer's `matches` lists the `top` most probable classes.
        """
        spectra = read(spectra) if isinstance(spectra, str | os.PathLike) else as_spectra(spectra, self.axis)
        rows, faults = resample(spectra, self._shifts, self.card.resampling, self.card.min_coverage)
        if self.card.min_coverage >= MIN_COVERAGE and any(faults):
            faults = [Fault(fault + REMEDY, "range") if cause_of(fault) == "range" else fault for fault in faults]
        arrays = self.run(rows if self._columns is None else rows.take(self._columns, 1))
        outputs = dict(zip(self.run.names, arrays, strict=True))
        if self.threshold is not None and "cause" not in outputs:  # In such a file, the threshold decides alone.
            verdict = np.where(outputs["novelty"] > self.threshold, UNKNOWN, outputs["probabilities"].argmax(1))
            outputs["class_index"] = np.where(outputs["class_index"] == INVALID, INVALID, verdict)
        return Predictions.of(spectra, self.card.classes, outputs, faults, top)


def _with_threshold(path: StrPath, threshold: float) -> bytes:
    """The file with another constant in its graph, which then decides as it always does."""
    import onnx

    model = onnx.load(os.fspath(path), "protobuf", load_external_data=False)
    constants = [tensor for tensor in model.graph.initializer if tensor.name == THRESHOLD]
    if not constants:
        raise RamanError(f"{path}: its threshold cannot be changed here; use raman-export --threshold")
    constants[0].CopyFrom(onnx.numpy_helper.from_array(np.array(threshold, np.float32), THRESHOLD))
    return bytes(model.SerializeToString())
