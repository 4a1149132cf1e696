"""Grouping by patient, specimen and the like, and labels that are no classes."""

import numpy as np
import pytest
from spectra_samples import AXIS, PIXELS, Y, columns, lines, save

from ramankit.spectra import read


def wide(folder, table):
    rows = zip(*table.values(), strict=True)
    return save(folder / "a.csv", lines([[*table, *AXIS], *([*row, *Y] for row in rows)]))


def side_by_side(folder, table):
    above = lines([heading, *cells] for heading, cells in table.items())
    return save(folder / "a.csv", above + columns(AXIS, *[Y] * 6))


def long_form(folder, table):
    rows = ([*row, *point] for row in zip(*table.values(), strict=True) for point in zip(AXIS, Y, strict=True))
    return save(folder / "a.csv", lines([[*table, "shift", "intensity"], *rows]))


def arrays(folder, table):
    np.savez(folder / "a.npz", shift=AXIS, spectra=[Y] * 6, **table)
    return folder / "a.npz"


def manifest(folder, table):
    files = [save(folder / f"{number}.txt", columns(AXIS, Y)).name for number in range(6)]
    return save(folder / "manifest.csv", lines([["file", *table], *zip(files, *table.values(), strict=True)]))


LABELS, PEOPLE, NUMBERS = list("AAAABB"), list("ppqqrr"), [1, 2, 1, 2, 1, 1]


@pytest.mark.parametrize("layout", [wide, side_by_side, long_form, arrays, manifest])
@pytest.mark.parametrize(
    ("table", "options", "chosen", "is_told"),
    [
        ({"patient": PEOPLE}, {}, "patient", True),
        ({"SubjectID": NUMBERS}, {}, "SubjectID", True),
        ({"specimen": NUMBERS, "Donor no.": PEOPLE}, {}, "Donor no.", True),
        ({"sample_id": PEOPLE}, {}, "sample_id", True),
        ({"patient": PEOPLE, "group": NUMBERS}, {}, "group", False),
        ({"patient": PEOPLE, "specimen": NUMBERS}, {"group_column": "specimen"}, "specimen", False),
    ],
    ids=range(6),
)
def test_groups(told, tmp_path, layout, table, options, chosen, is_told):
    spectra, messages = told(layout(tmp_path, {"label": LABELS} | table), **options)
    assert (spectra.labels, spectra.groups) == (LABELS, list(map(str, table[chosen])))
    assert messages.count(f"grouped the spectra by {chosen!r}") == is_told


@pytest.mark.parametrize("table", [{"sample": list("abcdef")}, {"patient age": NUMBERS}, {"patient": [""] * 6}])
def test_columns_that_are_no_groups(tmp_path, table):
    assert read(wide(tmp_path, {"label": LABELS} | table)).groups is None


TIMES = [f"10:3{n}:00 WP-1" for n in range(6)]


@pytest.mark.parametrize("layout", [wide, side_by_side])
def test_clock_times_do_not_overrule_the_class_folder(tmp_path, layout):
    path = layout(tmp_path / "PET", {"Label": TIMES})
    assert (read(tmp_path).labels, read(tmp_path).names) == (["PET"] * 6, TIMES)
    assert read(path, label_column="Label").labels == TIMES


def test_ratios_are_no_clock_times(tmp_path):
    assert read(wide(tmp_path, {"label": ["10-20-30", "10_20_40"]})).labels == ["10-20-30", "10_20_40"]


@pytest.mark.parametrize("label", ["11_14_56 WP-1", "bottle 2"])
def test_an_instrument_s_label_for_one_spectrum_does_not_overrule_the_folder(tmp_path, label):
    header = f"ENLIGHTEN Version,4\nLabel,{label}\n\nPixel,Wavenumber,Processed\n"
    save(tmp_path / "PET" / "a.csv", header + columns(PIXELS, AXIS, Y))
    assert read(tmp_path).labels == ["PET"]
