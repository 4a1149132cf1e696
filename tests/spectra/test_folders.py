"""Which names are classes and groups, however the folders are given."""

import json
import os
import sys

import pytest
from spectra_samples import AXIS, Y, columns, lines, save

from ramankit.errors import RamanError, UsageError
from ramankit.spectra import ReadOptions, Unreadable, read, read_labelled, stream, write
from ramankit.train.commands import main as raman_train
from ramankit.train.data import gather
from ramankit.train.diagnostics import data_warnings
from ramankit.train.simulation import simulate_polymers

TWO = columns(AXIS, Y)
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def make(tmp_path):
    def make(names, under="."):
        for name in names.split():
            save(tmp_path / under / name, TWO)

    return make


def found(paths, labels_from=None, **keywords):
    parts = read_labelled(paths, ReadOptions(labels_from=labels_from), **keywords)
    return [(part.labels[0], part.groups and part.groups[0]) for part in parts]


def classes(paths, **keywords):
    return " ".join(sorted({label for label, _ in found(paths, **keywords)}))


@pytest.mark.parametrize(
    "layout",
    [
        "PET/day1/a.txt PP/day1/a.txt PET/day2/a.txt PP/day2/a.txt",
        "PET/2024-05-01/a.txt PP/2024-05-01/a.txt PP/2024-06-01/deeper/a.txt",
        "PET/a.txt PP/a.txt PP/old/b.txt",
        "PET/a.txt PP/a.txt PP/doubtful/b.txt PET/doubtful/b.txt",
        "PET/bottle/a.txt PET/film/a.txt PP/cap/a.txt",
        "PET/day1/a.txt PET/cleaned/a.txt PP/day1/a.txt",
        "PET/day1/a.txt PP/a.txt README.md loose.txt photos/a.jpg .hidden",
    ],
)
def test_a_wildcard_gives_what_the_folder_gives(make, tmp_path, layout):
    make(layout, "data")
    unreadable = []
    assert classes("data") == "PET PP"
    assert found(sorted((tmp_path / "data").glob("[!.]*")), unreadable=unreadable) == found("data") == found("data/*")
    assert not unreadable


def test_a_wildcard_that_takes_in_a_manifest(make, tmp_path):
    make("x/a.txt y/b.txt c.txt", "data")
    save(tmp_path / "data/labels.csv", "file,label\nx/a.txt,PE\ny/b.txt,PP\nc.txt,PP\n")
    assert found("data/*") == found("data") == [("PP", "c"), ("PE", "a"), ("PP", "b")]


def test_some_of_the_class_folders_and_a_table(make, tmp_path):
    make("PET/day1/a.txt PET/day2/a.txt PP/a.txt PP/old/a.txt PS/a.txt", "data")
    save(tmp_path / "more.csv", lines([["label", *AXIS], ["PVC", *Y]]))
    expected = [("PET", "day1"), ("PET", "day2"), ("PP", "a"), ("PP", "old"), ("PVC", None)]
    assert found(["data/PET", "data/PP/", "more.csv"]) == expected


@pytest.mark.parametrize(
    ("layout", "given"),
    [
        ("lab1/PET/a.txt lab1/PP/a.txt lab2/PET/a.txt lab2/PP/a.txt", "lab1 lab2"),
        ("d/train/PET/a.txt d/train/PP/s1/a.txt d/extra/PP/a.txt", "d/*"),
        ("d/day1/PET/a.txt d/day1/PP/a.txt d/day2/PET/s1/a.txt d/day2/PP/a.txt", "d/*/*"),
        ("a/berlin/PET/a.txt a/berlin/PP/a.txt b/paris/PET/a.txt", "a/berlin b/paris"),
        ("data/PET/a.txt PP/a.txt", "data PP"),
    ],
)
def test_several_folders_that_hold_classes(make, layout, given):
    make(layout)
    assert classes(given.split()) == "PET PP"


def test_two_readings_are_refused_until_an_option_or_a_model_settles_them(make):
    make("north/soil/a.txt north/water/a.txt south/soil/a.txt south/water/a.txt", "data")
    with pytest.raises(UsageError, match=r"north.*soil.*--labels-from folder.*--labels-from subfolder"):
        read_labelled("data/*")
    assert found("data/*", "folder") == found("data")
    assert classes("data/*", labels_from="subfolder") == "soil water"
    assert classes("data/*", classes=["North", "east"]) == "north south"
    assert classes("data/*", classes=["soil"]) == "soil water"
    assert classes("data/north", classes=["north"]) == "north"


def test_folders_of_labelled_tables_are_no_classes(tmp_path):
    for name in ("north/soil", "north/water", "south/soil"):
        save(tmp_path / name / "a.csv", lines([["label", *AXIS], ["PE", *Y]]))
    (tmp_path / "north/empty").mkdir()
    assert classes(["north", "south"]) == "PE"
    (tmp_path / "south/soil/empty").mkdir()
    assert classes("south/soil") == "PE"


@pytest.mark.parametrize(
    "ruin",
    [
        lambda folder: folder.mkdir(),
        lambda folder: save(folder / "day1/a.txt", ""),
        lambda folder: save(folder / "a.l6s", "\x00\x01\x02"),
        lambda folder: save(folder / "a.json", "[1, 2]"),
        pytest.param(lambda folder: folder.symlink_to(folder), marks=needs_links),
        pytest.param(lambda folder: folder.symlink_to("unplugged"), marks=needs_links),
        pytest.param(lambda folder: (folder.mkdir(), (folder / "a.txt").symlink_to("a.txt")), marks=needs_links),
    ],
)
@pytest.mark.parametrize("given", ["data", "data/*"])
def test_a_class_without_spectra_is_never_lost_in_silence(make, tmp_path, ruin, given):
    make("PET/a.txt PP/a.txt plots/a.png", "data")
    ruin(tmp_path / "data/PS")
    with pytest.raises(RamanError, match="for the class PS;"):
        read_labelled(given)
    lost = []
    assert classes(given, lost=lost) == "PET PP"
    assert lost == ["PS"]


def test_a_class_is_lost_only_if_no_path_has_it(make, tmp_path):
    make("lab1/PET/a.txt lab1/PP/a.txt lab2/PET/a.txt")
    (tmp_path / "lab2/pp").mkdir()
    assert classes(["lab1", "lab2"]) == "PET PP"
    with pytest.raises(RamanError, match="class pp"):
        read_labelled(["lab2/PET", "lab2/pp", "lab1/PET"])
    save(tmp_path / "list.csv", "file,label\nlab1/PET/a.txt,PET\ngone.txt,PS\n")
    with pytest.raises(RamanError, match="class PS"):
        read_labelled("list.csv")


def test_the_commands_name_a_lost_class(model, tmp_path, infer, capfd):
    for label in ("PE", "PP"):
        (tmp_path / f"data/{label}/day1").mkdir(parents=True)
        write(tmp_path / f"data/{label}/day1/a.csv", simulate_polymers(3, seed=1, materials=[label]))
    (tmp_path / "data/PS").mkdir()
    status, out, err = infer("evaluate", *(tmp_path / "data").iterdir(), "--model", model, "--format", "json")
    assert (status, json.loads(out)["spectra"]) == (1, 6) and "read for PS" in err
    assert raman_train(["data", "--model", "linear"]) == 1
    assert "class PS" in capfd.readouterr().err


@needs_links
def test_looping_links_do_not_stop_their_folder(make, tmp_path):
    make("PET/a.txt PET/z.txt PP/a.txt", "data")
    (tmp_path / "data/PET/m").symlink_to("m")
    (tmp_path / "data/PET/up").symlink_to("..")
    (tmp_path / "data/again").symlink_to(".")
    assert [isinstance(part, Unreadable) for part in stream("data/PET")] == [False, True, False]
    assert found("data") == [("PET", "a"), ("PET", "z"), ("PP", "a")]


def test_wildcards_are_expanded_and_numbers_sort_as_numbers(make):
    make("p10.txt p2.txt p1.txt q.csv", "run[1]")
    for given in ("run[1]/p*.txt", "run?1]"):
        assert [os.path.split(part.source)[1] for part in stream(given)][:3] == ["p1.txt", "p2.txt", "p10.txt"]
    with pytest.raises(RamanError, match=r"\*.spc: "):
        read("*.spc")


def test_convert_labels_as_training_does(make, infer):
    make("PET/day1/a.txt PP/day1/a.txt", "data")
    assert infer("convert", "data/PET", "data/PP", "-o", "out.csv")[0] == 0
    assert read("out.csv").labels == ["PET", "PP"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Quartz.txt Calcite.csv H2O.txt", "Calcite H2O Quartz"),
        ("Quartz.txt Quartz_rep2.txt Calcite.txt", "Calcite Quartz"),
        ("PET_1.txt PET_2.txt PP-01.txt PP-02.txt", "PET PP"),
        ("PEG_400.txt PEG_600.txt Talc.txt PCB-1.txt PCB-2.txt Urea.txt", "PCB-1 PCB-2 PEG_400 PEG_600 Talc Urea"),
    ],
)
def test_a_flat_folder_is_labelled_by_its_names(make, names, expected):
    make(names, "refs")
    assert classes("refs") == classes("refs/*") == expected


@pytest.mark.parametrize(
    "names",
    [
        "scan_001 scan_002 scan_003",
        "1 2 3",
        "a b c",
        "sample_left sample_right",
        "Jana_001 Jana_002 Jana_003",
        "20240501_1200 20240501_1201",
        "s1_1 s1_2 s2_1 s2_2",
        "3fa9c2be 77ab01fe",
    ],
)
def test_other_names_are_labels_only_on_request(make, names):
    make(" ".join(f"{name}.txt" for name in names.split()), "refs")
    with pytest.raises(RamanError, match=r"refs: has no labels.*--labels-from filename"):
        read_labelled("refs")
    assert len(found("refs", library=True)) == len(found("refs", "filename")) == len(names.split())


def test_a_models_classes_are_recognised_in_file_names(make):
    make("m1.txt m2_7.txt m3.txt", "queries")
    assert classes("queries", classes=["m1", "m2"]) == "m1 m2 m3"


def test_a_library_from_several_folders(make, tmp_path):
    make("refs/Quartz.txt refs/Talc.txt more/Urea.txt solvents/Acetone.txt solvents/Toluene.txt data/PE/1.txt")
    assert classes(["refs", "more"], library=True) == "Quartz Talc Urea"
    assert classes("data", library=True) == "PE"
    with pytest.raises(UsageError, match="--labels-from filename"):
        read_labelled(["refs", "solvents"], library=True)
    save(tmp_path / "refs/Gypsum.txt", "")
    with pytest.raises(RamanError, match="class Gypsum"):
        read_labelled("refs")
    with pytest.raises(RamanError, match="has no labels"):
        read_labelled(save(tmp_path / "all.csv", lines([AXIS, Y, Y])), library=True)


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        ("s1_rep1 s1_rep2 s2-Rep1 s2", "s1 s1 s2 s2"),
        ("a1_1 a1_2 a2_1 a3_1", "a1 a1 a2 a3"),
        ("x_scan1 x_scan2 x_scan3", "x_scan1 x_scan2 x_scan3"),
        ("1 2 3", "1 2 3"),
    ],
)
def test_plain_replicate_names_share_a_group(make, names, groups):
    make(" ".join(f"{label}/{name}.txt" for label in "AB" for name in names.split()), "data")
    assert sorted(group for label, group in found("data") if label == "A") == groups.split()


@pytest.mark.parametrize(
    ("pattern", "warned"),
    [("{n}.txt", True), ("{label}{n}.txt", True), ("s{s}_rep{n}.txt", False), ("day{s}/{n}.txt", False)],
)
def test_file_names_do_not_pass_for_groups(tmp_path, pattern, warned):
    spectra = simulate_polymers(10, materials=["PE", "PP"])
    for row, label in enumerate(spectra.labels):
        n = spectra.labels[:row].count(label)
        name = pattern.format(label=label, n=n, s=n // 2) if n else "old/first.txt"
        save(tmp_path / "data" / label / name, columns(spectra.axis, spectra.intensities[row]))
    assert any("not grouped" in text for text in data_warnings([gather(read_labelled("data"))])) == warned
