"""Writing spectra, and converting files."""

import numpy as np
import pytest
from spectra_samples import AXIS, PIXELS, ROWS, Y, columns, save, save_wdf

from ramankit.spectra import Spectra, read, write


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".h5"])
@pytest.mark.parametrize("axis", [AXIS, PIXELS], ids=["uneven", "counting"])
def test_written_spectra_read_back_the_same(tmp_path, suffix, axis):
    rows = ROWS * [[1e-12], [1], [1e9]]
    rows[1, :2] = np.nan, np.inf
    texts = ["=1+1", "<b>", 'é, "x"'], ["007", "", "NA"], ["-a", "b", "c"]
    original = Spectra(axis, rows, *texts, positions=[[0, 1], [-2.5, 1], [3, 1]])
    write(tmp_path / f"a{suffix}", original)
    copy = read(tmp_path / f"a{suffix}")
    for field in ("axis", "intensities", "labels", "groups", "names", "positions"):
        np.testing.assert_array_equal(getattr(copy, field), getattr(original, field))


@pytest.mark.parametrize("suffix", [".csv", ".h5"])
def test_convert_streams_unlike_files_into_the_table_that_read_gives(infer, tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("ramankit.infer.commands.convert.IN_MEMORY", 1)
    monkeypatch.setattr("ramankit.spectra.formats.renishaw.BLOCK_NUMBERS", 1)
    save(tmp_path / "in" / "a.txt", columns(AXIS[:200] - 50, Y[:200]))
    save_wdf(tmp_path / "in" / "b.wdf", AXIS, ROWS, [[0, 5], [1, 5], [0, 6]])
    write(tmp_path / "in" / "c.csv", Spectra(AXIS, ROWS, labels=["é", 'a, "b"', ""], positions=[1, 2, 3]))
    assert infer("convert", tmp_path / "in", "-o", tmp_path / f"out{suffix}")[0] == 0
    expected, converted = read(tmp_path / "in"), read(tmp_path / f"out{suffix}")
    for field in ("axis", "intensities", "labels", "positions"):
        np.testing.assert_array_equal(getattr(converted, field), getattr(expected, field))
    assert [name[-5:] for name in converted.names] == ["a.txt", *["b.wdf"] * 3, *["c.csv"] * 3]
    assert {path.name for path in tmp_path.iterdir()} == {"in", f"out{suffix}"}


def test_a_formula_is_written_as_text(tmp_path):
    write(tmp_path / "a.csv", Spectra(AXIS, Y, ["=1+1"]))
    assert "\n'=1+1," in (tmp_path / "a.csv").read_text(encoding="utf-8")
