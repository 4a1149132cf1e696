import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ramankit.spectra import read, write


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_the_answers_give_the_scores_that_evaluate_prints(infer, model, samples, tmp_path):
    spectra = read(samples)
    labels = [*spectra.labels[3:], *spectra.labels[:3]]  # So that some are wrong
    groups = ["=mixed" if row in (0, 3) else f"{label} {row // 3}" for row, label in enumerate(labels)]
    write(tmp_path / "test.h5", replace(spectra, labels=labels, groups=groups))
    answers = ("--answers", tmp_path / "a.csv")
    status, output, _ = infer("evaluate", tmp_path / "test.h5", "--model", model, "--format", "json", *answers)
    scores, by_spectrum, by_group = json.loads(output), rows_of(tmp_path / "a.csv"), rows_of(tmp_path / "a.groups.csv")
    assert status == 0 and [row["index"] for row in by_spectrum] == list(map(str, range(len(spectra))))
    assert by_spectrum[0]["group"] == "'=mixed" and len(by_group) == len(set(groups)) - 1
    for rows, accuracy, classes in (
        (by_spectrum, "accuracy", "per_class"),
        (by_group, "group_accuracy", "per_class_by_group"),
    ):
        assert 0 < np.mean([int(row["right"]) for row in rows]) == scores[accuracy] < 1
        area = roc_auc_score([row["true_label"] == "PP" for row in rows], [float(row["p(PP)"]) for row in rows])
        assert area == pytest.approx(scores[classes]["PP"]["auc"])


def test_the_answers_never_replace_an_input(infer, model, samples, tmp_path):
    data = tmp_path / "a.groups.csv"
    data.write_bytes(samples.read_bytes())
    assert infer("evaluate", data, "--model", model, "--answers", tmp_path / "a.csv")[0] == 2
    assert data.read_bytes() == samples.read_bytes()
