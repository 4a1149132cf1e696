"""The robust recipe on groups that it has not seen: other campaigns, replicates and instruments."""

from dataclasses import replace

import numpy as np
import pytest

from ramankit.infer import Classifier, evaluate
from ramankit.spectra import Spectra, read
from ramankit.train import fit
from ramankit.train.simulation import simulate_cells


def shares(trained, spectra):
    """Of the spectra: those with the right best match, those answered, and those answered wrongly."""
    answers = trained.identify(spectra)
    right = np.array([answer.best_match for answer in answers]) == spectra.labels
    answered = np.array(answers.statuses) == "ok"
    return right.mean(), answered.mean(), np.mean(answered & ~right)


def test_the_default_recipe_on_another_campaign_of_real_polymers(shared, tmp_path):
    polymers = read(shared / "data/polymers/train.csv.gz")
    later = np.isin(polymers.groups, ["Winter", "Longterm"])
    fit(polymers[~later], tmp_path / "m.onnx", epochs=40, report=False)
    whole, kept = polymers[later], polymers.axis <= 1800
    fingerprint = Spectra(whole.axis[kept], whole.intensities[:, kept], whole.labels)
    for spectra, accuracy, answered in ((whole, 0.96, 0.88), (fingerprint, 0.93, 0.78)):
        summary = evaluate(Classifier(tmp_path / "m.onnx"), spectra).summary()
        assert summary["accuracy"] >= accuracy
        assert summary["answered"] >= answered
        assert summary["wrongly_answered"] <= 0.02
    assert (tmp_path / "m.onnx").stat().st_size < 4e6


def test_a_linear_model_notices_another_surface(shared):
    trained = fit(shared / "data/melanoma/train.csv.gz", None, model="linear")
    assert trained.card.validation["answered"] > 0.8
    assert shares(trained, read(shared / "data/melanoma/finetune.csv.gz"))[2] <= 0.03


@pytest.mark.parametrize("replicates", [2, 3])
@pytest.mark.parametrize("options", [{"epochs": 20}, {"model": "linear"}], ids=["default", "linear"])
def test_few_replicates_of_simulated_cells_give_few_wrong_labels(replicates, options):
    trained = fit(simulate_cells(replicates, 40), None, **options)
    accuracy, _, wrong = shares(trained, simulate_cells(60, 2, seed=1))
    assert accuracy > 0.6  # Chance is a third.
    assert wrong <= 0.05
    assert min(trained.card.training[member] for member in trained.checkpoint_.scorer.members) > 0.08


def test_adding_a_class_leaves_the_others_their_answers(tmp_path):
    random, axis = np.random.default_rng(0), np.linspace(400, 1800, 500)
    centres, heights = random.uniform(450, 1750, (31, 6, 1)), random.uniform(0.2, 1, (31, 6, 1))
    references = Spectra(axis, (heights / (1 + ((axis - centres) / 7) ** 2)).sum(1), [f"m{n}" for n in range(31)])
    numbers = np.repeat(np.arange(31), 3)
    copies = Spectra(axis, references.intensities[numbers], np.array(references.labels)[numbers])
    measured = replace(copies, intensities=copies.intensities + random.normal(0, 0.03, copies.intensities.shape))
    old = fit(copies[numbers < 30], tmp_path / "old.onnx", recipe="robust", epochs=150, report=False)
    new = fit(copies[numbers == 30], None, parent=tmp_path / "old.pt", epochs=60)
    before, after = (shares(trained, measured[numbers < 30])[1] for trained in (old, new))
    assert before > 0.9
    assert after > before - 0.03
    assert shares(new, measured[numbers == 30]) == (1, 1, 0)
