import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, f1_score, roc_auc_score

from ramankit.infer import Evaluation, metrics
from ramankit.infer.summaries import as_json, describe, training_summary


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_equal_scikit_learn(pairs):
    y_true, y_pred = np.array(pairs).T
    assert metrics.macro_f1(y_true, y_pred) == pytest.approx(f1_score(y_true, y_pred, average="macro"))
    assert (metrics.confusion_matrix(y_true, y_pred, 6) == confusion_matrix(y_true, y_pred, labels=range(6))).all()
    assert metrics.balanced_accuracy(y_true, y_pred) == pytest.approx(balanced_accuracy_score(y_true, y_pred))
    if 0 < (positive := y_true > 2).sum() < len(y_true):
        false, true = metrics.roc_curve(positive, y_pred)
        areas = metrics.roc_auc(positive, y_pred), np.diff(false) @ (true[1:] + true[:-1]) / 2
        assert areas == pytest.approx([roc_auc_score(positive, y_pred)] * 2)


def test_calibration_error_weighs_each_bin_by_its_count():
    confidence, right = np.array([0.95, 0.95, 0.95, 0.55]), np.array([True, True, False, True])
    assert metrics.calibration_error(confidence, right) == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.45)


def test_a_group_votes_with_its_mean_probability():
    probabilities = np.array([[0.4, 0.6], [0.4, 0.6], [0.99, 0.01], [0.8, 0.2], [0.9, 0.1]])
    y_true, groups = np.array([0, 0, 0, 1, 0]), ["anna", "anna", "anna", "ben", ""]
    evaluation = Evaluation(["well", "ill"], y_true, probabilities, probabilities.argmax(1), np.zeros(5), groups)
    assert [(group["group"], group["vote"]) for group in evaluation.by_group()] == [("anna", "well"), ("ben", "well")]
    assert evaluation.summary()["group_accuracy"] == 0.5


def scored(y_true, y_pred, groups=None, classes=2, verdicts=None):
    y_true, y_pred = np.array(y_true), np.array(y_pred)
    probabilities = (y_pred[:, None] == np.arange(classes)).astype(np.float32)
    verdicts = y_pred if verdicts is None else np.array(verdicts)
    return Evaluation([f"c{n}" for n in range(classes)], y_true, probabilities, verdicts, np.zeros(len(y_true)), groups)


def test_a_group_of_several_classes_gets_no_vote():
    evaluation = scored([0, 0, 1, 1, 1], [0, 0, 1, 0, 0], ["both", "both", "both", "ben", "ben"])
    assert [group["group"] for group in evaluation.by_group()] == ["ben"]
    assert (evaluation.summary()["group_accuracy"], evaluation.summary()["groups_without_vote"]) == (0, 1)
    assert scored([0, 1], [0, 1], ["day", "day"]).summary()["group_accuracy"] is None


def test_sensitivity_and_specificity_count_an_invalid_spectrum_as_wrong():
    scores = scored([0, 0, 0, 0, 1, 1], [0, 0, 1, -2, 1, 1]).per_class()
    assert (scores["c1"]["sensitivity"], scores["c1"]["specificity"]) == (1, 0.5)
    assert (scores["c0"]["sensitivity"], scores["c0"]["specificity"]) == (0.5, 1)
    assert scores["c0"]["auc"] == scores["c1"]["auc"] == (2 + 0.5) / 4


def test_the_summary_shows_what_accuracy_hides():
    evaluation = scored([0, 0, 0, 1], [0, 0, 2, 2], classes=78, verdicts=[0, -1, -1, 2])
    summary = evaluation.summary()
    expected = {"chance": 0.75, "balanced_accuracy": 1 / 3, "answered": 0.5, "wrongly_answered": 0.25}
    assert {key: summary[key] for key in expected} == pytest.approx(expected)
    text = "\n".join(training_summary(evaluation))
    assert "50.0% of held-out spectra get a label, and 25.0% a wrong one" in text
    assert "4 spectra without groups, which cover only 2 of the model's 78 classes" in text


@pytest.mark.parametrize(
    ("y_true", "y_pred", "groups", "warning"),
    [
        ([0, 1] * 50, [0, 1, 1, 0] * 25, None, "nothing was learned"),
        ([0] * 90 + [1] * 10, [0] * 100, None, "nothing was learned"),
        ([0] * 180 + [1] * 20, [0] * 155 + [1] * 45, None, None),  # Less accurate than chance, but it finds the rare
        ([0, 1] * 50, [0, 1] * 50, None, None),
        ([0, 1] * 50, [0, 1] * 50, ["a", "b"] * 50, "too few groups"),
        ([0, 1] * 50, [1, 0] * 2 + [0, 1] * 48, ["a", "a", "b", "b", "c"] * 20, "too few groups"),
        ([0] * 9, [0] * 9, None, None),
    ],
)
def test_training_says_when_nothing_was_learned(y_true, y_pred, groups, warning):
    last = training_summary(scored(y_true, y_pred, groups))[-1]
    assert warning in last if warning else "learned" not in last


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 1, 2, -2]), st.sampled_from(["", *"abc"])), min_size=1)
)
def test_any_answers_can_be_described(rows):
    y_true, y_pred, groups = zip(*rows, strict=True)
    evaluation = scored(y_true, y_pred, groups, classes=3)
    scores = json.loads(json.dumps(as_json(evaluation), allow_nan=False))
    assert scores["accuracy_interval"][0] <= scores["accuracy"] <= scores["accuracy_interval"][1]
    assert "nan" not in describe(evaluation)


def test_of_a_library_of_many_classes_only_the_weakest_are_listed():
    y_true = np.arange(0, 6000, 20)
    evaluation = scored(y_true, np.where(y_true == 5000, 7, y_true), classes=6000)
    by_class = describe(evaluation).partition("commonest mistakes")[0]
    rows = [line.split()[0] for line in by_class.splitlines() if line[1:2].isdigit()]
    assert (rows[0], len(rows)) == ("c5000", 32)
    scores = as_json(evaluation)
    assert scores["confusion_matrix"] is None
    assert scores["mistakes"] == [{"label": "c5000", "best_match": "c7", "spectra": 1}]


def test_a_matrix_too_wide_for_the_terminal_gives_way_to_the_mistakes():
    y_pred = np.array([1, *range(1, 20)])
    classes = [f"material-{n}" for n in range(20)]
    text = describe(Evaluation(classes, np.arange(20), np.eye(20)[y_pred], y_pred, np.zeros(20), None))
    assert max(map(len, text.splitlines())) <= 120
    assert text.splitlines()[-1].split() == ["material-0", "material-1", "1"]
