"""Layouts of text, and the ways people save them."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spectra_samples import AXIS, NM, PIXELS, ROWS, Y, assert_holds, columns, lines, save

from ramankit.errors import RamanError
from ramankit.spectra import read, resample, stored_axis, stream

DARK = ROWS[1] / 10
BLANK, NAN = [""] * len(AXIS), Y * np.nan
TWO = columns(AXIS, Y)
TABS = TWO.replace(",", "\t")
WIDE = lines([["label", *AXIS], *([label, *row] for label, row in zip("ABC", ROWS, strict=True))])
PLACES = [(0.0, 5.0), (1.5, 5.0), (0.0, 6.5)]
LONG = lines((*place, *point) for place, row in zip(PLACES, ROWS, strict=True) for point in zip(AXIS, row, strict=True))
OCEAN = ">>>>>Begin Spectral Data<<<<<\n{}>>>>>End Spectral Data<<<<<\n"


def fixed(values):
    return [f"{value:.2f}" for value in values]


ONE = {
    "bare": TWO,
    "headed": "Raman shift (cm⁻¹),Intensity (a.u.)\n" + TWO,
    "x and y": "x,y\n" + TWO,
    "descending": columns(AXIS[::-1], Y[::-1]),
    "intensity first": "Intensity,Wavenumber\n" + columns(Y, AXIS),
    "aligned with spaces": "Raman shift   Intensity\n"
    + "".join(f"{x:12.2f}{y:12.2f}\n" for x, y in zip(AXIS, Y, strict=True)),
    "row numbers": ",shift,counts\n" + columns(PIXELS, AXIS, Y),
    "unnamed pixels": columns(PIXELS, AXIS, Y),
    "from R": '"wn" "int"\n' + columns([f'"{n + 1}"' for n in PIXELS], AXIS, Y, separator=" "),
    "RRUFF": "##NAMES=Quartz\n##RRUFFID=R1\n##RAMAN WAVELENGTH=514\n" + TWO.replace(",", ", ") + "##END=\n\n\n",
    "settings above": "LaserWavelength_nm\t785\nExposure_ms\t100\nTags\t\n" + TABS,
    "laser just above": "Wavelength,785\n" + TWO,
    "title": "Taken with a long wavelength filter\n" + TWO,
    "counts above": "PE SPECTRUM\n300\n1 0.5\n#DATA\n" + TWO.replace(",", " "),
    "JASCO": "TITLE\t\nXUNITS\t1/CM\nNPOINTS\t300\nXYDATA\n" + TABS + "\n[Comments]\nEx. wavelength\t532 nm\n",
    "settings below": TWO + "\nDate and Time: today\nExposure Time (secs): 1\nPixels,1024\n",
    "Ocean shifts": "XAxis mode: Raman Shifts\n" + OCEAN.format(TABS),
    "nm with laser": "#Laser (nm)=\t532\n#AxisUnit[1]=nm\n" + columns(NM, Y, separator="\t"),
    "absolute with laser": "Excitation: 532 nm\nWavenumber,Counts\n" + columns(1e7 / NM, Y),
    "Avantes": "Laser [nm]: 532\nWave ;Sample ;Dark ;Reference\n[nm] ;[counts] ;[counts] ;[counts]\n\n"
    + columns(NM, Y, DARK, DARK, separator=";"),
    "candidates": "Pixel,Wavelength,Wavenumber,Raman Shift,Dark,Raw,Dark Subtracted\n"
    + columns(PIXELS, NM, 1e7 / NM, AXIS, DARK, Y + DARK, Y),
    "processed left empty": "Pixel,Wavenumber,Processed,Raw\n" + columns(PIXELS, AXIS, Y * 0, Y),
    "error bars": "Shift,Mean,SD\n" + columns(AXIS, Y, DARK),
    "remarks": "Shift,Intensity,Remark\n" + columns(AXIS, Y, ["" if n % 50 else "peak" for n in PIXELS]),
    "shuffled": "Raman shift,Intensity\n" + lines(np.random.default_rng(0).permutation(np.c_[AXIS, Y])),
    "commas for both": columns(fixed(AXIS), fixed(Y)).replace(".", ","),
    "thousands commas": columns([f'"{x:,.2f}"' for x in AXIS], [f'"{y:,.2f}"' for y in Y]),
    "thousands points": columns(*([f"{v:,.2f}" for v in c] for c in (AXIS, Y)), separator=";").translate(
        {44: 46, 46: 44}
    ),
    "zero in the corner": "0,0\n" + TWO,
    "two rows": lines([AXIS, Y]),
    "two named rows": lines([["Wavenumber", *AXIS], ["Intensity", *Y]]),
}
THREE = {
    "wide": WIDE,
    "wide, label last": lines([[*AXIS, "Label "], *([*row, "A"] for row in ROWS)]),
    "wide with an index": lines([["", "label", "power", *AXIS], *([n, "A", 5, *row] for n, row in enumerate(ROWS))]),
    "wide from R": lines([[f'"X{x}"' for x in AXIS], *([f'"{n}"', *row] for n, row in enumerate(ROWS, 1))]),
    "wide with units": lines([["id", *(f"{x} cm-1" for x in AXIS)], *([n, *row] for n, row in enumerate(ROWS))]),
    "wide, joined": "".join(WIDE.splitlines(keepends=True)[n] for n in (0, 1, 0, 2, 3)),
    "wide with a footer": WIDE + "\nExported by,someone\n",
    "wide with a total": WIDE + lines([["Total", *ROWS.sum(0)]]),
    "wide with statistics": WIDE
    + lines([[], ["Mean:", *ROWS.mean(0)], ["St. dev.", *ROWS.std(0)], ["Exported today"]]),
    "map with a sum": lines([["x", *AXIS], *([n, *row] for n, row in enumerate(ROWS)), ["SUM", *ROWS.sum(0)]]),
    "matrix with an average": lines([AXIS, *ROWS, ["Average", *ROWS.mean(0)[1:]]]),
    "wide, pixels first": lines([["Pixel", *PIXELS], ["Wavenumber", *AXIS], *(["s", *row] for row in ROWS)]),
    "wide, nm too": lines([["Wavelength", *NM], ["Raman shift", *AXIS], *(["s", *row] for row in ROWS)]),
    "matrix from NumPy": "# " + lines([AXIS, *ROWS]),
    "matrix": lines([AXIS, *ROWS]),
    "map": lines([["", "", *AXIS], *([*place, *row] for place, row in zip(PLACES, ROWS, strict=True))], "\t"),
    "map with zeros": lines([[0, 0, *AXIS], *([*place, *row] for place, row in zip(PLACES, ROWS, strict=True))]),
    "columns": columns(AXIS, *ROWS),
    "named columns": "Wavenumber,Reference,Dark chocolate,PS 785 nm\n" + columns(AXIS, *ROWS),
    "samples": "x,Sample 1,Sample 2,Blank\n" + columns(AXIS, *ROWS),
    "spaced, with remarks": "shift,A,,shift,B,,shift,C,Remarks\n"
    + columns(AXIS, ROWS[0], BLANK, AXIS, ROWS[1], BLANK, AXIS, ROWS[2], BLANK),
    "lettered": "Wavenumber,Intensity A,Intensity B,Intensity C,Comment\n" + columns(AXIS, *ROWS, ["ok"] * 300),
    "timed": "Wavenumber,Time 0,Time 10,Time 20\n" + columns(AXIS, *ROWS),
    "times": ",0,10,20\n" + columns(AXIS, *ROWS),
    "concentrations": "Raman shift,100,200,400\n" + columns(AXIS, *ROWS),
    "pairs": columns(AXIS, ROWS[0], AXIS, ROWS[1], AXIS, ROWS[2]),
    "named pairs": "shift,A,shift,B,shift,C\n" + columns(AXIS, ROWS[0], AXIS, ROWS[1], AXIS, ROWS[2]),
    "stacked": "".join(f"[Spectrum]\nTitle = s\n{columns(AXIS, row)}\n" for row in ROWS),
    "long": "X,Y,Shift,Intensity\n" + LONG,
    "long, bare": LONG,
    "long in time": "#Time\t\t#Wave\t\t#Intensity\n"
    + "".join(columns([t] * 300, AXIS[::-1], row[::-1], separator="\t") for t, row in enumerate(ROWS)),
    "long by name": "sample,label,wavenumber,value\n"
    + "".join(columns([f"s{n}"] * 300, ["007"] * 300, AXIS, row) for n, row in enumerate(ROWS)),
    "long by shift": "id,wavenumber,value\n" + lines((n, x, ROWS[n, i]) for i, x in enumerate(AXIS) for n in range(3)),
}


@pytest.mark.parametrize("layout", ONE)
def test_one_spectrum(tmp_path, layout):
    assert_holds(read(save(tmp_path / "a.txt", ONE[layout])))


@pytest.mark.parametrize("layout", THREE)
def test_several_spectra(tmp_path, layout):
    assert_holds(read(save(tmp_path / "a.txt", THREE[layout])), ROWS)


@pytest.mark.parametrize("layout", ["map", "map with zeros", "long", "long, bare"])
def test_positions(tmp_path, layout):
    np.testing.assert_array_equal(read(save(tmp_path / "a.txt", THREE[layout])).positions, PLACES)


def test_the_better_axis_wins_over_a_heading_in_the_corner(tmp_path):
    text = lines([["Raman shift", *AXIS], *([2.5 * n, *Y] for n in range(40))])
    assert_holds(read(save(tmp_path / "a.txt", text)), [Y] * 40)


def test_an_index_is_no_position(tmp_path):
    assert read(save(tmp_path / "a.txt", THREE["wide with an index"])).positions is None


def test_long_form_keeps_names_and_labels_as_text(tmp_path):
    spectra = read(save(tmp_path / "a.txt", THREE["long by name"]))
    assert (spectra.names, spectra.labels) == (["s0", "s1", "s2"], ["007"] * 3)


def test_a_row_of_labels_above_columns(tmp_path):
    spectra = read(save(tmp_path / "a.csv", "label,PE,PE,PP\nshift,a,b,c\n" + columns(AXIS, *ROWS)))
    assert (spectra.labels, spectra.names) == (["PE", "PE", "PP"], ["a", "b", "c"])
    spectra = read(save(tmp_path / "a.csv", "label,PE,PE,PP\ngroup,1,2,3\n" + columns(AXIS, *ROWS)))
    assert (spectra.labels, spectra.groups) == (["PE", "PE", "PP"], ["1", "2", "3"])


RESAVED = {
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "German Excel": lambda text: ("sep=;\n" + text.replace(",", ";").replace(".", ",")).replace("\n", "\r\n").encode(),
    "spaces after commas": lambda text: text.replace(",", ", ").encode(),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "Windows title": lambda text: f"Messung bei 20 °C, Größe 5 µm\n\n{text}".encode("cp1252", "replace"),
    "upper case": lambda text: text.upper().encode(),
    "blank rows": lambda text: text.replace("\n", "\n\n", 2).encode() + b",,\n \n",
    "trailing commas": lambda text: text.replace("\n", ",\n").encode(),
    "quoted": lambda text: lines([f'"{cell}"' for cell in line.split(",")] for line in text.splitlines()).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("form", RESAVED)
def test_resaved_forms_read_the_same(tmp_path, form):
    layouts = [ONE[name] for name in ("bare", "headed", "candidates", "two rows")]
    layouts += [THREE[name] for name in ("wide", "named columns", "pairs", "long", "long by name", "map with zeros")]
    for text in [*layouts, THREE["wide with statistics"]]:
        clean = read(save(tmp_path / "clean.csv", text))
        (tmp_path / "resaved.csv").write_bytes(RESAVED[form](text))
        resaved = read(tmp_path / "resaved.csv")
        assert_holds(resaved, clean.intensities)
        assert resaved.labels == clean.labels
        np.testing.assert_array_equal(resaved.positions, clean.positions)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 40),
    points=st.integers(33, 90),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    layout=st.sampled_from(["rows", "columns", "long"]),
    direction=st.sampled_from([1, -1]),
    form=st.sampled_from(["{:.6e}", "{:.2f}", "{:.3f}", "{:.0f}", "{!r}"]),
    headed=st.booleans(),
)
def test_generated_tables_round_trip(tmp_path_factory, seed, count, points, marks, layout, direction, form, headed):
    random = np.random.default_rng(seed)
    axis = (random.uniform(-50, 900) + np.cumsum(random.uniform(5, 6, points)))[::direction]
    cells = np.array(
        [
            [form.format(value) for value in row]
            for row in np.vstack([axis, random.normal(500, 900, (count, points))]).tolist()
        ]
    )
    if layout == "rows":
        table = [["label" if n == 0 else "NA", *row] for n, row in enumerate(cells)] if headed else cells
    elif layout == "columns":
        table = [["shift", *(f"s{n}" for n in range(count))]] * headed + list(cells.T)
    else:
        table = [["time", "shift", "counts"]] * headed
        table += [(n, *point) for n, row in enumerate(cells[1:]) for point in zip(cells[0], row, strict=True)]
    path = save(tmp_path_factory.getbasetemp() / "generated.txt", lines(table, marks[0]).replace(".", marks[1]))
    values = cells.astype(float)[:, ::direction]
    assert_holds(read(path), values[1:], values[0])


SERIES = lines([["", *AXIS], *([150 + 5 * n, *Y] for n in range(40))])
REFUSED = [
    ("Wavelength (nm),Counts\n" + columns(NM, Y), "--laser NM", {"laser": 532}),
    (OCEAN.format(columns(NM, Y)), "--laser NM", {"laser": 532}),
    (lines([[f"{nm} nm" for nm in NM], Y]), "--laser NM", {"laser": 532}),
    (columns(1e7 / NM, Y), "absolute wavenumber.*--laser NM", {"laser": 532}),
    ("Wavelength,Counts\n" + columns(AXIS - 200, Y), "--unit cm-1", None),
    ("Energy (eV),Counts\n" + columns(1240 / NM, Y), "in eV", None),
    (columns(NM, AXIS, Y), "--shift-column", {"shift_column": "2", "intensity_column": "3"}),
    (SERIES, "--layout", {"layout": "rows"}),
    ("200\t1,234\n201\t999\n202\t1,100\n", "--decimal", None),
    (TWO + f"{AXIS.sum()},{Y.sum()}\n", "far past any Raman shift", None),
    ("Wavelength,Counts\n530,n.d.\n" + columns(NM, Y), "--laser NM", {"laser": 532}),
    ("", "empty", None),
    ("Some notes\non two lines\n", "no table", None),
    ("label,200,202,204\n", "no intensities", None),
    ("##FILETYPE=Infrared Processed\n" + TWO, "infrared", None),
]


@pytest.mark.parametrize(("text", "message", "remedy"), REFUSED, ids=[message for _, message, _ in REFUSED])
def test_refusals_name_the_file_and_the_remedy(tmp_path, text, message, remedy):
    path = save(tmp_path / "a.txt", text)
    with pytest.raises(RamanError, match=f"a.txt: .*{message}"):
        read(path)
    if remedy:
        assert_holds(read(path, **remedy).take([0]))


def test_laser_converts_an_unmarked_axis_only_where_it_could_be_nm(tmp_path):
    assert_holds(read(save(tmp_path / "nm.txt", columns(NM, Y)), laser=532))
    assert_holds(read(save(tmp_path / "shift.txt", TWO), laser=532))


@pytest.mark.parametrize(
    "text",
    [
        columns(PIXELS, Y),
        columns(PIXELS[::-1] + 1, Y[::-1]),
        columns(Y),
        "counts\n" + columns(Y),
        lines([Y]),
        lines([["label", *(f"px{n}" for n in PIXELS)], ["A", *Y]]),
    ],
    ids=range(6),
)
@pytest.mark.parametrize(
    "calibration",
    [columns(AXIS), lines([AXIS]), columns(PIXELS, AXIS), "Pixel,Shift\n" + columns(PIXELS, AXIS)],
    ids=range(4),
)
def test_pixels_need_a_calibration(tmp_path, text, calibration):
    path = save(tmp_path / "a.txt", text)
    with pytest.raises(RamanError, match="--axis FILE"):
        read(path)
    assert_holds(read(path, axis=save(tmp_path / "axis.txt", calibration)))
    assert stored_axis(tmp_path / "axis.txt").tolist() == AXIS.tolist()


def test_a_calibration_of_another_length_is_refused(tmp_path):
    with pytest.raises(RamanError, match=r"200 points.*300"):
        read(save(tmp_path / "a.txt", columns(PIXELS[:200], Y[:200])), axis=save(tmp_path / "axis.txt", columns(AXIS)))


@pytest.mark.parametrize("repeats", [1, 700])  # The larger is parsed by pyarrow, in several blocks.
@pytest.mark.parametrize("bad", ["B,1,2,3", "garbage", WIDE.splitlines()[2] + ",9"], ids=["short", "text", "long"])
def test_a_bad_row_costs_only_that_row(tmp_path, repeats, bad):
    header, body = WIDE.split("\n", 1)
    parts = list(stream(save(tmp_path / "a.csv", f"{header}\n{body}{bad}\n{body * repeats}")))
    reasons = {
        part.first_index + row: reason for part in parts for row, reason in enumerate(resample(part, AXIS)[1]) if reason
    }
    assert list(reasons) == [3]
    assert "cells" in reasons[3]
    assert sum(map(len, parts)) == 4 + 3 * repeats
    assert_holds(parts[-1].take([-1]), ROWS[-1])


@pytest.mark.parametrize(
    "text",
    [
        "shift,A,B,C\n" + columns(AXIS, Y, BLANK, Y),
        "shift,Sample 1,Sample 2,Sample 3\n" + columns(AXIS, Y, BLANK, Y),
        "label,A,B,B\n" + columns(AXIS, Y, BLANK, Y),
        "shift,A,shift,B,shift,C\n" + columns(AXIS, Y, BLANK, BLANK, AXIS, Y),
        columns(AXIS, Y, NAN, Y),
        lines([AXIS, Y, NAN, BLANK, Y]),
        lines([AXIS, Y, NAN, BLANK, *[Y] * 2000]),
    ],
    ids=range(7),
)
def test_an_empty_spectrum_keeps_its_place(tmp_path, text):
    reasons = [reason for part in stream(save(tmp_path / "a.csv", text)) for reason in resample(part, AXIS)[1]]
    assert [index for index, reason in enumerate(reasons) if reason] == [1]
    assert "no values" in reasons[1] and len(reasons) > 2


def test_blank_rows_are_no_spectra_in_a_large_table(tmp_path):
    header, body = WIDE.split("\n", 1)
    assert len(read(save(tmp_path / "a.csv", f"{header}\n{body * 700}{',' * len(AXIS)}\n{body}"))) == 3 * 701


@pytest.mark.parametrize("repeats", [1, 500])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_labels_stay_text(tmp_path, repeats, encoding):
    labels = ["007", "NA", "1e3", "PE®", "a, b", "#1"] * repeats
    text = lines([["Class", "Patient", *AXIS], *([f'"{label}"', "01", *Y] for label in labels)])
    spectra = read(save(tmp_path / "a.csv", text, encoding), label_column="class", group_column="patient")
    assert (spectra.labels, spectra.groups) == (labels, ["01"] * len(labels))


@pytest.mark.parametrize("repeats", [1, 700])
def test_a_total_is_passed_over_with_a_message(tmp_path, repeats, caplog):
    header, body = WIDE.split("\n", 1)
    path = save(tmp_path / "a.csv", f"{header}\n{body * repeats}{lines([['Total', *ROWS.sum(0)]])}")
    with caplog.at_level("INFO"):
        assert read(path).labels == list("ABC") * repeats
    assert caplog.messages == [f"{path}: passed over the rows that sum up the table: total"]


@pytest.mark.parametrize(
    "labels",
    [["Average", *["good"] * 700, "average"], ["Shell", "Total", "Total"], ["A", "Mean", "B"], ["Mean"], ["A", "std"]],
)
def test_a_class_may_be_named_like_a_summary(tmp_path, labels):
    assert read(save(tmp_path / "a.csv", lines([["label", *AXIS], *([name, *Y] for name in labels)]))).labels == labels


def test_a_named_column_must_exist(tmp_path):
    with pytest.raises(RamanError, match="no column 'patient'"):
        read(save(tmp_path / "a.csv", WIDE), group_column="patient")


def test_spectra_side_by_side_may_differ_in_axis_and_length(tmp_path):
    short = [[*values[:200], *[""] * 100] for values in (AXIS + 1, ROWS[1])]
    first, second = stream(save(tmp_path / "a.csv", columns(AXIS, Y, *short)))
    assert_holds(first)
    assert_holds(second, ROWS[1, :200], AXIS[:200] + 1)
    assert second.first_index == 1
