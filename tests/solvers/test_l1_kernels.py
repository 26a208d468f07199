"""The Laplacian and Tanimoto kernels, on every layout of rows that the core tells apart."""

import numpy as np
import oracle
import pytest
from datasets import STORAGE, noisy_targets
from helpers import KERNEL_MODELS, each_model, each_storage, variant
from numpy.testing import assert_allclose, assert_array_equal
from oracle.expansion import gram
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV
from specimens import saved

import widemargin
from widemargin import SVC, SVR, PathSearchCV
from widemargin._core import Control, KernelFormula, Matrix, Predictor, Source

both_kernels = pytest.mark.parametrize("kernel", ["laplacian", "tanimoto"])
# Columns, the fraction of them that a row uses, and whether with ones.
LAYOUTS = {
    "full": (70, 1.0, False),
    "few-columns": (90, 0.06, False),
    "hashed": (700, 0.03, False),
    "bits": (300, 0.05, True),
    "bits-past-a-byte": (700, 0.9, True),
    "rare-bits": (900, 0.004, True),
}


def rows(layout, kernel, n, seed=0):
    """The first is empty. Some columns are far more common than others."""
    rng, (d, density, bits) = np.random.default_rng(seed), LAYOUTS[layout]
    X = 1.0 * (rng.random((n, d)) < density * np.where(np.arange(d) < d / 30, 5, 1))
    X *= 1 if bits else rng.normal(size=X.shape).astype(np.float32)
    X[0] = 0
    return np.abs(X) if kernel == "tanimoto" else X


def formula(kernel, X):
    return KernelFormula(kernel, 1 / np.abs(X).sum(axis=1).mean())


def test_the_definitions():
    X = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [3, 1, 0.5]])
    assert_allclose(gram(X, X, "laplacian", 0.3), laplacian_kernel(X, gamma=0.3))
    assert_allclose(gram(X[:2], X, "tanimoto"), [[0, 0, 0, 0], [0, 1, 1 / 3, 2 / 4.5]])


@both_kernels
@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_in_training_and_prediction(kernel, layout, isa):
    X, every = rows(layout, kernel, 150), np.arange(150)
    own = formula(kernel, X)
    # New rows need not be like the vectors: these have counts, fractions and perhaps signs.
    scales = np.random.default_rng(1).choice([1, 3, 0.25, -1], (20, X.shape[1]))
    new = rows(layout, kernel, 20, 1) * (np.abs(scales) if kernel == "tanimoto" else scales)
    K, K_new = gram(X, X, kernel, own.gamma), gram(new, X, kernel, own.gamma)
    for store, other in zip(STORAGE.values(), [*STORAGE.values()][::-1], strict=True):
        source = Source(Matrix(store(X)), own, "float64", Control(1), None)
        assert_allclose(source.block(every, every, None), K, rtol=0, atol=1e-14)
        for float64 in (True, False):
            ends = np.array([150])
            sums = Predictor(Matrix(store(X)), own, np.eye(150), np.zeros(150), ends, float64)
            tolerance = 1e-7 if float64 else 2e-6  # float32 storage rounds the new rows
            assert_allclose(sums.predict(other(new), None), K_new, rtol=0, atol=tolerance)


@both_kernels
@each_model(KERNEL_MODELS)
@pytest.mark.parametrize(("layout", "n"), [("full", 90), ("few-columns", 1050), ("bits", 1050)])
def test_fits_are_optimal(model, kernel, layout, n):
    X = rows(layout, kernel, n)[:, :90]
    y = noisy_targets(model, X, np.random.default_rng(0), 3, 0.3)
    model = variant(model, kernel=kernel).fit(X, y)
    assert model.converged_.all()
    oracle.assert_optimal(model, X, y)


@both_kernels
@pytest.mark.parametrize("scale", [1e-44, 1e-200, 1e30])
def test_rows_beyond_float32(kernel, scale):
    X = np.abs(rows("full", kernel, 1050)[:, :4])
    X[::2] *= scale
    y = np.arange(1050) % 3 == 0
    model = SVC(kernel=kernel, gamma=1.0).fit(X, y)
    oracle.assert_optimal(model, X, y)
    assert_array_equal(model.predict(X), model.decision_function(X) > 0)


@both_kernels
@pytest.mark.parametrize(
    "name", ["NystroemSVC", "NystroemSVR", "KernelLogisticRegression", "EigenFeatures"]
)
def test_other_estimators_agree_with_a_callable(name, kernel):
    X, y = rows("bits", kernel, 60), np.arange(60) % 2
    model = variant(getattr(widemargin, name)(), kernel=kernel, gamma=0.1, tol=1e-9, n_components=9)
    twin = variant(model, kernel=lambda A, B: gram(A, B, kernel, 0.1))
    method = next(m for m in ("transform", "decision_function", "predict") if hasattr(model, m))
    assert_allclose(*(getattr(own.fit(X, y), method)(X) for own in (model, twin)), atol=1e-4)


@each_storage(STORAGE)
def test_gamma_scale_follows_the_mean_absolute_deviation(store):
    X, counts = rows("few-columns", "laplacian", 1100), np.arange(1100) % 3
    repeated = X.repeat(counts, axis=0)
    model = SVR(kernel="laplacian", epsilon=9).fit(store(X), X[:, 0], counts)
    assert model.gamma_ == pytest.approx(1 / (90 * np.abs(repeated - repeated.mean()).mean()))
    assert model.fit(store(np.full((9, 3), 0.1)), np.arange(9)).gamma_ == 1


@both_kernels
def test_a_search(kernel):
    X = rows("full", kernel, 90)[:, :3] * 1000
    y, model = X[:, 0] > X[:, 1], SVC(kernel=kernel, tol=1e-6)
    ours = PathSearchCV(model, cv=3).fit(X, y)
    assert ("gamma" in ours.best_params_) == (kernel == "laplacian") and ours.best_score_ > 0.85
    best = {key: [value] for key, value in ours.best_params_.items()}
    assert GridSearchCV(model, best, cv=3).fit(X, y).best_score_ == pytest.approx(ours.best_score_)


@each_storage(STORAGE)
@pytest.mark.parametrize("layout", ["full", "bits"])
def test_a_negative_value_is_refused_by_row_and_column(store, layout):
    X, y = rows(layout, "tanimoto", 1100), np.arange(1100) % 2
    model = SVC(kernel="tanimoto").fit(store(X[:300]), y[:300])
    X[1070, 41] = -0.5
    fits = [lambda X, own=own: own.fit(X, y) for own in (clone(model), PathSearchCV(model))]
    for call in (model.predict, model.decision_function, *fits):
        with pytest.raises(ValueError, match=r"tanimoto.* has -0\.5 at column 41 in row 1070"):
            call(store(X))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_fingerprints_of_any_type(dtype):
    X, y = rows("bits", "tanimoto", 60), np.arange(60) % 2
    model = SVC(kernel="tanimoto", tol=1e-9)
    expected = model.fit(X, y).decision_function(X)
    for form in (X.astype(dtype), sparse.csr_array(X.astype(dtype))):
        assert_allclose(model.fit(form, y).decision_function(form), expected, atol=1e-7)


@both_kernels
def test_what_cannot_hold_them_says_so(kernel):
    X, y = rows("full", kernel, 20), np.arange(20) % 2
    model = SVC(kernel=kernel).fit(X, y)
    for call in (
        lambda: saved(model, "libsvm"),
        lambda: saved(model, "liblinear"),
        model.as_sklearn,
        lambda: SVC(kernel=kernel, device="cuda").fit(X, y),
    ):
        with pytest.raises(ValueError, match=kernel):
            call()
