import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from ramankit.errors import UsageError
from ramankit.infer import Classifier
from ramankit.spectra import read
from ramankit.train import RamanClassifier, estimator
from ramankit.train.simulation import simulate_polymers

SPECTRA = simulate_polymers(12, materials=["PE", "PP", "PS"], instruments=6)
FRESH = simulate_polymers(3, seed=1, materials=["PE", "PP", "PS"])
NOT_FOR_SPECTRA = {
    "check_classifiers_classes": "needs three classes from two features, of which scaling leaves only the order",
}


@pytest.fixture
def few_points(monkeypatch):
    """Models of 64 points, for tests that fit many."""
    monkeypatch.setattr(estimator, "model_axis", lambda parts, span: np.linspace(*parts[0].axis[[0, -1]], 64))


@pytest.fixture(scope="module")
def fitted():
    return RamanClassifier(model="linear").fit(SPECTRA.to_frame())


@parametrize_with_checks([RamanClassifier(model="linear")], expected_failed_checks=lambda _: NOT_FOR_SPECTRA)
def test_it_follows_scikit_learns_conventions(estimator, check, few_points):
    check(estimator)


def test_the_exported_file_gives_the_estimators_answers(fitted, tmp_path):
    fitted.export(tmp_path / "m.onnx")
    spectra = simulate_polymers(3, seed=1, materials=["PE", "PS", "calcite"])
    ours, theirs = fitted.identify(spectra, top=2), Classifier(tmp_path / "m.onnx").predict(spectra, top=2)
    assert [(a.status, a.cause, a.label) for a in ours] == [(a.status, a.cause, a.label) for a in theirs]
    assert [a.label for a in ours] == [*spectra.labels[:6], "", "", ""]
    np.testing.assert_allclose(fitted.predict_proba(spectra), theirs.probabilities, atol=1e-4)
    assert ours.to_frame()["best_match"].tolist() == fitted.predict(spectra.to_frame()).tolist()


def test_labels_keep_their_type_and_order():
    y = np.repeat([10, 2, 1], 12)
    model = RamanClassifier(SPECTRA.axis, model="linear").fit(SPECTRA.intensities, y)
    assert model.classes_.tolist() == [1, 2, 10]
    rows = np.r_[FRESH.intensities, np.ones((1, len(FRESH.axis)))]
    assert pickle.loads(pickle.dumps(model)).predict(rows).tolist() == [10, 10, 10, 2, 2, 2, 1, 1, 1, 0]


def test_a_model_without_an_axis_is_not_exported(tmp_path, few_points):
    model = RamanClassifier(model="linear").fit(SPECTRA.intensities, SPECTRA.labels)
    with pytest.raises(UsageError, match="axis="):
        model.export(tmp_path / "m.onnx")


def test_groups_reach_the_inner_folds_through_a_search_and_a_pipeline(few_points):
    pipeline = make_pipeline(FunctionTransformer(np.abs), RamanClassifier(SPECTRA.axis, model="linear"))
    search = GridSearchCV(pipeline, {"ramanclassifier__max_error": [0.05, 0.1]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(SPECTRA.intensities, SPECTRA.labels, groups=SPECTRA.groups)
    assert search.best_score_ > 0.9
    assert set(search.best_estimator_[-1].evaluation_.groups) == set(SPECTRA.groups)


def test_a_dataframes_group_column_reaches_the_inner_folds(fitted):
    assert set(fitted.evaluation_.groups) == set(SPECTRA.groups)
    assert not hasattr(clone(fitted), "checkpoint_")


def test_preprocessed_spectra_look_like_their_references(fitted):
    corrected, references = fitted.preprocess(FRESH), fitted.references_
    correlation = np.corrcoef(corrected.intensities, references.intensities)[: len(FRESH), len(FRESH) :]
    assert [references.labels[best] for best in correlation.argmax(1)] == corrected.labels
    assert correlation.max(1).min() > 0.8


def test_grouped_cross_validation_on_real_minerals_from_a_dataframe(shared):
    frame = read(shared / "data/minerals/train.csv.gz").to_frame()
    assert isinstance(frame, pd.DataFrame)
    X, y = frame.drop(columns="label"), frame["label"]
    scores = cross_val_score(RamanClassifier(model="linear"), X, y, groups=frame["group"], cv=GroupKFold(3))
    assert scores.mean() > 0.8


@pytest.mark.filterwarnings("error:The number of unique classes")
def test_one_reference_a_class_is_not_taken_for_regression():
    references = simulate_polymers(3)
    assert len(RamanClassifier(recipe="library").fit(references, np.arange(24)).classes_) == 24
