"""Every architecture's float32 file gives the same answers on old ONNX Runtime, in a browser and on OpenVINO."""

import os
import subprocess
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from embedding import EXAMPLES, IDENTIFIERS, hard_cases, measured, toolchain, trained
from openvino_precision import as_counts, on_openvino

from ramankit.export import export
from ramankit.export.reference import as_text
from ramankit.infer import Classifier
from ramankit.models.networks.registry import PUBLISHED
from ramankit.spectra import Spectra

STITCHED = np.concatenate([np.linspace(3300, 1650, 700), np.linspace(1750, 150, 900)])
TOLERANCE = 1e-3
MODELS = {
    **{name: (checkpoint, None) for name, checkpoint in IDENTIFIERS.items()},
    "default, axis input": (IDENTIFIERS["default"], "input"),
    "ramannet": (trained, None),
    "ramannet, fixed axis": (trained, STITCHED),
    "ramannet, axis input": (trained, "input"),
}
# The Transformer's file has 340 MB, and takes longer than all others together.
for name in sorted(PUBLISHED.keys() - MODELS.keys() - (set() if os.environ.get("ALL_MODELS") else {"transformer"})):
    MODELS[name] = partial(trained, name, epochs=1, per_class=6), None


class Case(NamedTuple):
    model: Path
    feed: dict
    outputs: dict  # By the installed ONNX Runtime
    reference: Path  # The same, as a reference file


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Known, mixed, unknown, narrow and invalid rows, half of them weak bands on a dark level of 60,000 counts."""
    toolchain("RAMANKIT_PACKAGES")
    folder, found = tmp_path_factory.mktemp("runtimes"), {}

    def add(name, model, axis, takes_axis, rows):
        feed = {"spectra": rows} | ({"axis": np.float32(axis)} if takes_axis else {})
        session = Classifier(model, threads=1).session
        outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, feed), strict=True))
        reference = folder / f"{name}.txt"
        reference.write_text(as_text({"axis": np.float32(axis), **feed, **outputs, "tolerance": np.array(TOLERANCE)}))
        found[name] = Case(model, feed, outputs, reference)

    for name, (checkpoint, option) in MODELS.items():
        export(checkpoint(), model := folder / f"{name}.onnx", option)
        axis = np.array(checkpoint().card.axis) if option is None else STITCHED
        rows = measured(axis)
        rows = np.float32(
            [*rows, *hard_cases(axis).values(), np.where(axis < 1800, rows[4], rows[4, abs(axis - 1800).argmin()])]
        )
        rows[::2] = as_counts(rows[::2], 60_000)
        rows = np.insert(rows, [3, 6, 9], rows[0], axis=0)
        rows[3], rows[7, 500], rows[11, 500] = 60_000.5, np.nan, np.inf
        add(name, model, axis, isinstance(option, str), rows)
        assert np.flatnonzero(found[name].outputs["class_index"] == -2).tolist() == [3, 7, 11]
    for name, axis in {"narrow axis": STITCHED / 2, "NaN in the axis": np.append(STITCHED[1:], np.nan)}.items():
        add(name, found["ramannet, axis input"].model, axis, True, measured(STITCHED))
    return found


def test_the_installed_runtime_gives_the_answers_of_the_command(cases):
    for name in MODELS:
        model, feed, outputs, _ = cases[name]
        classifier, sound = (
            Classifier(model, threads=1),
            ~np.isnan(feed["spectra"]).any(1),
        )  # The command repairs a NaN.
        answers = classifier.predict(Spectra(feed.get("axis", classifier.axis), feed["spectra"][sound]))
        assert [classifier.card.statuses[code] for code in outputs["status"][sound]] == answers.statuses, name
        assert [classifier.card.causes[code] for code in outputs["cause"][sound]] == [each.cause for each in answers], (
            name
        )
        for output in {"similarities", "shares"} & outputs.keys():
            np.testing.assert_allclose(outputs[output][sound], answers.outputs[output], atol=TOLERANCE, err_msg=name)


@pytest.mark.parametrize("version", ["1.12.0", "1.15.0"])
def test_old_onnx_runtime(cases, version):
    python = Path(toolchain("RAMANKIT_NATIVE"), "bin/python")
    packages = Path(toolchain("RAMANKIT_PACKAGES"), f"onnxruntime-{version}")
    assert (packages / "onnxruntime").is_dir()
    for name, case in cases.items():
        command = [python, EXAMPLES / "python/classify.py", case.model, "--check", case.reference]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(packages)}, capture_output=True, text=True)
        assert done.returncode == 0, f"{name}: {done.stderr}"


def test_onnxruntime_web(cases, drop_on_page):
    shown = drop_on_page(*(path for case in cases.values() for path in (case.model, case.reference)))
    assert [page for page in shown[::2] if page["answer"] != "Ready"] == []
    assert [page for page in shown[1::2] if "match the reference" not in page["answer"]] == []


@pytest.fixture
def openvino(monkeypatch):
    monkeypatch.syspath_prepend(Path(toolchain("RAMANKIT_PACKAGES"), "openvino"))
    return on_openvino


def test_openvino_in_float32(cases, openvino):
    for name, case in cases.items():
        found = openvino(case.model, "f32")(case.feed)
        for output, values in case.outputs.items():
            np.testing.assert_allclose(found[output], values, atol=TOLERANCE, err_msg=f"{name}: {output}")


def test_openvino_at_its_default_precision_keeps_clear_verdicts(cases, openvino):
    for name, case in cases.items():
        found = openvino(case.model)(case.feed)
        probabilities, class_index, novelty = map(case.outputs.get, ("probabilities", "class_index", "novelty"))
        sure = probabilities.max(1) > 0.7
        np.testing.assert_array_equal(found["probabilities"].argmax(1)[sure], probabilities.argmax(1)[sure], name)
        np.testing.assert_array_equal(found["class_index"] == -2, class_index == -2, name)
        np.testing.assert_allclose(found["novelty"], novelty, rtol=0.15, err_msg=name)
