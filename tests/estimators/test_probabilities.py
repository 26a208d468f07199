"""Platt scaling."""

import numpy as np
import pytest
from datasets import DENSE_AND_CSR, column, noisy, sample
from helpers import ALL_CLASSIFIERS, CLASSIFIERS, each_model, each_storage, tight, variant
from numpy.testing import assert_allclose, assert_array_equal
from oracle.kernel import gram
from scipy.special import softmax
from sklearn.metrics import log_loss

from widemargin import SVC, LinearSVC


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
