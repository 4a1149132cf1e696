from dataclasses import replace

import numpy as np
import pytest
from embedding import run_bare, trained

from ramankit.export.command import main as raman_export
from ramankit.infer import Classifier


def exported(folder, checkpoint, *options, reference="reference.txt"):
    checkpoint.save(folder / "model.pt")
    paths = [folder / "model.pt", "-o", folder / "model.onnx", "--reference", folder / reference]
    return raman_export([*map(str, paths), *options])


def tensors(path):
    return {name: np.array(values, np.float32) for name, *values in map(str.split, path.read_text().splitlines())}


@pytest.mark.parametrize("kind", ["plain", "fixed", "input"])
def test_the_file_holds_what_a_bare_session_answers(tmp_path, kind):
    np.savetxt(tmp_path / "unit.txt", np.linspace(3300, 150, 900))
    options = {"plain": [], "fixed": ["--axis", str(tmp_path / "unit.txt")], "input": ["--axis", "input"]}[kind]
    assert exported(tmp_path, trained(), *options) == 0

    reference = tensors(tmp_path / "reference.txt")
    rows = reference["spectra"].reshape(-1, len(reference["axis"]))
    outputs = run_bare(tmp_path / "model.onnx", rows, reference["axis"] if kind == "input" else None)
    for name, output in zip(["probabilities", "class_index", "novelty"], outputs, strict=True):
        np.testing.assert_allclose(output.ravel(), reference[name], atol=1e-6)
    assert list(reference) == ["axis", "spectra", *Classifier(tmp_path / "model.onnx").run.names, "tolerance"]
    flat, missing, infinite = rows[reference["class_index"] == -2]
    assert np.ptp(flat) == 0 and np.isnan(missing).any() and np.isinf(infinite).any()


def test_the_inputs_owe_nothing_to_the_exemplars(tmp_path):
    exported(tmp_path, trained(), reference="first.txt")
    exported(tmp_path, replace(trained(), exemplars=trained().exemplars.flip(1)), reference="second.txt")
    assert (tmp_path / "first.txt").read_bytes() == (tmp_path / "second.txt").read_bytes()


@pytest.mark.parametrize("name", ["model.pt", "model.onnx", "model.classes.json", "absent/reference.txt"])
def test_it_replaces_no_other_file(tmp_path, name):
    assert exported(tmp_path, trained(), reference=name) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["model.pt"]


def test_it_replaces_an_earlier_reference_file_and_no_spectrum(tmp_path):
    assert exported(tmp_path, trained()) == exported(tmp_path, trained()) == 0
    np.savetxt(tmp_path / "sample.txt", np.column_stack([np.arange(200, 900), np.arange(700) % 7]))
    assert exported(tmp_path, trained(), reference="sample.txt") == 2
    assert np.loadtxt(tmp_path / "sample.txt").shape == (700, 2)
