"""KernelLogisticRegression finds the minimum that independent methods find."""

import numpy as np
import pytest
from datasets import STORAGE, sample, some_weights
from helpers import each_storage
from numpy.testing import assert_allclose, assert_array_equal
from oracle import dense
from scipy.optimize import minimize
from scipy.special import entr, expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from threadpoolctl import threadpool_info

from widemargin import SVC, KernelLogisticRegression


def gram(model, X):
    X = dense(X).astype(float)
    settings = {"gamma": model.gamma_, "coef0": model.coef0, "degree": model.degree}
    return pairwise_kernels(X, X, model.kernel, filter_params=True, **settings)


def minimum(K, signs, costs):
    """The least objective and its decision values, by L-BFGS in an explicit feature space."""
    values, vectors = np.linalg.eigh(K)
    features = np.column_stack([vectors * values.clip(0) ** 0.5, np.ones(len(K))])

    def objective(point):
        margins, w = signs * (features @ point), np.append(point[:-1], 0)
        gradient = w - features.T @ (costs * signs * expit(-margins))
        return w @ w / 2 + costs @ np.logaddexp(0, -margins), gradient

    options = {"ftol": 0, "gtol": 1e-9}
    found = minimize(objective, np.zeros(len(K) + 1), jac=True, method="L-BFGS-B", options=options)
    return found.fun, features @ found.x


def true_gap(model, X, y):
    """Checks what a binary model reports, and returns its gap, from its public attributes."""
    K, signs, coef = gram(model, X), 2 * y - 1, np.zeros(len(y))
    coef[model.support_] = dense(model.dual_coef_)[0]
    chances, values = coef * signs / model.C, K @ coef + model.intercept_
    assert chances.min() >= 0 and chances.max() <= 1
    assert abs(coef.sum()) <= 1e-9 * np.abs(coef).sum()
    half_norm = coef @ K @ coef / 2
    primal = half_norm + model.C * np.logaddexp(0, -signs * values).sum()
    gap = (primal + half_norm - model.C * (entr(chances) + entr(1 - chances)).sum()) / primal
    assert model.objective_[0] == pytest.approx(primal, rel=model.tol / 2)
    assert model.duality_gap_[0] == pytest.approx(gap, abs=model.tol / 2, rel=1e-3)
    assert_allclose(model.decision_function(X), values, atol=1e-3)
    return gap


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_agrees_with_an_independent_minimiser(kernel, n_classes):
    X, y = sample(SVC(), n_classes=n_classes)
    weights = some_weights(80) * (np.arange(80) % 9 > 0)
    model = KernelLogisticRegression(C=5, kernel=kernel, class_weight={1: 2}, tol=1e-9)
    values = model.fit(X, y, weights).decision_function(X).reshape(80, -1)
    for problem, positive in enumerate([1] if n_classes == 2 else range(3)):
        costs = 5 * weights * np.where((y == 1) & (positive == 1), 2, 1)
        objective, expected = minimum(gram(model, X), np.where(y == positive, 1, -1), costs)
        assert model.objective_[problem] == pytest.approx(objective, rel=1e-8)
        assert_allclose(values[:, problem], expected, atol=1e-4)
    chances = expit(values * [-1, 1] if n_classes == 2 else values)
    assert_allclose(model.predict_proba(X), chances / chances.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"C": 1e-3},
        {"C": 1e5},
        {"gamma": 10},
        {"cache_size": 1},
        {"cache_size": 1e-6},
        {"tol": 1e-10},
        {"kernel": "poly"},
        {"kernel": "linear"},
    ],
    ids=str,
)
def test_many_blocks_converge(settings):
    X, y = sample(SVC(), 1200)
    model = KernelLogisticRegression(**settings).fit(X, y)
    assert model.n_iter_[0] > 1 and true_gap(model, X, y) <= model.tol


@each_storage(STORAGE)
def test_any_storage(store):
    X, y = sample(SVC(), 1100, density=0.5)
    model = KernelLogisticRegression().fit(store(X), y)
    assert true_gap(model, store(X), y) <= model.tol


@pytest.mark.parametrize("seed", range(12))
def test_random_problems(seed):
    rng = np.random.default_rng(seed)
    X, _ = sample(SVC(), rng.choice([4, 30, 700]), rng.integers(1, 6), seed=seed)
    X = X[rng.integers(len(X), size=len(X))] * 10 ** rng.uniform(-2, 2)
    y = (X[:, 0] + rng.choice([0, X.std()]) * rng.normal(size=len(X))).argsort().argsort()
    y = (y >= rng.choice([1, len(y) // 2])).astype(int)
    model = KernelLogisticRegression(C=10 ** rng.uniform(-3, 4)).fit(X, y)
    assert true_gap(model, X, y) <= model.tol


def test_kernel_values_come_in_blocks_and_the_cache_saves_some():
    X, y = sample(SVC(), 2100)
    sizes = []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return rbf_kernel(A, B)

    def fit(cache_size):
        sizes.clear()
        model = KernelLogisticRegression(kernel=kernel, cache_size=cache_size).fit(X, y)
        assert max(sizes) < 2100**2 / 4
        return sum(sizes), model.objective_[0]

    (few, cached), (many, uncached) = fit(200), fit(0.01)
    assert few < 0.7 * many and cached == pytest.approx(uncached, rel=1e-5)


@pytest.mark.parametrize(
    ("limit", "cause"), [({"max_iter": 2}, "max_iter"), ({"max_time": 1e-9}, "max_time")]
)
def test_an_early_stop_is_reported_truthfully(limit, cause):
    X, y = sample(SVC(), 1200)
    with pytest.warns(ConvergenceWarning, match=cause):
        model = KernelLogisticRegression(**limit).fit(X, y)
    assert true_gap(model, X, y) > model.tol and not model.converged_.any()


def test_float32_alone_cannot_meet_a_tight_tolerance():
    with pytest.warns(ConvergenceWarning, match="rounding"):
        KernelLogisticRegression(precision="float32", tol=1e-12).fit(*sample(SVC(), 600))


def test_an_indefinite_kernel_reaches_a_stationary_point():
    X, y = sample(SVC())
    model = KernelLogisticRegression(kernel="sigmoid", gamma=1, tol=1e-10).fit(X, y)
    assert np.isnan(model.duality_gap_).all()
    assert_allclose(model.dual_coef_[0], y - model.predict_proba(X)[:, 1], atol=1e-3)


def test_warm_start():
    X, y = sample(SVC(), 700)
    model = KernelLogisticRegression(warm_start=True, gamma=0.3).fit(X, y)
    assert model.fit(X, y).n_iter_[0] == 0
    assert true_gap(model.set_params(C=0.2).fit(X[100:], y[100:]), X[100:], y[100:]) <= model.tol


def test_threads_change_nothing_and_blas_gets_its_own_back():
    X, y = sample(SVC(), 1200)
    before = threadpool_info()
    first, second = (KernelLogisticRegression(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(first.dual_coef_, second.dual_coef_)
    assert threadpool_info() == before
