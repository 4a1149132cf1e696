"""No column, row or cell of a table is dropped or reinterpreted in silence."""

import numpy as np
import pytest
from spectra_samples import AXIS, NM, PIXELS, ROWS, Y, assert_holds, columns, lines, save

from ramankit.errors import RamanError
from ramankit.spectra import read, stream

FULL_WIDTH = {code: code + 0xFEE0 for code in b"0123456789."}


@pytest.mark.parametrize(
    ("headings", "kept"),
    [
        ("Raw,Cooked", "Raw,Cooked"),
        ("Net 1,Rope 1,Bag 1", "Net 1,Rope 1,Bag 1"),
        ("Raw milk,Processed milk,Milk", "Raw milk,Processed milk,Milk"),
        ("Raw,Filtered,Boiled", "Raw,Filtered,Boiled"),
        ("Chocolate,Dark chocolate", "Chocolate,Dark chocolate"),
        ("HER2+,HER2-", "HER2+,HER2-"),
        ("Specimen,Control", "Specimen,Control"),
        ("good,average,average", "good,average,average"),
        ("Raw 1,Cooked 1,Background", "Raw 1,Cooked 1"),
        ("ABS 1,ABS 2", "ABS 1,ABS 2"),
        ("ALS 1,Control 1,1", "ALS 1,Control 1,1"),
        ("Raw,Processed", "Processed"),
        ("Original,Processed", "Processed"),
        ("PET original,PET (ALS corrected)", "PET (ALS corrected)"),
        ("Smoothed,Normalized", "Smoothed"),
        ("Intensity,Smoothed intensity", "Intensity"),
        ("Intensity (raw),Intensity (baseline corrected)", "Intensity (baseline corrected)"),
        ("Intensity (a.u.),Intensity (normalised)", "Intensity (a.u.)"),
        ("Dark subtracted,Baseline corrected", "Dark subtracted"),
        ("Intensity,SNR", "Intensity"),
        ("PET,PET_corrected,PS,PS_corrected", "PET_corrected,PS_corrected"),
        ("PET raw,PET processed", "PET processed"),
        ("Raw PET,Corrected PET", "Corrected PET"),
        ("PET 1,PET 1 SNV,PET 2,PET 2 baseline", "PET 1,PET 2"),
        ("PET mean,PET SD,PS mean,PS SD", "PET mean,PS mean"),
        ("PET,PS,Normalized", "PET,PS"),
        ("A,B,Average,Min,Max", "A,B"),
        ("A,B,Total", "A,B"),
        ("Mean,Min,Max", "Mean"),
        ("PET 1,PET 2,PET mean,PS 1", "PET 1,PET 2,PS 1"),
    ],
)
def test_every_column_is_read_or_named(told, tmp_path, headings, kept):
    names, kept = headings.split(","), kept.split(",")
    values = [Y + 10 * number for number in range(len(names))]
    spectra, messages = told(save(tmp_path / "a.csv", f"Raman shift,{headings}\n" + columns(AXIS, *values)))
    assert_holds(spectra, [row for name, row in zip(names, values, strict=True) if name in kept])
    assert [name for name in names if repr(name) not in messages] == kept


@pytest.mark.parametrize(
    "text",
    [
        "shift,A,B,C\n" + columns(AXIS, Y, Y),
        "shift,T1,T2,T3\n" + columns(AXIS, Y, Y, [""] * 300),
        "shift,Raw 1,Cooked 1,Raw 2\n" + columns(AXIS, Y, Y, [""] * 300),
    ],
    ids=["without separators", "named like a time", "named like a signal"],
)
def test_an_empty_last_sample_keeps_its_place(tmp_path, text):
    spectra = read(save(tmp_path / "a.csv", text))
    assert_holds(spectra, [Y, Y, Y * np.nan])
    assert spectra.names == text.split("\n")[0].split(",")[1:]


def wide(*rows, before=("label",), header=AXIS, separator=","):
    return lines([[*before, *header], *rows], separator)


@pytest.mark.parametrize(
    "units",
    [["", "µm", *["a.u."] * 300], ["", "µm", *[""] * 300], ["Units", "", *["-"] * 300], ["", "", "cm-1"], ["", "(mm)"]],
    ids=range(5),
)
def test_a_row_of_units_is_no_spectrum(told, tmp_path, units):
    text = wide(units, *(["A", 1, *row] for row in ROWS), before=("label", "x"))
    spectra, messages = told(save(tmp_path / "a.csv", text))
    assert_holds(spectra, ROWS)
    assert "units" in messages


def test_a_row_of_units_gives_the_unit_of_the_axis(tmp_path):
    path = save(tmp_path / "a.csv", wide(["", *["nm"] * 300], ["A", *Y], header=NM))
    with pytest.raises(RamanError, match="--laser"):
        read(path)
    assert_holds(read(path, laser=532))


GERMAN = [["A", *(f"{value:,.2f}".translate({44: 46, 46: 44}) for value in row)] for row in ROWS]
LABELLED = [["A", *row] for row in ROWS]
SAME = {
    "one shift in full-width digits": wide(*LABELLED, header=[str(AXIS[0]).translate(FULL_WIDTH), *AXIS[1:]]),
    "full-width digits in a column": columns([str(x).translate(FULL_WIDTH) for x in AXIS[:9]] + [*AXIS[9:]], *ROWS),
    "points above decimal commas": wide(*GERMAN, separator=";"),
    "three decimals above decimal commas": wide(*GERMAN, header=[f"X{x:.3f}" for x in AXIS], separator=";"),
    "MATLAB's variable names": wide(*LABELLED, header=[f"x{x}".replace(".", "_") for x in AXIS]),
    "a printed list in each row": wide(*([f"A,{row.tolist()}"] for row in ROWS)),
    "an unnamed last column of numbers": wide(*(["A", *row, 7] for row in ROWS)),
    "a last column with an empty heading": wide(*([*row, 7] for row in ROWS), before=(), header=[*AXIS, ""]),
    "shifts alone, and then a class number": wide(*([*row, 7] for row in ROWS), before=()),
    "dark counts in a row of their own": wide(
        *([name, *values] for row in ROWS for name, values in (("Raw", row + 5), ("Dark", Y), ("Processed", row))),
        before=("Wavenumber",),
    ),
    "two unnamed last columns": wide(*(["A", *row, "ok", "x"] for row in ROWS)),
}


@pytest.mark.parametrize("form", SAME)
def test_forms_of_the_same_table(tmp_path, form):
    assert_holds(read(save(tmp_path / "a.csv", SAME[form])), ROWS)


def test_numbers_in_labels_do_not_make_spaces_the_separator(tmp_path):
    labels = ["PS 5", "PS 10 um", "PE"]
    text = wide(*([label, *row] for label, row in zip(labels, ROWS, strict=True)), separator="\t")
    assert_holds(spectra := read(save(tmp_path / "a.txt", text)), ROWS)
    assert spectra.labels == labels


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (wide(["A", 5, "Ann", *Y], before=("label", "power", "operator")), "'power', 'operator'"),
        (wide(*LABELLED, header=[*AXIS[:9], "25O.1", *AXIS[10:]]), "'25O.1'"),
        (wide(*LABELLED, ["A", "12.5*", *Y[1:]]), "1 cell with no number for missing: '12.5*'"),
        (columns(AXIS, [*Y[:50], "OVER", *Y[51:]]), "'OVER'"),
        (columns([*AXIS[:50], "50O", *AXIS[51:]], Y), "'50O'"),
        (columns(AXIS, [*Y[:50], "1,2", *Y[51:]]), f"line '{AXIS[50]:g} ...'"),
        ("Shift,Counts\n200,about 900\n" + columns(AXIS, Y), "about 900"),
        (columns([*AXIS[:50], "", *AXIS[51:]], Y), "1 point with no shift"),
    ],
    ids=range(8),
)
def test_what_is_left_out_is_named(told, tmp_path, text, named):
    assert named in told(save(tmp_path / "a.csv", text))[1]


def test_a_remark_is_made_once_for_a_folder(told, tmp_path):
    for number in range(4):
        save(tmp_path / f"{number}.csv", "Shift,Processed,Dark\n" + columns(AXIS, Y, Y))
    first, rest = told(tmp_path)[1].splitlines()
    assert "0.csv: left out the column 'Dark'" in first
    assert "3 more files" in rest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (columns(1240 / NM, Y), "eV"),
        ("Energy,Counts\n" + columns(1240 / NM, Y), "eV"),
        ("Frequency (THz),Counts\n" + columns(AXIS / 33, Y), "THz"),
        (columns(NM / 1000, Y), "runs only from"),
        (lines([5 + n, *Y] for n in range(5)), "--axis FILE"),
        (lines([120 + 10 * n, *Y] for n in range(12)), "--axis FILE"),
        (lines([10 * n, *Y] for n in range(60)), "--axis FILE"),
        ("Wavenumber,Absorbance\n" + columns(AXIS, Y / 9000), "infrared"),
        ("cm-1,%T\n" + columns(AXIS, Y / 90), "infrared"),
        ("DATA TYPE\tINFRARED SPECTRUM\nXUNITS\t1/CM\nXYDATA\n" + columns(AXIS, Y, separator="\t"), "infrared"),
        ('[\n  {"shift": 200, "counts": 5},\n' + '  {"shift": 202, "counts": 7},\n' * 50 + "]", "JSON"),
        ('<?xml version="1.0"?>\n<data>\n' + columns(AXIS, Y) + "</data>", "XML"),
    ],
    ids=range(12),
)
def test_what_is_no_raman_spectrum_is_refused(tmp_path, text, message):
    with pytest.raises(RamanError, match=message):
        read(save(tmp_path / "a.txt", text))


def test_wave_heads_shifts_and_wavelengths_alike(tmp_path):
    for axis in (AXIS, NM):
        text = "#X\t\t#Wave\t\t#Intensity\n" + "".join(columns([x] * 300, axis, Y, separator="\t") for x in (1, 2))
        assert_holds(read(save(tmp_path / "a.txt", text), laser=532), [Y, Y])


CURVE = 200 + 6 * PIXELS - 0.004 * PIXELS**2
LINES = [20, 150, 210, 280]


@pytest.mark.parametrize(
    "calibration",
    [
        columns(LINES, CURVE[LINES]),
        "Raman shift,Pixel\n" + columns(CURVE[LINES], LINES),
        "pixel,x\n" + columns(LINES[:3], CURVE[LINES[:3]]),
        "pixel,shift\n" + columns(PIXELS[::5], CURVE[::5]),
    ],
    ids=range(4),
)
def test_a_calibration_is_fitted_through_a_few_points(tmp_path, calibration):
    spectra = read(save(tmp_path / "a.txt", columns(PIXELS, Y)), axis=save(tmp_path / "axis.csv", calibration))
    assert_holds(spectra, Y, CURVE)


@pytest.mark.parametrize(
    ("pixels", "shifts", "message"),
    [(LINES, CURVE[LINES] + [0, 90, 0, 0], "no smooth"), ([10, 20, 30], CURVE[[10, 20, 30]], "points from 10 to 30")],
)
def test_doubtful_calibration_points_are_refused(tmp_path, pixels, shifts, message):
    calibration = save(tmp_path / "axis.csv", "pixel,shift\n" + columns(pixels, shifts))
    with pytest.raises(RamanError, match=message):
        read(save(tmp_path / "a.txt", columns(PIXELS, Y)), axis=calibration)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp932", "ポリエチレン,ポリスチレン,ナイロン"),
        ("cp932", "石英,方解石"),
        ("cp932", "試料A,試料B"),
        ("cp1251", "Кварц,Кальцит"),
        ("cp1251", "полиэтилен,полистирол"),
        ("gbk", "聚乙烯,聚丙烯"),
        ("cp1252", "Améthyste,Béryl,Célestine"),
        ("cp1252", "Größe,Öl"),
        ("cp1252", "PS 5 µm,Teflon®,20 °C"),
        ("cp1252", "Crème,Rød,Algodão"),
        ("utf-8", "é,石英"),
        ("utf-16", "é,石英"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 600])
def test_labels_in_other_encodings(tmp_path, encoding, labels, plain_rows):
    labels = ["PE"] * plain_rows + labels.split(",")
    assert read(save(tmp_path / "a.csv", wide(*([label, *Y] for label in labels)), encoding)).labels == labels


@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_long_map_comes_in_blocks(tmp_path, separator, monkeypatch):
    monkeypatch.setattr("ramankit.spectra.tables.text.CHUNK", 2**20)
    monkeypatch.setattr("ramankit.spectra.tables.columns.MAX_NUMBERS", 2**20)
    places = [(float(n % 30), float(n // 30)) for n in range(1200)]
    points = [columns(AXIS[::-1], row[::-1], separator=separator).splitlines(keepends=True) for row in ROWS]
    text = "".join(
        f"{x}{separator}{y}{separator}".join(["", *points[number % 3]]) for number, (x, y) in enumerate(places)
    )
    path = save(tmp_path / "a.txt", separator.join(["#X", "#Y", "#Wave", "#Intensity\n"]) + text)
    assert max(map(len, stream(path))) < 500
    assert_holds(spectra := read(path), np.tile(ROWS, (400, 1)))
    np.testing.assert_array_equal(spectra.positions, places)
