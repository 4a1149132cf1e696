import logging
from dataclasses import replace

import numpy as np
import pytest

from ramankit.errors import DataError, UsageError
from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier, evaluate
from ramankit.infer.runtime import open_session
from ramankit.spectra import Spectra, read
from ramankit.train import RamanClassifier, fit
from ramankit.train.commands import main as raman_train
from ramankit.train.library.pretraining import pretrain

AXIS = np.arange(200.0, 1801.0, 2.0)


def measured(numbers, seed=0, axis=AXIS, noise=0.003, fluorescence=0.0, shift=0.0):
    """A simulated spectrum of each invented material, with its own band heights for each seed."""
    random, rows = np.random.default_rng([1, seed]), []
    for number in numbers:
        centres, widths, heights = np.random.default_rng(number).uniform((220, 4, 0.3), (1780, 10, 1), (16, 3)).T
        heights = heights**2 * random.lognormal(0, 0.2, 16)
        rows.append(heights @ (1 / (1 + ((axis - centres[:, None] - shift) / widths[:, None]) ** 2)))
    rows = rows + fluorescence * np.exp(-(((axis - 1200) / 900) ** 2)) + random.normal(0, noise, np.shape(rows))
    return Spectra(axis, 1000 * rows + 200, [f"m{number:03}" for number in numbers])


def cut(spectra, low, high):
    kept = (spectra.axis >= low) & (spectra.axis <= high)
    return Spectra(spectra.axis[kept], spectra.intensities[:, kept], spectra.labels)


def labels(predictions):
    return [prediction.label for prediction in predictions]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """30 materials, a third of them with two references and one with three, by the default recipe."""
    path = tmp_path_factory.mktemp("library") / "library.onnx"
    fit([measured(range(30)), measured(range(0, 30, 3), 1), measured([6], 2)], path)
    return path


def test_few_spectra_a_class_give_a_library_that_says_what_it_is(library):
    card = Classifier(library).card
    assert (card.recipe, card.training["spectra"]) == ("library", 41)
    assert card.validation["method"] == "simulated remeasurement"
    report = library.with_suffix(".report.html").read_text("utf-8")
    assert all("holds its references" in text and "simulat" in text for text in (report, card.library["notice"]))


@pytest.mark.parametrize(
    "change", [{}, {"fluorescence": 30, "noise": 0.02}, {"shift": 7}, {"axis": np.arange(150.0, 2000, 4.5)}]
)
def test_remeasured_materials_are_named(library, change):
    spectra = measured(range(30), 5, **change)
    assert labels(Classifier(library).predict(spectra)) == list(spectra.labels)


def test_a_cosmic_ray_changes_no_answer(library):
    spectra = measured(range(30), 5)
    spectra.intensities[np.arange(30), 20 + 25 * np.arange(30)] += 20_000
    assert labels(Classifier(library).predict(spectra)) == list(spectra.labels)


@pytest.mark.parametrize("shift", [-5, 0, 3])
def test_the_axis_shift_is_measured(library, shift):
    found = Classifier(library).predict(measured(range(30), 5, shift=shift)).outputs["axis_shift"]
    assert np.abs(found - shift).max() < 1.5


def test_part_of_the_range_is_enough(library):
    spectra = cut(measured(range(30), 5), 700, 1500)
    predictions = Classifier(library).predict(spectra)
    assert labels(predictions) == list(spectra.labels)
    assert predictions.outputs["coverage"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("size", [1, 5, 30])
def test_a_library_of_any_size_names_its_own_and_refuses_the_rest(size):
    estimator = RamanClassifier().fit(measured(range(size)))
    known = measured(list(range(size)) * 3, 5, noise=0.02)
    assert labels(estimator.identify(known)) == list(known.labels)
    blanks = np.random.default_rng(0).normal(size=(20, len(AXIS))) + np.linspace(0, 300, 20)[:, None] * np.sin(
        AXIS / 700
    )
    for others in (measured(range(100, 200)), cut(measured(range(100, 200)), 200, 1000), Spectra(AXIS, blanks)):
        assert (estimator.identify(others).class_index < 0).all()


def test_references_may_differ_in_range_and_resolution():
    coarse, narrow = measured(range(5, 8), axis=np.arange(100.0, 2500, 5)), cut(measured(range(8, 10)), 200, 1000)
    estimator = RamanClassifier().fit([measured(range(5)), coarse, narrow])
    spectra = measured(range(10), 5)
    predictions = estimator.identify(spectra)
    assert labels(predictions) == list(spectra.labels)
    assert predictions.outputs["similarities"].diagonal().min() > 0.85


def test_look_alikes_are_named_and_ambiguous(caplog):
    twin = replace(measured([3], 1), labels=["twin"])
    with caplog.at_level(logging.WARNING):
        estimator = RamanClassifier().fit([measured(range(30)), twin])
    assert estimator.card.library["look_alikes"] == [["m003", "twin"]]
    assert len(estimator.warnings_) == 1 and "(m003, twin)" in caplog.text
    answers = estimator.identify(measured([3] * 10 + [4], 5))
    assert [answer.cause for answer in answers] == ["ambiguous"] * 10 + [""]


def test_adding_materials_leaves_the_others_similarities_exactly(library, tmp_path):
    added = [measured([40, 41, 41], 1), cut(measured([42]), 600, 1800)]
    fit(added, tmp_path / "more.onnx", parent=library.with_suffix(".pt"), report=False)
    spectra = measured([*range(30), 40, 41, 42], 5)
    before, after = (Classifier(path).predict(spectra) for path in (library, tmp_path / "more.onnx"))
    assert np.array_equal(after.outputs["similarities"][:, :30], before.outputs["similarities"])
    assert labels(after) == list(spectra.labels) and labels(before)[30:] == [""] * 3


def test_a_flat_folder_is_labelled_by_its_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "references").mkdir()
    for name, row in zip(["Acetone", "Ethanol", "Toluene"], measured(range(3)).intensities, strict=True):
        np.savetxt(folder / f"{name}.txt", np.c_[AXIS, row])
    assert raman_train(["references", "--recipe", "library"]) == 0
    assert labels(Classifier("model.onnx").predict(measured([2, 0], 5))) == ["Toluene", "Acetone"]


def test_an_instrument_feeds_its_own_pixels(library, tmp_path):
    pixels = np.linspace(1500, 300, 900)
    rows = measured(range(30), 5, axis=pixels[::-1]).intensities[:, ::-1].astype(np.float32)
    checkpoint = Checkpoint.load(library.with_suffix(".pt"))
    for axis, extra in ((pixels, {}), ("input", {"axis": pixels.astype(np.float32)})):
        export(checkpoint, tmp_path / "m.onnx", axis)
        answers = open_session(tmp_path / "m.onnx").run(["class_index"], {"spectra": rows, **extra})[0]
        assert answers.tolist() == list(range(30))


def test_an_answer_does_not_depend_on_its_batch(library):
    classifier, spectra = Classifier(library), measured(range(25, 35), 5)
    together, alone = (classifier.predict(each).outputs for each in (spectra, spectra[np.arange(10) == 0]))
    assert all(np.allclose(together[name][0], alone[name][0], atol=1e-5) for name in alone)


def test_a_reference_takes_about_two_kilobytes(library, tmp_path):
    fit(measured(range(241)), tmp_path / "m.onnx", report=False)
    assert ((tmp_path / "m.onnx").stat().st_size - library.stat().st_size) / 200 < 2500


def test_allowing_more_errors_lowers_the_close_call_limit():
    cards = [RamanClassifier(max_error=error).fit(measured(range(5))).card for error in (0.01, 0.05, 0.2)]
    assert cards[0].min_confidence > cards[1].min_confidence > cards[2].min_confidence


def test_a_library_has_no_held_out_answers_to_write(tmp_path, caplog):
    fit(measured(range(3)), None, answers=tmp_path / "answers.csv")
    assert "answers.csv is not written" in caplog.text and not list(tmp_path.iterdir())


def test_pretraining_gives_weights_like_those_that_ship():
    encoder = pretrain(steps=8)
    assert all(weights.isfinite().all() for weights in encoder.state_dict().values())
    encoder.load_pretrained()  # It refuses other names or shapes.


def test_what_a_library_cannot_do_is_refused():
    with pytest.raises(UsageError, match="trains no network"):
        RamanClassifier(recipe="library", model="sanet").fit(measured(range(3)))
    rows = np.random.default_rng(0).random((20_001, 16))
    with pytest.raises(DataError, match="limit of 20,000"):
        RamanClassifier().fit(Spectra(np.linspace(200, 300, 16), rows, np.arange(len(rows)).astype(str)))


def test_one_reference_of_each_powder_names_the_other_measurements(shared, tmp_path):
    spectra = read(shared / "data/mixtures/amino_clay/references.csv.gz")
    first = np.isin(np.arange(len(spectra)), np.unique(spectra.labels, return_index=True)[1])
    fit(spectra[first], tmp_path / "m.onnx", report=False)
    summary = evaluate(Classifier(tmp_path / "m.onnx"), spectra[~first]).summary()
    assert summary["answered"] >= 0.9 and summary["wrongly_answered"] == 0
