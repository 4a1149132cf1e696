"""Real exports from many instruments, against values read independently."""

import json

import numpy as np
import pytest
from spectra_samples import survives_damage

from ramankit.errors import RamanError
from ramankit.spectra import ReadOptions, read, stored_axis, write

REFUSED = {".l6s": "LabSpec.*export", ".spe": "Princeton.*export"}
LASER_IN_FILE = {"horiba/spectrum_nm.txt.gz": 405, "witec/Witec_TrueMatch.txt": 532.200988769531}


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "instrument_files"


def check(path, expected, laser, scratch):
    if path.suffix.lower() in REFUSED:
        with pytest.raises(RamanError, match=REFUSED[path.suffix.lower()]):
            read(path)
        return
    options, to_shift = {}, float
    if expected["x_unit"] == "pixel":
        with pytest.raises(RamanError, match="--axis FILE"):
            read(path)
        np.savetxt(scratch, 100.5 + 2 * np.arange(2048))
        options, to_shift = {"axis": scratch}, lambda pixel: 100.5 + 2 * pixel
    elif expected["x_unit"] == "nm":
        if laser is None:
            with pytest.raises(RamanError, match="--laser NM"):
                read(path)
            options = {"laser": (laser := 785 if expected["x_max"] > 1000 else expected["x_min"] - 1)}
        to_shift = lambda nm: 1e7 / laser - 1e7 / nm  # noqa: E731

    spectra = read(path, **options)
    stored = stored_axis(path, ReadOptions(**options))
    assert len(stored) == expected["n_points"]
    assert spectra.intensities.shape == (expected["n_spectra"], len(np.unique(stored)))
    assert spectra.axis[[0, -1]] == pytest.approx([to_shift(expected["x_min"]), to_shift(expected["x_max"])], abs=0.01)
    first = spectra.intensities[0]
    assert first.max() == pytest.approx(expected["first_max_y"], rel=1e-5)
    if expected["first_max_x"] is not None:
        assert np.abs(spectra.axis[first == first.max()] - to_shift(expected["first_max_x"])).min() < 0.01


def test_every_file_is_read_as_expected_or_refused_with_the_remedy(folder, tmp_path):
    files = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    failures = {}
    for name, expected in files.items():
        try:
            check(folder / name, expected, LASER_IN_FILE.get(name), tmp_path / "calibration.txt")
        except (AssertionError, RamanError, pytest.fail.Exception) as error:
            failures[name] = str(error)[:200]
    assert files
    assert not failures, json.dumps(failures, indent=1)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("horiba/map.txt", [-60.6119, -40.8551]),
        ("horiba/raman_linescan.txt.gz", [33.1398]),
        ("horiba/LabRam-1.spc", [-40]),
        ("renishaw/CC-124_TAP_plate_5x_3_points.txt", [404.763323, -427.523067]),
        ("witec/Witec-Map_full.txt", [0, 0]),
        ("witec/LineX.mat", [0]),
    ],
)
def test_maps_and_series_carry_positions(folder, name, first):
    spectra = read(folder / name)
    assert spectra.positions[0] == pytest.approx(first)
    assert spectra.positions.shape == (len(spectra), len(first))


def test_one_map_has_the_same_spectrum_at_each_position_in_two_formats(folder):
    text, matlab = read(folder / "witec/Witec-Map_full.txt"), read(folder / "witec/Map.mat", laser=632.8)
    by_place = dict(zip(map(tuple, text.positions), text.intensities, strict=True))
    np.testing.assert_array_equal([by_place[tuple(place)] for place in matlab.positions], matlab.intensities)


def test_depth_profile_has_one_coordinate(folder):
    assert read(folder / "renishaw/depth.wdf").positions.shape == (40, 1)


def test_sample_names_come_from_the_line_above_the_headings(folder):
    assert read(next(folder.glob("wasatch/Session*"))).names[:3] == ["Glucose 100g per L", "Sugar", "Sucrose"]


def test_stored_axis_keeps_the_order_of_the_file(folder):
    assert stored_axis(folder / "renishaw/paracetamol.txt")[:2].tolist() == [3200.07, 3199.37]


@pytest.mark.parametrize(
    "name", ["renishaw/sp.wdf", "bruker/actual.0", "thermo/*.SPA", "horiba/LabRam-1.spc", "witec/LineX.mat"]
)
def test_damaged_vendor_files_give_spectra_or_a_reason(folder, tmp_path, name):
    survives_damage(next(folder.glob(name)), tmp_path)


def test_a_map_survives_conversion(folder, tmp_path):
    original = read(folder / "horiba/map.txt")
    write(tmp_path / "map.csv", original)
    copy = read(tmp_path / "map.csv")
    np.testing.assert_array_equal(copy.intensities, original.intensities)
    np.testing.assert_array_equal(copy.positions, original.positions)
