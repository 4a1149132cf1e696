from dataclasses import replace

import numpy as np
import pytest

from ramankit.errors import RamanError
from ramankit.infer import Evaluation
from ramankit.infer.fingerprints import count_trained_on
from ramankit.spectra import Spectra, write
from ramankit.train import fit
from ramankit.train.commands import main
from ramankit.train.data import gather
from ramankit.train.diagnostics import confusion_warnings, data_warnings
from ramankit.train.simulation import simulate_polymers


@pytest.fixture
def spectra():
    """60 each of PE, PP and PS, in ten groups that take turns."""
    return simulate_polymers(60, materials=["PE", "PP", "PS"])


def warnings_for(spectra):
    return data_warnings([gather([spectra])])


def test_sound_data_gets_no_warning(spectra):
    assert warnings_for(spectra) == []


def test_replicates_on_a_huge_shared_background_are_not_copies(spectra):
    background = 1e6 * np.exp(-(((spectra.axis - 1500) / 3000) ** 2))
    noise = np.random.default_rng(0).normal(0, 100, spectra.intensities.shape)
    assert warnings_for(replace(spectra, intensities=background + noise)) == []


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (3.7e9, 0), (0.31, 500)])
def test_a_copy_in_another_group_is_found(spectra, scale, offset):
    spectra.intensities[5] = [float(f"{value:.6g}") for value in spectra.intensities[2] * scale + offset]
    (warning,) = warnings_for(spectra)
    assert warning.startswith("1 spectrum repeats another")
    assert "split" in warning
    assert warning.endswith("simulated #2 (PE) and simulated #5 (PE)")


def test_a_copy_within_a_group_does_no_harm(spectra):
    spectra.intensities[12] = spectra.intensities[2]
    assert warnings_for(spectra) == []


def test_a_copy_under_another_label_is_found_within_a_group_too(spectra):
    spectra.intensities[62] = spectra.intensities[2]
    (warning,) = warnings_for(spectra)
    assert "under another label" in warning


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (None, "the spectra are not grouped"),
        (range(180), "the spectra are not grouped"),
        ([n % 2 for n in range(180)], "at most 3 groups for every class"),
        ([n // 6 for n in range(120)] + ["map"] * 60, "only one group or file for PS"),
    ],
)
def test_weak_grouping_is_named(spectra, groups, expected):
    (warning,) = warnings_for(replace(spectra, groups=groups))
    assert warning.startswith(expected)


def test_small_and_unbalanced_classes_are_named(spectra):
    few, unbalanced = warnings_for(spectra.take(range(123)))
    assert "fewer than 5 spectra for PS" in few
    assert "PE has 60 spectra, PS has 3" in unbalanced


def test_a_warning_names_its_stage(spectra):
    (warning,) = data_warnings([gather([spectra]), gather([replace(spectra, groups=None)])])
    assert warning.startswith("in the fine-tuning data, the spectra are not grouped")


def test_test_spectra_that_were_trained_on_are_counted(spectra):
    card, test = fit(spectra, None, model="linear").card, simulate_polymers(2, seed=1)
    assert count_trained_on(card, [test]) == 0
    test.intensities[:3] = spectra.intensities[:3] / 7
    test.intensities[3] = 0
    assert count_trained_on(card, [test]) == 3


@pytest.mark.parametrize(("mistakes", "expected"), [(2, []), (20, ["tell a from c (20 of 40 swapped)"])])
def test_only_classes_mixed_up_as_if_by_chance_are_named(mistakes, expected):
    truth = np.repeat([0, 1, 2], 20)
    guess = np.where(np.arange(60) < mistakes, 2, truth)
    warnings = confusion_warnings(Evaluation(list("abc"), truth, np.eye(3)[guess], guess, np.zeros(60)))
    assert all(part in warning for part, warning in zip(expected, warnings, strict=True))


def test_the_command_warns_of_a_test_file_that_was_trained_on(spectra, tmp_path, capsys):
    data = str(tmp_path / "all.csv")
    write(data, spectra.take(range(0, 180, 3)))
    quick = ["--recipe", "paper", "--model", "ramannet", "--batch-size", "32", "--lr", "1e-3", "--epochs", "1"]
    assert main([data, "--test", data, "-o", str(tmp_path / "m.onnx"), *quick]) == 0
    assert "warning: the training data has copies of 60 test spectra" in capsys.readouterr().err


def test_the_report_says_what_was_left_out(spectra, tmp_path):
    spectra = spectra.take(range(0, 180, 6))
    write(tmp_path / "good.csv", spectra)
    (tmp_path / "torn.csv").write_text("no spectra here")
    flat = Spectra(spectra.axis, np.ones((2, len(spectra.axis))), ["PP", "pe"])
    respelled = replace(spectra.take([0]), labels=[spectra.labels[0].lower()])
    trained = fit([tmp_path / "good.csv", tmp_path / "torn.csv", flat, respelled], tmp_path / "m.onnx", model="linear")
    assert list(trained.card.classes) == ["PE", "PP", "PS"]
    page = (tmp_path / "m.report.html").read_text("utf-8")
    assert "2 invalid spectra." in page and "1 file could not be read" in page


def test_a_class_of_only_invalid_spectra_stops_the_training(spectra):
    flat = Spectra(spectra.axis, np.ones((2, len(spectra.axis))), ["quartz", "pe"])
    with pytest.raises(RamanError, match="no valid spectrum is left of the class quartz;"):
        fit([spectra, flat], None, model="linear")
