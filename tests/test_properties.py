"""Seeded random problems, over formulation, kernel, weights, storage and scale."""

import warnings

import numpy as np
import oracle
import pytest
from helpers import assert_same_outputs, tight, variant
from sklearn import svm
from stress.random_problems import random_problem

from widemargin import NuSVC


def fit_unless_nu_collapses(model, X, y, weights):
    """Too small a nu leaves no margin at all. LIBSVM must then find next to none either."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*constant")  # the right answer at a small C
            return model.fit(X, y, sample_weight=weights)
    except ValueError:
        assert isinstance(model, NuSVC)
        peer = libsvm_fit(variant(model, tol=1e-7, class_weight=None), X, y, weights)
        assert np.abs(peer.dual_coef_).max() > 1e3
        pytest.skip("the optimum is w = 0")


def libsvm_fit(model, X, y, weights):
    """LIBSVM is right on float64 rows that all have some weight."""
    kept = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    settings = {name: value for name, value in model.get_params().items() if name != "probability"}
    peer = variant(getattr(svm, type(model).__name__)(), **settings | {"cache_size": 200})
    peer.fit(oracle.dense(X)[kept], y[kept], None if weights is None else weights[kept])
    return peer


@pytest.mark.parametrize("seed", range(300))
def test_the_oracle_accepts_a_default_fit(seed):
    model, *data = random_problem(seed, harsh=False)
    oracle.assert_optimal(fit_unless_nu_collapses(model, *data), *data)


KERNEL_SEEDS = [
    seed for seed in range(300, 500) if not oracle.is_linear(random_problem(seed, False)[0])
]


@pytest.mark.parametrize("seed", KERNEL_SEEDS)
def test_libsvm_agrees(seed):
    model, X, y, weights = random_problem(seed, harsh=False)
    X, y, weights = X[:150], y[:150], None if weights is None else weights[:150]
    # LIBSVM's NuSVC ignores class weights.
    model = variant(model, tol=1e-7, **{"class_weight": None} if isinstance(model, NuSVC) else {})
    model = fit_unless_nu_collapses(variant(model, decision_function_shape="ovo"), X, y, weights)
    peer = libsvm_fit(model, X, y, weights)
    assert_same_outputs(model, peer, oracle.dense(X), 2e-3)


@pytest.mark.parametrize("seed", range(500, 580))
def test_the_order_of_the_rows_does_not_matter(seed):
    model, X, y, weights = random_problem(seed, harsh=False)
    weights = np.ones(len(y)) if weights is None else weights
    order = np.random.default_rng(seed).permutation(len(y))
    model = fit_unless_nu_collapses(tight(model, tol=1e-8), X, y, weights)
    shuffled = fit_unless_nu_collapses(variant(model), X[order], y[order], weights[order])
    np.testing.assert_allclose(shuffled.objective_, model.objective_, rtol=1e-5, atol=1e-9)
