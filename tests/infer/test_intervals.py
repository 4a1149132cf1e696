import numpy as np
import pytest
from scipy.stats import binomtest, norm

from ramankit.infer import Evaluation
from ramankit.infer.intervals import auc_interval, share_interval

STUDIES = 200  # Simulated for each case


def group_numbers(random, count, unequal):
    return np.repeat(np.arange(count), np.ceil(random.lognormal(2.3, 1.2, count)).astype(int) if unequal else 20)


@pytest.mark.parametrize(("right", "count"), [(0, 3), (3, 3), (7, 10), (950, 1000)])
@pytest.mark.parametrize("copies", [1, 25])
def test_copies_in_a_group_count_once_in_wilsons_interval(right, count, copies):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    groups = np.arange(count).repeat(copies)
    assert share_interval(groups < right, groups) == pytest.approx([expected.low, expected.high], abs=1e-4)


@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize("count", [3, 5, 10, 46])
def test_an_interval_covers_the_true_accuracy(count, unequal):
    random, covered = np.random.default_rng(0), []
    for correlation in (0.3, 0.9):
        for accuracy in random.uniform(0.1, 0.99, STUDIES):
            groups = group_numbers(random, count, unequal)
            rates = random.beta(*np.array([accuracy, 1 - accuracy]) * (1 / correlation - 1), count)
            low, high = share_interval(random.random(len(groups)) < rates[groups], groups)
            covered.append(low <= accuracy <= high)
    assert 0.92 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize("count", [6, 10, 46])
def test_an_interval_covers_the_true_area_under_the_roc_curve(count):
    random, covered = np.random.default_rng(0), []
    for area in random.uniform(0.5, 0.99, 2 * STUDIES):
        groups = group_numbers(random, count, unequal=True)
        positive = groups % 2 == 1
        scores = positive * 2**0.5 * norm.ppf(area) + 0.8 * random.normal(size=count)[groups]
        low, high = auc_interval(positive, scores + 0.6 * random.normal(size=len(groups)), groups)
        covered.append(low <= area <= high)
    assert 0.92 <= np.mean(covered) <= 0.995


def test_a_study_of_46_patients_gets_the_interval_of_a_bootstrap_over_them():
    random = np.random.default_rng(1)
    patients = np.arange(46).repeat(30)
    y_true = patients % 2
    right = random.random(len(patients)) < random.beta(0.7, 0.3, 46)[patients]
    y_pred = np.where(right, y_true, 1 - y_true)
    evaluation = Evaluation(["a", "b"], y_true, np.eye(2)[y_pred], y_pred, 0 * y_pred, [f"p{n}" for n in patients])
    bootstrap = np.quantile(random.choice(right.reshape(46, 30).mean(1), (4000, 46)).mean(1), (0.025, 0.975))
    assert evaluation.summary()["accuracy_interval"] == pytest.approx(bootstrap, abs=0.025)
