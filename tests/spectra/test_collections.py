"""Folders, manifests, labels, standard input and the convert command."""

import logging
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from spectra_samples import AXIS, ROWS, Y, assert_holds, columns, lines, save

from ramankit.errors import RamanError
from ramankit.infer.commands import main
from ramankit.spectra import ReadOptions, Unreadable, input_files, match_labels, read, read_labelled, stream

TWO = columns(AXIS, Y)


def wide(labels):
    return lines([["label", *AXIS], *([label, *Y] for label in labels)])


def labelled(paths, **keywords):
    parts = read_labelled(paths, **keywords)
    return [pair for part in parts for pair in zip(part.labels, part.groups or [None] * len(part), strict=True)]


def convert(*arguments):
    return main(["convert", *map(str, arguments)])


@pytest.fixture
def folder(tmp_path):
    for name in ("PE/a.1.txt", "PE/a.1.csv", "pe/b.txt", "PP/day1/deeper/c.txt", "PP/day2/c.txt"):
        save(tmp_path / "data" / name, TWO)
    return tmp_path / "data"


def test_folders_are_classes_and_subfolders_or_file_names_are_groups(folder):
    assert sorted(labelled(folder)) == [("PE", "a.1"), ("PE", "a.1"), ("PE", "b"), ("PP", "day1"), ("PP", "day2")]


def test_class_folders_may_be_given_one_by_one(tmp_path):
    folders = [save(tmp_path / name / "a.txt", TWO).parent for name in ("PE", "PP")]
    assert labelled(folders) == [("PE", "a"), ("PP", "a")]


def test_strays_are_passed_over_in_one_line_and_bad_files_are_reported(folder, caplog):
    for name in (".DS_Store", "PE/notes.txt", "PE/photo.JPG", "README", "PE/broken.txt"):
        save(folder / name, "Measured on 3 May at 5 mW.\n")
    save(folder / "PP/empty.txt", "")
    with caplog.at_level(logging.INFO):
        parts = list(stream(folder))
    assert [part.source for part in parts if isinstance(part, Unreadable)] == [
        str(folder / "PE/broken.txt"),
        str(folder / "PP/empty.txt"),
    ]
    assert len(parts) == 7
    assert len(caplog.records) == 1
    assert "4 files" in caplog.text
    unreadable = []
    assert len(labelled(folder, unreadable=unreadable)) == 5
    assert len(unreadable) == 2


def test_missing_and_empty_paths_get_a_reason(tmp_path):
    missing, empty = stream([tmp_path / "absent.txt", tmp_path])
    assert "no such file" in missing.reason
    assert "no spectra" in empty.reason


def test_manifest(folder):
    manifest = save(
        folder / "list.csv", "Title\nFile;Label;Group\nPE\\a.1.txt;007;p1\npe/b.txt;NA;\nabsent.txt;NA;p2\n"
    )
    unreadable = []
    assert labelled(manifest, unreadable=unreadable) == [("007", "p1"), ("NA", "")]
    assert [failure.source for failure in unreadable] == [str(folder / "absent.txt")]
    assert set(input_files(manifest)) == {manifest, folder / "PE/a.1.txt", folder / "pe/b.txt", folder / "absent.txt"}


def test_a_manifest_with_other_column_names(folder):
    manifest = save(folder / "list.csv", "path,material,patient\nPE/a.1.txt,PE,P1\npe/b.txt,PP,p1\n")
    with pytest.raises(RamanError, match="--label-column"):
        read_labelled(manifest)
    with pytest.raises(RamanError, match="no column 'day'"):
        read(manifest, group_column="day")
    options = ReadOptions(label_column="material", group_column="patient")
    assert labelled(manifest, options=options) == [("PE", "P1"), ("PP", "P1")]


def test_a_manifest_in_a_folder_labels_its_files(tmp_path):
    for name in ("a.txt", "b.txt", "unlisted.txt"):
        save(tmp_path / name, TWO)
    save(tmp_path / "labels.csv", "filename,label\na.txt,PE\nb.txt,PP\n")
    assert labelled(tmp_path) == [("PE", "a"), ("PP", "b")]
    assert len(read(tmp_path)) == 3
    assert tmp_path / "labels.csv" in input_files(tmp_path)


def test_a_wide_table_with_a_file_column_is_no_manifest(tmp_path):
    assert_holds(read(save(tmp_path / "a.csv", lines([["file", "label", *AXIS], ["a.txt", "PE", *Y]]))))


def test_spellings_are_unified_unless_the_case_is_chemistry(tmp_path):
    paths = [
        save(tmp_path / "a.csv", wide(["Quartz", "CO", "Co", ""])),
        save(tmp_path / "b.csv", wide([" quartz ", "Quartz"])),
    ]
    assert labelled(paths) == [(label, None) for label in ["Quartz", "CO", "Co", "Quartz", "Quartz"]]


def test_match_labels():
    assert match_labels([" pet", "CO", "Co ", "other"], ["PET", "Co"]) == ["PET", "CO", "Co", "other"]


def test_unlabelled_data_is_told_how_to_give_labels(tmp_path):
    with pytest.raises(RamanError, match=r"--label-column.*folder.*manifest"):
        read_labelled(save(tmp_path / "a.txt", TWO))


def test_read_puts_different_axes_on_one(tmp_path):
    save(tmp_path / "a.txt", columns(AXIS, Y))
    save(tmp_path / "b.txt", columns(AXIS[100:] + 1, AXIS[100:] + 1))
    spectra = read(tmp_path)
    np.testing.assert_allclose(spectra.intensities[0, :300], Y, rtol=1e-6)
    np.testing.assert_allclose(spectra.intensities[1], np.where(spectra.axis > AXIS[100], spectra.axis, np.nan), 1e-6)


def test_standard_input_is_answered_row_by_row(monkeypatch):
    waiting = wide("ABC").encode().splitlines(keepends=True)
    waiting[2:3] = waiting[2][:100], waiting[2][100:], b"garbage\n"
    pipe = SimpleNamespace(read1=lambda size: waiting.pop(0) if waiting else b"")
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
    answers = [(part.labels, part.first_index, len(waiting)) for part in stream("-")]
    assert answers == [(["A"], 0, 4), (["B"], 1, 2), (["garbage"], 2, 1), (["C"], 3, 0)]


def test_light_imports(tmp_path):
    program = (
        "import sys, ramankit.spectra.options; assert 'numpy' not in sys.modules;"
        "ramankit.spectra.read(sys.argv[1]); assert not {'pyarrow', 'scipy', 'h5py'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, save(tmp_path / "a.csv", wide("A"))], check=True)


def test_convert_writes_what_it_could_read(tmp_path, capsys):
    paths = [save(tmp_path / f"{n}.txt", columns(AXIS, row)) for n, row in enumerate(ROWS)]
    assert convert(*paths, save(tmp_path / "empty.txt", ""), "-o", tmp_path / "out.csv") == 1
    assert "empty.txt: the file is empty" in capsys.readouterr().err
    assert_holds(read(tmp_path / "out.csv"), ROWS)
    assert read(tmp_path / "out.csv").names == list(map(str, paths))


def test_convert_keeps_labels_and_never_writes_over_an_input(folder, tmp_path):
    assert convert(folder, "-o", tmp_path / "out.h5") == 0
    assert labelled(tmp_path / "out.h5") == labelled(folder)
    assert convert(folder, "-o", folder / "PE/a.1.csv") == 2
    assert convert(folder, "-o", tmp_path / "out.xlsx") == 2
    assert (folder / "PE/a.1.csv").read_text(encoding="utf-8") == TWO
