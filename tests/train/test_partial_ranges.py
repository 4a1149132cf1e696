"""One model file answers from whatever part of its range was measured. All the spectra here are simulated."""

import numpy as np
import pytest
import torch

from ramankit.infer import Classifier, evaluate
from ramankit.models.preprocessing.features import Preprocessing
from ramankit.spectra import Spectra, read
from ramankit.train import fit
from ramankit.train.robust.augmentation import cut
from ramankit.train.simulation import simulate_polymers


def part(spectra, low, high):
    kept = (spectra.axis >= low) & (spectra.axis <= high)
    return Spectra(spectra.axis[kept], spectra.intensities[:, kept], spectra.labels, source=f"{low} to {high}")


def twins(count, seed):
    """A and B differ only by a band at 1,700 cm-1. C has bands of its own everywhere."""
    random, axis = np.random.default_rng(seed), np.linspace(400, 1800, 700)
    centres = {"A": [500, 720, 900, 1150], "B": [500, 720, 900, 1150, 1700], "C": [600, 820, 1040, 1550]}
    labels = np.repeat(list(centres), count)
    rows = [sum(random.lognormal(0, 0.1) / (1 + ((axis - x) / 8) ** 2) for x in centres[name]) for name in labels]
    return Spectra(axis, rows + random.normal(0, 0.02, (len(labels), len(axis))), labels)


@pytest.mark.parametrize(("low", "high"), [(200, 1800), (600, 1700), (1400, 3200)])
def test_a_narrow_instrument_gets_answers(model, samples, low, high):
    narrow, classifier = part(read(samples), low, high), Classifier(model)
    summary = evaluate(classifier, narrow).summary()
    assert summary["accuracy"] >= 0.95
    assert summary["answered"] >= 0.78
    assert summary["wrongly_answered"] == 0
    assert classifier.predict(narrow)[0].coverage == pytest.approx((high - low) / 3000, abs=0.01)


def test_a_part_without_bands_and_a_narrow_foreign_material_are_refused(model, samples):
    for spectra in (part(read(samples), 1790, 2740), part(simulate_polymers(20, materials=["calcite"]), 200, 1800)):
        assert {answer.status for answer in Classifier(model).predict(spectra)} == {"unknown"}


@pytest.mark.parametrize("name", [None, "linear"])
def test_a_part_that_cannot_tell_two_classes_apart_names_neither(name):
    trained, new = fit(twins(40, 0), None, model=name, epochs=100), twins(30, 1)
    assert (
        np.mean([answer.label == label for answer, label in zip(trained.identify(new), new.labels, strict=True)]) > 0.9
    )
    answers = trained.identify(part(new, 400, 1300))
    assert {answer.label for answer in list(answers)[:60]} == {""}
    assert {answer.best_match for answer in list(answers)[60:]} == {"C"}


def test_training_uses_narrow_files_too():
    wide = [part(simulate_polymers(6, seed, ["PE", "PP"]), 200, 3200 - seed) for seed in range(2)]
    trained = fit([*wide, part(simulate_polymers(12, 2, ["PE", "PET"]), 200, 1800)], None, model="linear")
    assert trained.card.training["spectra"] == 48
    assert trained.card.range[1] > 3100
    new = simulate_polymers(10, 3, ["PE", "PP", "PET"])
    for spectra in (new, part(new, 200, 1800)):
        assert list(trained.predict(spectra)) == list(new.labels)


def test_what_was_measured_is_preprocessed_as_in_the_whole_spectrum():
    whole = torch.tensor(simulate_polymers(2, materials=["PET"]).intensities) / 20_000 + torch.linspace(3, 0, 1201)
    preprocessing = Preprocessing(1201, 2.5, classes=2, references=1)
    full, narrow = (preprocessing.unaligned(x) for x in (whole, cut(whole, *torch.tensor([[40, 40], [700, 700]]))))
    assert (narrow.mask.sum(1) == 661).all()
    assert not (narrow.local_snv * (1 - narrow.mask)).any()
    assert ((narrow.corrected - full.corrected * narrow.mask).abs().amax(1) < 0.1 * full.corrected.amax(1)).all()
