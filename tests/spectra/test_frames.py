import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ramankit.errors import RamanError
from ramankit.infer import Classifier, evaluate
from ramankit.spectra import ReadOptions, Spectra, as_spectra, common_range, read, read_labelled, resample, write

AXIS = np.linspace(200.5, 1800, 50)
ROWS = np.random.default_rng(0).random((4, 50), np.float32)
SPECTRA = Spectra(AXIS, ROWS, list("aabb"), list("pqrs"), list("1234"), np.arange(8).reshape(4, 2))


def assert_same(found, expected):
    np.testing.assert_allclose(found.axis, expected.axis)
    np.testing.assert_array_equal(found.intensities, expected.intensities)
    np.testing.assert_equal(found.columns(), expected.columns())


@pytest.mark.parametrize(
    ("key", "rows"),
    [
        (np.array([True, False, False, True]), [0, 3]),
        ([False, True, True, False], [1, 2]),
        (pd.Series([False, True, False, False], index=list("wxyz")), [1]),
        ([3, -4], [3, 0]),
        (slice(1, None, 2), [1, 3]),
        (-1, [3]),
        ([], []),
    ],
)
def test_selecting(key, rows):
    chosen = SPECTRA[key]
    np.testing.assert_array_equal(chosen.intensities, ROWS[rows])
    np.testing.assert_array_equal(chosen.positions, SPECTRA.positions[rows])
    assert chosen.groups == ["pqrs"[row] for row in rows]


@pytest.mark.parametrize("key", [4, [True, False]])
def test_selecting_what_is_not_there(key):
    with pytest.raises(IndexError):
        SPECTRA[key]


def test_a_frame_holds_everything(tmp_path):
    frame = SPECTRA.to_frame()
    assert list(frame.columns[:6]) == ["label", "group", "name", "x", "y", 200.5]
    assert as_spectra(SPECTRA) is SPECTRA
    assert_same(as_spectra(frame), SPECTRA)
    assert_same(as_spectra(frame.iloc[:, ::-1]), SPECTRA)
    assert_same(as_spectra(frame.set_index(["label", "name"])), SPECTRA)
    assert_same(as_spectra(frame.iloc[2]), SPECTRA[2])
    write(tmp_path / "a.csv", frame)
    assert_same(read(tmp_path / "a.csv"), SPECTRA)
    assert_same(as_spectra(pd.read_csv(tmp_path / "a.csv")), SPECTRA)


@pytest.mark.parametrize("form", ["{}", "X{}", "wn_{}", "{} cm-1"])
def test_shifts_as_text(form):
    frame = pd.DataFrame(ROWS, columns=list(map(form.format, AXIS))).assign(batch2=7)
    assert_same(as_spectra(frame), Spectra(AXIS, ROWS))


def test_patients_are_groups_unless_a_column_is_named_so():
    frame = pd.DataFrame(ROWS, columns=AXIS).assign(label=list("aabb"), specimen=list("1212"), patient_id=[7, 7, 8, 9])
    assert as_spectra(frame).groups == list("7789")
    assert as_spectra(frame.assign(group=list("pqrs"))).groups == list("pqrs")


def test_missing_cells():
    frame = pd.DataFrame(ROWS, columns=AXIS).assign(label=[1, None, 2, 2]).astype({AXIS[3]: "Float32", AXIS[4]: object})
    frame.iloc[0, 3], frame.iloc[1, 4] = pd.NA, "n/a"
    spectra = as_spectra(frame)
    assert spectra.labels == ["1", "", "2", "2"]
    assert np.argwhere(np.isnan(spectra.intensities)).tolist() == [[0, 3], [1, 4]]


def test_only_shifts_are_taken_for_shifts():
    for frame in (pd.DataFrame(ROWS), pd.DataFrame(ROWS.T, index=AXIS, columns=list("abcd"))):
        with pytest.raises(RamanError, match="name its columns by their Raman shifts"):
            as_spectra(frame)
    with pytest.raises(RamanError, match="wavelength"):
        as_spectra(pd.DataFrame(ROWS, columns=[f"{800 + n} nm" for n in range(50)]))
    assert_same(as_spectra(pd.DataFrame(ROWS), AXIS), Spectra(AXIS, ROWS))
    assert_same(as_spectra(pd.DataFrame(ROWS, columns=AXIS), AXIS + 5), Spectra(AXIS, ROWS))


def test_frames_stand_in_for_spectra():
    frame = SPECTRA.to_frame()
    np.testing.assert_array_equal(resample(frame, AXIS[1:] - 1)[0], resample(SPECTRA, AXIS[1:] - 1)[0])
    assert common_range(frame) == common_range([frame, SPECTRA]) == (200.5, 1800)
    (part,) = read_labelled(frame.rename(columns={"label": "strain"}), ReadOptions(label_column="strain"))
    assert_same(part, SPECTRA)


def test_pandas_is_not_imported_unless_it_is_used():
    code = "import sys; from ramankit.spectra import *; as_spectra([1, 2], [3, 4]); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_model_answers_for_a_frame(model, samples):
    classifier, spectra, frame = Classifier(model), read(samples), pd.read_csv(samples)
    expected = classifier.predict(spectra)
    np.testing.assert_allclose(classifier.predict(frame).probabilities, expected.probabilities, atol=1e-5)
    assert evaluate(classifier, frame).accuracy == evaluate(classifier, spectra).accuracy
