"""From training to a model file that reports mixtures, or knows that it cannot."""

import json
from dataclasses import replace

import numpy as np
import pytest

from ramankit.errors import UsageError
from ramankit.export import Checkpoint
from ramankit.infer import Classifier
from ramankit.infer.profiling import executed_macs
from ramankit.spectra import Spectra, write
from ramankit.train import RamanClassifier
from ramankit.train.commands import main as raman_train
from ramankit.train.data import gather
from ramankit.train.mixtures import fit_unmixer
from ramankit.train.settings import Settings
from ramankit.train.simulation import simulate_cultures, simulate_polymers
from ramankit.train.splitting import cross_validation_folds

QUICK = {"model": "linear", "epochs": 2, "device": "cpu"}


def sums(*materials, count=8):
    """Simulated spectra of each material, scaled to one height and added."""
    parts = [simulate_polymers(count, 7, [name]) for name in materials]
    return Spectra(parts[0].axis, sum(part.intensities / np.ptp(part.intensities, 1)[:, None] for part in parts))


def components(predictions):
    return [{part.label for part in each.components} for each in predictions]


def largest_two(predictions):
    """With one reference a material, another resolution can add a faint third component."""
    return [{part.label for part in each.components[:2]} for each in predictions]


def unmixing(spectra, **settings):
    data = gather([spectra])
    return fit_unmixer(data, Settings(**settings), None, cross_validation_folds(data, 3, 0))


@pytest.fixture(scope="module")
def three():
    return RamanClassifier(**QUICK).fit(simulate_polymers(20, materials=["PE", "PP", "PET"]))


def test_the_command_names_a_mixtures_components(model, infer, tmp_path):
    write(path := tmp_path / "sums.csv", sums("PE", "PP"))
    answers = list(map(json.loads, infer(path, "--model", model, "--format", "jsonl")[1].splitlines()))
    assert [(each["status"], each["cause"]) for each in answers] == [("mixture", "mixture")] * 8
    for answer in answers:
        assert not answer["label"]
        assert {part["label"] for part in answer["components"][:2]} == {"PE", "PP"}
        assert all(0.2 < part["share"] < 0.7 for part in answer["components"][:2])


def test_a_mixture_has_no_class_and_a_novelty_above_the_threshold(model):
    classifier = Classifier(model, "cpu")
    answers = classifier.predict(sums("PET", "PS"))
    assert (answers.class_index == -1).all()
    assert (answers.novelty > classifier.card.novelty_threshold).all()


def test_executed_macs_leave_out_what_the_references_alone_cost(model):
    rows = np.random.default_rng(0).random((2, len(Classifier(model, "cpu").axis)), np.float32)
    assert executed_macs(model, {"spectra": rows}) == 2 * executed_macs(model, {"spectra": rows[:1]}) > 0


def test_pure_spectra_stay_pure(model):
    assert np.mean(np.array(Classifier(model, "cpu").predict(simulate_polymers(50, 3)).statuses) == "mixture") <= 0.01


def test_blank_substrate_is_no_mixture(model):
    axis = np.linspace(200, 3200, 1001)
    blanks = Spectra(axis, np.random.default_rng(0).normal(900 + axis / 10, 25, (600, len(axis))))
    assert "mixture" not in Classifier(model, "cpu").predict(blanks).statuses


def test_the_models_identity_includes_its_unmixer():
    spectra = simulate_polymers(1, materials=["PE", "PET"])
    on, off = (RamanClassifier(recipe="library", mixtures=each).fit(spectra).card for each in (True, False))
    assert on.model_id != off.model_id
    assert on.macs > off.macs


def test_the_checkpoint_keeps_the_unmixer_and_the_file_agrees_with_it(three, tmp_path):
    three.checkpoint_.save(tmp_path / "saved.pt")
    assert Checkpoint.load(tmp_path / "saved.pt").unmixer.config() == three.checkpoint_.unmixer.config()
    three.export(tmp_path / "model.onnx")
    rows = sums("PE", "PET")
    in_file, in_torch = Classifier(tmp_path / "model.onnx", "cpu").predict(rows), three.identify(rows)
    assert components(in_file) == [{"PE", "PET"}] * 8
    np.testing.assert_allclose(in_file.outputs["shares"], in_torch.outputs["shares"], atol=1e-3)


def test_a_known_material_beside_foreign_bands_is_contaminated(three):
    rows = sums("PET")
    pigment = sum(2 / (1 + ((rows.axis - centre) / 6) ** 2) for centre in (480, 550, 745, 940, 1525, 2100, 2250))
    strict = three.checkpoint_.with_threshold(0.001)
    refusing = RamanClassifier()
    vars(refusing).update(vars(three), checkpoint_=strict)
    answers = list(refusing.identify(replace(rows, intensities=rows.intensities + pigment)))
    assert [(each.cause, each.best_match) for each in answers] == [("contaminated", "PET")] * 8
    assert min(each.unexplained for each in answers) > 0.4
    assert {each.cause for each in refusing.identify(sums("PS"))} == {"foreign"}


def test_an_adapted_model_unmixes_old_classes_with_new_ones(three):
    adapted = RamanClassifier(pretrained=three.checkpoint_, **QUICK).fit(simulate_polymers(12, materials=["PS"]))
    assert components(adapted.identify(sums("PE", "PS"))) == [{"PE", "PS"}] * 8
    assert components(adapted.identify(sums("PP", "PET"))) == [{"PP", "PET"}] * 8


def test_cells_are_not_unmixed_unless_asked():
    cells = simulate_cultures(3, 10)
    by_default, asked = unmixing(cells), unmixing(cells, mixtures=True)
    assert by_default.unmixer is None
    assert by_default.record["both_named"] < 0.5
    assert asked.unmixer is not None
    assert asked.record == by_default.record | {"enabled": True, "chosen": True}


def test_contaminated_training_spectra_make_the_rule_stricter():
    clean = simulate_polymers(40, materials=["PE", "PP", "PET"])
    rows = clean.intensities / np.ptp(clean.intensities, 1)[:, None]
    rows[:3] += 0.3 * rows[-3:]
    plain, strict = unmixing(clean), unmixing(replace(clean, intensities=rows))
    assert strict.unmixer.mixture_t > plain.unmixer.mixture_t
    assert strict.mixed.sum() == 1


def test_no_mixtures_leaves_the_unmixer_out_of_the_model_and_of_those_adapted_from_it(tmp_path):
    write(data := tmp_path / "data.csv", simulate_polymers(9, materials=["PE", "PP"]))
    options = ["--model", "linear", "--epochs", "2", "--no-mixtures", "-o", str(tmp_path / "model.onnx")]
    assert raman_train([str(data), *options]) == 0
    checkpoint = Checkpoint.load(tmp_path / "model.pt")
    assert (checkpoint.unmixer, checkpoint.card.mixtures["enabled"]) == (None, False)
    more = gather([simulate_polymers(9, 1, ["PE", "PP"])])
    assert fit_unmixer(more, Settings(), checkpoint).unmixer is None
    assert fit_unmixer(more, Settings(mixtures=True), checkpoint).unmixer is not None


def test_the_papers_recipe_refuses_to_unmix():
    with pytest.raises(UsageError, match="cannot report mixtures"):
        RamanClassifier(recipe="paper", mixtures=True).settings()


def test_a_library_unmixes_and_so_does_one_that_was_added_to():
    first = RamanClassifier(recipe="library").fit(simulate_polymers(1, materials=["PE", "PET", "PS"]))
    assert first.card.mixtures["simulated"]
    assert largest_two(first.identify(sums("PE", "PET"))) == [{"PE", "PET"}] * 8
    added = RamanClassifier(pretrained=first.checkpoint_).fit(simulate_polymers(1, materials=["PVC"]))
    assert added.checkpoint_.unmixer.classes.tolist() == [0, 1, 2, 3]
    assert largest_two(added.identify(sums("PS", "PVC"))) == [{"PS", "PVC"}] * 8
