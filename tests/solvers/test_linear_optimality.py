"""The oracle's verdict on linear fits, down every path that the solvers can take."""

import numpy as np
import oracle
import pytest
from datasets import DENSE_AND_CSR, STORAGE, column, sample, some_weights, sparse_sample
from helpers import (
    LINEAR_CLASSIFIERS,
    LINEAR_MODELS,
    LINEAR_REGRESSORS,
    assert_same_outputs,
    each_model,
    each_storage,
    tight,
    variant,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, SVR, LinearSVC, LinearSVR, l1_min_c

INTERCEPTS = {
    "free": {},
    "none": {"fit_intercept": False},
    "penalised": {"penalize_intercept": True, "intercept_scaling": 3.0},
}
each_intercept = pytest.mark.parametrize("intercept", INTERCEPTS.values(), ids=INTERCEPTS)
BOTH_METHODS = [LinearSVC(), LinearSVC(loss="hinge"), *LINEAR_REGRESSORS]


def fit_optimally(model, X, y, weights=None, **settings):
    model = variant(model, keep_duals=True, **settings).fit(X, y, sample_weight=weights)
    oracle.assert_optimal(model, X, y, weights)
    return model


@each_model(LINEAR_MODELS)
@each_intercept
@each_storage(STORAGE)
def test_small(model, intercept, store):
    X, y = sample(model, n=90, d=6, n_classes=3, density=0.7)
    fit_optimally(model, store(X), y, some_weights(90), epsilon=0.1, tol=1e-6, **intercept)


@each_model(BOTH_METHODS)
@each_intercept
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("dual", [True, False])
def test_each_method_alone(model, intercept, store, dual):
    X, y = sample(model, n=1500, d=20, density=0.5)
    settings = {"C": 0.1, "epsilon": 0.2, "dual": dual, "max_iter": 100_000}
    fit_optimally(model, store(X), y, some_weights(1500), **settings, **intercept)


@each_model(BOTH_METHODS)
def test_the_methods_are_named_apart(model):
    X, y = sample(model)
    fits = [variant(model, dual=dual, max_iter=100_000).fit(X, y) for dual in (True, False)]
    assert fits[0].solver_[0] != fits[1].solver_[0]


@each_model(LINEAR_MODELS)
@each_storage(STORAGE)
def test_instruction_sets(model, store, isa):
    X, y = sample(model, n=400, d=37, n_classes=3, density=0.5)
    fit_optimally(model, store(X), y, C=0.2)


@each_model(LINEAR_MODELS)
@each_intercept
def test_wide_sparse_rows(model, intercept):
    X, y = sparse_sample(model, n=2000, d=20_000, per_row=15, n_classes=3)
    fit_optimally(model, X, y, **intercept)


@each_model(BOTH_METHODS)
def test_newton_with_too_many_features_to_factor(model):
    X, y = sparse_sample(model, n=1500, d=5000, per_row=20)
    fit_optimally(model, X, y, dual=False)


@each_model(LINEAR_MODELS)
def test_more_features_than_rows(model):
    fit_optimally(model, *sample(model, n=45, d=200, n_classes=3))


@each_model(LINEAR_MODELS)
@each_storage(DENSE_AND_CSR)
def test_unscaled_and_uncentred_columns(model, store):
    X, y = sample(model, n=1200, d=6, n_classes=3)
    fit_optimally(model, store((X + 5) * np.geomspace(0.01, 1000, 6)), y)


@each_model(LINEAR_MODELS)
@pytest.mark.parametrize("C", [1e-5, 1e4])
def test_extreme_c(model, C):
    fit_optimally(model, *sample(model, n=300, n_classes=3), C=C)


@pytest.mark.parametrize("intercept", [{}, INTERCEPTS["penalised"]], ids=["free", "penalised"])
def test_descent_does_not_cycle_while_rows_sleep(intercept):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (31, 1)) * (rng.random((31, 1)) < 0.7)
        y = X[:, 0] + rng.uniform(-0.5, 0.5, 31) > 0
        fit_optimally(LinearSVC(loss="hinge", dual=True, C=1.5), X, y, **intercept)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_few_contradictory_rows_do_not_multiply_the_epochs(loss):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((2000, 4000)) < 0.003) / 12**0.5
    y = rng.random(2000) < 0.5
    model = LinearSVC(loss=loss, dual=True, C=1000)
    clean = fit_optimally(model, X, y)
    contradictory = fit_optimally(model, sparse.vstack([X, X[:3]]), np.r_[y, ~y[:3]])
    assert contradictory.n_iter_ < 4 * clean.n_iter_


@each_model(LINEAR_MODELS)
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("C", [0.1, 1000])
def test_a_start_from_samples_of_sorted_heavy_tailed_rows(model, store, C):
    X, y = sample(model, n=9000, d=5, n_classes=3)
    order = np.argsort(y)
    fit_optimally(model, store(X[order] ** 3), y[order], some_weights(9000), C=C, dual=False)


@each_model([LinearSVC(), LinearSVC(loss="hinge"), LinearSVC(loss="logistic")])
def test_an_earlier_factor_preconditions_later_steps(model):
    X, y = sample(model, n=6000, d=250)
    fit_optimally(model, (X * np.geomspace(0.1, 10, 250)).astype(np.float32), y, dual=False)


@each_model(LINEAR_CLASSIFIERS)
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.2, 2: 7}])
def test_rare_classes(model, class_weight):
    X, _ = sample(model, n=2000)
    y = np.digitize(X[:, 0], [2.3, 2.8])
    fit_optimally(model, X, y, some_weights(2000), class_weight=class_weight)


@each_model(LINEAR_MODELS)
@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_threads_repeat_their_bits(model, n_jobs, n_classes):
    n_classes += getattr(model, "multi_class", "") == "crammer_singer"
    X, y = sample(model, n=5000, d=40, n_classes=n_classes)
    first = fit_optimally(model, X, y, n_jobs=n_jobs, C=0.05)
    assert_array_equal(variant(first).fit(X, y).coef_, first.coef_)


@each_model(LINEAR_MODELS)
def test_an_early_stop_is_reported_truthfully(model):
    X, y = sample(model, n=300, d=10, n_classes=3)
    with pytest.warns(ConvergenceWarning, match="gap"):
        model = variant(model, max_iter=1, tol=1e-10, epsilon=0.5, keep_duals=True).fit(X, y)
    assert model.n_iter_ <= 1
    assert not model.converged_.all()
    best = tight(model).fit(X, y).objective_
    oracle.assert_report_is_true(model, X, y)
    assert (model.objective_ * (1 - model.duality_gap_) <= best * (1 + 1e-9)).all()


@each_model(LINEAR_MODELS)
def test_warm_start(model):
    X, y = sample(model, n=400, d=8, n_classes=3)
    model = fit_optimally(model, X, y, warm_start=True, tol=1e-6, epsilon=0.5)
    cold_iterations = model.n_iter_
    assert model.fit(X, y).n_iter_ < cold_iterations
    for C in (10, 0.01):
        oracle.assert_optimal(model.set_params(C=C).fit(X, y), X, y)
    for other in (sample(model, 400, 8, n_classes=3, seed=1), sample(model, 50, 6, n_classes=4)):
        oracle.assert_optimal(model.fit(*other), *other)


@pytest.mark.parametrize("dual", [True, False])
@pytest.mark.parametrize(
    ("linear", "kernel"), [(LinearSVC(loss="hinge"), SVC()), (LinearSVR(epsilon=0.1), SVR())]
)
def test_the_hinge_agrees_with_the_linear_kernel(linear, kernel, dual):
    X, y = sample(linear)
    linear = tight(linear, dual=dual, tol=1e-10).fit(X + 3, y)
    assert_same_outputs(linear, tight(kernel, kernel="linear").fit(X + 3, y), X, 1e-3)


@each_model([SVC(kernel="linear"), LinearSVC(loss="hinge"), LinearSVC(loss="hinge", dual=False)])
def test_an_interval_of_intercepts_gives_its_midpoint(model):
    # Every row violates the margin, so b can move until the outermost ones reach it.
    model = tight(model, C=1e-3, tol=1e-9).fit(column(0, 1, 3, 8), [0, 0, 1, 1])
    assert_allclose(model.coef_, [[0.01]], rtol=1e-4)
    assert_allclose(model.intercept_, [-0.04], atol=1e-5)


def test_kept_duals_rebuild_the_weights():
    X, y = sample(LinearSVC(), n_classes=3)
    model = tight(LinearSVC(loss="hinge", keep_duals=True), tol=1e-10).fit(X, y)
    assert sparse.issparse(model.dual_coef_)
    assert_allclose(model.dual_coef_ @ X[model.support_], model.coef_, atol=1e-4)
    assert not hasattr(LinearSVC().fit(X, y), "dual_coef_")


@pytest.mark.parametrize(
    ("bound_loss", "loss"), [("squared_hinge", "squared_hinge"), ("log", "logistic")]
)
@each_intercept
@each_storage(DENSE_AND_CSR)
def test_l1_min_c_is_where_the_first_weight_appears(bound_loss, loss, intercept, store):
    X, _ = sample(LinearSVC())
    X, y = store(X), X[:, 0] > 0.4
    least = l1_min_c(X, y, loss=bound_loss, **intercept)

    def penalised_weights(C):
        model = tight(LinearSVC(C=C, penalty="l1", loss=loss, **intercept)).fit(X, y)
        return np.r_[model.coef_[0], model.intercept_ * model.penalize_intercept]

    assert not penalised_weights(0.99 * least).any()
    assert penalised_weights(1.01 * least).any()


@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        LinearSVC(loss="hinge", penalize_intercept=True),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(fit_intercept=False),
    ],
    ids=repr,
)
def test_wide_rows_start_from_their_gram_matrix(model):
    X, y = sample(model, n=60, d=9000, n_classes=3)
    X[1] = X[0]
    work = fit_optimally(model, X, y)._work
    assert work["epochs"] + work["newton_steps"] <= 3 * 3  # these count the real rows' alone


@each_model([LinearSVC(), LinearSVC(loss="logistic")])
def test_tall_sparse_rows_at_a_large_c_soon_go_to_newtons_method(model):
    X, y = sparse_sample(model, n=20_000, d=1500, per_row=10)
    assert fit_optimally(model, X, y, C=1000)._work["epochs"] < 20


def nearly_separable():
    """Wide rows, of which a few have a twin with the other label."""
    X, y = sparse_sample(LinearSVC(), n=2500, d=8000, per_row=12)
    return sparse.vstack([X, X[:5]], format="csr"), np.r_[y, y.min() + y.max() - y[:5]]


@each_intercept
@pytest.mark.parametrize("weighted", [False, True])
def test_l1_on_nearly_separable_rows_converges_at_a_large_c(intercept, weighted):
    X, y = nearly_separable()
    model = LinearSVC(penalty="l1", C=1000, **intercept)
    work = fit_optimally(model, X, y, some_weights(len(y)) if weighted else None)._work
    assert work["cg_steps"] < 5000  # sweeps, of which proximal Newton alone takes twice as many


@pytest.mark.parametrize("max_iter", [15, 25])
def test_l1_by_multipliers_reports_truly_when_it_is_cut_short(max_iter):
    X, y = nearly_separable()
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = LinearSVC(penalty="l1", C=1000, max_iter=max_iter).fit(X, y)
    oracle.assert_report_is_true(model, X, y)
