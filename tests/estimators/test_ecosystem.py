"""The estimators inside scikit-learn's meta-estimators."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from datasets import sample, some_weights
from helpers import CLASSIFIERS, ESTIMATORS, REGRESSORS, each_model, tight, variant
from numpy.testing import assert_allclose, assert_array_equal
from oracle import outputs
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, SVR, LinearSVC, LinearSVR


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_grid_search_in_parallel(backend):
    X, y = sample(SVC(), n=150, n_classes=3)

    def scores(model):
        grid = {"svc__C": [0.1, 10], "svc__gamma": [0.03, 0.3]}
        search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3, n_jobs=2)
        with joblib.parallel_config(backend=backend):
            return search.fit(X, y).cv_results_["mean_test_score"]

    assert_allclose(scores(SVC(tol=1e-8)), scores(svm.SVC(tol=1e-8)))


@each_model([SVC(), SVR()])
def test_cross_validation_slices_a_precomputed_kernel(model):
    X, y = sample(model)
    ready = cross_val_score(tight(model, kernel="precomputed"), X @ X.T, y)
    assert_allclose(ready, cross_val_score(tight(model, kernel="linear"), X, y), atol=1e-6)


@each_model(CLASSIFIERS + REGRESSORS)
def test_weights_are_routed(model):
    X, y = sample(model)
    weights, train = some_weights(80), np.arange(60)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = variant(model).set_fit_request(sample_weight="importance")
        results = cross_validate(
            routed.set_score_request(sample_weight=False),
            X,
            y,
            params={"importance": weights},
            cv=[(train, np.arange(60, 80))],
            return_estimator=True,
        )
    direct = variant(model).fit(X[train], y[train], sample_weight=weights[train])
    assert_array_equal(outputs(results["estimator"][0], X), outputs(direct, X))


@each_model(ESTIMATORS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_feature_names(model, frame):
    X, y = sample(model)
    table = frame(dict(zip("abcd", X.T, strict=True)))
    model = variant(model).fit(table, y)
    assert_array_equal(model.feature_names_in_, list("abcd"))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[list("dcba")])
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@each_model(CLASSIFIERS + REGRESSORS)
def test_bagging(model):
    X, y = sample(model, n=200, noise=0.2)
    bagging = BaggingClassifier if is_classifier(model) else BaggingRegressor
    assert bagging(model, n_estimators=4, random_state=0).fit(X, y).score(X, y) > 0.85


@each_model(CLASSIFIERS)
@pytest.mark.parametrize("wrap", [CalibratedClassifierCV, OneVsRestClassifier, OneVsOneClassifier])
def test_wrapped_classifiers(model, wrap):
    X, y = sample(model, n=200, n_classes=3, noise=0.1)
    assert wrap(model).fit(X, y).score(X, y) > 0.8


@each_model([SVC(kernel="linear"), SVR(kernel="linear"), LinearSVC(penalty="l1"), LinearSVR()])
def test_feature_selection_reads_the_weights(model):
    X, _ = sample(model, n=200)
    y = X[:, 2] > 0
    for selector in (RFE(model, n_features_to_select=1), SelectFromModel(model, max_features=1)):
        assert_array_equal(selector.fit(X, y).get_support(indices=True), [2])
