import numpy as np
import pytest

from ramankit.errors import UsageError
from ramankit.train.simulation import POLYMERS, simulate_polymers


def test_every_class_is_measured_on_every_instrument():
    spectra = simulate_polymers(6, instruments=3)
    assert len(spectra) == 6 * len(POLYMERS)
    assert len(set(zip(spectra.labels, spectra.groups, strict=True))) == 3 * len(POLYMERS)


def test_the_seed_decides_the_spectra():
    first, again, other = (simulate_polymers(2, seed).intensities for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("material", "band"), [("PS", 1001), ("PET", 1615), ("PE", 2882), ("calcite", 1086)])
def test_the_strongest_band_is_where_the_literature_has_it(material, band):
    spectra = simulate_polymers(30, materials=[material])
    assert spectra.axis[spectra.intensities.mean(0).argmax()] == pytest.approx(band, abs=5)


def test_an_unknown_material_is_refused_with_the_choices():
    with pytest.raises(UsageError, match=r"cannot simulate wood: choose from .*PET"):
        simulate_polymers(1, materials=["wood"])
