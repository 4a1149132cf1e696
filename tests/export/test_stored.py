"""Files written by earlier releases. They were trained on simulated spectra, on 64 points to keep them small."""

from pathlib import Path

import numpy as np
import pytest

from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier, evaluate
from ramankit.spectra import Spectra
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers

FOLDER = Path(__file__).with_name("stored")
NAMES = ["robust.1", "paper.1", "robust.2"]


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_checkpoint_still_gives_the_answers_of_its_model_file(name, tmp_path):
    spectra = simulate_polymers(10, 1, ["PE", "PP", "PS"])
    export(Checkpoint.load(FOLDER / f"{name}.pt"), tmp_path / "again.onnx")
    then, now = (evaluate(Classifier(path), spectra) for path in (FOLDER / f"{name}.onnx", tmp_path / "again.onnx"))
    assert then.accuracy > 0.8
    np.testing.assert_allclose(now.probabilities, then.probabilities, atol=1e-4)
    np.testing.assert_allclose(now.novelty, then.novelty, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_checkpoint_can_be_adapted(name, tmp_path):
    new = simulate_polymers(8, 2, ["PE", "PP"])
    fit(new, tmp_path / "adapted.onnx", parent=FOLDER / f"{name}.pt", epochs=10, report=False)
    spectra = simulate_polymers(10, 1, ["PE", "PP", "PS"])
    assert evaluate(Classifier(tmp_path / "adapted.onnx"), spectra).accuracy > 0.8
    assert Classifier(tmp_path / "adapted.onnx").card.resampling == "linear"


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_keeps_its_interpolation_and_its_least_coverage(name):
    classifier, spectra = Classifier(FOLDER / f"{name}.onnx"), simulate_polymers(2, 1, ["PE", "PP", "PS"])
    picked = [np.interp(classifier.axis, spectra.axis, row) for row in spectra.intensities]
    np.testing.assert_allclose(classifier.predict(spectra).novelty, classifier.predict(picked).novelty, atol=1e-4)
    kept = spectra.axis < np.quantile(classifier.axis, 0.8)
    answer = classifier.predict(Spectra(spectra.axis[kept], spectra.intensities[0, kept]))[0]
    assert answer.status == "invalid" and "90% is needed; train the model again" in answer.reason
