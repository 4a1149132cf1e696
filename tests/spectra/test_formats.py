"""Binary formats and JCAMP-DX, from files made here."""

import gzip
import struct

import h5py
import numpy as np
import pytest
import xlsxwriter
from scipy.io import savemat
from spectra_samples import AXIS, NM, PIXELS, ROWS, Y, assert_holds, columns, lines, save, save_wdf, survives_damage

from ramankit.errors import RamanError
from ramankit.spectra import read, stored_axis, stream


def save_arrays(path, arrays):
    if path.suffix == ".npz":
        np.savez_compressed(path, **arrays)
    elif path.suffix == ".mat":
        savemat(
            path, {name: np.asarray(a, object) if np.asarray(a).dtype.kind == "S" else a for name, a in arrays.items()}
        )
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


def save_workbook(path, *sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return path


def save_spc(path, flags, exponent, body, count=1, unit=13, planes=0):
    header = struct.pack("<BBBbIddIB", flags, 0x4B, 0, exponent, len(AXIS), 1700, 205, count, unit).ljust(312, b"\0")
    path.write_bytes((header + struct.pack("<fIf", 2, planes, 5)).ljust(512, b"\0") + body)
    return path


def subheader(exponent=-128, points=0):
    return struct.pack("<xb14xI12x", exponent, points)


def jcamp(table, points, form="(X++(Y..Y))"):
    fields = f"XUNITS=1/CM\n##FIRSTX=100\n##LASTX={98 + 2 * points}\n##YFACTOR=0.5\n##NPOINTS={points}"
    return f"##TITLE=a\n##JCAMP-DX=4.24 $$ remark\n##{fields}\n##XYDATA={form}\n{table}\n##END=\n"


ARRAYS = {
    "named": {"wavenumbers": AXIS, "spectra": ROWS},
    "transposed": {"x": AXIS[::-1], "data": ROWS.T[::-1]},
    "scikit-learn": {"X": ROWS, "y": np.arange(3), "w": AXIS},
    "candidates": {
        "pixel": PIXELS,
        "wavelength": NM,
        "raman_shift": AXIS,
        "raw": ROWS + 1,
        "processed": ROWS,
        "dark": Y,
    },
    "nm": {"wavelength": NM, "counts": ROWS, "laser_nm": 532.0},
    "axis in the first row": {"table": np.vstack([AXIS, ROWS])},
    "axis in the first column": {"table": np.vstack([AXIS, ROWS]).T},
}


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".h5"])
class TestArrays:
    @pytest.mark.parametrize("layout", ARRAYS)
    def test_layouts(self, tmp_path, suffix, layout):
        assert_holds(read(save_arrays(tmp_path / f"a{suffix}", ARRAYS[layout])), ROWS)

    def test_labels_and_groups(self, tmp_path, suffix):
        arrays = ARRAYS["named"] | {"labels": np.array([b"PE", b"007", b"NA"]), "patient": np.array([1.0, 1, 2])}
        spectra = read(save_arrays(tmp_path / f"a{suffix}", arrays), group_column="patient")
        assert (spectra.labels, spectra.groups) == (["PE", "007", "NA"], ["1", "1", "2"])

    def test_other_arrays_are_named(self, told, tmp_path, suffix):
        messages = told(save_arrays(tmp_path / f"a{suffix}", ARRAYS["candidates"]))[1]
        assert "'raw'" in messages and "'dark'" in messages

    def test_an_axis_written_as_text(self, tmp_path, suffix):
        headings = np.array([b"label", *(f"{shift} cm-1".encode() for shift in AXIS)])
        spectra = read(save_arrays(tmp_path / f"a{suffix}", {"names": headings, "table": np.c_[[1, 1, 2], ROWS]}))
        assert_holds(spectra, ROWS)
        assert spectra.labels == ["1", "1", "2"]

    @pytest.mark.parametrize("first", [np.arange(5, 10), np.arange(100, 340, 20), np.arange(60) / 2])
    def test_a_rising_first_column_is_no_axis(self, tmp_path, suffix, first):
        with pytest.raises(RamanError, match="--axis FILE"):
            read(save_arrays(tmp_path / f"a{suffix}", {"matrix": np.c_[first, [Y] * len(first)]}))

    @pytest.mark.parametrize("vector", [{"id": np.arange(101, 151)}, {"x": np.arange(100, 350, 50)}])
    def test_ids_and_positions_are_no_axis(self, tmp_path, suffix, vector):
        (values,) = vector.values()
        with pytest.raises(RamanError, match="--axis FILE"):
            read(save_arrays(tmp_path / f"a{suffix}", vector | {"matrix": np.array([Y] * len(values))}))

    def test_a_cube_is_a_map(self, tmp_path, suffix):
        spectra = read(save_arrays(tmp_path / f"a{suffix}", {"shift": AXIS, "cube": np.stack([ROWS, ROWS + 1])}))
        assert_holds(spectra, [*ROWS, *ROWS + 1])
        assert spectra.positions[[1, 5]].tolist() == [[1, 0], [2, 1]]

    def test_ambiguity_names_the_option(self, tmp_path, suffix):
        path = save_arrays(tmp_path / f"a{suffix}", {"shift": AXIS, "first": ROWS + 1, "second": ROWS})
        with pytest.raises(RamanError, match="--intensity-column"):
            read(path)
        assert_holds(read(path, intensity_column="second"), ROWS)
        with pytest.raises(RamanError, match="--layout"):
            read(save_arrays(path, {"shift": AXIS, "data": np.tile(Y, (len(Y), 1))}))


def test_npy_with_its_axis_in_another_file(tmp_path):
    np.save(tmp_path / "a.npy", ROWS[:, ::-1])
    np.save(tmp_path / "axis.npy", AXIS[::-1])
    with pytest.raises(RamanError, match="--axis FILE"):
        read(tmp_path / "a.npy")
    assert_holds(read(tmp_path / "a.npy", axis=tmp_path / "axis.npy"), ROWS)
    assert stored_axis(tmp_path / "axis.npy").tolist() == AXIS[::-1].tolist()


def test_pickles_are_not_loaded(tmp_path):
    with pytest.raises(RamanError, match="Python objects"):
        read(save_arrays(tmp_path / "a.npz", ARRAYS["named"] | {"labels": np.array(["a", "b", None])}))


def test_hdf5_with_a_group_for_each_measurement(tmp_path):
    arrays = {f"{n}/{name}": values for n, row in enumerate(ROWS) for name, values in (("x", AXIS), ("y", row))}
    assert_holds(read(save_arrays(tmp_path / "a.h5", arrays)), ROWS)


def test_hdf5_units_are_heeded(tmp_path):
    with h5py.File(save_arrays(tmp_path / "a.h5", {"axis": NM, "data": ROWS}), "a") as file:
        file["axis"].attrs["units"] = "nm"
    with pytest.raises(RamanError, match="--laser"):
        read(tmp_path / "a.h5")


def test_matlab_structs_and_text(tmp_path):
    scans = np.array([(AXIS, row) for row in ROWS], [("shift", object), ("counts", object)])
    savemat(tmp_path / "a.mat", {"scans": scans}, do_compression=True)
    assert_holds(read(tmp_path / "a.mat"), ROWS)
    savemat(tmp_path / "b.mat", {"set": ARRAYS["named"] | {"label": ["PE", "Café", "PET"], "phase": 1j * Y}})
    assert read(tmp_path / "b.mat").labels == ["PE", "Café", "PET"]


def test_matlab_7_3(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({"wn": AXIS[:, None], "spectra": ROWS.T, "#refs#/a": np.array([[80], [69]], np.uint16)})
        file["#refs#/a"].attrs["MATLAB_class"] = np.bytes_("char")
        file["labels"] = np.array([[file["#refs#/a"].ref] * 3], h5py.ref_dtype)
        file["labels"].attrs["MATLAB_class"] = np.bytes_("cell")
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(128) + path.read_bytes()[128:])
    assert_holds(read(path), ROWS)
    assert read(path).labels == ["PE"] * 3


def test_workbook_with_notes_and_two_sheets_of_spectra(tmp_path):
    notes = [["Operator", "someone"], ["Power", 5], ["Time", 10]]
    wide = [["label", *AXIS], ["007", *ROWS[1]], [7, *ROWS[2]]]
    spectra = read(save_workbook(tmp_path / "a.xlsx", notes, [["Title"], ["shift", "a"], *np.c_[AXIS, Y]], wide))
    assert_holds(spectra, ROWS)
    assert spectra.labels == ["", "007", "7"]


def test_spc_with_short_integers_and_planes(tmp_path):
    row = np.arange(len(AXIS), dtype="<i2")
    spectra = read(save_spc(tmp_path / "a.spc", 1 | 4, 0, (subheader(17) + row.tobytes()) * 6, 6, planes=2))
    assert_holds(spectra, [2 * row[::-1]] * 6, np.linspace(205, 1700, len(AXIS)))
    assert spectra.positions.tolist() == [[0, 0], [2, 0], [4, 0], [0, 5], [2, 5], [4, 5]]


def test_spc_where_each_spectrum_has_its_axis(tmp_path):
    body = b"".join(subheader(points=len(row)) + np.array([NM, row], "<f4").tobytes() for row in ROWS)
    path = save_spc(tmp_path / "a.spc", 4 | 64 | 128, -128, body, 3, unit=3)
    with pytest.raises(RamanError, match="--laser"):
        read(path)
    assert_holds(read(path, laser=532), ROWS)


@pytest.mark.parametrize(
    "table",
    [
        "100 10 21 20 20 20\n110 -5 -4 -3",
        "100+10+2.1E+01+20+20+20-5-4-3",
        "100A0B1B0U\n110edc",
        "100A0J1j%T\n108B0k5JT",
        "100A0J1B0UeJT\n114c",
        "100A0J1B0UeJT\n114@",
        "100A0B1B0U\n110edc\n114@",
    ],
    ids=["plain", "packed", "squeezed", "differences", "mixed", "a zero check", "a zero check after values"],
)
def test_jcamp_forms(tmp_path, table):
    expected = np.array([10, 21, 20, 20, 20, -5, -4, -3]) / 2
    assert_holds(read(save(tmp_path / "a.jdx", jcamp(table, 8))), expected, np.arange(100, 116, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (jcamp("100 1 2 3", 8), "promises 8 points"),
        (jcamp("100A0J1\n102A0JT", 4), "check value"),
        (jcamp("100A0s99999999", 8), "limit"),
        (jcamp("100,1", 1, "(XY..XY)").replace("XYDATA", "PEAK TABLE"), "peak table"),
    ],
)
def test_jcamp_refusals(tmp_path, text, message):
    with pytest.raises(RamanError, match=message):
        read(save(tmp_path / "a.jdx", text))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: "".join(f"            {line}\r\n" for line in text.splitlines()).encode(),
        lambda text: text.encode("utf-16"),
    ],
    ids=["CR", "indented", "UTF-16"],
)
def test_jcamp_is_recognised_however_it_is_saved(tmp_path, resave):
    table = lines(([100 + 12 * n, *Y[6 * n : 6 * n + 6]] for n in range(50)), " ")
    (tmp_path / "a.dx").write_bytes(resave(jcamp(table, 300)))
    assert_holds(read(tmp_path / "a.dx"), Y / 2, 100 + 2 * PIXELS)


@pytest.mark.parametrize("record", ["DATA TYPE=INFRARED SPECTRUM", "DATATYPE=UV/VIS SPECTRUM", "YUNITS=KUBELKA-MUNK"])
def test_jcamp_of_other_techniques(told, tmp_path, record):
    raman = jcamp("100 1 2 3", 3)
    other = raman.replace("##XUNITS", f"##{record}\n##XUNITS")
    with pytest.raises(RamanError, match="not a Raman"):
        read(save(tmp_path / "a.jdx", other))
    spectra, messages = told(save(tmp_path / "a.jdx", other + raman))
    assert len(spectra) == 1 and record.split("=")[1] in messages
    assert len(read(save(tmp_path / "a.jdx", other.replace("1/CM", "RAMAN SHIFT")))) == 1


@pytest.mark.parametrize(
    ("technique", "x_kind", "y_kind", "scale", "is_raman"),
    [
        (4, 1, 0, 1, False),
        (5, 1, 2, 1, False),
        (0, 1, 128, 1, False),
        (0, 1, 3, 1, False),
        (0, 1, 2, 1e-4, False),
        (0, 1, 2, 1, True),
        (4, 13, 0, 1, True),
        (11, 1, 2, 1e-4, True),
    ],
)
def test_spc_of_other_techniques(tmp_path, technique, x_kind, y_kind, scale, is_raman):
    path = save_spc(tmp_path / "a.spc", 0, -128, subheader() + (Y * scale).astype("<f4").tobytes(), unit=x_kind)
    data = bytearray(path.read_bytes())
    data[2], data[29] = technique, y_kind
    path.write_bytes(data)
    if not is_raman:
        with pytest.raises(RamanError, match=r"infrared.*--unit cm-1"):
            read(path)
    assert len(read(path, unit=None if is_raman else "cm-1")) == 1


def test_spc_big_endian_and_old_with_several_spectra(tmp_path):
    axis, integers = np.linspace(205, 1700, 300), (ROWS - 1000).astype(int)
    header = struct.pack(">BBBbIddIB", 4, 0x4C, 0, 0, 300, 205, 1700, 3, 13).ljust(512, b"\0")
    (tmp_path / "a.spc").write_bytes(header + b"".join(subheader(32) + row.astype(">i4").tobytes() for row in integers))
    assert_holds(read(tmp_path / "a.spc"), integers, axis)
    header = struct.pack("<BBhfffB", 4, 0x4D, 0, 300, 205, 1700, 13).ljust(224, b"\0")
    halves = np.stack([integers >> 16, integers], axis=2).astype("<u2")
    (tmp_path / "a.spc").write_bytes(header + b"".join(subheader(32) + row.tobytes() for row in halves))
    assert_holds(read(tmp_path / "a.spc"), integers, axis)


@pytest.mark.parametrize("y_kind", [12, 15, 17, 20, 21, 26])
def test_omnic_infrared(tmp_path, y_kind):
    directory = struct.pack("<H8xHII6xHII6x", 2, 2, 336, 24, 3, 360, 4 * len(Y))
    for x_kind in (32, 1):
        description = struct.pack("<4xIIIff", len(Y), x_kind, y_kind, 3000, 400)
        data = b"Spectral Data File".ljust(294, b"\0") + directory + description + Y.astype("<f4").tobytes()
        (tmp_path / f"{x_kind}.spa").write_bytes(data)
    assert len(read(tmp_path / "32.spa")) == 1
    with pytest.raises(RamanError, match="infrared"):
        read(tmp_path / "1.spa")


def test_a_wdf_map_comes_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("ramankit.spectra.formats.renishaw.BLOCK_NUMBERS", 2 * len(AXIS))
    path = save_wdf(tmp_path / "a.wdf", AXIS[::-1], ROWS[:, ::-1], places := [[0, 5], [1, 5], [0, 6]])
    assert list(map(len, stream(path))) == [2, 1]
    assert_holds(read(path), ROWS)
    assert read(path).positions.tolist() == places


def matlab_object(name, kind):
    """A variable of class string, table or datetime, as MATLAB writes it."""

    def element(code, content):
        return struct.pack("<II", code, len(content)) + content + bytes(-len(content) % 8)

    reference = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<II", 6, 1)) + element(1, b"")
    reference += element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
    return element(14, element(6, struct.pack("<II", 17, 0)) + texts + element(14, reference))


@pytest.mark.parametrize("kind", ["string", "table", "datetime"])
def test_matlab_objects_are_named_and_passed_over(told, tmp_path, kind):
    path = save_arrays(tmp_path / "a.mat", ARRAYS["named"])
    data = path.read_bytes()
    path.write_bytes(data + matlab_object("sample", kind))
    spectra, messages = told(path)
    assert_holds(spectra, ROWS)
    assert f"'sample' (a MATLAB {kind} is not read" in messages
    path.write_bytes(data[:128] + matlab_object("sample", kind))
    with pytest.raises(RamanError, match=f"MATLAB {kind} is not read"):
        read(path)


def test_matlab_7_3_text_and_objects(told, tmp_path):
    arrays = {"wn": AXIS, "spectra": ROWS.T, "labels": np.array([[80] * 3, [69, 80, 32]], "u2"), "group": PIXELS[:3]}
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(arrays)
        file["labels"].attrs["MATLAB_class"] = np.bytes_("char")
        file["group"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
    spectra, messages = told(tmp_path / "a.h5")
    assert (spectra.labels, spectra.groups) == (["PE", "PP", "P"], None)
    assert "'group'" in messages


def test_every_sheet_is_read_or_named(told, tmp_path):
    in_nm = [["Wavelength", "Counts"], *np.c_[NM, Y]]
    path = save_workbook(tmp_path / "a.xlsx", in_nm, np.c_[AXIS, Y], [], [["Operator", "someone"]], np.c_[AXIS, Y])
    spectra, messages = told(path)
    assert_holds(spectra, [Y, Y])
    assert [number for number in range(1, 6) if f"'Sheet{number}'" in messages] == [1, 4]
    assert "--laser" in messages
    assert len(read(path, laser=532)) == 3


def test_metrohm(tmp_path):
    text = f'"Name","a"\n"Firstwavenumber","400"\n"LastWavenumber","699"\n"Intensities","{lines([Y]).strip()}"\n'
    assert_holds(read(save(tmp_path / "a.csv", text)), Y, 400 + PIXELS)


def save_packed(path):
    path.write_bytes(gzip.compress(columns(AXIS, Y).encode()))
    return path


SAMPLES = {
    "a.txt": lambda path: save(path, "Shift;Counts\n" + columns(AXIS, Y, separator=";")),
    "a.csv": lambda path: save(path, lines([["label", *AXIS], ["A", *Y]])),
    "a.txt.gz": save_packed,
    "a.jdx": lambda path: save(path, jcamp("100A0J1j%T\n108B0k5JT", 8)),
    "a.xlsx": lambda path: save_workbook(path, np.c_[AXIS, Y]),
    "a.spc": lambda path: save_spc(path, 0, -128, subheader() + Y.astype("<f4").tobytes()),
    "a.wdf": lambda path: save_wdf(path, AXIS, ROWS, ROWS[:, :2]),
    "a.npy": lambda path: np.save(path, [AXIS, Y]) or path,
    **{f"a{suffix}": lambda path: save_arrays(path, ARRAYS["named"]) for suffix in (".npz", ".mat", ".h5")},
}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files_give_spectra_or_a_reason(tmp_path, name):
    survives_damage(SAMPLES[name](tmp_path / name), tmp_path)
