"""No score counts a spectrum that the model was trained on, and the card stays true."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier
from ramankit.spectra import Spectra, write
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers


def patients(numbers, seed=0):
    """Six spectra of each patient, whose bands are their own and whose label is drawn at random."""
    axis, noise, parts = np.linspace(400, 1800, 300), np.random.default_rng([1, seed]), []
    for number in numbers:
        random = np.random.default_rng(number)
        bands = (1 / (1 + ((axis - random.uniform(450, 1750, (8, 1))) / 10) ** 2)).sum(0)
        label = "abc"[number % 3]
        parts.append((bands + noise.normal(0, 0.05, (6, len(axis))), [label] * 6, [f"patient {number}"] * 6))
    return Spectra(axis, *(np.concatenate(column) for column in zip(*parts, strict=True)))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    path = tmp_path_factory.mktemp("first") / "first.onnx"
    fit(patients(range(15)), path, model="linear", report=False)
    return path


def test_adapting_on_old_and_new_data_scores_only_the_new(first):
    both = patients(range(30))
    renamed = replace(both, groups=[f"{name}, renamed" for name in both.groups])
    for data in (renamed, patients(range(30), seed=1)):  # The same spectra, and then only the same groups
        evaluation = fit(data, None, parent=first.with_suffix(".pt")).evaluation_
        assert {int(name.split()[1].strip(",")) for name in evaluation.groups} == set(range(15, 30))


@pytest.mark.parametrize("options", [{}, {"recipe": "paper", "epochs": 2, "batch_size": 32, "lr": 1e-2}], ids=str)
def test_fine_tuning_scores_only_what_the_first_stage_lacked(options):
    evaluation = fit(patients(range(15)), None, finetune=patients(range(30)), model="linear", **options).evaluation_
    assert min(int(name.split()[1]) for name in evaluation.groups) >= 15


def test_with_nothing_new_there_is_no_score(first, tmp_path, caplog):
    trained = fit(patients(range(15), seed=1), tmp_path / "m.onnx", parent=first.with_suffix(".pt"))
    assert trained.card.validation["accuracy"] is None
    assert "there is no held-out score" in caplog.text and "held-out accuracy" not in caplog.text
    assert "no held-out score" in (tmp_path / "m.report.html").read_text("utf-8")


def test_copies_do_not_vouch_for_each_other():
    single = patients(range(30))[::6]
    copied = Spectra(single.axis, np.tile(single.intensities, (3, 1)), single.labels * 3)
    assert fit(copied, None, model="linear").card.validation["accuracy"] < 0.6


def test_evaluate_says_first_that_the_model_was_trained_on_the_data(first, infer, tmp_path):
    write(tmp_path / "both.csv", patients(range(20)))
    write(tmp_path / "new.csv", patients(range(20, 25)))
    assert infer("evaluate", tmp_path / "both.csv", "--model", first)[1].startswith(
        "The model was trained on at least 90 of these 120 spectra"
    )
    assert (
        json.loads(infer("evaluate", tmp_path / "new.csv", "--model", first, "--format", "json")[1])["trained_on"] == 0
    )


def test_the_card_stays_true_after_another_threshold(tmp_path):
    trained = fit(simulate_polymers(20, materials=["PE", "PP", "PS"]), None, model="linear")
    threshold = trained.card.thresholds["0.8"]
    trained.export(tmp_path / "m.onnx", threshold=threshold)
    card = Classifier(tmp_path / "m.onnx").card
    assert trained.card.validation["answered"] > 0.9
    assert card.validation["answered"] == pytest.approx(0.8, abs=0.04)
    assert card.validation["unknown"] == round(60 * (1 - card.validation["answered"]))

    for_one_run = Classifier(tmp_path / "m.onnx", threshold=0.5).card
    assert (for_one_run.novelty_threshold, for_one_run.validation["answered"]) == (0.5, None)


def test_an_old_checkpoint_cannot_rescore_and_does_not_pretend_to(tmp_path):
    export(Checkpoint.load(Path(__file__).parents[1] / "export/stored/robust.2.pt"), tmp_path / "m.onnx", threshold=0.1)
    assert Classifier(tmp_path / "m.onnx").card.validation["answered"] is None
