"""Precomputed and callable kernels."""

import threading

import numpy as np
import oracle
import pytest
from datasets import DENSE_AND_CSR, csr, sample
from helpers import KERNEL_MODELS, each_model, each_storage, tight, variant
from numpy.testing import assert_allclose, assert_array_equal
from oracle import outputs
from oracle.kernel import gram

from widemargin import SVC, SVR


def rbf(A, B):
    return gram(A, B, gamma=0.3)


@each_model(KERNEL_MODELS)
@each_storage(DENSE_AND_CSR)
def test_three_ways_to_give_a_kernel(model, store):
    X, y = sample(model, n_classes=3)
    new = sample(model, n=7, seed=1)[0]
    expected = outputs(tight(model, gamma=0.3).fit(X, y), new)
    called = tight(model, kernel=rbf).fit(store(X), y)
    assert_allclose(outputs(called, store(new)), expected, atol=1e-6)
    ready = tight(model, kernel="precomputed").fit(rbf(X, X), y)
    assert_allclose(outputs(ready, store(rbf(new, X))), expected, atol=1e-6)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("cache_size", [0.5, 200])
def test_large_problems(model, cache_size):
    X, y = sample(model, n=1400, n_classes=3)
    model = variant(model, cache_size=cache_size, nu=0.7)
    oracle.assert_optimal(variant(model, kernel=rbf).fit(X, y), X, y)
    for dtype in (np.float64, np.float32):
        K = rbf(X, X).astype(dtype)
        oracle.assert_optimal(variant(model, kernel="precomputed").fit(K, y), K, y)


def test_a_callable_is_asked_only_for_what_is_needed():
    X, y = sample(SVC(), n=6000, d=2, noise=0.02)
    calls = []

    def recorded(A, B):
        calls.append((A, B, threading.get_ident()))
        return rbf(A, B)

    model = SVC(kernel=recorded, C=10, cache_size=8, n_jobs=2).fit(X, y)
    sizes = [len(A) * len(B) for A, B, _ in calls]
    assert 8 * max(sizes) <= 8 << 20
    assert sum(sizes) < 6000**2 / 2
    assert {thread for *_, thread in calls} == {threading.get_ident()}
    calls.clear()
    model.predict(X[:10])
    [(rows, vectors, _)] = calls
    assert_array_equal(rows, X[:10])
    assert_array_equal(vectors, X[model.support_])


@each_model(KERNEL_MODELS)
def test_a_kernel_on_strings(model):
    words = ["abab", "aab", "baaa", "aaaa", "xyxy", "xxy", "yyyx", "axyy"]
    y = [0, 0, 0, 0, 1, 1, 1, 1]

    def shared_letters(left, right):
        return [[sum(b.count(letter) for letter in a) for b in right] for a in left]

    K = np.array(shared_letters(words, words), dtype=float)
    expected = outputs(tight(model, kernel="precomputed").fit(K, y), K)
    fitted = tight(model, kernel=shared_letters).fit(words, y)
    assert_allclose(outputs(fitted, words), expected, atol=1e-6)


def test_a_callable_may_return_a_sparse_block():
    X, y = sample(SVC(), density=0.5)
    called = tight(SVC(kernel=lambda A, B: A @ B.T)).fit(csr(X), y)
    expected = tight(SVC(kernel="linear")).fit(X, y).decision_function(X)
    assert_allclose(called.decision_function(csr(X)), expected, atol=1e-6)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_passes_through_from_any_call(model, kind):
    X, y = sample(model, n=600, n_classes=3)
    error, calls_left = kind("from the kernel"), np.inf

    def failing(A, B):
        nonlocal calls_left
        calls_left -= 1
        if calls_left < 0:
            raise error
        return rbf(A, B)

    model = variant(model, kernel=failing, nu=0.7)
    calls_left = 10**6
    expected = outputs(model.fit(X, y), X)
    n_calls = 10**6 - calls_left
    for calls_left in (0, n_calls // 2, n_calls - 2):  # noqa: B007
        with pytest.raises(kind) as caught:
            model.fit(X, y)
        assert caught.value is error
    with pytest.raises(kind):
        model.predict(X)
    calls_left = np.inf
    assert_array_equal(outputs(model.fit(X, y), X), expected)


@each_model(KERNEL_MODELS)
def test_a_callable_that_returns_nan(model):
    X, y = sample(model)

    def fragile(A, B):
        return np.where((A[:, :1] > 99) | (B[:, 0] > 99), np.nan, rbf(A, B))

    fitted = variant(model, kernel=fragile).fit(X, y)
    X[3] = 100
    with pytest.raises(ValueError, match="row 3"):
        fitted.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        fitted.fit(X, y)


@each_model(KERNEL_MODELS)
def test_blocks_of_the_wrong_shape(model):
    X, y = sample(model)
    with pytest.raises(ValueError, match="shape"):
        variant(model, kernel=lambda A, B: rbf(A, B)[:, 1:]).fit(X, y)
    ready = variant(model, kernel="precomputed")
    with pytest.raises(ValueError, match="square"):
        ready.fit(X, y)
    with pytest.raises(ValueError, match="79"):
        ready.fit(rbf(X, X), y).predict(rbf(X, X[1:]))


@each_model(KERNEL_MODELS)
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("symmetric", [True, False])
def test_a_matrix_that_is_no_kernel_still_ends(model, symmetric):
    K = np.random.default_rng(0).normal(size=(80, 80))
    K = K + K.T if symmetric else K
    try:
        model = variant(model, kernel="precomputed").fit(K, sample(model)[1])
    except ValueError as error:
        assert "nu" in str(error) or "symmetric" in str(error)
    else:
        assert np.isfinite(outputs(model, K)).all()


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("cache_size", [0.01, 200])
def test_an_asymmetric_kernel_is_fitted_by_its_symmetric_part(model, cache_size):
    X, y = sample(model, n=150)
    K = rbf(X, X) + 0.02 * np.triu(np.random.default_rng(0).normal(size=(150, 150)), 1)
    model = variant(model, cache_size=cache_size, tol=1e-6)
    expected = variant(model, kernel="precomputed").fit((K + K.T) / 2, y)
    numbers = np.arange(150.0)[:, None]

    def look_up(A, B):
        return K[np.ix_(A[:, 0].astype(int), B[:, 0].astype(int))]

    for kernel, rows in ("precomputed", K), (look_up, numbers):
        with pytest.warns(UserWarning, match="not symmetric"):
            found = variant(model, kernel=kernel).fit(rows, y)
        assert_allclose(outputs(found, rows), outputs(expected, K), atol=1e-3)


@pytest.mark.parametrize("model", [SVC(probability=True), SVR()], ids=repr)
def test_a_callable_computes_no_value_twice_while_the_cache_has_room(model):
    X, y = sample(model, n=1500, n_classes=3)
    counts = np.zeros((1500, 1500), int)

    def counted(A, B):
        counts[np.ix_(A[:, 0].astype(int), B[:, 0].astype(int))] += 1
        return rbf(A[:, 1:], B[:, 1:])

    variant(model, kernel=counted).fit(np.c_[np.arange(1500), X], y)
    assert counts.max() == 1
    assert counts.mean() < 0.6


def test_a_slight_asymmetry_warns_only_if_it_moves_the_decision_values():
    X, y = sample(SVC(), n=300, d=2, noise=0.3)
    K = rbf(X, X) * (1 + 1e-6 * np.random.default_rng(0).normal(size=(300, 300)))
    SVC(kernel="precomputed").fit(K, y)
    with pytest.warns(UserWarning, match="not symmetric"):
        SVC(kernel="precomputed", C=1e4).fit(K, y)
