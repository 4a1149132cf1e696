"""Classify a two-column spectrum file with NumPy and ONNX Runtime alone.

python classify.py MODEL.onnx SPECTRUM.txt
python classify.py MODEL.onnx --check REFERENCE.txt
"""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It must be set before the import.
import onnxruntime

UNKNOWN, INVALID = -1, -2


class Model:
    def __init__(self, path):
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Leaves the other cores to the instrument
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.classes, self.axis, self.range = (json.loads(metadata[key]) for key in ("classes", "axis", "range"))
        self.averages = json.loads(metadata.get("resampling", '"linear"')) == "average"
        self.min_coverage = json.loads(metadata.get("min_coverage", "0.9"))
        self.causes = json.loads(metadata.get("causes", "[]"))
        self.takes_axis = len(self.session.get_inputs()) == 2

    def run(self, axis, spectra):
        """The outputs by name, for raw spectra stored one after another. Each has a value for every shift in `axis`."""
        inputs = {"spectra": np.asarray(spectra, np.float32).reshape(-1, len(axis))}
        if self.takes_axis:
            inputs["axis"] = np.asarray(axis, np.float32)
        elif not np.array_equal(np.float32(axis), np.float32(self.axis)):
            inputs["spectra"] = np.float32([self.resample(axis, row) for row in inputs["spectra"]])
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, inputs), strict=True))

    def resample(self, axis, row):
        if axis[0] > axis[-1]:
            axis, row = axis[::-1], row[::-1]
        low, high = self.range
        if min(axis[-1], high) - max(axis[0], low) < self.min_coverage * (high - low):
            raise ValueError(f"invalid (range): spans less than {self.min_coverage:.0%} of the model's range")
        if not all(0 < step <= 30 for step in np.diff(axis)):
            raise ValueError("the shifts overlap or have a gap; export the model with --axis input")
        # Each point is the mean over a window of pixels. A window of one pixel is linear interpolation.
        pixels, width = np.arange(len(axis)), np.ones(len(self.axis))
        place = np.interp(self.axis, axis, pixels)
        if self.averages:
            borders = np.interp(np.convolve(self.axis, [0.5, 0.5], "valid"), axis, pixels)
            room = 2 * np.minimum(abs(place[1:-1] - borders[:-1]), abs(borders[1:] - place[1:-1]))
            width[1:-1] = np.minimum(room, 2 * room - 2).clip(1, 256)
        means = []
        for centre, reach in zip(place, (width + 1) / 2, strict=True):
            window = pixels[max(int(centre - reach + 1), 0) : int(np.ceil(centre + reach))]
            means.append(np.average(row[window], weights=np.minimum(reach - abs(window - centre), 1)))
        return means


def read_spectrum(path):
    """Shifts and intensities. Lines that do not start with a number are headings."""
    points = []
    for line in Path(path).read_text("latin-1").splitlines():
        if re.match(r"\s*[-+.]?\d", line):
            if re.search("[;\t]", line):  # Then a comma is a decimal mark.
                line = line.replace(",", ".")
            points.append([float(field) for field in re.findall(r"[^\s,;]+", line)])
    if {len(point) for point in points} != {2}:
        raise ValueError(f"{path}: expected two columns, Raman shift and intensity")
    return np.transpose(points)


def classify(model, path):
    outputs = {name: rows[0] for name, rows in model.run(*read_spectrum(path)).items()}
    probabilities, class_index = outputs["probabilities"], outputs["class_index"]
    # Only those two and the novelty are in every model file.
    cause = f" ({model.causes[outputs['cause']]})" if "cause" in outputs else ""
    components = sorted(zip(outputs.get("shares", ()), model.classes, strict=False), reverse=True)
    components = [f"{label} {share:.0%}" for share, label in components if share > 0]
    if class_index == INVALID:
        raise ValueError(f"{path}: invalid{cause}: flat, not finite, or outside the model's range")
    if class_index != UNKNOWN:
        answer = model.classes[class_index]
    elif components:
        answer = "mixture of " + " + ".join(components)
    else:
        answer = f"unknown{cause}, nearest to {model.classes[probabilities.argmax()]}"
    print(f"{answer} (confidence {probabilities.max():.3f}, novelty {outputs['novelty']:.3f})")


def check(model, path):
    lines = map(str.split, Path(path).read_text("ascii").splitlines())
    reference = {name: np.array(values, float) for name, *values in lines}
    for name, output in model.run(reference["axis"], reference["spectra"]).items():
        if name not in reference or not (abs(output.ravel() - reference[name]) <= reference["tolerance"]).all():
            raise ValueError(f"{name} differs from the reference")
    print(f"{len(reference['class_index'])} spectra match the reference")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")  # Windows would give a pipe or a file its legacy code page.
    try:
        match sys.argv[1:]:
            case [model, "--check", reference]:
                check(Model(model), reference)
            case [model, spectrum]:
                classify(Model(model), spectrum)
            case _:
                sys.exit(__doc__)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        sys.exit(f"error: {error}")
