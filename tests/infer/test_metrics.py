import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, f1_score

from ramankit.infer import Evaluation, metrics


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
def test_scores_equal_scikit_learn(pairs):
    truth, guess = np.array(pairs).T
    assert metrics.macro_f1(truth, guess) == pytest.approx(f1_score(truth, guess, average="macro"))
    assert (metrics.confusion_matrix(truth, guess, 6) == confusion_matrix(truth, guess, labels=range(6))).all()


def test_calibration_error_weighs_each_bin_by_its_count():
    confidence, right = np.array([0.95, 0.95, 0.95, 0.55]), np.array([True, True, False, True])
    assert metrics.calibration_error(confidence, right) == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.45)


def test_a_group_votes_with_its_mean_probability():
    probabilities = np.array([[0.4, 0.6], [0.4, 0.6], [0.99, 0.01], [0.8, 0.2], [0.9, 0.1]])
    truth, groups = np.array([0, 0, 0, 1, 0]), ["anna", "anna", "anna", "ben", ""]
    evaluation = Evaluation(["well", "ill"], truth, probabilities, probabilities.argmax(1), np.zeros(5), groups)
    assert [(group["group"], group["vote"]) for group in evaluation.by_group()] == [("anna", "well"), ("ben", "well")]
    assert evaluation.summary()["group_accuracy"] == 0.5
