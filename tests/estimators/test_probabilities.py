"""Platt scaling."""

from itertools import combinations

import numpy as np
import pytest
from datasets import DENSE_AND_CSR, column, noisy, sample
from helpers import ALL_CLASSIFIERS, CLASSIFIERS, each_model, each_storage, tight, variant
from numpy.testing import assert_allclose, assert_array_equal
from oracle.kernel import gram
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from widemargin import SVC, LinearSVC
from widemargin._core import Control, fit_sigmoids
from widemargin._estimators.inputs import read_labels
from widemargin._training.calibration import Calibration
from widemargin._training.certificate import RECORD
from widemargin._training.fit import Fit


@each_model(ALL_CLASSIFIERS)
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_change_nothing_else(model, store, n_classes):
    X, y = sample(model, n=160, n_classes=n_classes)
    X = store(X)
    plain, calibrated = (variant(model, probability=flag).fit(X, y) for flag in (False, True))
    assert_array_equal(calibrated.predict(X), plain.predict(X))
    assert_array_equal(calibrated.decision_function(X), plain.decision_function(X))
    probabilities = calibrated.predict_proba(X)
    assert probabilities.shape == (160, n_classes)
    assert (probabilities > 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(calibrated.predict_log_proba(X), np.log(probabilities))
    assert_array_equal(variant(calibrated).fit(X, y).predict_proba(X), probabilities)


@each_model(CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_near_the_true_ones(model, n_classes):
    rng = np.random.default_rng(0)
    means, y = 2 * np.eye(3)[:n_classes], np.arange(4500) % n_classes
    X = means[y] + rng.normal(size=(4500, 3))
    model = variant(model, probability=True, gamma=0.05).fit(X[:1500], y[:1500])
    truth = softmax(X[1500:] @ means.T, axis=1)
    assert log_loss(y[1500:], model.predict_proba(X[1500:])) < log_loss(y[1500:], truth) + 0.03


def test_folds_do_not_take_the_solvers_seed():
    X, y = sample(LinearSVC())
    plain, calibrated = (
        LinearSVC(dual=True, probability=flag, random_state=np.random.RandomState(0)).fit(X, y)
        for flag in (False, True)
    )
    assert_array_equal(calibrated.coef_, plain.coef_)


def test_held_out_folds_see_through_memorised_noise():
    X, _ = sample(SVC(), n=300)
    y = np.arange(300) % 2
    model = SVC(C=1000, gamma=5, probability=True).fit(X, y)
    assert model.score(X, y) > 0.99
    assert np.abs(model.predict_proba(X) - 0.5).max() < 0.25


@each_model(CLASSIFIERS)
def test_two_rows_are_not_reversed(model):
    with pytest.warns(UserWarning, match="too few"):
        model = variant(model, probability=True).fit(column(0, 9), [0, 1])
    assert_array_equal(model.predict_proba(column(0, 9)).argmax(axis=1), [0, 1])


@each_model([SVC(), LinearSVC()])
def test_sample_weights_count_and_class_weights_do_not(model):
    X, y = noisy(model, 1000)
    model = variant(model, probability=True)
    by_class = variant(model, class_weight={1: 4}).fit(X, y)
    assert by_class.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.03)
    weights = 1 + 3 * y
    by_row = model.fit(X, y, sample_weight=weights).predict_proba(X)[:, 1]
    assert np.average(by_row - y, weights=weights) == pytest.approx(0, abs=0.03)


@each_model(CLASSIFIERS)
def test_probabilities_must_be_asked_for_before_the_fit(model):
    X, y = sample(model)
    model = variant(model).fit(X, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(AttributeError, match="probability"):
        model.set_params(probability=True).predict_proba(X)


def test_custom_kernels_give_the_same_probabilities():
    X, y = sample(SVC(), n_classes=3)
    model = tight(SVC(probability=True, gamma=1.0))
    expected = model.fit(X, y).predict_proba(X)
    for kernel, data in [(gram, X), ("precomputed", gram(X, X))]:
        actual = variant(model, kernel=kernel).fit(data, y).predict_proba(data)
        assert_allclose(actual, expected, atol=1e-5)


def test_the_sigmoid_is_published_as_in_libsvm():
    X, y = sample(SVC())
    model = SVC(probability=True).fit(X, y)
    first_class = 1 / (1 + np.exp(model.probA_ * -model.decision_function(X) + model.probB_))
    assert_allclose(model.predict_proba(X)[:, 0], first_class, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (SVC(C=100), {"max_iter": 2}),
        (SVC(C=100), {"max_time": 1e-9}),
        (LinearSVC(loss="hinge", dual=True), {"max_iter": 2}),
    ],
)
def test_unfinished_folds_warn_though_the_model_converged(model, limit):
    X, y = noisy(model, 1500)
    model = variant(model, probability=True, warm_start=True, max_iter=-1).fit(X, y)
    with pytest.warns(ConvergenceWarning, match=f"did not finish calibrating.*{min(limit)}"):
        model.set_params(**limit).fit(X, y)
    assert model.converged_.all()


def test_out_of_time_the_sigmoid_is_fitted_on_a_sample_and_says_so():
    X, y = noisy(LinearSVC(), 12_000)
    fit = Fit(LinearSVC().fit(X, y)._fitted_model(), np.zeros(1, RECORD))
    calibration = Calibration(read_labels(y, len(y)), np.ones(len(y)), 0)
    whole, quiet = calibration.sigmoids([fit] * 6, X, False, Control(1))
    part, (warning,) = calibration.sigmoids([fit] * 6, X, False, Control(1, 0.0))
    assert not quiet and "max_time" in warning.text
    assert 0 < abs(part[0] / whole[0] - 1) < 0.2


@pytest.mark.parametrize(("n_classes", "n_columns"), [(2, 1), (4, 3), (4, 4)])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_each_sigmoid_is_a_weighted_logistic_regression_on_platts_targets(
    n_classes, n_columns, scale
):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(n_classes, size=200))
    weights = rng.uniform(0.1, 3, 200) * (rng.random(200) > 0.1)
    if n_columns == n_classes:
        sides = [(own, y == own, y >= 0, np.full(200, own)) for own in range(n_classes)]
    else:
        pairs = [(1, 0)] if n_classes == 2 else combinations(range(n_classes), 2)
        sides = [
            (a, y == a, (y == a) | (y == b), np.where(y == a, b - (b > a), a - (a > b)))
            for a, b in pairs
        ]
    values = rng.normal(size=(200, n_columns))
    for own, positive, _, columns in sides:
        values[positive, columns[positive]] += 2 + 3 * own  # the later ones are separable
    found = fit_sigmoids(scale * values, weights, np.bincount(y).cumsum(), Control(2))
    for (slope, offset), (_, positive, rows, columns) in zip(found.T, sides, strict=True):
        rows = np.flatnonzero(rows & (weights > 0))
        x, own, positive = values[rows, columns[rows]], weights[rows], positive[rows]
        own = own / own.mean()
        above, below = own[positive].sum(), own[~positive].sum()
        targets = np.where(positive, (above + 1) / (above + 2), 1 / (below + 2))
        errors = own * (expit(slope * scale * x + offset) - targets)
        assert slope > 0
        assert_allclose([errors.sum(), errors @ x], 0, atol=1e-4)
