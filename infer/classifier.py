"""Spectra in, answers out."""

import os

import numpy as np
from numpy.typing import ArrayLike

from ramankit.errors import RamanError
from ramankit.files import StrPath
from ramankit.infer.batching import OUTPUTS, runner_for
from ramankit.infer.card import ModelCard, check_threshold
from ramankit.infer.predictions import Predictions
from ramankit.infer.runtime import device_of, open_session
from ramankit.rules import INVALID, MIN_COVERAGE, UNKNOWN
from ramankit.spectra import SpectraLike, as_spectra, read, resample
from ramankit.spectra.faults import Fault, cause_of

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
        self.device = device_of(self.session)
        self.card = ModelCard.from_metadata(self.session.get_modelmeta().custom_metadata_map, path)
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

    def predict(self, spectra: SpectraLike | StrPath | ArrayLike) -> Predictions:
        """Classify `Spectra`, a DataFrame, a file, or an array of raw rows that are already on the model's axis."""
        spectra = read(spectra) if isinstance(spectra, str | os.PathLike) else as_spectra(spectra, self.axis)
        rows, faults = resample(spectra, self._shifts, self.card.resampling, self.card.min_coverage)
        if self.card.min_coverage >= MIN_COVERAGE and any(faults):
            faults = [Fault(fault + REMEDY, "range") if cause_of(fault) == "range" else fault for fault in faults]
        probabilities, class_index, novelty = self.run(rows if self._columns is None else rows.take(self._columns, 1))
        if self.threshold is not None:
            verdict = np.where(novelty > self.threshold, UNKNOWN, probabilities.argmax(1))
            class_index = np.where(class_index == INVALID, INVALID, verdict)
        return Predictions(spectra, self.card.classes, probabilities, class_index, novelty, faults)
