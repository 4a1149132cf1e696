import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from ramankit.infer import Classifier, Evaluation, evaluate
from ramankit.infer.commands import main
from ramankit.infer.report import model_report
from ramankit.infer.report.pool import Pool
from ramankit.spectra import Spectra, write
from ramankit.train import fit


def page_for(model, spectra, tmp_path):
    write(tmp_path / "test.csv", spectra)
    page = tmp_path / "test.html"
    assert main(["evaluate", str(tmp_path / "test.csv"), "--model", str(model), "--report", str(page)]) == 0
    return page.read_text(encoding="utf-8")


def test_training_writes_a_self_contained_page_with_its_warnings(awkward_model):
    page = awkward_model.with_suffix(".report.html").read_text(encoding="utf-8")
    assert f"Accuracy<b>{Classifier(awkward_model).card.validation['accuracy']:.1%}</b>" in page
    assert page.index("under another label") < page.index("Accuracy<b>")
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    assert "also trained on" not in page


def test_the_report_can_be_left_out(awkward, tmp_path):
    choices = {"recipe": "paper", "model": "ramannet", "batch_size": 8, "lr": 1e-3, "epochs": 1}
    fit(awkward(3, 0), tmp_path / "m.onnx", report=False, **choices)
    assert {path.name for path in tmp_path.iterdir()} == {"m.onnx", "m.pt", "m.classes.json"}


def test_labels_stay_text(awkward_model, awkward, tmp_path):
    spectra = awkward(2, 1)
    page = page_for(awkward_model, replace(spectra, labels=['"><script>', *spectra.labels[1:]]), tmp_path)
    assert "<script" not in page
    for label in ("&lt;b&gt;", "=1+1", "$x^$", "聚氯乙烯", "&#34;&gt;&lt;script&gt;"):
        assert f"<figcaption><b>{label}</b>" in page
    assert "not a class of this model" in page


def test_scores_come_from_the_given_answers_and_a_mislabelled_spectrum_is_named(awkward_model, awkward, tmp_path):
    classifier, spectra = Classifier(awkward_model), awkward(5, 1)
    found = evaluate(classifier, spectra)
    guess = found.y_true.copy()
    guess[7] = (guess[7] + 1) % 4
    answers = Evaluation(found.classes, found.y_true, np.eye(4, dtype=np.float32)[guess], guess, found.novelty)
    model_report(tmp_path / "r.html", classifier, answers, [spectra], held_out=True, trained_on=True)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Accuracy<b>95.0%</b>" in page
    assert re.findall(r"simulated #\d+", page.split("Probably mislabelled")[1].split("Least certain")[0]) == [
        "simulated #7"
    ]
    assert "also trained on these spectra" in page


@pytest.mark.parametrize("case", ["one spectrum", "all invalid", "all foreign", "many classes"])
def test_any_test_set_gets_a_page(awkward_model, awkward, tmp_path, case):
    spectra = awkward(25, 1)
    spectra, expected = {
        "one spectrum": (spectra.take([0]), "no spectra here for 3 classes"),
        "all invalid": (replace(spectra, intensities=0 * spectra.intensities), "0 unknown, 100 invalid"),
        "all foreign": (replace(spectra, labels=["wood"] * 100), "The model has no class wood"),
        "many classes": (replace(spectra, labels=[f"c{n}" for n in range(100)]), 'alt="Confusion matrix"'),
    }[case]
    page = page_for(awkward_model, spectra, tmp_path)
    assert expected in page
    assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", page))


def test_the_report_never_replaces_an_input(awkward_model, awkward, tmp_path):
    data = tmp_path / "test.csv"
    write(data, awkward(1, 1))
    before = data.read_bytes()
    assert main(["evaluate", str(data), "--model", str(awkward_model), "--report", str(data)]) == 2
    assert data.read_bytes() == before


def test_a_report_needs_no_pytorch_and_classifying_no_matplotlib(awkward_model, awkward, tmp_path):
    write(tmp_path / "t.csv", awkward(1, 1))
    script = """
import sys
from ramankit.infer.commands import main
main(["t.csv", "--model", sys.argv[1]])
assert "matplotlib" not in sys.modules
assert main(["evaluate", "t.csv", "--model", sys.argv[1], "--report", "r.html"]) == 0
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, awkward_model], cwd=tmp_path, check=True)


def test_the_intervals_of_a_class_are_over_its_groups(awkward_model, awkward, tmp_path):
    classifier, spectra = Classifier(awkward_model), awkward(30, 1)
    found = evaluate(classifier, spectra)
    groups = [f"{label}/{row % 3}" for row, label in enumerate(spectra.labels)]
    certain = np.eye(4, dtype=np.float32)[found.y_true]
    answers = Evaluation(found.classes, found.y_true, certain, found.y_true, found.novelty, groups)
    model_report(tmp_path / "r.html", classifier, answers, [spectra])
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "100.0% <small>(44-100%)</small>" in page.split("By group vote</h3>")[0]  # Three of three, not 30 of 30
    assert "120 spectra in 12 groups" in page and 'alt="ROC curves"' in page


def test_a_pool_finds_spectra_across_parts():
    axis = np.linspace(100, 900, 801)
    first = Spectra(axis, [axis == 200, axis == 300], source="a.csv")
    second = Spectra(axis + 1, [axis == 499], names=["bead"], source="b.csv", first_index=40)
    pool = Pool([first, second], (101, 900))
    assert pool.axis[pool.scaled(np.array([2, 0, 1])).argmax(1)] == pytest.approx([500, 200, 300], abs=1)
    assert [pool.origin(1), pool.origin(2)] == ["a.csv #1", "b.csv #40 bead"]
