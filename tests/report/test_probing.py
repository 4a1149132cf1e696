from types import SimpleNamespace

import numpy as np
import pytest

from ramankit.infer.report import probing

AXIS = np.linspace(200, 1800, 1024)
SPECTRUM = sum(height / (1 + ((AXIS - at) / 5) ** 2) for at, height in ((500, 1), (1000, 0.4), (1400, 0.8)))


class OneBand:
    """Says class 0 when there is a band at 1000 cm-1, and never says unknown."""

    def __init__(self, macs=1):
        self.card, self.calls = SimpleNamespace(macs=macs), 0

    def predict(self, spectra):
        self.calls += len(spectra)
        band, beside = (spectra.intensities[:, AXIS.searchsorted(at)] for at in (1000, 940))
        first = 1 / (1 + np.exp(-40 * (band - beside - 0.2)))
        return SimpleNamespace(probabilities=np.stack([first, 1 - first], 1), class_index=(first < 0.5).astype(int))


def test_the_band_that_the_model_reads_outweighs_taller_ones():
    first, *others = probing.weigh_bands(OneBand(), AXIS, SPECTRUM, SPECTRUM[None], 0)
    assert first.centre == pytest.approx(1000, abs=2)
    assert first.weight > 10
    assert [band.weight for band in others] == pytest.approx([0, 0], abs=1e-3)


def test_a_spectrum_without_bands_has_none_to_weigh():
    assert probing.weigh_bands(OneBand(), AXIS, AXIS, AXIS[None], 0) == []


def test_curves_show_what_the_model_cannot_withstand():
    shift, noise, _ = probing.disturb(OneBand(), AXIS, np.tile(SPECTRUM, (40, 1)), np.zeros(40, int))
    assert shift.accuracy[[0, 1, -1]].tolist() == [1, 1, 0]
    assert shift.wrongly_answered[[0, -1]].tolist() == [0, 1]
    assert noise.accuracy[1] == 1 > noise.accuracy[-1]


def test_a_costly_model_is_called_less():
    calls = []
    for macs in (1e6, 8e8):
        model = OneBand(macs)
        size = probing.curve_sample_size(model)
        probing.disturb(model, AXIS, np.tile(SPECTRUM, (size, 1)), np.zeros(size, int))
        calls.append(model.calls)
    assert calls[1] <= probing.FEWEST_CALLS < calls[0] <= probing.MOST_CALLS
