"""Small files with invented numbers, most of them modelled on a real export. Each spectrum has the axis below."""

from pathlib import Path

import numpy as np
import pytest

from ramankit.errors import RamanError
from ramankit.spectra import read

FOLDER = Path(__file__).parent / "hard_inputs"
AXIS = 400.5 + 10 * np.arange(140)

# The options, the number of spectra, the first intensity at 400.5 cm-1, and what the message names
READ = {
    "enlighten_classes": ({}, 6, 1204.4, ["Raw"]),
    "columns_raw_cooked.csv": ({}, 4, 1240.8, []),
    "columns_reference_background.csv": ({}, 2, 1182.9, ["Reference", "Background"]),
    "columns_mean_sd.csv": ({}, 3, 1212.7, ["Mean", "SD"]),
    "wide_prefixed_decimal_comma.csv": ({}, 3, 1196.1, []),
    "renishaw_wave_in_nm.txt": ({"laser": 785}, 1, None, []),
    "wide_unnamed_last_column.csv": ({}, 4, 1222.3, ["no. 142"]),
    "workbook_one_sheet_without_axis.xlsx": ({}, 2, 1205.8, ["sheet"]),
    "dataset_x_and_y.mat": ({}, 5, 1199.0, ["'Y'"]),
    "matrix_text_axis.mat": ({}, 5, 1198.4, ["content", "Type"]),
    "bracketed_rows.csv": ({"axis": FOLDER / "bracketed_rows_axis.txt"}, 4, 1205.3, []),
    "old_format.spc": ({}, 1, 1236.0, []),
    "pixels.csv": ({"axis": FOLDER / "pixels_three_points.csv"}, 1, 1181.3, []),
}


@pytest.mark.parametrize("name", READ)
def test_read(told, name):
    options, count, first, named = READ[name]
    spectra, messages = told(FOLDER / name, **options)
    np.testing.assert_allclose(spectra.axis, AXIS, atol=0.01)
    assert len(spectra) == count
    assert np.isfinite(spectra.intensities).all()
    assert first is None or spectra.intensities[0, 0] == pytest.approx(first, abs=0.01)
    assert all(word in messages for word in named) and bool(messages) == bool(named)
    if name in ("old_format.spc", "pixels.csv"):
        assert spectra.axis[spectra.intensities[0].argmax()] == pytest.approx(1000.5)


def test_a_clock_time_is_a_name_and_the_folder_the_class():
    spectra = read(FOLDER / "enlighten_classes")
    assert spectra.labels == ["PET"] * 3 + ["PS"] * 3
    assert spectra.names[1] == "10:31:00 WP-00000"


def test_names():
    assert read(FOLDER / "columns_raw_cooked.csv").names == ["Raw 1", "Raw 2", "Cooked 1", "Cooked 2"]
    assert read(FOLDER / "matrix_text_axis.mat").names[:2] == ["00_01", "01_01"]
    assert read(FOLDER / "matrix_text_axis.mat", label_column="Type").labels == list("12121")


@pytest.mark.parametrize(
    ("name", "message"),
    [("matrix_rising_first_column.mat", "there is none.*--axis"), ("spectra.json", "JSON.*export CSV")],
)
def test_refused(name, message):
    with pytest.raises(RamanError, match=message):
        read(FOLDER / name)
