import csv
import json

import numpy as np
import pytest

from ramankit.infer import Evaluation
from ramankit.infer.components import ComponentEvaluation, components_of
from ramankit.infer.summaries import describe
from ramankit.spectra import read


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("PE+PP", ["PE", "PP"]),
        ("pe + wood", ["PE", "wood"]),
        ("CD4+", ["CD4+"]),
        ("CD4++PE", ["CD4+", "PE"]),
        ("PP+D-(+)-glucose", ["PP", "D-(+)-glucose"]),
        ("PA+GF", ["PA+GF"]),
    ],
)
def test_a_plus_joins_components_unless_it_is_part_of_a_class(label, expected):
    assert components_of([label], ["PE", "PP", "CD4+", "D-(+)-glucose", "PA", "PA+GF"]) == {label: expected}


def test_the_scores_of_components():
    true, found = (list(map(frozenset, sets)) for sets in (["ab", "ab", "abc", "a", "a"], ["ab", "a", "", "ab", "a"]))
    summary = ComponentEvaluation(true, found, ["mixture", "ok", "unknown", "mixture", "ok"], [""] * 5).summary()
    expected = {"exact_set": 2 / 5, "recall": 5 / 9, "precision": 5 / 6, "passed_as_pure": 1 / 3, "called_mixture": 0.5}
    assert {key: summary[key] for key in expected} == pytest.approx(expected)


def test_pure_spectra_that_are_called_a_mixture_are_not_counted_as_unknown():
    y_true, verdicts = np.array([0, 0, 1, 1]), np.array([0, -1, -1, 1])
    mixture = np.array([False, True, False, False])
    evaluation = Evaluation(["a", "b"], y_true, np.eye(2)[y_true], verdicts, np.zeros(4), mixture=mixture)
    assert (evaluation.summary()["called_mixture"], evaluation.summary()["unknown"]) == (0.25, 1)
    assert "called a mixture" in describe(evaluation)


@pytest.mark.parametrize("other", ["shares", "label"])
def test_evaluate_scores_a_components_column(infer, model, samples, tmp_path, other):
    spectra = read(samples)
    with (tmp_path / "m.csv").open("w", newline="") as file:
        rows = (
            [f"{name}+water", "0.5+0.5", *row] for name, row in zip(spectra.labels, spectra.intensities, strict=True)
        )
        csv.writer(file).writerows([["components", other, *spectra.axis], *rows])
    command = ("evaluate", tmp_path / "m.csv", "--model", model)
    pure = json.loads(infer("evaluate", samples, "--model", model, "--format", "json")[1])
    right = pure["answered"] - pure["wrongly_answered"]

    status, output, errors = infer(*command, "--format", "json")
    scores = json.loads(output)
    assert (status, scores["exact_set"], scores["passed_as_pure"]) == (0, 0, pure["answered"])
    assert "no class water" in errors and scores["per_component"]["water"]["recall"] == 0

    output = infer(*command, "--ignore", "water", "--answers", tmp_path / "a.csv", "--report", tmp_path / "r.html")[1]
    answers = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert np.mean([int(row["right"]) for row in answers]) == pytest.approx(right) and right > 0.8
    assert f"{right:.1%}" in output and "exactly the right components" in (tmp_path / "r.html").read_text("utf-8")
