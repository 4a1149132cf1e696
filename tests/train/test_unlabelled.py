"""Adapting without labels, on simulated cultures whose new days differ from the old ones."""

from dataclasses import replace

import numpy as np
import pytest

from ramankit.errors import RamanError, UsageError
from ramankit.export import Checkpoint
from ramankit.infer import Classifier, evaluate
from ramankit.spectra import Spectra, write
from ramankit.train import RamanClassifier, fit
from ramankit.train.commands import main
from ramankit.train.simulation import simulate_cultures, simulate_polymers

NEW = simulate_cultures(3, 40, seed=6)
EVEN, ODD = NEW[::2], NEW[1::2]


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    path = tmp_path_factory.mktemp("parent") / "model.onnx"
    fit(simulate_cultures(3), path, model="linear", report=False)
    return path.with_suffix(".pt")


def adapted(parent, spectra, **keywords):
    return RamanClassifier(pretrained=Checkpoint.load(parent), unlabelled=True).fit(spectra, **keywords)


def accuracy(estimator):
    return np.mean(estimator.predict(ODD) == ODD.labels)


@pytest.fixture(scope="module")
def before(parent):
    return evaluate(Classifier(parent.with_suffix(".onnx")), ODD)


def test_the_command_gains_without_labels_and_claims_no_accuracy(parent, before, tmp_path, capsys):
    write(tmp_path / "new.csv", replace(EVEN, labels=None))
    arguments = [str(tmp_path / "new.csv"), "--from", str(parent), "-o", str(tmp_path / "unit7.onnx")]
    assert main(arguments) == 1 and "--unlabelled" in capsys.readouterr().err
    assert main([*arguments, "--unlabelled"]) == 0
    assert "best matches moved" in (said := capsys.readouterr().err) and "accuracy" not in said

    classifier = Classifier(tmp_path / "unit7.onnx")
    after = evaluate(classifier, ODD)
    assert 1 - after.accuracy < 0.75 * (1 - before.accuracy)
    assert after.summary()["wrongly_answered"] <= 0.03
    assert classifier.card.validation["accuracy"] is None
    assert "Best matches that moved" in (tmp_path / "unit7.report.html").read_text("utf-8")
    again = Checkpoint.load(tmp_path / "unit7.pt")
    assert again.adapter and again.card == classifier.card


def test_labels_are_ignored(parent):
    wrong = replace(EVEN, labels=EVEN.labels[::-1])
    np.testing.assert_array_equal(*(adapted(parent, each).predict_proba(ODD) for each in (EVEN, wrong)))


def half(others):
    return Spectra(EVEN.axis, np.r_[EVEN.intensities[::2], others])


@pytest.mark.parametrize(
    "spectra",
    [
        EVEN[np.equal(EVEN.labels, "strain 1")],
        EVEN[np.equal(EVEN.labels, "strain 4")],
        EVEN[::15],
        half(simulate_polymers(19, axis=EVEN.axis).intensities),
        half(np.random.default_rng(0).normal(0, 0.01, (150, 1000)) + np.linspace(1, 2, 1000)),
    ],
    ids=["one class", "another class", "twenty", "half foreign", "half blank"],
)
def test_poor_spectra_do_no_harm(parent, before, spectra):
    estimator = adapted(parent, spectra)
    assert accuracy(estimator) >= before.accuracy - 0.01
    assert not any(answer.label for answer in estimator.identify(simulate_polymers(3, seed=1, axis=EVEN.axis)))


def test_without_evidence_of_a_gain_the_model_stays(parent, before, tmp_path, caplog):
    caplog.set_level("INFO")
    fit(EVEN[::15], tmp_path / "m.onnx", parent=parent, unlabelled=True)
    assert "the model stays as it was" in caplog.text
    assert "stays as it was" in (tmp_path / "m.report.html").read_text("utf-8")
    np.testing.assert_array_equal(evaluate(Classifier(tmp_path / "m.onnx"), ODD).probabilities, before.probabilities)


def test_a_few_labels_help_too(parent, before):
    estimator = adapted(parent, EVEN, finetune=[EVEN[::10]])
    assert 1 - accuracy(estimator) < 0.75 * (1 - before.accuracy)
    assert estimator.card.validation["accuracy"] is None


def test_a_library_adapts(tmp_path):
    old = simulate_cultures(3)
    means = [old[np.equal(old.labels, name)].intensities.mean(0) for name in sorted(set(old.labels))]
    library = RamanClassifier(recipe="library", mixtures=False).fit(Spectra(old.axis, means, sorted(set(old.labels))))
    estimator = RamanClassifier(pretrained=library.checkpoint_, unlabelled=True).fit(EVEN)
    assert estimator.adaptation_.used == len(EVEN)
    assert accuracy(estimator) >= accuracy(library)
    estimator.export(tmp_path / "m.onnx")


def test_it_needs_a_checkpoint_and_valid_spectra(parent):
    with pytest.raises(UsageError, match="--from"):
        fit(EVEN, None, unlabelled=True)
    with pytest.raises(RamanError, match="no valid spectra"):
        adapted(parent, Spectra(EVEN.axis, np.ones((3, 1000))))


@pytest.mark.parametrize("option", [{"max_error": 0.001}, {"mixtures": True}])
def test_options_that_need_labels_are_refused(parent, option):
    with pytest.raises(UsageError, match="cannot change --max-error or --mixtures"):
        RamanClassifier(pretrained=Checkpoint.load(parent), unlabelled=True, **option).fit(EVEN)


def test_training_with_labels_says_that_the_adaptation_is_lost(parent):
    checkpoint = adapted(parent, EVEN).checkpoint_
    assert checkpoint.adapter is not None
    assert "does not carry over" in RamanClassifier(pretrained=checkpoint).fit(EVEN[::4]).warnings_[0]
