"""Seeded random problems, over formulation, kernel, weights, storage and scale."""

import warnings

import numpy as np
import oracle
import pytest
from helpers import convergence_warnings, tight, variant
from sklearn import svm
from stress.problems import random_problem

from widemargin import NuSVC, OneClassSVM


def fit_unless_nu_collapses(model, X, y, weights):
    """Too small a nu leaves no margin at all. LIBSVM must then find next to none either."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*constant")  # the right answer at a small C
        model.fit(X, y, sample_weight=weights)
    if isinstance(model, NuSVC) and np.isinf(model.margin_).any():
        peer = libsvm_fit(variant(model, class_weight=None), X, y, weights)
        assert np.abs(peer.dual_coef_).max() > 1e3
        pytest.skip("the optimum is w = 0")
    return model


def libsvm_fit(model, X, y, weights):
    """LIBSVM is right on float64 rows that all have some weight."""
    kept = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    settings = {name: value for name, value in model.get_params().items() if name != "probability"}
    limits = {"cache_size": 200, "max_iter": 300_000, "tol": 1e-5}
    peer = variant(getattr(svm, type(model).__name__)(), **settings | limits)
    with convergence_warnings() as caught:
        peer.fit(oracle.dense(X)[kept], y[kept], None if weights is None else weights[kept])
    if caught:
        pytest.skip("LIBSVM does not converge")
    return peer


@pytest.mark.parametrize("seed", range(300))
def test_the_oracle_accepts_a_default_fit(seed):
    model, *data = random_problem(seed, harsh=False)
    model = fit_unless_nu_collapses(model, *data)
    # Rows around the origin give a linear one-class model an optimum of 0, and no relative gap.
    vanishes = isinstance(model, OneClassSVM) and abs(model.objective_[0]) < 1e-4
    (oracle.assert_report_is_true if vanishes else oracle.assert_optimal)(model, *data)


def libsvm_has(model, X, y, weights):
    plain = np.ndim(y) == 1 and getattr(model, "quantile", None) is None
    return plain and getattr(model, "kernel", None) in ("linear", "poly", "rbf")


KERNEL_SEEDS = [seed for seed in range(300, 500) if libsvm_has(*random_problem(seed, False))]


@pytest.mark.parametrize("seed", KERNEL_SEEDS)
def test_libsvm_agrees(seed):
    model, X, y, weights = random_problem(seed, harsh=False)
    X, y, weights = X[:150], y[:150], None if weights is None else weights[:150]
    # LIBSVM's NuSVC ignores class weights.
    model = variant(model, tol=1e-7, **{"class_weight": None} if isinstance(model, NuSVC) else {})
    model = fit_unless_nu_collapses(variant(model, decision_function_shape="ovo"), X, y, weights)
    peer = libsvm_fit(model, X, y, weights)
    ours, theirs = (oracle.outputs(fit, oracle.dense(X)) for fit in (model, peer))
    size = max(np.abs(theirs).max(), np.abs(peer.intercept_).max(), 0.1)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-3 * size)


@pytest.mark.parametrize("seed", range(500, 580))
def test_the_order_of_the_rows_does_not_matter(seed):
    model, X, y, weights = random_problem(seed, harsh=False)
    weights = np.ones(len(y)) if weights is None else weights
    order = np.random.default_rng(seed).permutation(len(y))
    model = fit_unless_nu_collapses(tight(model, tol=1e-8), X, y, weights)
    shuffled = fit_unless_nu_collapses(variant(model), X[order], y[order], weights[order])
    np.testing.assert_allclose(shuffled.objective_, model.objective_, rtol=1e-5, atol=1e-9)
