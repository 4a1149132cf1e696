"""Checks against a claimed identity, verdicts by group, particles and workbooks."""

import csv
import hashlib
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from python_calamine import CalamineWorkbook
from scipy import ndimage

from ramankit import __version__
from ramankit.errors import UsageError
from ramankit.infer import (
    Classifier,
    Prediction,
    Predictions,
    check,
    find_particles,
    verdicts_by,
    workbook,
    write_workbook,
)
from ramankit.infer.predictions import Component
from ramankit.rules import Cause
from ramankit.spectra import Spectra, read, write

ANSWERS = {
    "E": {"status": "ok", "label": "PE", "best_match": "PE", "confidence": 0.9},
    "P": {"status": "ok", "label": "PP", "best_match": "PP", "confidence": 0.8},
    "m": {"status": "mixture", "cause": "mixture", "components": (Component("PP", 0.6), Component("PE", 0.4))},
    "?": {"status": "unknown", "cause": "foreign", "best_match": "PE", "confidence": 0.99},
    "a": {"status": "unknown", "cause": "ambiguous", "best_match": "PE", "confidence": 0.5},
    "s": {"status": "unknown", "cause": "saturated", "best_match": "PP", "confidence": 0.99},
    ".": {"status": "unknown", "cause": "no_signal", "best_match": "PP", "confidence": 0.99},
    "x": {"status": "invalid", "cause": "unreadable"},
}
PICTURE = ["EE......P.", "EE.....PP.", "..E.??....", "x...??..mm", "PPEE......"]


def answers(codes, source="a.csv", positions=None, **fields):
    return [
        Prediction(
            source, n, reason=ANSWERS[code].get("cause", ""), position=tuple(position), **ANSWERS[code], **fields
        )
        for n, (code, position) in enumerate(zip(codes, positions or [()] * len(codes), strict=True))
    ]


def mapped(picture=PICTURE, move=lambda x, y: (100 + 2.0 * x, -5.0 * y), **fields):
    places = [move(x, y) for y, row in enumerate(picture) for x in range(len(row))]
    return answers("".join(picture), positions=places, **fields)


def sheets(path):
    book = CalamineWorkbook.from_path(path)
    tables = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    return {name: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for name, rows in tables.items()}


@pytest.fixture(scope="module")
def known(model, samples):
    """The samples that the model answers rightly, by label."""
    spectra = read(samples)
    labels = np.array([answer.label for answer in Classifier(model).predict(spectra)])
    return {name: replace(spectra[(labels == name) & (labels == spectra.labels)], groups=None) for name in ("PE", "PP")}


@pytest.fixture
def filter_map(known, tmp_path):
    """A map at 2 x 5 units a pixel, of two PE particles and one of PP among flat spectra."""
    picture = ["EE...", "EE..P", ".....", "E...."]
    rows = {"E": known["PE"].intensities[0], "P": known["PP"].intensities[0], ".": 0 * known["PE"].intensities[0]}
    places = [(2 * x, 5 * y) for y in range(4) for x in range(5)]
    write(tmp_path / "map.csv", Spectra(known["PE"].axis, [rows[code] for code in "".join(picture)], positions=places))
    return tmp_path / "map.csv"


def test_only_the_expected_label_passes():
    results = check(answers("EPm?as.x"), "PE")
    assert [result for result, _ in results] == ["pass", *["fail"] * 3, *["inconclusive"] * 4]
    assert results[1].reason == "is PP, not PE" and all(reason for _, reason in results[1:])


def test_a_close_call_between_two_others_fails():
    probabilities = np.array([[0.5, 0.499, 0.001]], np.float32)
    outputs = {"cause": np.array([Cause.AMBIGUOUS])}
    close = Predictions(
        Spectra([1, 2], [1, 2]), ["A", "B", "C"], probabilities, np.array([-1]), np.ones(1), [""], outputs
    )
    assert [check(close, label)[0].result for label in "abc"] == ["inconclusive", "inconclusive", "fail"]


def test_expect_sets_the_exit_status(model, known, tmp_path, infer):
    for name, spectra in known.items():
        write(tmp_path / f"{name}.csv", spectra)
    pe, pp, options = tmp_path / "PE.csv", tmp_path / "PP.csv", ("--model", model, "--expect")
    status, out, _ = infer(pe, *options, "pe")
    assert status == 0 and {line.split()[0] for line in out.splitlines()} == {"check", "pass"}
    status, out, err = infer(pe, pp, *options, "PE", "--format", "csv")
    last = list(csv.DictReader(io.StringIO(out)))[-1]
    assert (status, last["check"], last["reason"]) == (3, "fail", "is PP, not PE") and "fail" in err
    status, out, _ = infer(pe, tmp_path / "absent.csv", *options, "PE", "--format", "jsonl")
    assert (status, json.loads(out.splitlines()[-1])["check"]) == (3, "inconclusive")
    status, out, _ = infer(pe, pp, *options, "PE", "--by", "file", "--format", "jsonl")
    assert (status, [json.loads(line)["check"] for line in out.splitlines()]) == (3, ["pass", "fail"])
    status, out, err = infer(pe, *options, "gold")
    assert (status, out) == (2, "") and "no class 'gold'" in err


@pytest.mark.parametrize(
    ("codes", "status", "label", "confidence"),
    [
        ("E", "ok", "PE", 0.9),
        ("EEEP", "ok", "PE", 0.675),
        ("EEE?x", "ok", "PE", 0.54),
        ("EEPP", "unknown", "", 0.45),
        ("EEEPP", "unknown", "", 0.54),
        ("EE??", "unknown", "", 0.45),
        ("EEP?", "unknown", "", 0.45),
        ("P.........", "unknown", "", 0.08),
        ("????", "unknown", "", 0),
        ("mmmE", "mixture", "", 0.225),
        ("xx", "invalid", "", 0),
    ],
)
def test_a_verdict_needs_a_clear_majority(codes, status, label, confidence):
    (verdict,) = verdicts_by(answers(codes))
    assert (verdict.status, verdict.label, verdict.confidence) == (status, label, pytest.approx(confidence))
    assert bool(verdict.reason) == (status != "ok")
    others = verdict.mixture, verdict.unknown, verdict.no_signal, verdict.invalid
    assert others == tuple(map(codes.count, "m?.x"))
    assert verdict.counts == {name: codes.count(code) for name, code in (("PE", "E"), ("PP", "P")) if code in codes}


def test_a_group_passes_only_if_all_its_spectra_do():
    results = [verdicts_by(answers(codes), expected="PE")[0].check for codes in ("EEE", "EE.", "EEEE.P")]
    assert results == ["pass", "inconclusive", "fail"]


def test_what_makes_a_group():
    def names(by, *files):
        return [v.name.replace("\\", "/") for v in verdicts_by([answers("E", s, group=g)[0] for s, g in files], by)]

    files = ("a/1.csv", "p1"), ("a/1.csv", "p2"), ("b/2.csv", "p1"), ("b/3.csv", "")
    assert names("group", *files) == ["p1", "p2", "b/3.csv"]
    assert names("file", *files) == ["a/1.csv", "b/2.csv", "b/3.csv"]
    assert names("folder", *files) == ["a", "b"]
    assert names("group", ("a/1.txt", "1"), ("b/1.txt", "1"), ("b/2.txt", "2")) == ["a/1", "b/1", "2"]
    assert names("group", ("a/p1/1.txt", "p1"), ("a/p1/2.txt", "p1"), ("b/p1/1.txt", "p1")) == ["a/p1", "b/p1"]


def test_by_group_needs_no_labels(model, known, tmp_path, infer):
    rows = np.concatenate([known["PE"].intensities[:2], known["PP"].intensities[:1]])
    write(tmp_path / "a.csv", Spectra(known["PE"].axis, rows, groups=["=p1", "=p1", "p2"]))
    status, out, _ = infer(tmp_path / "a.csv", "--model", model, "--by", "group", "--format", "csv")
    found = [(row["group"], row["label"], row["n(PE)"], row["n(PP)"]) for row in csv.DictReader(io.StringIO(out))]
    assert (status, found) == (0, [("'=p1", "PE", "2", "0"), ("p2", "PP", "0", "1")])


def test_by_group_reads_a_wildcard_as_its_folder(model, known, tmp_path, infer):
    for name in ("PE/patient1/a.csv", "PE/patient1/b.csv", "PP/patient2/a.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, known[name[:2]])
    out = infer(*sorted(tmp_path.iterdir()), "--model", model, "--by", "group")[1]
    assert [line.split()[0] for line in out.splitlines()] == ["group", "patient1", "patient2"]


def test_particles_are_connected_pixels_of_one_answer():
    found = find_particles(mapped())
    expected = [("PE", 5), ("(unknown)", 4), ("PP", 3), ("PE + PP", 2), ("PP", 2), ("PE", 2)]
    assert [(particle.material, particle.pixels) for particle in found] == expected
    assert found[0][5:] == pytest.approx((50, (200 / np.pi) ** 0.5, 6, 15, 101.6, -4, 0.9))


@pytest.mark.parametrize("angle", [0, 0.4])
@pytest.mark.parametrize("jitter", [0, 0.05])
def test_particles_agree_with_image_labelling_on_a_real_stage(angle, jitter):
    """Pixels in any order, a turned and unfinished grid, and a stage that misses its marks and follows the surface."""
    random = np.random.default_rng(0)
    image = random.choice(list("EP."), (30, 40), p=[0.2, 0.1, 0.7])
    image[-1, 25:] = "."

    def move(x, y):
        place = (1.5 * x + 2j * y + complex(*random.normal(0, jitter, 2))) * np.exp(1j * angle)
        return 9000 + place.real, place.imag, random.normal()

    pixels = mapped(list(map("".join, image)), move)[:-15]
    found = find_particles(pixels[old]._replace(index=new) for new, old in enumerate(random.permutation(len(pixels))))
    for label, code in (("PE", "E"), ("PP", "P")):
        sizes = np.bincount(ndimage.label(image == code, np.ones((3, 3)))[0].ravel())[1:]
        assert sorted(p.area for p in found if p.label == label) == pytest.approx(sorted(3 * sizes), rel=0.01)


def test_each_map_has_its_own_particles():
    square = ["EE", "EE"]
    twice = mapped(square) + mapped(square) + mapped(square, source="b.csv")
    in_one_file = [p._replace(index=n, group=str(n // 4)) for n, p in enumerate(mapped(square) * 2)]
    assert [p.pixels for p in find_particles(twice) + find_particles(in_one_file)] == [4] * 5


def test_a_volume_is_seen_from_above():
    layers = [mapped(picture, lambda x, y, z=z: (x, y, z)) for z, picture in enumerate([["E.", ".."], ["EE", ".."]])]
    (particle,) = find_particles(p._replace(index=n) for n, p in enumerate(layers[0] + layers[1]))
    assert (particle.pixels, particle.area) == (3, 2)


@pytest.mark.parametrize(
    "places",
    [
        np.random.default_rng(0).uniform(0, 100, (50, 2)),
        np.arange(50)[:, None],
        np.arange(50)[:, None] * [1, 0],
        np.arange(50)[:, None] * [1, 1],
        np.zeros((50, 2)),
        np.full((50, 2), np.nan),
    ],
)
def test_lines_and_scattered_points_are_no_maps(places):
    assert verdicts_by(answers("E" * 50, positions=places.tolist()))[0].particles is None


def test_a_real_map(shared):
    """19 by 20 pixels at steps of 5.0717 and 5.2556, and 18 more whose positions are garbled in the file."""
    positions = read(shared / "instrument_files/horiba/map.txt").positions
    largest = find_particles(answers("E" * 380 + "." * 18, positions=positions.tolist()))[0]
    assert (largest.pixels, largest.area) == (380, pytest.approx(380 * 5.0717 * 5.2556, rel=1e-3))


def test_by_file_counts_a_maps_particles(model, filter_map, infer):
    out = infer(filter_map, "--model", model, "--by", "file")[1]
    assert [line.split()[1:4] for line in out.splitlines()[-2:]] == [["PE", "2", "50"], ["PP", "1", "10"]]
    (row,) = csv.DictReader(io.StringIO(infer(filter_map, "--model", model, "--by", "file", "--format", "csv")[1]))
    assert (row["particles"], row["particles(PE)"], row["area(PE)"], row["n(PE)"]) == ("3", "2", "50", "5")
    row = json.loads(infer(filter_map, "--model", model, "--by", "file", "--format", "jsonl")[1])
    assert [(particle["label"], particle["area"]) for particle in row["particles"]] == [
        ("PE", 40),
        ("PP", 10),
        ("PE", 10),
    ]


def test_from_a_map_to_a_workbook(model, filter_map, tmp_path, infer):
    infer(filter_map, "--model", model, "--threshold", 0.987, "--expect", "PE", "-o", tmp_path / "out.XLSX")
    book = sheets(tmp_path / "out.XLSX")
    assert list(book) == ["Spectra", "Groups", "Particles", "Particle counts", "About"]
    assert [row["check"] for row in book["Spectra"][:3]] == ["pass", "pass", "inconclusive"]
    assert (len(book["Spectra"]), book["Spectra"][6]["y"], book["Groups"][0]["check"]) == (20, 5, "fail")
    assert [row["area"] for row in book["Particles"]] == [40, 10, 10]
    assert [(row["material"], row["particles"]) for row in book["Particle counts"]] == [("PE", 2), ("PP", 1)]
    about = {row["item"]: row["value"] for row in book["About"]}
    assert about["model SHA-256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert (about["ramankit version"], about["novelty threshold"]) == (__version__, 0.987)
    assert about["threshold changed from"] == pytest.approx(Classifier(model).card.novelty_threshold)


def test_text_stays_text_in_a_workbook(model, tmp_path):
    texts = ["=1+1", "007", "1e5", "3-4", "{=A1}", "https://example.org", "<r>a & b</r>", "_x0041_", " 石英"]
    given = [answers("E", text, name=text)[0]._replace(label=text) for text in [*texts, "a\x1b\udcff"]]
    write_workbook(tmp_path / "out.xlsx", given, Classifier(model))
    book = sheets(tmp_path / "out.xlsx")
    for sheet, column in (("Spectra", "name"), ("Spectra", "label"), ("Groups", "file")):
        assert [row[column] for row in book[sheet]] == [*texts, r"a\x1b\udcff"]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert not any(
            b"<f>" in archive.read(name) or b"<hyperlink" in archive.read(name) for name in archive.namelist()
        )


def test_a_full_sheet_goes_on_in_the_next(model, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 11)
    write_workbook(tmp_path / "out.xlsx", answers("E" * 25), Classifier(model))
    book = sheets(tmp_path / "out.xlsx")
    assert [row["index"] for name in ("Spectra", "Spectra 2", "Spectra 3") for row in book[name]] == list(range(25))


def test_a_workbook_never_replaces_an_input_or_is_left_unfinished(model, samples, tmp_path, infer, monkeypatch):
    path = tmp_path / "old.xlsx"
    path.write_text("old")
    with pytest.raises(UsageError, match="also an input"):
        write_workbook(path, answers("E", str(path)), Classifier(model))
    assert infer(samples, "--model", model, "-o", path, "--format", "csv")[0] == 2

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Classifier, "predict", interrupt)
    assert infer(samples, "--model", model, "-o", path)[0] == 130
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("s1.txt", "".join(f"{shift}\t{shift % 7}\n" for shift in range(200, 900)).encode()),
        ("wide.csv", ",".join(map(str, range(200, 900))).encode() + b"\n" + b"1," * 699 + b"2\n"),
        ("cut_short.wdf", b"WDF1" + bytes(40)),
        ("not_read.l6s", bytes(40)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_results_never_replace_spectra(model, samples, tmp_path, infer, name, contents):
    (path := tmp_path / name).write_bytes(contents)
    status, _, said = infer(samples, "--model", model, "-o", path)
    assert status == 2 and f"{name}: is another kind of file" in said and path.read_bytes() == contents


@pytest.mark.parametrize("options", [("a.csv",), ("a.txt", "--top", 2), ("a.xlsx",), ("a.txt", "--format", "jsonl")])
def test_results_replace_earlier_results(model, samples, tmp_path, infer, options):
    for _ in range(2):
        assert infer(samples, "--model", model, "-o", tmp_path / options[0], *options[1:])[0] == 0


@pytest.mark.parametrize("options", [("a.csv",), ("a.txt",), ("a.xlsx",), ("a.csv", "--by", "file")])
def test_results_beside_the_spectra_are_passed_over(model, samples, tmp_path, infer, options):
    write(tmp_path / "in.csv", read(samples)[:2])
    status, _, said = infer(tmp_path, "--model", model, "-o", tmp_path / options[0], *options[1:])
    assert status == 0 and "passed over" not in said
    status, _, said = infer(tmp_path, "--model", model)
    assert status == 0 and f"not read as spectra: {options[0]}" in said and "2 spectra on" in said
    assert "holds ramankit's results" in infer(tmp_path / options[0], "--model", model)[2]


def test_a_table_under_a_pictures_name_gets_a_hint(model, samples, tmp_path, infer):
    assert "did you mean --plot?" in infer(samples, "--model", model, "-o", tmp_path / "a.png")[2]
