"""EigenFeatures, and the approximate models that are built on it."""

import tracemalloc

import numpy as np
import pytest
from datasets import STORAGE, sample, some_weights
from helpers import assert_same_outputs, each_model, each_storage, variant
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_optimal, outputs
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.pipeline import make_pipeline

from widemargin import SVC, SVR, EigenFeatures, LinearSVC, LinearSVR, NystroemSVC, NystroemSVR

KERNELS = ["rbf", "poly", "linear"]
MODELS = [NystroemSVC(), NystroemSVR()]


def gram(A, B, kernel):
    return pairwise_kernels(A, B, kernel, filter_params=True, gamma=0.3, coef0=1, degree=3)


@each_storage(STORAGE)
@pytest.mark.parametrize("kernel", KERNELS)
def test_features_reproduce_the_kernel_with_the_landmarks(kernel, store):
    X = store(sample(SVR(), 90, density=0.8)[0])
    model = EigenFeatures(kernel, n_components=30, gamma=0.3, coef0=1).fit(X)
    features, chosen = model.transform(X), model.landmark_indices_
    assert features.dtype == X.dtype and features.shape == (90, 30)
    expected = gram(X.astype(float), X[chosen].astype(float), kernel)
    accuracy = 1e-9 if X.dtype == np.float64 else 1e-5
    assert_allclose(features @ features[chosen].T, expected, atol=accuracy * expected.max())


def test_features_are_the_leading_eigenvectors():
    X, _ = sample(SVR())
    model = EigenFeatures(n_components=5, n_landmarks=40, gamma=0.3).fit(X)
    values = np.linalg.eigvalsh(rbf_kernel(model.landmarks_, gamma=0.3))[::-1][:5]
    features = model.transform(model.landmarks_)
    assert len(features) == 40
    assert_allclose(model.eigenvalues_, values)
    assert_allclose(features.T @ features, np.diag(values), atol=1e-10)
    assert model.get_feature_names_out().tolist() == [f"eigenfeatures{i}" for i in range(5)]


@pytest.mark.parametrize("n_components", [150, 333])
def test_many_features_in_float32(n_components, isa):
    X, _ = sample(SVR(), 500, 10)
    model = EigenFeatures(n_components=n_components, gamma=0.2)
    expected = model.fit_transform(X.astype(np.float32).astype(float))
    features = model.fit_transform(X.astype(np.float32))
    assert not model._model.float64
    assert_allclose(features, expected, atol=2e-5)
    assert_array_equal(model.transform(X[7:8].astype(np.float32)), features[7:8])


def test_duplicate_landmarks_give_features_of_zero():
    X, _ = sample(SVR(), 20)
    model = EigenFeatures(gamma=0.3).fit(np.tile(X[:6], (10, 1)))
    features = model.transform(X)
    assert np.count_nonzero(model.eigenvalues_) == 6 and not features[:, 6:].any()
    assert_allclose(features @ features[:6].T, rbf_kernel(X, X[:6], gamma=0.3), atol=1e-10)


@pytest.mark.parametrize("gamma", [0, 1e-12, 1e-6, 1e-2, 1e6])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vanishing_eigenvalues_amplify_nothing(gamma, dtype):
    X = sample(SVR(), 600, 2)[0].astype(dtype)
    features = EigenFeatures(n_components=200, gamma=gamma).fit(X[:300]).transform(3 * X)
    assert np.square(features).sum(axis=1).max() <= 1 + 1e-4


def test_an_indefinite_kernel_keeps_its_positive_part():
    X, _ = sample(SVR(), 40)
    features = EigenFeatures("sigmoid", gamma=0.3, coef0=1).fit_transform(X)
    values, vectors = np.linalg.eigh(gram(X, X, "sigmoid"))
    assert values[0] < -0.1
    assert_allclose(features @ features.T, vectors * values.clip(0) @ vectors.T, atol=1e-8)


def test_too_many_landmarks_are_refused_at_once():
    with pytest.raises(ValueError, match="at most 20000 landmarks; got 30000"):
        EigenFeatures(n_components=10**6).fit(np.zeros((30_000, 1)))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("model", "exact"), [(NystroemSVC(), SVC()), (NystroemSVR(), SVR())])
def test_with_every_row_a_landmark_the_model_is_exact(model, exact, kernel):
    X, y = sample(model, 160)
    settings = {"kernel": kernel, "C": 3, "coef0": 1, "tol": 1e-9, "class_weight": "balanced"}
    data = X[:120], y[:120], some_weights(120)
    model = variant(model, n_components=120, **settings).fit(*data)
    exact = variant(exact, **settings).fit(*data)
    assert_same_outputs(model, exact, X, 1e-4)
    assert_allclose(model.objective_, exact.objective_, rtol=1e-6)
    if is_classifier(model):
        assert_allclose(model.signed_distance(X), exact.signed_distance(X), atol=1e-3)


@pytest.mark.parametrize("n_rows", [90, 1500])
@pytest.mark.parametrize(
    ("model", "linear"),
    [
        (NystroemSVC(), LinearSVC(loss="hinge")),
        (NystroemSVC(loss="logistic"), LinearSVC(loss="logistic")),
        (NystroemSVC(penalize_intercept=True), LinearSVC(loss="hinge", penalize_intercept=True)),
        (NystroemSVR(), LinearSVR(epsilon=0.1)),
    ],
    ids=["hinge", "logistic", "penalised", "regression"],
)
def test_the_model_is_the_optimal_linear_one(model, linear, n_rows):
    X, y = sample(model, n_rows, n_classes=3)
    landmarks = {"n_components": 30, "n_landmarks": 140, "gamma": 0.3, "random_state": 1}
    model = variant(model, **landmarks).fit(X, y)
    features = EigenFeatures(**landmarks).fit_transform(X)
    linear = variant(linear, keep_duals=True, tol=1e-8).fit(features, y)
    assert_optimal(linear, features, y)
    assert_allclose(model.objective_, linear.objective_, rtol=model.tol)
    assert_allclose(outputs(model, X), outputs(linear, features), atol=0.1)
    sums = rbf_kernel(X, model.landmarks_, gamma=0.3) @ model.landmark_coef_.T + model.intercept_
    assert_allclose(outputs(model, X), sums.squeeze(), atol=5e-4)


@pytest.mark.parametrize("settings", [{"probability": True}, {"loss": "logistic"}])
def test_probabilities_are_the_linear_models(settings):
    X, y = sample(SVC(), n_classes=3)
    model = NystroemSVC(n_components=20, **settings).fit(X, y)
    linear = LinearSVC(**{"loss": "hinge"} | settings)
    pipeline = make_pipeline(EigenFeatures(n_components=20), linear).fit(X, y)
    assert_allclose(model.predict_proba(X), pipeline.predict_proba(X), atol=1e-6)
    assert not hasattr(NystroemSVC(), "predict_proba")


@each_model(MODELS)
def test_rows_without_weight_are_no_landmarks(model):
    X, y = sample(model)
    assert (variant(model).fit(X, y, np.arange(80) % 2).landmark_indices_ % 2).all()


@each_model(MODELS)
def test_warm_start_saves_work(model):
    X, y = sample(model, 300)
    model = variant(model, warm_start=True, dual=True).fit(X, y)
    first = model.n_iter_
    assert model.fit(X, y).n_iter_ < first / 2
    cold = variant(model).fit(X[:200], y[:200])
    assert_allclose(model.fit(X[:200], y[:200]).objective_, cold.objective_, rtol=2e-4)


@each_model(MODELS)
def test_a_warning_names_the_model(model):
    with pytest.warns(ConvergenceWarning, match=f"^{type(model).__name__} did not converge"):
        assert not variant(model, max_iter=1).fit(*sample(model)).converged_.any()


def test_many_rows_hold_their_features_once_in_float32(monkeypatch):
    monkeypatch.setattr("widemargin._model.decision._CHUNK_VALUES", 1 << 16)
    X, y = sample(SVC(), 20_000, 10)
    tracemalloc.start()
    try:
        NystroemSVC(loss="squared_hinge").fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * 20_000 * 100 * 4


@each_model(MODELS)
def test_max_time_takes_fewer_landmarks_and_says_so(model):
    X, y = sample(model, 12_000)
    model = variant(model, n_components=12_000, max_time=0.01)
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(X, y)
    n_landmarks = len(model.landmark_indices_)
    assert any(f"only {n_landmarks} of 12000 landmarks" in str(one.message) for one in caught)
    assert n_landmarks < 3000 and not model.converged_.any()
    assert_array_equal(model.landmarks_, X[model.landmark_indices_])


@each_model(MODELS)
def test_time_to_spare_keeps_all_landmarks(model):
    X, y = sample(model, 400)
    plain, limited = (variant(model, n_components=300, max_time=t).fit(X, y) for t in (None, 600))
    assert_array_equal(outputs(limited, X), outputs(plain, X))
