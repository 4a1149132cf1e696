"""An `ok` is rarely wrong, and each refusal has its own cause."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ramankit.infer import Classifier
from ramankit.models.decision import Decision
from ramankit.models.preprocessing.scaling import min_max
from ramankit.models.quality import QualityCheck
from ramankit.models.scorer import Scores
from ramankit.rules import CAUSES
from ramankit.spectra import Spectra, read
from ramankit.train import RamanClassifier, calibration
from ramankit.train.simulation import simulate_cultures, simulate_polymers

RANDOM = np.random.default_rng(0)


def test_a_toss_up_is_ambiguous_and_its_novelty_says_so_too():
    logits = torch.tensor([[0.97, 0.02, 0.01], [0.52, 0.45, 0.03], [0.52, 0.45, 0.03]]).log()
    outputs = Decision(0.45, 0.8, 0.9)(Scores(logits, torch.tensor([0.1, 0.1, 0.7])), torch.ones(3, dtype=torch.bool))
    assert [CAUSES[cause] for cause in outputs["cause"]] == ["", "ambiguous", "foreign"]
    assert outputs["class_index"].tolist() == [0, -1, -1]
    assert (outputs["novelty"] > 0.45).tolist() == [False, True, True]


@pytest.mark.parametrize("max_error", [0.02, 0.05, 0.1])
def test_the_limit_keeps_the_error_of_overconfident_answers_below_the_aim(max_error):
    claimed = 1 - 0.5 * np.random.default_rng(1).random((2, 4000)) ** 3
    right = np.random.default_rng(2).random((2, 4000)) < 1 - 2 * (1 - claimed)
    limit = calibration.min_confidence(claimed[0], right[0], np.arange(4000) // 100, max_error)
    assert 0.5 * max_error < 1 - right[1, claimed[1] > limit].mean() < 1.1 * max_error


def test_errors_that_come_in_groups_count_for_more():
    wrong = np.arange(400) < 12
    assert calibration.error_bound(wrong, np.arange(400)) < 0.05 < calibration.error_bound(wrong, np.arange(400) // 100)


def test_shuffled_labels_get_no_answers():
    spectra = simulate_polymers(30, materials=["PE", "PP", "PS"])
    shuffled = replace(spectra, labels=RANDOM.permutation(spectra.labels))
    answers = RamanClassifier(model="linear").fit(shuffled).identify(simulate_polymers(30, 1, ["PE", "PP", "PS"]))
    assert set(answers.statuses) == {"unknown"}
    close = next(answer for answer in answers if answer.cause == "ambiguous")
    assert close.reason.startswith(f"between {close.best_match} ({close.confidence:.2f})")


@pytest.mark.parametrize("options", [{}, {"recipe": "paper", "batch_size": 32, "lr": 1e-2}], ids=["robust", "paper"])
def test_max_error_trades_answers_for_errors(options):
    new = simulate_cultures(60, each=2, seed=1)
    wrong = {}
    for max_error in (0.05, 1):
        answers = (
            RamanClassifier(model="linear", max_error=max_error, **options).fit(simulate_cultures(3)).identify(new)
        )
        wrong[max_error] = np.mean([a.label not in ("", label) for a, label in zip(answers, new.labels, strict=True)])
    assert wrong[0.05] <= 0.05 < wrong[1]


def test_each_refusal_has_its_own_cause_and_sentence(model, samples):
    real = read(samples)
    place, noise = np.linspace(0, 1, len(real.axis)), RANDOM.normal(size=len(real.axis))
    rows = {
        "foreign": simulate_polymers(1, materials=["calcite"]).intensities[0],
        "no_signal": np.exp(-(((place - 0.4) / 0.5) ** 2)) + 0.003 * noise,
        "saturated": real.intensities[0].clip(max=np.quantile(real.intensities[0], 0.8)),
        "bad_values": np.ones(len(real.axis)),
    }
    classifier = Classifier(model)
    answers = [*classifier.predict(Spectra(real.axis, list(rows.values())))]
    answers += classifier.predict(Spectra(real.axis[:100], real.intensities[0, :100]))
    assert [answer.cause for answer in answers] == [*rows, "range"]
    assert len({answer.reason for answer in answers}) == 5


def test_adapting_keeps_a_strict_aim_unless_told_otherwise():
    strict = RamanClassifier(model="linear", max_error=0.01).fit(simulate_polymers(12, materials=["PE", "PP"]))
    new = simulate_polymers(6, 3, ["PE", "PP"])
    kept, changed = (RamanClassifier(pretrained=strict.checkpoint_, max_error=aim).fit(new).card for aim in (None, 0.1))
    assert (kept.max_error, changed.max_error) == (0.01, 0.1) and kept.min_confidence >= 0.96


def test_a_missing_end_at_the_maximum_is_not_saturation():
    rising = torch.linspace(0, 1, 1000) ** 2 * 40_000 + 100 * torch.randn(1000, generator=torch.manual_seed(0))
    short = rising.clone()
    short[600:] = rising[:600].max()
    bands = 5000 * (torch.arange(1000) % 100 > 90)
    rows = torch.stack([short, (3 * rising).clamp(max=65_535), (rising + bands).clamp(max=13_000)])
    quality = QualityCheck(0.3)(min_max(rows), rows.amax(1))
    assert quality.saturated.tolist() == [False, True, True]
    assert quality.coverage[0] == pytest.approx(0.6, abs=0.01)


def test_a_broad_doublet_is_signal_and_etalon_ripple_is_not():
    place = torch.arange(1024.0)
    doublet = sum((-(((place - centre) / 14) ** 2)).exp() for centre in (500, 534))
    rows = (-place / 400).exp() + torch.stack([doublet, 0.05 * (place / 5).sin()])
    rows += 0.01 * torch.randn(rows.shape, generator=torch.manual_seed(0))
    assert QualityCheck(0.3)(min_max(rows), rows.amax(1)).has_bands.tolist() == [True, False]


def test_the_hit_list_starts_with_the_best_match(model, samples, infer):
    for answer in Classifier(model).predict(samples, top=3):
        first, *others = answer.matches
        assert (first.label, first["probability"]) == (answer.best_match, answer.confidence)
        assert len(others) == 2 and all(first.similarity > other.similarity for other in others)
        if answer.status != "mixture":
            assert answer.components == (({"label": answer.label, "share": 1},) if answer.label else ())
    assert infer(samples, "--model", model, "--top", 3)[1].count("similarity") == 3 * 48
