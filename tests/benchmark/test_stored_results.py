"""A results folder that ramankit 0.2.0 wrote, from simulated spectra. Its subset lacks one of the three classes."""

import json
import shutil
from pathlib import Path

import pytest

from ramankit.export import Checkpoint, export
from ramankit.infer.report import benchmark_report
from ramankit.train.benchmark.baselines import NETWORKS

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("exported_again", [False, True])
def test_it_gives_its_recorded_scores(infer, tmp_path, exported_again):
    folder = shutil.copytree(STORED, tmp_path / "results")
    if exported_again:
        (checkpoint,) = folder.rglob("*.pt")
        export(Checkpoint.load(checkpoint, NETWORKS["svc"]), checkpoint.with_suffix(".onnx"))
    status, output, errors = infer("evaluate", folder, "--format", "json")
    (row,) = json.loads(output)["scores"]
    assert (status, errors, row["accuracy"], row["macro_f1"]) == (0, "", 0.95, 0.6521739130434783)
    assert row["balanced_accuracy"] == pytest.approx((11 / 12 + 1) / 2)


def test_balanced_accuracy_stands_beside_macro_f1(infer, tmp_path):
    assert "0.6522    95.83%" in infer("evaluate", STORED)[1]
    assert "95.83%" in benchmark_report(shutil.copytree(STORED, tmp_path / "results")).read_text(encoding="utf-8")
