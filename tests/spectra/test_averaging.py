"""Resampling onto a coarser axis must keep the signal that picking points would throw away."""

import pickle

import numpy as np
import pytest

from ramankit.errors import RamanError
from ramankit.infer import Classifier, evaluate
from ramankit.spectra import Spectra, cause_of, interpolation, resample
from ramankit.spectra.resampling import combine
from ramankit.train import fit

TARGET = np.linspace(200, 3200, 1001)
FINE = np.linspace(200, 3200, 12_001)
AXES = {
    "even": FINE,
    "uneven": 1e7 / 785 - 1e7 / np.linspace(790, 1055, 9000),
    "stitched": np.r_[np.linspace(100, 1800, 6000), np.linspace(1700, 3300, 9000)],
    "cut out": FINE[(FINE < 2000) | (FINE > 2050)],
}


def noise(axis, count=8):
    return np.random.default_rng(0).standard_normal((count, len(axis)), np.float32)


def resampled(axis, rows, target=TARGET, **options):
    rows, reasons = resample(Spectra(axis, rows), target, **options)
    assert not any(reasons)
    return rows


def test_a_point_is_the_plain_mean_of_its_pixels():
    axis = np.linspace(200, 3200, 11_001)
    expected = noise(axis)[:, 6:-6].reshape(8, -1, 11).mean(2)
    np.testing.assert_allclose(resampled(axis, noise(axis))[:, 1:-1], expected, atol=1e-5)


@pytest.mark.parametrize("axis", AXES.values(), ids=AXES)
def test_noise_falls_and_bands_stay_in_place(axis):
    assert resampled(axis, noise(axis)).std() < 0.4 < 0.75 < resampled(axis, noise(axis), method="linear").std()
    np.testing.assert_allclose(resampled(axis, axis)[0], TARGET, atol=0.1)
    indices, weights = interpolation(axis[::-1], TARGET)
    np.testing.assert_allclose(
        (noise(axis)[:, ::-1][:, indices] * weights).sum(1), resampled(axis, noise(axis)), atol=1e-5
    )


@pytest.mark.parametrize("points", [300, 1001, 1500])
def test_a_source_that_is_not_much_finer_is_interpolated(points):
    axis = np.linspace(190, 3210, points)
    np.testing.assert_array_equal(resampled(axis, noise(axis)), resampled(axis, noise(axis), method="linear"))


def test_the_result_does_not_jump_with_the_density():
    pixels = np.arange(-600, 601)
    rows = np.array([resampled(pixels / n, noise(pixels, 1), np.arange(-1.0, 2))[0] for n in np.arange(1, 4, 0.005)])
    assert np.ptp(rows[:, 1]) > 0.1
    assert abs(np.diff(rows[:, 1])).max() < 0.02


def test_only_the_fine_segment_is_averaged():
    axis = np.r_[np.arange(200, 1700, 0.25), np.arange(1700, 3205, 4.0)]
    averaged, linear = (resampled(axis, noise(axis), method=method) for method in ("average", "linear"))
    assert averaged[:, TARGET < 1700].std() < 0.33
    np.testing.assert_allclose(averaged[:, TARGET > 1702], linear[:, TARGET > 1702], atol=1e-6)


def test_nothing_is_averaged_in_from_a_region_that_the_target_leaves_out():
    target = TARGET[(TARGET < 1800) | (TARGET > 2700)]
    rows = np.where((FINE > 1803) & (FINE < 2697), 1000, FINE / 3200)
    assert resampled(FINE, rows, target).max() <= 1


def test_missing_values_are_left_out_of_the_mean():
    rows = noise(FINE) + 100
    rows[:, 5::17] = np.nan
    found = resampled(FINE, rows)
    assert found.std() < 0.33 and found.mean() == pytest.approx(100, abs=0.02)


@pytest.mark.parametrize("axis", AXES.values(), ids=AXES)
def test_plateaus_and_unmeasured_ends_are_exactly_level(axis):
    axis = axis[(axis > 700) & (axis < 2500)]
    rows = np.where(abs(axis - 1000) < 50, np.float32(65535.7), 60_000 + 300 * noise(axis))
    found = resampled(axis, rows, min_coverage=0.3)
    assert (found[:, abs(TARGET - 1000) < 47] == np.float32(65535.7)).all()
    assert (found[:, axis[0] >= TARGET] == rows[:, :1]).all() and (found[:, axis[-1] <= TARGET] == rows[:, -1:]).all()
    assert (
        cause_of(resample(Spectra(axis, np.full(len(axis), 1234.567)), TARGET, min_coverage=0.3)[1][0]) == "bad_values"
    )


def test_combining_averages_a_finer_part():
    narrow = np.arange(1000, 1200, 0.25)
    both = combine([Spectra(TARGET, noise(TARGET)), Spectra(narrow, noise(narrow))])
    assert np.nanstd(both.intensities[8:]) < 0.4


@pytest.mark.parametrize(
    ("where", "value", "cause"),
    [
        (FINE > 1000, np.nan, "range"),
        (FINE > 0, np.nan, "bad_values"),
        (abs(FINE - 1000) < 200, np.nan, "gaps"),
        (FINE == 1001, np.inf, "bad_values"),
        (FINE > 0, 7, "bad_values"),
    ],
)
def test_reasons_carry_their_cause(where, value, cause):
    (reason,) = resample(Spectra(FINE, np.where(where, value, noise(FINE, 1))), TARGET, min_coverage=0.3)[1]
    assert cause_of(reason) == cause_of(pickle.loads(pickle.dumps(reason))) == cause


def test_the_least_coverage_decides_what_is_too_narrow():
    half = Spectra(FINE[:6000], noise(FINE[:6000], 1))
    assert resample(half, TARGET, min_coverage=0.49)[1] == [""]
    (reason,) = resample(half, TARGET, min_coverage=0.51)[1]
    assert cause_of(reason) == "range" and "51% is needed" in reason


def test_an_unknown_method_is_refused():
    with pytest.raises(RamanError, match="linear or average"):
        resample(Spectra(FINE, noise(FINE)), TARGET, "cubic")


def weak_band(count, seed):
    """Two simulated classes on 12,001 points, which differ by one band that is lower than the noise."""
    labels = np.arange(count) % 2
    bands = [1 / (1 + ((FINE - centre) / 6) ** 2) for centre in (620, 1000, 1450, 2900, 1730)]
    rows = 20 * sum(bands[:4]) + 0.75 * labels[:, None] * bands[4]
    return Spectra(FINE, rows + np.random.default_rng(seed).standard_normal(rows.shape), labels)


def test_training_keeps_a_weak_band_as_well_as_a_plain_mean_does(tmp_path):
    def binned(spectra):
        rows = spectra.intensities[:, :-1].reshape(len(spectra), -1, 12).mean(2)
        return Spectra(FINE[:-1].reshape(-1, 12).mean(1), rows, spectra.labels)

    def picked(spectra):
        return Spectra(TARGET, resample(spectra, TARGET, "linear")[0], spectra.labels)

    scores = []
    for prepare in (lambda spectra: spectra, binned, picked):
        fit(prepare(weak_band(300, 0)), tmp_path / "m.onnx", model="linear", device="cpu", report=False)
        classifier = Classifier(tmp_path / "m.onnx")
        scores.append(evaluate(classifier, prepare(weak_band(400, 1))).accuracy)
    assert classifier.card.resampling == "average"
    assert scores[0] >= scores[1] - 0.03 and scores[0] >= scores[2] + 0.15
