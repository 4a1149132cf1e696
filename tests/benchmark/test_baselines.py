"""The baselines' ONNX files answer as scikit-learn does."""

import numpy as np
import pytest
from benchmark_data import simulate
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier
from ramankit.train import RamanClassifier
from ramankit.train.benchmark import baselines
from ramankit.train.data import Labelled
from ramankit.train.settings import Settings
from ramankit.whittaker import baseline_corrected

AXIS = np.linspace(400, 1100, 96)


def noisy(kinds, seed):
    return Labelled(AXIS, tuple("ABCDE"), simulate(AXIS, kinds, seed, noise=0.9).astype(np.float32), np.array(kinds))


def exported(folder, name, point, kinds):
    train, test = noisy(kinds * 25, 0), noisy(kinds * 60, 1)
    rows, targets = (np.concatenate([getattr(train, name), getattr(test, name)]) for name in ("intensities", "targets"))
    data = Labelled(AXIS, train.classes, rows, targets, validation=np.arange(len(rows)) >= len(train))
    RamanClassifier().fit_stages([data], Settings(seed=3), baselines.recipe(name, point)).checkpoint_.save(
        folder / "model.pt"
    )
    export(Checkpoint.load(folder / "model.pt", baselines.NETWORKS[name]), folder / "model.onnx")
    return Classifier(folder / "model.onnx", "cpu", 1), train, test


@pytest.mark.parametrize(
    ("kernel", "kinds"),
    [("linear", [0, 1, 2, 3, 4]), ("rbf", [0, 2, 3, 4]), ("sigmoid", [0, 1, 2, 3, 4]), ("rbf", [1, 3])],
)
def test_svc_votes_as_scikit_learn_does(tmp_path, kernel, kinds):
    classifier, train, test = exported(tmp_path, "svc", {"C": 1, "kernel": kernel}, kinds)
    expected = SVC(C=1, kernel=kernel).fit(train.scaled().numpy(), train.targets).predict(test.scaled().numpy())
    assert 0 < (expected == test.targets).mean() < 1
    np.testing.assert_array_equal(classifier.run(test.intensities)[0].argmax(1), expected)
    assert classifier.card.validation["accuracy"] == (expected == test.targets).mean()
    assert classifier.card.architecture == "svc"
    assert (classifier.run(test.intensities)[1] >= 0).mean() > 0.9


@pytest.mark.parametrize("depth", ["none", 3])
def test_forest_gives_scikit_learns_probabilities(tmp_path, depth):
    classifier, train, test = exported(tmp_path, "forest", {"trees": 20, "depth": depth}, [0, 1, 2, 4])
    forest = RandomForestClassifier(20, max_depth=None if depth == "none" else depth, random_state=3)
    expected = forest.fit(train.scaled().numpy(), train.targets).predict_proba(test.scaled().numpy())
    np.testing.assert_allclose(classifier.run(test.intensities)[0][:, [0, 1, 2, 4]], expected, atol=1e-6)

    spoilt = test.intensities.copy()
    spoilt[0], spoilt[1, 5] = 7, np.nan
    verdicts = classifier.run(spoilt)[1]
    assert verdicts[:2].tolist() == [-2, -2]
    np.testing.assert_array_equal(verdicts[2:], classifier.run(test.intensities)[1][2:])


@pytest.mark.parametrize(("components", "kinds"), [(2, [1, 3]), (6, [0, 1, 2, 4])])
def test_plsda_names_the_class_with_the_largest_response(tmp_path, components, kinds):
    classifier, train, test = exported(tmp_path, "plsda", {"components": components}, kinds)
    known, new = (scale(baseline_corrected(part.scaled().numpy()), axis=1) for part in (train, test))
    pls = PLSRegression(components, scale=False).fit(known, train.targets[:, None] == np.array(kinds))
    expected = np.take(kinds, pls.predict(new).argmax(1))
    assert 0.5 < (expected == test.targets).mean() < 1
    np.testing.assert_array_equal(classifier.run(test.intensities)[0].argmax(1), expected)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_plsda_takes_no_more_components_than_the_data_has():
    data = noisy([0, 1], 0).take([0, 1] * 6)
    data = Labelled(AXIS, ("A", "B"), data.intensities, data.targets, validation=np.arange(12) >= 8)
    estimator = RamanClassifier().fit_stages([data], Settings(), baselines.recipe("plsda", {"components": 48}))
    assert estimator.evaluation_.accuracy == 1
