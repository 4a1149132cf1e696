import csv
import io
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import pytest

from ramankit.errors import RamanError
from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier, runtime
from ramankit.infer.batching import BoundRunner
from ramankit.spectra import Spectra, read, resample, write
from ramankit.train.simulation import simulate_polymers

STORED = Path(__file__).parents[1] / "export" / "stored"


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_every_format_gives_one_result_for_each_spectrum(infer, model, samples):
    outputs = {style: infer(samples, "--model", model, "--format", style) for style in ("jsonl", "csv", "table")}
    assert all(status == 0 and f"on {Classifier(model).device}" in errors for status, _, errors in outputs.values())
    rows, labels = records(outputs["jsonl"][1]), read(samples).labels
    assert [row["index"] for row in rows] == list(range(len(labels)))
    assert [row["best_match"] for row in rows] == labels
    assert [row["best_match"] for row in csv.DictReader(io.StringIO(outputs["csv"][1]))] == labels
    assert all(label in line for label, line in zip(labels, outputs["table"][1].splitlines()[1:], strict=True))


def test_bad_files_and_rows_get_a_reason_and_the_rest_is_classified(infer, model, samples, tmp_path):
    good = read(samples)
    (tmp_path / "empty.txt").touch()
    (tmp_path / "peaks.txt").write_text("620 10\n1001 100\n1031 30\n1602 20\n3054 40\n")
    np.savetxt(tmp_path / "narrow.txt", np.c_[good.axis, good.intensities[0]][:120])
    np.savetxt(tmp_path / "zeros.txt", np.c_[good.axis, 0 * good.axis])
    for name in ("empty.txt", "peaks.txt", "narrow.txt", "zeros.txt", "missing.txt"):
        status, output, _ = infer(tmp_path / name, samples, "--model", model, "--format", "jsonl")
        bad, *rest = records(output)
        assert (status, bad["status"], bad["label"]) == (1, "invalid", "") and bad["reason"]
        assert [row["best_match"] for row in rest] == good.labels


def test_one_real_spectrum_gets_one_label_however_it_is_saved(infer, model, shared, tmp_path):
    real = read(shared / "data/polymers/train.csv.gz")
    axis, row = real.axis, real.intensities[0].astype(float)
    table = np.c_[axis, row]
    np.savetxt(tmp_path / "clean.txt", table)
    np.savetxt(tmp_path / "descending.txt", table[::-1])
    np.savetxt(tmp_path / "stitched.txt", np.r_[table[:800], table[760:]])
    np.savetxt(tmp_path / "tiny.txt", table * [1, 1e-12])
    np.savetxt(tmp_path / "huge.txt", table * [1, 1e9])
    lines = [f"{shift};{value}" for shift, value in table]
    (tmp_path / "german.csv").write_text("\r\n".join(["Wellenzahl;Intensität", *lines]).replace(".", ","), "cp1252")
    (tmp_path / "gap.csv").write_text("\n".join([*lines[:500], f"{axis[500]};NA", *lines[501:]]))
    status, output, _ = infer(tmp_path, "--model", model, "--format", "jsonl")
    rows = records(output)
    assert (status, len(rows)) == (0, 7)
    assert len({(row["status"], row["best_match"]) for row in rows}) == 1
    assert np.ptp([row["confidence"] for row in rows]) < 0.01


def test_labels_stay_text_in_spreadsheets_and_terminals(infer, model, samples, tmp_path):
    checkpoint = Checkpoint.load(model.with_suffix(".pt"))
    classes = [f"=1+{number}\x1b[2J" for number in range(len(checkpoint.card.classes))]
    export(replace(checkpoint, card=replace(checkpoint.card, classes=classes)), tmp_path / "m.onnx")
    infer(samples, "--model", tmp_path / "m.onnx", "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert rows and all(row["best_match"].startswith("'=1+") for row in rows)
    for command in ([samples, "--model"], ["inspect"], ["evaluate", samples, "--model"]):
        assert "\x1b" not in "".join(infer(*command, tmp_path / "m.onnx")[1:])


def test_an_output_never_replaces_an_input(infer, model, samples, tmp_path):
    copy = shutil.copy(samples, tmp_path / "copy.csv")
    for data, output in ((copy, copy), (tmp_path, copy), (copy, model)):
        before = output.read_bytes()
        assert infer(data, "--model", model, "-o", output)[0] == 2
        assert output.read_bytes() == before


def test_a_table_is_aligned_whatever_the_names_of_later_files(infer, model, samples, tmp_path):
    for name in ("a.csv", "b with a much longer name.csv"):
        shutil.copy(samples, tmp_path / name)
    header, *rows = infer(tmp_path, "--model", model)[1].splitlines()
    assert {row[header.index("  status") + 2 :].split()[0] for row in rows} <= {"ok", "mixture", "unknown"}


def test_text_is_not_passed_off_as_a_workbook(infer, model, samples, tmp_path):
    status, _, errors = infer(samples, "--model", model, "-o", tmp_path / "out.xls")
    assert status == 2 and ".csv" in errors and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("lines", "expected"), [(3, 3), (0, 1)])
def test_ctrl_c_keeps_the_answers_to_standard_input(infer, model, samples, tmp_path, monkeypatch, lines, expected):
    read1 = Mock(side_effect=[*samples.read_bytes().splitlines(keepends=True)[:lines], KeyboardInterrupt])
    monkeypatch.setattr(sys, "stdin", Mock(buffer=Mock(read1=read1)))
    (output := tmp_path / "out.csv").write_text("earlier results")
    assert infer("-", "--model", model, "-o", output) == (130, "", "")
    assert len(output.read_text().splitlines()) == expected
    assert ("earlier" in output.read_text()) == (not lines)


def test_an_unusable_model_file_is_named_with_the_cause(infer, model, samples, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:5000])
    foreign = onnx.load(model)
    for name, metadata in (("foreign", {}), ("newer", {"format_version": "99", "classes": "[]"})):
        onnx.helper.set_model_props(foreign, metadata)
        onnx.save(foreign, tmp_path / f"{name}.onnx")
    causes = {"none.onnx": "no such", "cut.onnx": "truncated", "foreign.onnx": "not a ramankit", "newer.onnx": "newer"}
    for path, cause in {**causes, model.with_suffix(".pt"): "raman-export"}.items():
        status, output, errors = infer(samples, "--model", tmp_path / path)
        assert (status, output) == (1, "") and cause in errors and str(path) in errors


def test_two_runtime_packages_are_refused(model, tmp_path, monkeypatch):
    for name in ("onnxruntime-1.0.dist-info", "onnxruntime_gpu-1.0.dist-info"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(runtime.onnxruntime, "__file__", str(tmp_path / "onnxruntime/__init__.py"))
    with pytest.raises(RamanError, match="both installed"):
        Classifier(model)


def test_an_unusable_gpu_is_explained(infer, model, samples, monkeypatch):
    monkeypatch.setattr(runtime, "has_nvidia_gpu", lambda: True)
    if Classifier(model).device == "cuda":
        pytest.skip("this GPU works")
    status, output, errors = infer(samples, "--model", model, "--format", "jsonl")
    assert status == 0 and records(output) and ".[cuda]" in errors and "on cpu" in errors
    status, output, errors = infer(samples, "--model", model, "--device", "cuda")
    assert (status, output) == (1, "") and "cannot run on CUDA" in errors


def test_classifying_imports_no_pytorch_and_switches_telemetry_off(model, samples):
    code = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
from ramankit.infer.commands import main
main({[str(samples), "--model", str(model)]})
assert "torch" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1" """
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_an_answer_does_not_depend_on_the_batch(model, samples):
    classifier, spectra = Classifier(model, "cpu"), read(samples)
    together = classifier.predict(spectra)
    alone = classifier.predict(Spectra(spectra.axis, spectra.intensities[7]))
    np.testing.assert_allclose(alone.probabilities[0], together.probabilities[7], atol=1e-5)
    assert together[7].label == together[7 - len(together)].label == together[5:9][2].label == alone[0].label


def test_the_threshold_can_be_made_stricter_or_looser(model):
    spectra = simulate_polymers(20, seed=2, materials=["PE", "calcite"])
    answers = [Classifier(model, threshold=threshold).predict(spectra) for threshold in (1e-4, None, 0.99999)]
    familiar = [sum(answer.cause != "foreign" for answer in each) for each in answers]
    assert familiar[0] == 0 < familiar[1] < familiar[2] == len(spectra)


def test_bound_batches_are_padded_and_shrink_when_memory_runs_out(model):
    classifier, shapes = Classifier(model, "cpu"), []

    class Cramped(BoundRunner):
        def run_batch(self, rows):
            shapes.append(len(rows))
            if len(rows) > 16:
                raise RuntimeError("Failed to allocate memory for requested buffer")
            return super().run_batch(rows)

    rows = resample(simulate_polymers(7, materials=["PE", "PP", "PS"]), classifier.axis)[0]
    for found, expected in zip(Cramped(classifier.session, {})(rows), classifier.run(rows), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert shapes == [21, 21, 16, 5]


@pytest.mark.cuda
@pytest.mark.skipif(runtime.CUDA not in runtime.onnxruntime.get_available_providers(), reason="needs onnxruntime-gpu")
def test_cuda_and_cpu_give_the_same_labels(model):
    spectra = simulate_polymers(50, seed=3)
    cuda, cpu = (Classifier(model, device).predict(spectra) for device in ("cuda", "cpu"))
    assert [p.best_match for p in cuda] == [p.best_match for p in cpu]
    np.testing.assert_allclose(cuda.probabilities, cpu.probabilities, atol=1e-4)


def test_inspect_shows_the_card(infer, model):
    assert json.loads(infer("inspect", model, "--format", "json")[1])["classes"] == Classifier(model).card.classes
    assert "robust" in infer("inspect", model)[1]


def test_evaluate_counts_an_invalid_spectrum_as_wrong(infer, model, samples, tmp_path):
    spectra = read(samples)
    rows = spectra.intensities.copy()
    rows[0] = 5
    write(tmp_path / "test.csv", Spectra(spectra.axis, rows, [name.lower() for name in spectra.labels], spectra.groups))
    status, output, _ = infer("evaluate", tmp_path / "test.csv", "--model", model, "--format", "json")
    scores = json.loads(output)
    assert (status, scores["invalid"], scores["accuracy_answered"]) == (0, 1, 1)
    assert scores["accuracy"] == pytest.approx(1 - 1 / len(rows))
    assert np.trace(scores["confusion_matrix"]) == len(rows) - 1


@pytest.fixture
def cuda_that_cannot_convolve(monkeypatch):
    """A CUDA session that opens, as it does without cuDNN. Records the providers that were asked for."""
    asked, open_on = [], runtime._session

    def session(model, options, provider):
        asked.append(provider)
        real = open_on(model, options, "CPUExecutionProvider")
        if provider == "CPUExecutionProvider":
            return real
        return Mock(wraps=real, get_providers=lambda: [runtime.CUDA], run=Mock(side_effect=RuntimeError("no cuDNN")))

    monkeypatch.setattr(runtime, "_session", session)
    monkeypatch.setattr(runtime, "has_nvidia_gpu", lambda: True)
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: [runtime.CUDA])
    monkeypatch.setattr(runtime.onnxruntime, "preload_dlls", lambda: None, raising=False)
    return asked


def test_cuda_is_trusted_only_after_it_has_run_a_row(cuda_that_cannot_convolve):
    assert Classifier(STORED / "paper.1.onnx").device == "cpu"
    assert len(cuda_that_cannot_convolve) == 2


def test_an_int8_file_stays_on_the_cpu(cuda_that_cannot_convolve, tmp_path):
    export(Checkpoint.load(STORED / "robust.2.pt"), tmp_path / "m.onnx", int8=True)
    cuda_that_cannot_convolve.clear()
    assert Classifier(tmp_path / "m.onnx").device == "cpu"
    assert cuda_that_cannot_convolve == ["CPUExecutionProvider"]
