"""Several targets, and quantiles, in SVR and LinearSVR."""

import io
import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from datasets import STORAGE
from helpers import each_model, each_storage, tight, variant
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import d2_pinball_score
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor

from widemargin import SVR, LinearSVR, NuSVR, PathSearchCV
from widemargin.io import save_model

BOTH = [SVR(), LinearSVR(keep_duals=True)]


def regression(n=150, d=4, seed=0):
    """Rows, and three targets with noise that grows with the first feature."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    noise = np.exp(X[:, :1] / 2) * rng.normal(size=(n, 3))
    return X, np.tanh(X @ rng.normal(size=(d, 3))) * 2 + noise / 2


@each_model([*BOTH, SVR(kernel="linear"), LinearSVR(loss="squared_epsilon_insensitive")])
@each_storage(STORAGE)
def test_each_target_is_its_separate_fit_whatever_the_others_scales(model, store):
    X, Y = regression()
    X, Y = store(X), Y * [1e-6, 1, 1e6] + [0, 1e4, 0]
    model, weights = variant(model, epsilon=0.0), np.arange(150) % 3
    together = variant(model).fit(X, Y, weights)
    apart = MultiOutputRegressor(model).fit(X, Y, weights)
    assert (np.abs(together.predict(X) - apart.predict(X)) <= 1e-9 * Y.std(axis=0) + 1e-13).all()
    assert_allclose(together.objective_, [own.objective_[0] for own in apart.estimators_])


@each_model([*BOTH, SVR(kernel="linear")])
@pytest.mark.parametrize("n", [150, 1200])
@pytest.mark.parametrize("quantile", [None, 0.03, [0.9, 0.2]])
def test_every_output_is_certified(model, n, quantile):
    X, Y = regression(n)
    y = Y[:, 0] if np.ndim(quantile) else Y
    model = variant(model, quantile=quantile).fit(X, y)
    assert len(oracle.assert_optimal(model, X, y)) == model.predict(X).shape[1] > 1


@pytest.mark.parametrize("dual", [True, False])
@pytest.mark.parametrize("epsilon", [0, 0.3])
def test_both_linear_methods_fit_a_quantile(dual, epsilon):
    X, Y = regression(300)
    model = LinearSVR(quantile=0.85, dual=dual, epsilon=epsilon, keep_duals=True, C=0.2)
    oracle.assert_optimal(model.fit(X, Y[:, 0]), X, Y[:, 0])


def test_targets_share_their_support_vectors():
    X, Y = regression()
    model = SVR(epsilon=1).fit(X, pd.DataFrame(Y))
    own = [SVR(epsilon=1).fit(X, y).support_ for y in Y.T]
    assert_array_equal(model.support_, np.unique(np.concatenate(own)))
    assert model.dual_coef_.shape == (3, len(model.support_vectors_))
    assert model.intercept_.shape == model.n_iter_.shape == (3,)


@each_model(BOTH)
def test_a_single_column_is_a_vector_as_before(model):
    X, Y = regression()
    with pytest.warns(DataConversionWarning):
        assert variant(model).fit(X, Y[:, :1]).predict(X).shape == (150,)


@each_model(BOTH)
def test_the_median_is_the_usual_model(model):
    X, Y = regression()
    usual, median, listed = (variant(model, quantile=q).fit(X, Y[:, 0]) for q in (None, 0.5, [0.5]))
    assert_array_equal(median.predict(X), usual.predict(X))
    assert_array_equal(listed.predict(X), usual.predict(X)[:, np.newaxis])


@each_model(BOTH)
def test_quantiles_cover_new_rows(model):
    X, Y = regression(5000, d=2)
    model = variant(model, quantile=[0.05, 0.95], epsilon=0).fit(X[:2000], Y[:2000, 0])
    below = Y[2000:, :1] < model.predict(X[2000:])
    assert_allclose(below.mean(axis=0), [0.05, 0.95], atol=0.02)


@each_model([SVR(), LinearSVR()])
def test_listed_quantiles_keep_their_order_and_never_cross(model):
    X, Y = regression(60)
    quantiles, rows = [0.55, 0.45, 0.5], np.r_[X, 3 * regression(seed=1)[0]]
    apart = np.array([variant(model, quantile=q).fit(X, Y[:, 0]).predict(rows) for q in quantiles])
    assert (apart[1] > apart[0]).any()
    model = pickle.loads(pickle.dumps(variant(model, quantile=quantiles).fit(X, Y[:, 0])))
    assert_allclose(model.predict(rows).T[[1, 2, 0]], np.sort(apart, axis=0), atol=1e-9)
    scores = [
        d2_pinball_score(Y[:, 0], own, alpha=q)
        for own, q in zip(model.predict(X).T, quantiles, strict=True)
    ]
    assert model.score(X, Y[:, 0]) == pytest.approx(np.mean(scores))
    assert model.set_params(quantile=None).fit(X, Y[:, 0]).predict(rows).ndim == 1


@pytest.mark.parametrize("quantile", [0.1, 0.75])
def test_linear_quantiles_agree_with_a_general_solver(quantile):
    X, Y = regression(40, d=3)
    y, C = Y[:, 0], 2.0
    # Over (w, b, the errors above, the errors below), with Xw + b + above - below = y.
    A = np.hstack([X, np.ones((40, 1)), np.eye(40), -np.eye(40)])
    costs = np.repeat([0, 2 * C * quantile, 2 * C * (1 - quantile)], [4, 40, 40])
    penalised = np.arange(84) < 3
    found = minimize(
        lambda v: (v[:3] @ v[:3] / 2 + costs @ v, penalised * v + costs),
        np.zeros(84),
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * 4 + [(0, None)] * 80,
        constraints={"type": "eq", "fun": lambda v: A @ v - y, "jac": lambda v: A},
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    for model in (LinearSVR(), SVR(kernel="linear")):
        model = tight(model, C=C, epsilon=0, quantile=quantile).fit(X, y)
        assert model.objective_[0] == pytest.approx(found.fun, rel=1e-7)
        assert_allclose(model.coef_.ravel(), found.x[:3], atol=1e-4)


@each_model(BOTH)
def test_warm_starts_serve_each_output_and_survive_a_change_of_their_number(model):
    X, Y = regression()
    model = variant(model, warm_start=True).fit(X, Y)
    cold = np.sum(model.n_iter_)
    assert np.sum(model.fit(X, Y).n_iter_) < cold / 2
    for y in (Y[:, :2], Y[:, 0], Y):
        oracle.assert_optimal(model.fit(X, y), X, y)


@each_model([SVR(gamma=0.3), LinearSVR()])
@pytest.mark.parametrize("quantile", [None, [0.2, 0.8]])
def test_a_path_search_scores_as_separate_fits_do(model, quantile):
    X, Y = regression()
    y, model = Y if quantile is None else Y[:, 0], tight(model, quantile=quantile)
    ours, theirs = (
        search(model, {"C": [0.1, 1, 10]}, cv=3).fit(X, y).cv_results_["mean_test_score"]
        for search in (PathSearchCV, GridSearchCV)
    )
    assert_allclose(ours, theirs, atol=1e-4)


@each_model(BOTH)
def test_refusals(model):
    X, Y = regression()
    for quantile in (0, 1, np.nan, [], [0.5, 1.5], [[0.5]], "0.5"):
        with pytest.raises(ValueError, match="'quantile' parameter"):
            variant(model, quantile=quantile).fit(X, Y[:, 0])
    with pytest.raises(ValueError, match="takes one target"):
        variant(model, quantile=[0.1, 0.9]).fit(X, Y)
    with pytest.raises(ValueError, match="NaN or infinity in row 7"):
        variant(model).fit(X, np.where(Y[7, 2] == Y, np.nan, Y))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        variant(model).fit(X, Y[1:])
    for format in ("libsvm", "liblinear"):
        with pytest.raises(ValueError, match="several targets or quantiles"):
            save_model(variant(model).fit(X, Y), io.BytesIO(), format)


def test_what_takes_no_quantile_or_one_target_only():
    X, Y = regression()
    with pytest.raises(ValueError, match="expectile"):
        LinearSVR(loss="squared_epsilon_insensitive", quantile=0.9).fit(X, Y[:, 0])
    with pytest.raises(ValueError, match="1d array"):
        NuSVR().fit(X, Y)


@pytest.mark.parametrize("cache_size", [2, 5.5, 11])
def test_targets_with_an_expensive_kernel_share_their_values(cache_size):
    """The table is float32 in the second cache, and does not fit the first."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 600))
    Y = X[:, :4] * [1, 1e3, 3, 1] + rng.normal(size=(1500, 4)) * [1, 1e3, 3, 0.1]
    model = SVR(epsilon=0, cache_size=cache_size).fit(X, Y)
    oracle.assert_optimal(model, X, Y)
    assert (model._work["recomputed_rows"] <= 1500) and (model._work["cache_hits"] > 0) == (
        cache_size == 2
    )
    assert_array_equal(variant(model, n_jobs=3).fit(X, Y).dual_coef_, model.dual_coef_)
