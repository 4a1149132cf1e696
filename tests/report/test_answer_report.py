import hashlib
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from matplotlib.image import imread

from ramankit import __version__
from ramankit.infer import Classifier, Predictions
from ramankit.infer.references import pack_references
from ramankit.infer.report import AnswerReport, Plot, answers, plot
from ramankit.infer.report.overlay import Overlays
from ramankit.rules import Cause
from ramankit.spectra import Spectra, read, write

AXIS = np.linspace(400, 1800, 701)
BANDS = {"<b>": (500, 900), "=1+1": (700, 1300), "$x^$": (1100, 1500), "聚氯乙烯": (1700,)}


def bands(*centres):
    return np.exp(-(((AXIS - np.array(centres)[:, None]) / 8) ** 2)).sum(0)


@pytest.fixture
def classifier(awkward_model):
    """A model whose references are plain bands."""
    classifier = Classifier(awkward_model)
    references = pack_references(Spectra(AXIS, [bands(*each) for each in BANDS.values()], list(BANDS)), list(BANDS))
    classifier.card = replace(classifier.card, classes=list(BANDS), range=[400, 1800], references=references)
    return classifier


def answered(rows, causes, confidence=0.9, shift=0.0, positions=None):
    """The first class is the best match, and a mixture is of the first two."""
    count, causes = len(causes), np.array(causes)
    noise = np.random.default_rng(0).normal(0, 0.01, (count, len(AXIS)))
    spectra = Spectra(AXIS, rows + noise + 3 * AXIS / 1800, positions=positions, source="in.csv")
    confidence = np.broadcast_to(confidence, count)
    probabilities = np.column_stack([confidence, np.outer(1 - confidence, [0.5, 0.3, 0.2])])
    shares = np.outer(causes == Cause.MIXTURE, [0.7, 0.3, 0, 0])
    outputs = {"cause": causes, "shares": shares, "axis_shift": np.full(count, shift), "similarities": probabilities}
    outputs["unexplained"] = np.zeros(count)
    verdicts = np.where(causes == Cause.NONE, 0, -1)
    return Predictions(spectra, list(BANDS), probabilities, verdicts, np.zeros(count), [""] * count, outputs)


def text_of(path):
    return " ".join(unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", path.read_text("utf-8"), flags=re.S)).split())


def test_a_foreign_band_is_named_but_not_a_shifted_or_taller_one(classifier):
    predictions = answered(bands(512) + 0.5 * bands(912) + 0.3 * bands(1200), [Cause.NONE], shift=12)
    overlay = Overlays(classifier.card).of(predictions.spectra, predictions[0])
    assert overlay.unexplained_bands == pytest.approx([1200], abs=3)
    assert np.interp([500, 512], overlay.axis, overlay.total) == pytest.approx([0.08, 0.75], abs=0.05)


def test_noise_stays_clear_of_the_curve_below(classifier):
    predictions = answered(np.random.default_rng(0).normal(size=bands(500).shape), [Cause.NO_SIGNAL])
    assert Overlays(classifier.card).of(predictions.spectra, predictions[0]).measured.min() > -0.3


def test_a_mixture_is_drawn_over_its_fitted_components(classifier, tmp_path):
    predictions = answered(bands(500, 900) + 0.4 * bands(700, 1300), [Cause.MIXTURE])
    overlay = Overlays(classifier.card).of(predictions.spectra, predictions[0])
    assert [curve.max() for curve in overlay.fitted.values()] == pytest.approx([1, 0.4], abs=0.04)
    report = AnswerReport(tmp_path / "r.html", classifier)
    report.add(predictions)
    report.save()
    text = text_of(tmp_path / "r.html")
    assert "share of the signal <b> 70% =1+1 30%" in text and "unexplained bands none" in text
    assert "1. <b> 90.0% 0.900 2. =1+1 5.0%" in text


def test_of_many_spectra_only_the_totals_and_the_most_doubtful_are_kept(classifier, tmp_path):
    report = AnswerReport(tmp_path / "r.html", classifier)
    for block in range(20):
        confidence = np.linspace(0.99, 0.9, 50) - 0.2 * (block == 7) * (np.arange(50) == 3)
        report.add(answered(bands(500, 900), [Cause.NONE] * 48 + [Cause.MIXTURE, Cause.NO_SIGNAL], confidence))
    report.save()
    text = text_of(tmp_path / "r.html")
    assert len(report.first) + sum(map(len, report.doubtful.values())) == answers.ALL_SHOWN + 3 * answers.DOUBTFUL
    assert "<b> 960 96.0% 20 =1+1 0 0.0% 20" in text and "20 no_signal" in text
    assert "The least certain labels 6 of 960, most doubtful first ok <b> in.csv #3 " in text


def test_the_command_names_the_model_the_threshold_and_what_it_could_not_read(infer, model, samples, tmp_path):
    spectra = read(samples)[:3]
    spectra.intensities[2] = np.nan
    write(tmp_path / "a.h5", spectra)
    (tmp_path / "b.spc").write_bytes(b"no spectrum")
    page, files = tmp_path / "r.html", (tmp_path / "a.h5", tmp_path / "b.spc")
    assert infer(*files, "--model", model, "--report", page, "--threshold", 0.77, "--top", 2)[0] == 1
    text = text_of(page)
    assert hashlib.sha256(model.read_bytes()).hexdigest() in text and f"ramankit {__version__}" in text
    assert f"changed for this run, from {Classifier(model).card.novelty_threshold:.4g} to 0.77" in text
    assert "b.spc could not be read" in text and text.count("residual") == 2 and " 3. " not in text
    assert not re.search(r"\bnan\b|<script|\\n", page.read_text("utf-8"))


@pytest.mark.parametrize("options", [("--report", "a.csv"), ("--report", "r.html", "-o", "r.html")])
def test_a_report_replaces_neither_data_nor_the_results(infer, model, samples, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    assert infer(samples, "--model", model, *options)[:2] == (2, "")


def test_a_model_without_references_still_gets_a_page(infer, awkward_model, awkward, tmp_path):
    write(tmp_path / "a.csv", awkward(1, 1))
    assert infer(tmp_path / "a.csv", "--model", awkward_model, "--report", tmp_path / "r.html")[0] == 0
    assert "holds no references" in text_of(tmp_path / "r.html")
    assert "<b>=1" not in (page := (tmp_path / "r.html").read_text("utf-8")) and "&lt;b&gt;" in page


def test_a_plot_has_single_spectra_and_their_reference_below_a_map(classifier, tmp_path):
    picture = Plot(tmp_path / "p.svg", classifier.card)
    picture.add(answered(bands(500, 900), [Cause.NONE] * 4, positions=[(0, 0), (0, 1), (1, 0), (1, 1)]))
    picture.add(answered(bands(500, 900), [Cause.NONE]))
    picture.save()
    drawn = (tmp_path / "p.svg").read_text("utf-8")
    assert ">4 spectra<" in drawn and ">1 spectrum. Shaded: the reference" in drawn


def test_a_map_draws_substrate_mixtures_and_unknown_particles_apart(classifier, tmp_path):
    causes = [Cause.NO_SIGNAL] * 48 + [Cause.FOREIGN] * 32 + [Cause.MIXTURE] * 16
    picture = Plot(tmp_path / "p.png", classifier.card)
    picture.add(answered(bands(500), causes, positions=[divmod(row, 8) for row in range(96)]))
    picture.save()
    pixels = imread(tmp_path / "p.png")
    colours = [to_rgba(plot.VERDICTS[verdict][1]) for verdict in (plot.NO_SIGNAL, -1, plot.MIXTURE)]
    areas = np.array([(np.abs(pixels - colour).max(2) < 0.01).sum() for colour in colours])
    assert areas / areas[-1] == pytest.approx([3, 2, 1], rel=0.1)


@pytest.mark.parametrize("count", [3, 50])
def test_a_sure_answer_that_is_not_the_expected_one_is_shown_first_as_a_failure(classifier, tmp_path, count):
    predictions = answered(bands(500, 900), [Cause.NONE] * count)
    predictions.probabilities[-1], predictions.class_index[-1] = [0, 1, 0, 0], 1
    report = AnswerReport(tmp_path / "r.html", classifier, expected="<b>")
    report.add(predictions)
    report.save()
    text = text_of(tmp_path / "r.html")
    assert f"pass {count - 1} as <b> fail 1 as <b>" in text and " ok " not in text
    assert text.index(f"fail is =1+1, not <b> in.csv #{count - 1} ") < text.index("pass <b> in.csv")
