import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from ramankit.errors import RamanError, UsageError
from ramankit.export import Checkpoint, export, exporting
from ramankit.export.command import main as raman_export
from ramankit.infer import Classifier, profile
from ramankit.infer.runtime import onnxruntime
from ramankit.spectra import Spectra, read, resample
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers

TABLE_1 = {  # Parameters, MACs, and the MACs of convolutions and matrix products alone
    "deepcnn": (15_913_165, 21_766_765, 21_476_800),
    "sanet": (2_230_369, 102_475_973, 101_422_368),
    "ramannet": (715_681, 717_474, 710_287),
    "transformer": (85_172_751, 769_884_207, 766_702_848),
    "ramanformer": (4_311_311, 24_331_791, 24_088_320),
}
EXECUTED_SHARE = {"deepcnn": 1, "sanet": 0.228, "ramannet": 1.12, "transformer": 0.938, "ramanformer": 0.965}


@pytest.fixture(scope="module", params=TABLE_1)
def exported(request, tmp_path_factory):
    spectra = simulate_polymers(10, materials=["PE", "PP", "PS"])
    spectra = Spectra(spectra.axis, spectra.intensities, [f"class {row // 2}" for row in range(30)])
    trained = fit(spectra, None, model=request.param, recipe="paper", epochs=1, batch_size=32, lr=1e-4, device="cpu")
    path = tmp_path_factory.mktemp("exported") / "model.onnx"
    trained.export(path)
    yield trained, path
    path.unlink()


def test_profile_gives_table_1(exported):
    trained, path = exported
    found = profile(path, "cpu", 1, batch_sizes=[2], seconds=0)
    parameters, macs, products = TABLE_1[trained.card.architecture]
    assert (found["parameters"], found["macs"]) == (parameters, macs)
    assert found["executed_macs"] / products == pytest.approx(EXECUTED_SHARE[trained.card.architecture], rel=0.04)


def test_onnx_and_pytorch_agree_on_real_spectra(exported, shared):
    trained, path = exported
    rows = resample(read(shared / "data/polymers/train.csv.gz"), trained.card.axis)[0][::40]
    with torch.no_grad():
        expected = trained.checkpoint_.identifier()(torch.from_numpy(rows))["probabilities"]
    np.testing.assert_allclose(Classifier(path, "cpu", 1).predict(rows).probabilities, expected, atol=1e-4, rtol=0)


def test_the_file_is_standard_and_self_contained(exported):
    assert_standard(exported[1])


def assert_standard(path):
    model = onnx.load(path)
    onnx.checker.check_model(model)
    assert (model.ir_version, [(opset.domain, opset.version) for opset in model.opset_import]) == (8, [("", 17)])
    assert [output.name for output in model.graph.output][:3] == ["probabilities", "class_index", "novelty"]
    assert "BatchNormalization" not in {node.op_type for node in model.graph.node}
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert list(json.loads(path.with_suffix(".classes.json").read_text()).values()) == metadata["classes"]
    contents = path.read_bytes()
    assert not any(
        str(place).encode() in contents for place in (path.parent, Path(__file__).parents[2], "site-packages")
    )


@pytest.mark.parametrize("options", [[], ["--int8"]], ids=["float32", "int8"])
def test_the_default_model_exports_again_from_its_checkpoint(model, samples, tmp_path, options):
    path = tmp_path / "again.onnx"
    assert raman_export([str(model.with_suffix(".pt")), "-o", str(path), *options]) == 0
    assert_standard(path)
    classifier, spectra = Classifier(path, "cpu"), read(samples)
    assert [p.best_match for p in classifier.predict(spectra)] == spectra.labels
    assert classifier.card.weights == ("int8" if options else "float32")
    assert ("QuantizeLinear" in {node.op_type for node in onnx.load(path).graph.node}) == bool(options)

    rows = resample(spectra, classifier.axis)[0][:5].copy()
    alone = classifier.run(rows[:1])
    rows[1], rows[2, 9], rows[3, 9], rows[4] = 7, np.nan, np.inf, rows[4] * 1e9
    together = classifier.run(rows)
    assert together[1][1:4].tolist() == [-2] * 3 and np.isfinite(together[0]).all()
    np.testing.assert_allclose(together[0][:1], alone[0], atol=1e-2 if options else 1e-5)


def test_int8_that_changes_confident_answers_is_not_written(model, tmp_path, monkeypatch):
    def with_logits_reversed(model, feeds):
        nodes = [(i, node) for i, node in enumerate(model.graph.node) if "/unmixer" not in node.name]
        place, softmax = [(i, node) for i, node in nodes if node.op_type == "Softmax"][-1]
        negation = onnx.helper.make_node("Neg", softmax.input, ["reversed"])
        softmax.input[0] = "reversed"
        model.graph.node.insert(place, negation)
        return model

    monkeypatch.setattr(exporting, "quantise", with_logits_reversed)
    with pytest.raises(RamanError, match="confident answers"):
        export(Checkpoint.load(model.with_suffix(".pt")), tmp_path / "m.onnx", int8=True)
    assert not list(tmp_path.iterdir())


def test_int8_dense_layers_run_in_int8_before_a_relu_too(tmp_path):
    export(Checkpoint.load(Path(__file__).with_name("stored") / "robust.2.pt"), tmp_path / "m.onnx", int8=True)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "as_run.onnx")
    onnxruntime.InferenceSession(tmp_path / "m.onnx", options, providers=["CPUExecutionProvider"])
    assert [node.op_type for node in onnx.load(tmp_path / "as_run.onnx").graph.node].count("QGemm") == 2


def test_a_files_name_is_not_taken_for_an_axis(model, tmp_path):
    with pytest.raises(UsageError, match="stored_axis"):
        export(Checkpoint.load(model.with_suffix(".pt")), tmp_path / "m.onnx", axis="unit.csv")
    assert not list(tmp_path.iterdir())


def test_a_graph_that_differs_from_pytorch_is_not_written(model, tmp_path, monkeypatch):
    checkpoint = Checkpoint.load(model.with_suffix(".pt"))
    wrong = checkpoint.scorer.folded()
    wrong.weights *= -1
    monkeypatch.setattr(checkpoint.scorer, "folded", lambda: wrong)
    with pytest.raises(RamanError, match="differs from PyTorch"):
        export(checkpoint, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_runs_no_code(model, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    (tmp_path / "trap.pt").write_bytes(pickle.dumps(Trap()))
    (tmp_path / "cut.pt").write_bytes(model.with_suffix(".pt").read_bytes()[:9000])
    for path in (tmp_path / "trap.pt", tmp_path / "cut.pt", model):
        with pytest.raises(RamanError, match="not a ramankit checkpoint"):
            Checkpoint.load(path)
    assert not (tmp_path / "sprung").exists()

    checkpoint = Checkpoint.load(model.with_suffix(".pt"))
    replace(checkpoint, config=checkpoint.config | {"network": "this:Net"}).save(tmp_path / "named.pt")
    with pytest.raises(UsageError, match="add --model this:Net"):
        Checkpoint.load(tmp_path / "named.pt")


def test_export_never_replaces_its_checkpoint(model):
    checkpoint = str(model.with_suffix(".pt"))
    assert raman_export([checkpoint, "-o", checkpoint]) == 2
    assert Checkpoint.load(checkpoint).card.recipe == "robust"
