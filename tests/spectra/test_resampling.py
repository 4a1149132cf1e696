import numpy as np
import pytest
from spectra_samples import AXIS, ROWS, Y, columns, save

from ramankit.errors import RamanError
from ramankit.spectra import Spectra, common_range, interpolation, read, resample

TARGET = np.arange(210, 1700, 2.0)
STITCHED = np.r_[0:160, 140:300]


def reason(axis, row):
    rows, (found,) = resample(Spectra(axis, row), TARGET)
    assert np.isnan(rows).all() if found else np.isfinite(rows).all()
    return found


def with_values(where, value):
    row = Y.copy()
    row[where] = value
    return row


@pytest.mark.parametrize("form", ["descending", "German", "NA", "stitched", "tiny", "huge"])
def test_saved_forms_of_a_real_spectrum_resample_alike(shared, tmp_path, form):
    original = read(shared / "instrument_files/horiba/PST10_iR785_OP01_8000msx8.txt")
    x, y, target = original.axis, original.intensities[0].astype(float), np.arange(200, 3200, 2.0)
    scale, stitch = {"tiny": 1e-12, "huge": 1e9}.get(form, 1), np.r_[0:550, 500 : len(x)]
    text = {
        "descending": columns(x[::-1], y[::-1]),
        "German": "Verschiebung;Intensität\r\n" + columns(x, y, separator=";").replace(".", ","),
        "NA": columns(x, [*y[:600], "NA", *y[601:]]),
        "stitched": columns(x[stitch], y[stitch]),
    }.get(form, columns(x, y * scale))
    rows, reasons = resample(read(save(tmp_path / "a.csv", text, "cp1252")), target)
    assert reasons == [""]
    np.testing.assert_allclose(rows[0] / scale, np.interp(target, x, y), rtol=0.03 if form == "NA" else 1e-5)


def test_rows_are_interpolated_linearly():
    rows, reasons = resample(Spectra(AXIS, ROWS), TARGET)
    assert reasons == [""] * 3
    np.testing.assert_allclose(rows, [np.interp(TARGET, AXIS, row) for row in ROWS], rtol=1e-5)


def test_the_same_axis_is_not_copied_and_the_input_is_never_changed():
    spectra = Spectra(AXIS, ROWS)
    assert resample(spectra, AXIS)[0] is spectra.intensities
    spectra = Spectra(AXIS, [Y, Y * 0])
    assert np.isnan(resample(spectra, AXIS)[0][1]).all()
    assert not spectra.intensities[1].any()


@pytest.mark.parametrize(
    ("axis", "row", "expected"),
    [
        ([220, 620, 1001, 1031, 1690], [1, 5, 9, 3, 2], "peak list"),
        (np.sort(np.random.default_rng(0).uniform(210, 1700, 100)), Y[:100], "peak list"),
        (AXIS[:30], Y[:30], "of the model's range"),
        (AXIS + 3000, Y, "only 0%"),
        (AXIS, Y * 0, "flat"),
        (AXIS, Y * np.nan, "no values"),
        (AXIS, with_values(100, np.inf), "not finite"),
        (AXIS, with_values(slice(100, 140), np.nan), "large holes"),
        (np.delete(AXIS, slice(100, 140)), np.delete(Y, slice(100, 140)), "large holes"),
        (AXIS, with_values(slice(200, None), np.nan), "of the model's range"),
        (AXIS, with_values(slice(1, None, 2), np.nan), "values are missing"),
    ],
)
def test_invalid_spectra_get_their_reason(axis, row, expected):
    assert expected in reason(axis, row)


def test_small_faults_are_repaired():
    assert not reason(AXIS, with_values([0, 50, 51, 299], np.nan))
    assert not reason(AXIS[10:-10], Y[10:-10])
    assert resample(Spectra(AXIS[10:], Y[10:]), TARGET)[0][0, 0] == np.float32(Y[10])


def test_overlapping_segments_are_not_interleaved():
    axis = np.r_[np.arange(200, 1000, 2), np.arange(901, 1700, 2)]
    spectra = Spectra(axis, np.r_[np.ones(400), np.full(400, 2)])
    assert np.count_nonzero(np.diff(spectra.intensities)) == 1
    assert np.diff(spectra.axis).min() > 0
    np.testing.assert_array_equal(Spectra(axis[::-1], axis[::-1]).axis, spectra.axis)


@pytest.mark.parametrize("order", [np.arange(300), np.arange(300)[::-1], STITCHED, STITCHED[::-1], np.arange(600) // 2])
def test_interpolation_weights_do_what_resample_does(order):
    stored = np.random.default_rng(0).uniform(1, 2, (2, len(order))).astype(np.float32)
    indices, weights = interpolation(AXIS[order], TARGET)
    expected = resample(Spectra(AXIS[order], stored), TARGET)[0]
    np.testing.assert_allclose((stored[:, indices] * weights).sum(1), expected, rtol=1e-5)


def test_interpolation_refuses_a_narrow_axis():
    with pytest.raises(RamanError, match="range"):
        interpolation(AXIS[:100], TARGET)


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(200, 3200), (205, 3190), (198, 3210)], (205, 3190)),
        ([(200, 3200), (200, 3200), (900, 1200)], (200, 3200)),
        ([(-100, 2000)], (100, 2000)),
        ([(50, 2000)], (50, 2000)),
    ],
)
def test_common_range(spans, expected):
    assert common_range([Spectra(span, [1, 2], source=str(n)) for n, span in enumerate(spans)]) == expected


@pytest.mark.parametrize(
    "arguments",
    [([1, 2], [1, 2, 3]), ([1, np.nan], [1, 2]), ([], []), ([1, 2], ["a", "b"]), ([1, 2], [1, 2], ["a", "b"])],
)
def test_spectra_checks_its_input(arguments):
    with pytest.raises(RamanError):
        Spectra(*arguments)


def test_a_target_axis_with_a_nan_is_refused():
    with pytest.raises(RamanError, match="NaN"):
        resample(Spectra(AXIS, Y), np.insert(TARGET, 100, np.nan))
