"""A spectrum beside the references of its answer. It illustrates the model's answer, and decides nothing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.optimize import nnls
from scipy.signal import find_peaks

from ramankit.infer.card import ModelCard
from ramankit.infer.predictions import Prediction
from ramankit.infer.references import unpack_references
from ramankit.infer.report.drawing import POINTS, unit_height
from ramankit.spectra import Spectra, resample
from ramankit.whittaker import baseline_corrected

Floats = NDArray[np.float64]

FITTED_REFERENCES = 8  # Of one class: those that correlate best
TOLERANCE = 6.0  # cm-1. A reference's band this near counts as the same band.
WEAKEST_BAND = 0.08  # Of the tallest
LISTED_BANDS = 6


class Overlay(NamedTuple):
    """Curves on one axis, in units of the spectrum's tallest band; less, if it is mostly noise."""

    axis: Floats
    measured: Floats  # Baseline-corrected, unless the spectrum is invalid
    fitted: dict[str, Floats]  # The best match or each component, by class; empty without references
    runners_up: dict[str, Floats]
    unexplained_bands: list[float]  # cm-1

    @property
    def total(self) -> Floats:
        return sum(self.fitted.values(), np.zeros(len(self.axis)))


class Overlays:
    def __init__(self, card: ModelCard) -> None:
        self.references = unpack_references(card)
        self.axis = self.references.axis if self.references else np.linspace(card.range[0], card.range[1], POINTS)
        self.rows: dict[str, list[int]] = defaultdict(list)
        for row, label in enumerate((self.references and self.references.labels) or ()):
            self.rows[label].append(row)

    def of(self, spectrum: Spectra, answer: Prediction, runners_up: Sequence[str] = ()) -> Overlay:
        """`spectrum` has one row. The references are moved by the answer's axis shift, so bands stay as measured."""
        if answer.status == "invalid":
            return _as_measured(spectrum)
        inside = (self.axis >= spectrum.axis[0]) & (self.axis <= spectrum.axis[-1])
        scaled = unit_height(resample(spectrum, self.axis, min_coverage=0)[0][0])
        axis, measured = self.axis[inside], baseline_corrected(scaled)[inside]
        if len(axis) < 2 or not np.ptp(measured) > 0:
            return _as_measured(spectrum)
        measured -= np.quantile(measured, 0.2)  # The baseline runs along the bottom of the noise.
        measured /= max(measured.max(), -9 * np.quantile(measured, 0.005), 1e-9)  # Or noise dips into the next curve.
        shift = answer.axis_shift or 0
        fitted = self._fit(axis - shift, measured, [part.label for part in answer.components] or [answer.best_match])
        others = {name: self._fit(axis - shift, measured, [name]).get(name) for name in runners_up}
        drawn = {name: curve / curve.max() for name, curve in others.items() if curve is not None and curve.any()}
        overlay = Overlay(axis, measured, fitted, drawn, [])
        return overlay._replace(unexplained_bands=_unexplained_bands(overlay)) if fitted else overlay

    def _fit(self, axis: Floats, measured: Floats, classes: Sequence[str]) -> dict[str, Floats]:
        """Non-negative least squares over the references of these classes."""
        if not (references := self.references) or not all(name in self.rows for name in classes):
            return {}
        blocks = []
        for name in classes:
            rows = np.array([np.interp(axis, references.axis, references.intensities[n]) for n in self.rows[name]])
            likeness = rows @ measured / np.linalg.norm(rows, axis=1).clip(1e-12)
            blocks.append(rows[np.argsort(-likeness)[:FITTED_REFERENCES]])
        weights = np.split(nnls(np.concatenate(blocks).T, measured)[0], np.cumsum(list(map(len, blocks)))[:-1])
        return {name: weight @ block for name, weight, block in zip(classes, weights, blocks, strict=True)}


def _as_measured(spectrum: Spectra) -> Overlay:
    """On its own axis, where a wrong range shows."""
    step = -(-len(spectrum.axis) // (2 * POINTS))
    values = spectrum.intensities[0, ::step]
    return Overlay(spectrum.axis[::step], unit_height(np.where(np.isfinite(values), values, np.nan)), {}, {}, [])


def _unexplained_bands(overlay: Overlay) -> list[float]:
    """Bands well above the noise, of whose height the fit has less than a third. Heights vary, so more is no sign."""
    axis, step = overlay.axis, float(np.median(np.diff(overlay.axis)))
    smooth = gaussian_filter1d(overlay.measured, max(2 / step, 1))
    noise = 1.4826 * np.median(np.abs(overlay.measured - gaussian_filter1d(overlay.measured, max(6 / step, 3))))
    least = max(WEAKEST_BAND, 4 * noise)
    peaks, found = find_peaks(smooth, height=least, prominence=least, wlen=max(150 / step, 3))
    explained = maximum_filter1d(overlay.total, 2 * round(TOLERANCE / step) + 1)
    tallest = peaks[np.argsort(-found["prominences"])]
    return sorted(axis[tallest[3 * explained[tallest] < smooth[tallest]][:LISTED_BANDS]].tolist())
