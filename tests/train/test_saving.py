"""A model's files are replaced as one set, and no other file is ever lost."""

import errno
import shutil
from pathlib import Path

import pytest
import torch

from ramankit.errors import RamanError, UsageError
from ramankit.export import Checkpoint
from ramankit.export.command import main as raman_export
from ramankit.infer import Classifier
from ramankit.train import RamanClassifier, fit, saving
from ramankit.train.simulation import simulate_polymers

SPECTRA = simulate_polymers(6, materials=["PE", "PP"])
NAMES = ["m.classes.json", "m.onnx", "m.pt", "m.report.html"]


class Killed(BaseException):
    pass


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    fit(SPECTRA, (folder := tmp_path_factory.mktemp("first")) / "m.onnx", model="linear")
    return folder


@pytest.fixture(scope="module")
def second():
    return RamanClassifier(model="linear").fit(simulate_polymers(6, materials=["PE", "PP", "PS"]))


@pytest.fixture
def folder(first, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_write_report", lambda path, *_: path.write_text("<!doctype html> ramankit"))
    return Path(shutil.copytree(first, tmp_path / "models"))


def failing_replace(monkeypatch, number, error):
    calls, replace = iter(range(99)), Path.replace

    def fail(source, target):
        if next(calls) == number:
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail)


@pytest.mark.parametrize("name", NAMES)
def test_a_foreign_file_is_never_replaced(name, tmp_path):
    torch.save({"weights": torch.ones(3)}, tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=f"{name}: is another kind of file"):
        fit(SPECTRA, tmp_path / "m.onnx", model="linear")
    assert contents(tmp_path) == before


def test_our_own_files_are_replaced_old_ones_too(folder, caplog):
    shutil.copy(Path(__file__).parents[1] / "export/stored/robust.1.pt", folder / "m.pt")
    fit(SPECTRA, folder / "m.onnx", model="linear", seed=1, report=False)
    assert Checkpoint.load(folder / "m.pt").card.seed == Classifier(folder / "m.onnx").card.seed == 1
    assert sorted(path.name for path in folder.iterdir()) == NAMES[:3]
    assert "belong together" not in caplog.text


def test_no_other_output_replaces_a_checkpoint(folder, infer, samples):
    other = shutil.copy(folder / "m.pt", folder / "other.pt")
    before = contents(folder)
    assert raman_export([str(folder / "m.pt"), "-o", str(other)]) == 2
    assert raman_export([str(folder / "m.pt"), "-o", str(folder / "b.onnx"), "--reference", str(other)]) == 2
    assert infer(samples, "--model", folder / "m.onnx", "-o", other)[0] == 2
    assert contents(folder) == before


@pytest.mark.parametrize("renames", range(5))
def test_a_kill_leaves_one_whole_set_or_one_that_says_it_is_mixed(renames, folder, second, monkeypatch, caplog):
    before = contents(folder)
    failing_replace(monkeypatch, renames, Killed)
    try:
        saving.save(second, folder / "m.onnx", True, [])
    except Killed:
        assert renames < 4
    assert sum(after != before[name] for name, after in contents(folder).items()) == renames
    for load in (lambda: Classifier(folder / "m.onnx"), lambda: Checkpoint.load(folder / "m.pt")):
        caplog.clear()
        load()
        assert ("do not belong together" in caplog.text) == (0 < renames < 4)


@pytest.mark.parametrize("renames", range(4))
def test_a_locked_file_leaves_the_old_set_and_keeps_the_new(renames, folder, second, monkeypatch):
    before = contents(folder)
    failing_replace(monkeypatch, renames, PermissionError(errno.EACCES, "Access is denied"))
    with pytest.raises(RamanError, match=r"new results are in .*m\.new\.onnx"):
        saving.save(second, folder / "m.onnx", True, [])
    assert contents(folder).items() > before.items() and len(list(folder.iterdir())) == 8
    assert Classifier(folder / "m.new.onnx").card == Checkpoint.load(folder / "m.new.pt").card == second.card


def test_results_are_kept_when_their_file_is_locked(folder, infer, samples, monkeypatch):
    (folder / "out.csv").write_text("open in Excel")
    failing_replace(monkeypatch, 0, PermissionError(errno.EACCES, "Access is denied"))
    status, _, errors = infer(samples, "--model", folder / "m.onnx", "-o", folder / "out.csv")
    assert status == 1 and str(folder / "out.new.csv") in errors
    assert len((folder / "out.new.csv").read_text().splitlines()) == 49


def test_a_full_disk_is_an_error_that_names_the_file(folder, second, monkeypatch):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(RamanError, match=r"m\.onnx: was not written: no space left"):
        saving.save(second, folder / "m.onnx", True, [])
    assert contents(folder) == before and len(list(folder.iterdir())) == 4


def test_a_failed_export_keeps_both_trainings(folder, second, monkeypatch):
    def fail(checkpoint):
        raise RamanError("cannot export")

    before = contents(folder)
    monkeypatch.setattr(saving, "model_bytes", fail)
    with pytest.raises(RamanError, match=r"checkpoint is in .*m\.new\.pt"):
        saving.save(second, folder / "m.onnx", True, [])
    assert contents(folder).items() > before.items()
    assert Checkpoint.load(folder / "m.new.pt").card == second.card


def test_a_name_that_cannot_be_written_is_found_before_training(tmp_path, monkeypatch):
    monkeypatch.delattr(RamanClassifier, "fit")
    with pytest.raises(UsageError, match="cannot be written"):
        fit(SPECTRA, tmp_path / f"{'n' * 245}.onnx")
