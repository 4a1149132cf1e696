import numpy as np
import pytest
import torch

from ramankit.errors import RamanError, UsageError
from ramankit.infer import Classifier, evaluate
from ramankit.spectra import Spectra, read, write
from ramankit.train import calibration, fit
from ramankit.train.commands import main as raman_train
from ramankit.train.robust import stacking, threshold
from ramankit.train.robust.augmentation import Augmenter, Limits
from ramankit.train.simulation import simulate_cultures, simulate_polymers

RANDOM = np.random.default_rng(0)


def on_another_instrument(spectra):
    """A miscalibrated axis, a detector that fades to a twentieth, and strong fluorescence."""
    place = np.linspace(0, 1, len(spectra.axis))
    glow = 3 * np.ptp(spectra.intensities, axis=1, keepdims=True) * np.exp(-3 * place)
    return Spectra(spectra.axis + 7, spectra.intensities * 20 ** -(place**2) + glow, spectra.labels, spectra.groups)


def invented(counts, points=300):
    """Simulated classes of five random bands each."""
    axis, labels = np.linspace(400, 1800, points), np.repeat(np.arange(len(counts)), counts)
    centres = RANDOM.uniform(450, 1750, (len(counts), 5, 1))
    rows = (1 / (1 + ((axis - centres) / 10) ** 2)).sum(1)[labels]
    return Spectra(axis, rows + RANDOM.normal(0, 0.03, rows.shape), labels)


def test_it_survives_another_instrument(model, samples):
    assert evaluate(Classifier(model), on_another_instrument(read(samples))).accuracy >= 0.95


@pytest.mark.parametrize("error", [-18, 0, 18])
def test_it_measures_a_large_axis_error_and_still_answers(model, samples, error):
    real = read(samples)
    spectra = Spectra(real.axis + error, real.intensities, real.labels)
    assert np.median([answer.axis_shift for answer in Classifier(model).predict(spectra)]) == pytest.approx(
        error, abs=3
    )
    summary = evaluate(Classifier(model), spectra).summary()
    assert summary["accuracy"] == 1
    assert summary["answered"] >= 0.9


def test_it_sees_through_a_pigment(model, samples):
    real = read(samples)
    centres = np.random.default_rng(1).uniform(600, 1600, (len(real), 4, 1))
    pigment = (1 / (1 + ((real.axis - centres) / 8) ** 2)).sum(1) * np.ptp(real.intensities, axis=1, keepdims=True)
    assert evaluate(Classifier(model), Spectra(real.axis, real.intensities + 3 * pigment, real.labels)).accuracy > 0.9


def test_a_small_difference_is_found_among_large_ones_between_cells(tmp_path):
    fit(simulate_cultures(6), tmp_path / "m.onnx", model="linear", report=False)
    assert evaluate(Classifier(tmp_path / "m.onnx"), simulate_cultures(200, each=1, seed=1)).accuracy > 0.66


def test_each_member_of_a_family_gets_a_reference():
    species = invented([12] * 8)
    families = Spectra(species.axis, species.intensities, [int(label) % 2 for label in species.labels])
    trained = fit(families, None, epochs=2)
    ensemble, held_out = trained.checkpoint_.scorer, trained.held_out_
    with torch.no_grad():
        features = ensemble.preprocessing(held_out.scaled())
    assert features.similarities[np.arange(len(families)), held_out.targets].min() > 0.9
    assert (ensemble.members["sqrt_snv_kernel"](features).logits.argmax(1).numpy() == held_out.targets).all()


@pytest.mark.parametrize(
    ("of_simulated", "wanted", "chosen"),
    [(1.0, 0.1, 0.5), (1.0, 0.7, 0.7), (0.6, 0.7, 0.54), (0.0, 0.7, 0.2)],
    ids=["usual", "loosened", "below the blanks", "a class of blanks"],
)
def test_the_threshold_loosens_only_as_far_as_is_safe(of_simulated, wanted, chosen):
    def scorer(spectra):
        return None, torch.full((len(spectra),), of_simulated)

    augmenter = Augmenter(torch.linspace(400, 1800, 64), Limits())
    assert threshold.choose(scorer, augmenter, torch.rand(5, 64), wanted) == pytest.approx(chosen)


def test_it_answers_what_it_knows_and_refuses_what_it_does_not(model, samples):
    classifier = Classifier(model)
    assert evaluate(classifier, read(samples)).summary()["answered"] >= 0.9
    assert {p.status for p in classifier.predict(simulate_polymers(20, materials=["calcite"]))} == {"unknown"}


def test_noise_fluorescence_and_saturation_are_never_ok(model, samples):
    classifier, real = Classifier(model), read(samples)
    place, noise = np.linspace(0, 1, len(real.axis)), RANDOM.normal(size=(100, len(real.axis)))
    humps = np.exp(-(((place - RANDOM.random((100, 1))) / RANDOM.uniform(0.1, 0.8, (100, 1))) ** 2))
    clipped = np.minimum(real.intensities, np.quantile(real.intensities, 0.8, axis=1, keepdims=True))
    for rows in (noise, humps, humps + 0.01 * noise, clipped):
        assert {p.status for p in classifier.predict(Spectra(real.axis, rows))} == {"unknown"}


def test_a_level_end_is_not_saturation(model, samples):
    spectra = on_another_instrument(read(samples))
    short = Spectra(spectra.axis[60:], spectra.intensities[:, 60:])
    assert Classifier(model).predict(short).novelty.max() < 1


def test_adapting_keeps_the_absent_classes_and_adds_new_ones(model, samples, tmp_path):
    write(tmp_path / "new.csv", on_another_instrument(simulate_polymers(5, seed=4, materials=["PE", "PS", "calcite"])))
    arguments = [tmp_path / "new.csv", "--from", model.with_suffix(".pt"), "--epochs", 30, "-o", tmp_path / "new.onnx"]
    assert raman_train(list(map(str, arguments))) == 0
    classifier = Classifier(tmp_path / "new.onnx")
    assert classifier.card.classes == [*Classifier(model).card.classes, "calcite"]
    fresh = [read(samples), simulate_polymers(6, seed=5, materials=["calcite"])]
    scores = evaluate(classifier, map(on_another_instrument, fresh)).per_class()
    assert min(score["recall"] for score in scores.values()) > 0.8


def test_adapting_never_replaces_its_parent_or_changes_its_network(model, samples):
    with pytest.raises(UsageError, match="also an input"):
        fit(samples, model, parent=model.with_suffix(".pt"))
    with pytest.raises(UsageError, match="cannot change"):
        fit(samples, None, parent=model.with_suffix(".pt"), model="sanet")


@pytest.mark.parametrize("name", ["linear", "ramannet", "bandnet"])
def test_one_named_model_learns_and_exports(name, tmp_path, samples):
    fit(simulate_polymers(20), tmp_path / "m.onnx", model=name, epochs=60, report=False)
    classifier = Classifier(tmp_path / "m.onnx")
    assert classifier.card.architecture == name
    assert evaluate(classifier, read(samples)).accuracy > 0.9
    assert (classifier.predict(RANDOM.normal(size=(50, 1024))).class_index == -1).all()


@pytest.mark.parametrize("counts", [[3, 3], [3] * 500, [400, 4, 1]], ids=["tiny", "many classes", "imbalanced"])
def test_awkward_sets_train(counts):
    trained = fit(invented(counts), None, epochs=2)
    assert len(trained.card.classes) == len(counts)
    assert trained.evaluation_.accuracy > 0.9


def test_a_region_cut_out_of_every_spectrum_is_skipped(tmp_path):
    whole = simulate_polymers(10)
    kept = (whole.axis < 1800) | (whole.axis > 2700)
    cut = Spectra(whole.axis[kept], whole.intensities[:, kept], whole.labels)
    fit(cut, tmp_path / "m.onnx", model="linear")
    assert all(evaluate(Classifier(tmp_path / "m.onnx"), spectra).accuracy == 1 for spectra in (cut, whole))


def test_hopeless_sets_are_refused():
    with pytest.raises(RamanError, match="at least two classes"):
        fit(invented([9]), None)
    with pytest.raises(RamanError, match="single spectrum"):
        fit(invented([1, 1]), None, recipe="robust")


def test_a_mistyped_path_stops_the_training(samples, tmp_path):
    with pytest.raises(RamanError, match="typo: no such file"):
        fit([samples, tmp_path / "typo"], tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_a_model_trains_from_a_folder_for_each_class(tmp_path, monkeypatch):
    spectra = invented([4, 4])
    for number, (label, row) in enumerate(zip(spectra.labels, spectra.intensities, strict=True)):
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        np.savetxt(tmp_path / "data" / label / f"{number}.txt", np.c_[spectra.axis + 0.3 * number, row])
    monkeypatch.chdir(tmp_path)
    assert raman_train(["data", "--model", "linear", "--range", "500", "1700"]) == 0
    assert {path.name for path in tmp_path.glob("linear*")} == {
        f"linear.{end}" for end in ("onnx", "pt", "classes.json", "report.html")
    }
    card = Classifier("linear.onnx").card
    assert (card.classes, card.range, card.validation["accuracy"]) == (["0", "1"], [500, 1700], 1)


def test_calibration_recovers_a_known_temperature():
    torch.manual_seed(0)
    logits = 2 * torch.randn(20_000, 4)
    targets = torch.multinomial(logits.softmax(1), 1)[:, 0]
    assert calibration.inverse_temperature(5 * logits, targets) == pytest.approx(0.2, rel=0.05)


@pytest.mark.parametrize(("groups", "least", "most"), [(2, 0.2, 0.3), (1000, 0.7, 1)])
def test_the_prior_weights_give_way_only_to_evidence_from_many_groups(groups, least, most):
    torch.manual_seed(0)
    targets = torch.randint(3, (1000,))
    logits = torch.randn(1000, 2, 3) + torch.tensor([[0.1], [1.5]]) * torch.eye(3)[targets, None]
    shares = stacking.shrunk_shares(logits, targets, torch.arange(1000) % groups, torch.tensor([0.75, 0.25]))
    assert least < shares[1] < most
