"""How OpenVINO's answers differ from ONNX Runtime's, as a dark level is added to raw counts.

    python benchmarks/openvino_precision.py SPECTRA MODEL.onnx...

Install OpenVINO with `pip install --no-deps openvino`, which leaves out its telemetry.
"""

import sys

import numpy as np

from ramankit.infer import Classifier
from ramankit.spectra import read, resample

SPAN = 500  # Counts from a spectrum's lowest point to its highest
DARK_LEVELS = (0, 60_000)


def on_openvino(model, precision=None):
    """The compiled model. Left to itself, OpenVINO takes bfloat16 where the processor has it."""
    import openvino

    hint = {"INFERENCE_PRECISION_HINT": precision} if precision else {}
    return openvino.Core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1, **hint})


def as_counts(rows, dark_level):
    scaled = (rows - rows.min(1, keepdims=True)) / np.ptp(rows, axis=1, keepdims=True)
    return np.float32(SPAN * scaled + dark_level)


def compare(spectra, model):
    classifier = Classifier(model, "cpu", threads=1)
    takes_axis = bool(classifier.run.fixed_inputs)
    rows = spectra.intensities if takes_axis else resample(spectra, classifier.axis)[0]
    for precision in ("f32", None):
        compiled = on_openvino(model, precision)
        used = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        for dark_level in DARK_LEVELS:
            feed = {"spectra": as_counts(rows, dark_level)} | ({"axis": np.float32(spectra.axis)} if takes_axis else {})
            probabilities, verdicts, novelty, *_ = classifier.session.run(None, feed)
            found = compiled(feed)
            changed = found["class_index"] != verdicts
            relabelled = changed & (verdicts >= 0) & (found["class_index"] >= 0)
            print(
                f"{model}, {used}, dark level {dark_level}:",
                f"{changed.sum()} of {len(rows)} verdicts differ, {relabelled.sum()} by another label;",
                f"largest gaps: probability {abs(found['probabilities'] - probabilities).max():.2g},",
                f"novelty {abs(found['novelty'] - novelty).max():.2g}",
            )


if __name__ == "__main__":
    for path in sys.argv[2:]:
        compare(read(sys.argv[1]), path)
