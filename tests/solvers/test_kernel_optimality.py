"""The oracle's verdict on kernel fits, down every path that the solver can take."""

import numpy as np
import oracle
import pytest
from datasets import DENSE_AND_CSR, STORAGE, sample, some_weights, sparse_sample
from helpers import (
    KERNEL_CLASSIFIERS,
    KERNEL_MODELS,
    assert_same_outputs,
    each_model,
    each_storage,
    variant,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM

KERNELS = {
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly", "degree": 3, "coef0": 1.0},
    "rbf": {"kernel": "rbf"},
}
each_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
# Enough rows for float32 kernel values, shrinking and several working sets.
LARGE = 1531


def fit_optimally(model, X, y, weights=None, **settings):
    # A nu above the share of noisy rows keeps the optimum away from w = 0.
    model = variant(model, **{"nu": 0.6} | settings).fit(X, y, sample_weight=weights)
    oracle.assert_optimal(model, X, y, weights)
    return model


@each_model(KERNEL_MODELS)
@each_kernel
@each_storage(STORAGE)
def test_small(model, kernel, store):
    X, y = sample(model, n=70, d=5, density=0.7, noise=0.3)
    fit_optimally(model, store(X + 0.5 * (X != 0)), y, some_weights(70), tol=1e-6, **kernel)


@each_model(KERNEL_MODELS)
@each_kernel
@each_storage(DENSE_AND_CSR)
def test_large(model, kernel, store):
    X, y = sample(model, n=LARGE, d=11, density=0.8, noise=0.3)
    fit_optimally(model, store(X + 0.5 * (X != 0)), y, some_weights(LARGE), **kernel)


@each_model(KERNEL_MODELS)
@each_storage(STORAGE)
def test_instruction_sets(model, store, isa):
    X, y = sample(model, n=1100, d=19, density=0.5)
    fit_optimally(model, store(X), y)


@each_kernel
@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("d", [1, 7, 16, 33, 300])
def test_every_remainder_of_a_vector(kernel, precision, d, isa):
    X, y = sample(SVC(), n=200 + d, d=d)
    fit_optimally(SVC(C=0.1), X, y, precision=precision, **kernel)


@each_model([SVC(), SVR()])
@each_kernel
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_wide_sparse_rows(model, kernel, precision, isa):
    X, y = sparse_sample(model, n=1100, d=1000, per_row=8)
    fit_optimally(model, X, y, precision=precision, gamma=0.5, **kernel)


def test_sparse_distances_that_cancel_in_float32():
    X, y = sparse_sample(SVR(), n=1100, d=600, per_row=50)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = rng.integers(1100, size=1100)  # twins with unequal targets get huge coefficients
        fit_optimally(SVR(C=300, gamma=300), X[rows], y[rows] + rng.normal(0, 0.1, 1100))


def test_only_the_lines_of_few_rows_are_computed_for_an_easy_problem():
    X, y = np.random.default_rng(0).normal(size=(900, 5)), np.arange(900) % 2
    work = fit_optimally(SVC(C=100), X + 2 * y[:, np.newaxis], y)._work
    assert 0 < work["kernel_values"] < 0.3 * len(y) ** 2


@each_model(KERNEL_MODELS)
@each_kernel
@pytest.mark.parametrize("storage", [np.asarray, np.float32, sparse.csr_array])
def test_tables_of_wide_rows(model, kernel, storage, isa):
    X, y = sample(model, n=61, d=777)
    fit_optimally(model, storage(X), y, **kernel)


@pytest.mark.parametrize(("n", "d"), [(23, 8193), (48, 8448), (61, 20_011)])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_tables_that_are_summed_from_parts_of_the_features(kernel, n, d, isa):
    X, y = sample(SVC(), n=n, d=d)
    alone, shared = (fit_optimally(SVC(kernel=kernel, n_jobs=jobs), X, y) for jobs in (1, 3))
    assert_array_equal(alone.dual_coef_, shared.dual_coef_)


@pytest.mark.parametrize("cache_size", [7, 200], ids=["triangle", "square"])
def test_a_table_serves_all_pairs_and_both_precisions(cache_size):
    X, y = sample(SVC(), n=1100, d=600, n_classes=4)
    tabled = fit_optimally(SVC(tol=1e-7, cache_size=cache_size), X, y)
    plain = fit_optimally(SVC(tol=1e-7, cache_size=4), X, y)
    assert tabled._work["cycles"] < plain._work["cycles"] / 4  # which leaves out the table's own
    assert_allclose(tabled.decision_function(X), plain.decision_function(X), atol=1e-5)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("shrinking", [True, False])
@pytest.mark.parametrize(("copies", "cache_size"), [(1, 1e-3), (1, 4096), (40, 1), (40, 4096)])
def test_caches_and_shrinking(model, shrinking, copies, cache_size):
    X, y = sample(model, n=2100, d=6, noise=0.2)  # too many for one tile
    X = np.tile(X, copies)  # only rows this long are worth caching
    work = fit_optimally(
        model, X, y, C=10, nu=0.2, shrinking=shrinking, cache_size=cache_size
    )._work
    assert (work["cache_hits"] > 0) == (copies > 1) or cache_size < 10
    if not shrinking:
        assert work["shrinks"] == 0
    elif cache_size < 10:  # with every row cached, shrinking need not pay
        assert work["restores"] > 0


@each_model(KERNEL_MODELS)
@each_storage(DENSE_AND_CSR)
def test_repeated_rows(model, store):
    X, y = sample(model, n=LARGE, d=5, n_classes=3, density=0.6)
    weights = some_weights(LARGE) * (np.arange(LARGE) % 7 > 0)
    model = fit_optimally(model, store(X.round()), y.round(), weights)
    assert weights[model.support_].all()
    assert model._work["merged_rows"] > 100


def test_repeated_rows_add_no_support_vectors_below_their_bound():
    X, y = sample(SVC(), n=300, noise=0)
    once = fit_optimally(SVC(), X, y, C=1e4, tol=1e-6)
    often = fit_optimally(SVC(), np.tile(X, (5, 1)), np.tile(y, 5), C=1e4, tol=1e-6)
    assert_array_equal(often.support_, once.support_)


@each_model(KERNEL_CLASSIFIERS)
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize(("n", "n_classes"), [(90, 3), (400, 9), (3000, 4)])
def test_many_classes(model, store, n, n_classes):
    X, y = sample(model, n=n, d=6, n_classes=n_classes, noise=0.2)
    fit_optimally(model, store(X), y, some_weights(n), class_weight={0: 1.5}, cache_size=2)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize(("n_classes", "d"), [(2, 30), (4, 30), (4, 240)])
def test_any_thread_count_gives_the_same_bits(model, n_classes, d):
    X, y = sample(model, n=2400, d=d, n_classes=n_classes)
    serial = fit_optimally(model, X, y, n_jobs=1)
    for n_jobs in (2, 5):
        threaded = variant(serial, n_jobs=n_jobs).fit(X, y)
        assert_array_equal(threaded.dual_coef_, serial.dual_coef_)
        assert_array_equal(oracle.outputs(threaded, X), oracle.outputs(serial, X))


@each_model(KERNEL_MODELS)
def test_a_tolerance_beyond_float32(model):
    X, y = sample(model, n=LARGE)
    fit_optimally(model, X, y, tol=1e-9)
    with pytest.warns(ConvergenceWarning, match="float64"):
        float32 = variant(model, tol=1e-14, precision="float32").fit(X, y)
    assert not float32.converged_.any()


@each_model([SVC(), SVR()])
@pytest.mark.parametrize("C", [1e-4, 1e3])
def test_extreme_c(model, C):
    X, y = sample(model, n=1100, d=3)
    fit_optimally(model, X, y, C=C)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("n", [80, LARGE])
def test_sigmoid_is_stationary_and_claims_no_gap(model, n):
    X, y = sample(model, n=n)
    model = variant(model, kernel="sigmoid", gamma=0.05, coef0=-0.5, nu=0.7).fit(X, y)
    assert model.converged_.all()
    assert not oracle.find_faults(model, X, oracle.certify(model, X, y))
    assert np.isnan(model.duality_gap_).all()


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("n", [80, LARGE])
def test_an_early_stop_is_reported_truthfully(model, n):
    X, y = sample(model, n=n)
    with pytest.warns(ConvergenceWarning, match="gap"):
        model = variant(model, max_iter=n // 20, tol=1e-5).fit(X, y)
    assert not model.converged_.any()
    assert np.all(model.n_iter_ <= model.max_iter)
    oracle.assert_report_is_true(model, X, y)
    assert model.duality_gap_[0] > 1e-5


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("n", [120, LARGE])
def test_warm_start(model, n):
    X, y = sample(model, n=n, n_classes=3, noise=0.3)
    model = fit_optimally(model, X, y, warm_start=True)
    cold_iterations = np.sum(model.n_iter_)
    assert np.sum(model.fit(X, y).n_iter_) <= cold_iterations / 4
    for settings in ({"C": 5, "nu": 0.7}, {"C": 0.1, "nu": 0.5, "gamma": 1.0}):
        model.set_params(**variant(model, **settings).get_params())
        oracle.assert_optimal(model.fit(X, y), X, y)
    for other in (sample(model, n=n, n_classes=3, seed=1), sample(model, n=50, d=6)):
        oracle.assert_optimal(model.fit(*other), *other)


def test_a_warm_start_admits_the_same_rounding_error():
    X, y = sample(SVC(), n=2000, d=3)
    # The cache has no room for explicit features, on which the fit would converge.
    model, gaps = SVC(kernel="poly", gamma=1e3, warm_start=True, cache_size=0.2), []
    for _ in range(2):
        with pytest.warns(ConvergenceWarning):
            gaps.append(model.fit(X, y).duality_gap_[0])
    assert gaps[1] > gaps[0] / 10


def test_the_linear_solvers_start_hides_no_rounding_error():
    X, y = sample(SVC(), n=3000, d=3)
    with pytest.warns(ConvergenceWarning):  # the margins are good to about 0.01
        SVC(kernel="linear", C=1e3).fit(1e4 * X, y)


@each_model([SVC(kernel="linear"), SVR(kernel="linear")])
@each_storage(DENSE_AND_CSR)
def test_the_linear_kernel_on_many_rows(model, store):
    X, y = sample(model, n=12_000, d=8, n_classes=3)
    model = variant(model, C=0.1).fit(store(X), y)
    assert model.converged_.all()
    w = oracle.dense(model.coef_)
    if len(w) == 1:
        np.testing.assert_allclose(w, oracle.dense(model.dual_coef_) @ X[model.support_], atol=1e-6)
    assert all(0 <= found.gap < 1e-3 for found in oracle.certify(model, X, y))


@each_model(KERNEL_MODELS)
@each_storage(DENSE_AND_CSR)
def test_a_prediction_does_not_depend_on_its_batch(model, store, isa):
    X, y = sample(model, n=1100, d=9, n_classes=3)
    X = store(X)
    model = variant(model).fit(X, y)
    together = oracle.outputs(model, X)
    for rows in (slice(0, 1), slice(7, 8), slice(3, 20), slice(1001, 1100)):
        assert_array_equal(oracle.outputs(model, X[rows]), together[rows])


@each_model(KERNEL_MODELS)
def test_float32_stays_near_float64(model):
    X, y = sample(model, n=LARGE, d=10)
    coarse, fine = (variant(model, precision=name).fit(X, y) for name in ("float32", "float64"))
    assert_same_outputs(coarse, fine, X, 1e-2)


@each_model(
    [
        SVC(),
        NuSVC(),
        SVR(),
        NuSVR(),
        OneClassSVM(),
        SVC(kernel="laplacian"),
        SVC(precision="float64"),
    ]
)
def test_a_narrow_kernel_skips_the_values_between_far_cells(model):
    X, y = sample(model, n=4200, d=3)
    X = np.column_stack([X, 10 * np.eye(12)[np.arange(4200) % 12]])
    model = variant(model, gamma=2, C=3, cache_size=20, n_jobs=1).fit(X, y)
    oracle.assert_optimal(model, X, y)
    assert_array_equal(variant(model, n_jobs=3).fit(X, y).dual_coef_, model.dual_coef_)
    # Empty columns change no value, but are too many for cells.
    padded = sparse.hstack([sparse.csr_array(X), sparse.csr_array((4200, 300))], "csr")
    assert model._work["kernel_values"] < 0.8 * variant(model).fit(padded, y)._work["kernel_values"]


def test_local_working_sets_need_few_rounds():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    y = np.sin(40 * X[:, 0]) + rng.normal(0, 0.3, 4000)
    model = SVR(C=10, gamma=3000, epsilon=0.01).fit(X, y)
    oracle.assert_optimal(model, X, y)
    assert model._work["rounds"] < 220


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@each_storage(DENSE_AND_CSR)
def test_rows_of_bits_give_the_model_of_their_values(kernel, store):
    X, y = sample(SVC(), n=1300, d=40, n_classes=3)
    bits, new = 1.0 * (X > 0.5), np.vstack([1.0 * (X[:80] > 0), X[:80]])
    model = SVC(kernel=kernel, gamma=0.01, decision_function_shape="ovo").fit(store(bits), y)
    doubled = variant(model, gamma=0.0025).fit(2 * bits, y)
    assert model._work["cycles"] != doubled._work["cycles"]
    if kernel != "sigmoid":
        oracle.assert_optimal(model, bits, y)
    found = model.decision_function(store(new))
    assert_allclose(found, oracle.expansion.evaluate(model, new, bits)[0], atol=1e-10)
    assert_allclose(found, doubled.decision_function(2 * new), atol=0.02)
    assert_array_equal(model.predict(store(bits)), [model.predict(row[None])[0] for row in bits])
