"""Files that take an instrument's raw pixels must answer as the command does."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from embedding import measured, run_bare, trained
from hypothesis import given, settings
from hypothesis import strategies as st

from ramankit.export import export
from ramankit.export.command import main as raman_export
from ramankit.infer import Classifier
from ramankit.infer.commands import main as raman_infer
from ramankit.infer.profiling import profile
from ramankit.models.resampling import FixedAxis, InputAxis
from ramankit.spectra import Spectra, interpolation, resample


def stitched(*segments):
    return np.concatenate([np.linspace(*segment) for segment in segments])


EVEN = np.linspace(150, 3300, 1600)
OVERLAPPING = [(150, 1300, 700), (1200, 2400, 640), (2150, 3300, 500)]
SOUND = {
    "even": EVEN,
    "descending": EVEN[::-1],
    "drifted": EVEN * 1.0004 + 1.7,
    "uneven": 1e7 / 785 - 1e7 / np.linspace(790, 1055, 2048),
    "coarse": np.linspace(190, 3210, 400),
    "fine": np.linspace(-100, 4000, 70_000),
    "a little short": np.linspace(330, 3100, 1000),
    "small gap": stitched((150, 2000, 900), (2060, 3300, 700)),
    "stitched": stitched(*OVERLAPPING),
    "stitched, descending": stitched(*OVERLAPPING)[::-1],
    "stitched, highest first": stitched(*OVERLAPPING[::-1]),
    "stitched on one grid": stitched((150, 1700, 776), (1600, 3300, 851)),
    "stitched at a repeated shift": stitched((150, 1700, 700), (1700, 3300, 900)),
}
UNSOUND = {
    "narrow": np.linspace(400, 1800, 1024),
    "pixel numbers": np.arange(2048.0),
    "large hole": stitched((150, 1800, 900), (2000, 3300, 700)),
    "constant": np.full(1024, 500.0),
    "two points": np.array([100.0, 3300]),
    "one point": np.array([1000.0]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("axis")
    trained().save(folder / "model.pt")
    export(trained(), folder / "plain.onnx")
    assert raman_export([str(folder / "model.pt"), "-o", str(folder / "input.onnx"), "--axis", "input"]) == 0
    return folder


def exposures(axis):
    """Rows whose segments differ in level, as separate exposures do, so that mixing two of them shows."""
    steps = np.diff(axis, prepend=axis[0]) * np.sign(np.median(np.diff(axis)))
    return measured(axis) + 150 * np.cumsum(steps <= 0)


def assert_same(outputs, predictions):
    np.testing.assert_allclose(outputs[0], predictions.probabilities, atol=1e-4)
    np.testing.assert_array_equal(outputs[1], predictions.class_index)
    np.testing.assert_allclose(outputs[2], predictions.novelty, atol=2e-5)


def export_for(folder, axis, path):
    np.savetxt(path.with_suffix(".txt"), np.column_stack([axis, np.cos(np.arange(len(axis))) + 2]))
    return raman_export([str(folder / "model.pt"), "-o", str(path), "--axis", str(path.with_suffix(".txt"))])


@pytest.mark.parametrize("axis", SOUND.values(), ids=SOUND)
def test_raw_pixels_get_the_answers_of_the_plain_file(folder, tmp_path, axis):
    spectra = Spectra(axis, rows := exposures(axis))
    expected = Classifier(folder / "plain.onnx", threads=1).predict(spectra)
    assert (expected.class_index > -2).all()
    export(trained(), tmp_path / "fixed.onnx", axis)

    assert_same(run_bare(folder / "input.onnx", rows, axis), expected)
    assert_same(run_bare(tmp_path / "fixed.onnx", rows), expected)
    for model in (folder / "input.onnx", tmp_path / "fixed.onnx"):
        predictions = Classifier(model, threads=1).predict(spectra)
        assert_same((predictions.probabilities, predictions.class_index, predictions.novelty), expected)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    ends=st.tuples(st.integers(0, 500), st.integers(2800, 3600)),
    seams=st.lists(st.sampled_from([900, 1400, 1900, 2400]), unique=True).map(sorted),
    overlap=st.integers(-40, 120),
    seed=st.integers(0, 99),
    descending=st.booleans(),
)
def test_any_instrument_gets_the_same_verdict_on_its_axis(folder, ends, seams, overlap, seed, descending):
    random, edges = np.random.default_rng(seed), [ends[0], *seams, ends[1]]
    segments = [(edges[i], edges[i + 1] + overlap, random.integers(300, 900)) for i in range(len(edges) - 1)]
    axis = stitched(*segments).astype(np.float32)[:: -1 if descending else 1]
    rows = exposures(axis)[::4]
    expected = Classifier(folder / "plain.onnx", threads=1).predict(Spectra(axis, rows))
    assert_same(run_bare(folder / "input.onnx", rows, axis), expected)


def test_a_bare_session_gives_the_answers_of_the_command(folder, tmp_path, capsys):
    axis = SOUND["stitched, descending"]
    rows = measured(axis)
    np.savetxt(tmp_path / "rows.csv", np.vstack([axis, rows]), delimiter=",")
    assert export_for(folder, axis, tmp_path / "fixed.onnx") == 0
    assert raman_infer([str(tmp_path / "rows.csv"), "--model", str(folder / "plain.onnx"), "--format", "jsonl"]) == 0
    labels = [json.loads(line)["label"] for line in capsys.readouterr().out.splitlines()]
    assert set(labels) == {*trained().card.classes, ""}

    for _, verdicts, _ in (run_bare(tmp_path / "fixed.onnx", rows), run_bare(folder / "input.onnx", rows, axis)):
        assert [trained().card.classes[index] if index >= 0 else "" for index in verdicts] == labels
    assert Classifier(tmp_path / "fixed.onnx").card.axis == axis.tolist()


@pytest.mark.parametrize("axis", UNSOUND.values(), ids=UNSOUND)
def test_an_axis_that_misses_the_range_is_refused(folder, tmp_path, capsys, axis):
    rows = np.random.default_rng(0).random((2, len(axis)))
    assert run_bare(folder / "input.onnx", rows, axis)[1].tolist() == [-2, -2]
    assert export_for(folder, axis, tmp_path / "fixed.onnx") == 1
    assert "fixed.txt" in capsys.readouterr().err
    assert not (tmp_path / "fixed.onnx").exists()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [0, 800, -1, slice(None)])
def test_an_axis_that_is_not_finite_is_invalid(folder, value, place):
    axis = EVEN.copy()
    axis[place] = value
    assert set(run_bare(folder / "input.onnx", measured(EVEN), axis)[1]) == {-2}


@pytest.mark.parametrize("axis", [EVEN[1:], np.append(EVEN, 3302), np.random.default_rng(0).permutation(EVEN)])
def test_an_axis_of_another_length_or_shuffled_is_invalid(folder, axis):
    assert set(run_bare(folder / "input.onnx", measured(EVEN), axis)[1]) == {-2}


@pytest.mark.parametrize("kind", ["plain", "fixed", "input"])
def test_a_bad_row_spoils_only_itself(folder, tmp_path, kind):
    axis = np.array(trained().card.axis) if kind == "plain" else SOUND["uneven"]
    model, second_input = folder / f"{kind}.onnx", axis if kind == "input" else None
    if kind == "fixed":
        export(trained(), model := tmp_path / "fixed.onnx", axis)
    rows = measured(axis)
    expected = run_bare(model, rows, second_input)
    bad = [1, 3, 5, 7, 9, 11]
    rows[1], rows[3], rows[5, 0], rows[7, 500], rows[9, -1], rows[11] = 0, 1234.567, np.nan, np.inf, -np.inf, np.nan

    for output, clean, invalid in zip(run_bare(model, rows, second_input), expected, (0, -2, 1), strict=True):
        clean[bad] = invalid
        np.testing.assert_array_equal(output, clean)


def test_profile_counts_the_same_work_in_each_kind_of_file(folder, tmp_path):
    export(trained(), tmp_path / "fixed.onnx", SOUND["stitched"])
    models = folder / "plain.onnx", folder / "input.onnx", tmp_path / "fixed.onnx"
    (macs,) = {profile(model, "cpu", 1, [2], seconds=0)["executed_macs"] for model in models}
    assert macs > 0


def with_card(**changes):
    return replace(trained(), card=replace(trained().card, **changes))


@pytest.mark.parametrize("method", ["linear", "average"])
def test_every_kind_of_file_follows_the_method_and_least_coverage_on_its_card(tmp_path, method):
    checkpoint, axis = with_card(resampling=method, min_coverage=0.3), np.linspace(1800, 400, 5000)
    for name, option in {"plain": None, "fixed": axis, "input": "input"}.items():
        export(checkpoint, tmp_path / f"{name}.onnx", option)
    spectra = Spectra(axis, rows := measured(axis))
    expected = Classifier(tmp_path / "plain.onnx", threads=1).predict(spectra)
    assert (expected.class_index > -2).all()
    assert_same(run_bare(tmp_path / "plain.onnx", resample(spectra, checkpoint.card.axis, method, 0.3)[0]), expected)
    assert_same(run_bare(tmp_path / "fixed.onnx", rows), expected)
    assert_same(run_bare(tmp_path / "input.onnx", rows, axis), expected)
    assert set(run_bare(tmp_path / "input.onnx", rows[:, :3000], axis[:3000])[1]) == {-2}


@pytest.mark.parametrize("axis", [np.linspace(2500, 700, 12_001), stitched((700, 1800, 9000), (1700, 2500, 300))])
def test_the_graph_keeps_weak_bands_plateaus_and_edge_values_in_float32(axis):
    axis, target = axis.astype(np.float32), np.linspace(200, 3200, 1024)
    rows = 60_000 + np.random.default_rng(0).standard_normal((2, len(axis)), np.float32)
    rows[:, abs(axis - 1000) < 50] = 65535.7
    expected = resample(Spectra(axis, rows), target, min_coverage=0.3)[0]
    fixed = FixedAxis(*map(torch.from_numpy, interpolation(axis, target, min_coverage=0.3)))
    given = InputAxis(torch.from_numpy(target), "average", 0.3)
    level, weak = (target < 700) | (target > 2500) | (abs(target - 1000) < 47), abs(target - 1000) > 55
    for found, _ in (fixed(torch.from_numpy(rows)), given(torch.from_numpy(rows), torch.from_numpy(axis))):
        np.testing.assert_array_equal(found[:, level], expected[:, level])
        np.testing.assert_allclose(found[:, weak], expected[:, weak], rtol=0, atol=0.008)  # Two steps of float32


@pytest.mark.parametrize(("name", "cause"), [("narrow", "range"), ("large hole", "gaps")])
def test_a_refused_axis_gets_the_cause_that_the_command_gives(folder, name, cause):
    classifier, rows = Classifier(folder / "input.onnx", threads=1), measured(axis := UNSOUND[name], 1)
    (codes,) = classifier.session.run(["cause"], {"spectra": rows, "axis": axis.astype(np.float32)})
    assert {classifier.card.causes[code] for code in codes} == {cause}
    assert {answer.cause for answer in classifier.predict(Spectra(axis, rows))} == {cause}
