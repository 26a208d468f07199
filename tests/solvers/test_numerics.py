"""Offsets, magnitudes and degenerate problems, where other libraries hang or err in silence."""

import pickle

import numpy as np
import oracle
import pytest
from datasets import DENSE_AND_CSR, column, noisy, sample
from helpers import (
    ALL_MODELS,
    KERNEL_CLASSIFIERS,
    KERNEL_MODELS,
    LINEAR_MODELS,
    LINEAR_REGRESSORS,
    assert_same_outputs,
    convergence_warnings,
    each_model,
    each_storage,
    tight,
    variant,
)
from numpy.testing import assert_allclose, assert_array_equal
from oracle import outputs
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, io
from widemargin._formats.models import read_model
from widemargin._training.data import choose_center
from widemargin._training.kernel import solve as kernel_solve


@each_model(KERNEL_MODELS)
@pytest.mark.filterwarnings("ignore:.*w = 0")
def test_an_ill_conditioned_polynomial_ends(model):
    X, y = column(*range(3, 25, 3)), np.arange(8) % 2
    model = variant(model, kernel="poly", degree=4, gamma=1, C=100)
    with convergence_warnings() as caught:
        model.fit(X, y)
    assert model.converged_.all() != bool(caught)
    assert np.sum(model.n_iter_) < 20_000_000  # about a second's worth
    assert np.isfinite(outputs(model, X)).all()


@each_model(
    [SVC(kernel="linear"), NuSVC(kernel="linear", nu=0.2), LinearSVC(loss="hinge", tol=1e-8)]
)
@each_storage(DENSE_AND_CSR)
def test_an_offset_leaves_the_weights(model, store):
    X = store(column(0, 1, 3, 4) + 1e5)
    model = variant(model).fit(X, [0, 0, 1, 1])
    assert_allclose(oracle.dense(model.coef_), [[1]], rtol=1e-3)
    assert_allclose(model.decision_function(X), [-2, -1, 1, 2], atol=1e-2)


@each_model(KERNEL_MODELS)
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("n", [200, 1500])
def test_an_offset_leaves_rbf_predictions(model, store, n):
    X, y = noisy(model, n)
    near = variant(model, nu=0.6, tol=1e-4).fit(X, y)
    far = variant(near).fit(store(X + 1e8), y)
    expected = outputs(near, X)
    for form in DENSE_AND_CSR.values():
        assert_allclose(outputs(far, form(X + 1e8)), expected, atol=2e-3 * np.abs(expected).max())


@each_model(KERNEL_MODELS)
def test_clusters_too_far_apart_for_float32(model):
    X, y = noisy(model, 1500)
    X[::2] += 3e3
    oracle.assert_optimal(variant(model, gamma=0.5, nu=0.6).fit(X, y), X, y)


@each_model(ALL_MODELS + [variant(model, kernel="linear") for model in KERNEL_MODELS])
@pytest.mark.parametrize(
    ("X", "y"),
    [(column(-1e120, 1, 1e120), [0, 0, 1]), (column(0, 0, 0, 1e-200), [0, 0, 1, 1])],
    ids=["huge", "tiny"],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_extreme_magnitudes_end(model, X, y):
    try:
        model = variant(model).fit(X, y)
    except ValueError as error:
        assert "magnitude" in str(error) or (isinstance(model, NuSVC) and "nu" in str(error))
    else:
        assert np.isfinite(outputs(model, X)).all()


@each_model([*LINEAR_REGRESSORS, SVR(kernel="linear"), NuSVR(kernel="linear")])
def test_a_large_intercept_is_not_shrunk(model):
    X = column(*range(10)) - 4.5
    assert_allclose(variant(model).fit(X, 1000 + X[:, 0]).intercept_, 1000, atol=0.15)


@each_model(
    [LinearSVR(dual=dual, max_iter=10_000) for dual in ("auto", True, False)]
    + [SVR(kernel="linear"), SVR(), NuSVR()]
)
def test_one_wild_target(model):
    X, y = noisy(model, 2000)
    clean = variant(model).fit(X, y).score(X, y)
    wild = variant(model).fit(X, np.r_[1e8, y[1:]]).score(X, y)
    assert wild == pytest.approx(clean, abs=2e-3)


@each_model([SVC(kernel="linear"), NuSVC(kernel="linear", nu=0.7), OneClassSVM(kernel="linear")])
@pytest.mark.parametrize("n", [200, 1500])
def test_one_wild_row(model, n):
    X, y = noisy(model, n)
    X += 1
    # The row lies far on its own side, where it should count for nothing.
    wild = variant(model).fit(np.r_[[[1e9, 0, 0]], X], np.r_[1, y])
    clean = variant(model).fit(X, y)
    assert np.mean(wild.predict(X) == clean.predict(X)) > 0.98


@each_model([SVR(), NuSVR(), LinearSVR(epsilon=0.1)])
@pytest.mark.parametrize("factor", [1e-4, 1e6])
def test_scaling_targets_scales_the_model(model, factor):
    X, y = noisy(model, 200)
    scaled = variant(model, C=factor, epsilon=0.1 * factor).fit(X, factor * y)
    assert_allclose(scaled.predict(X) / factor, variant(model).fit(X, y).predict(X), atol=1e-2)


@pytest.mark.parametrize("heavier", [0, 1])
def test_nu_too_small_for_any_margin_gives_a_constant(heavier):
    X, y = noisy(NuSVC(), 200)
    model = NuSVC(kernel="linear", nu=0.05, probability=True)
    with pytest.warns(UserWarning, match=r"w = 0.*larger nu"):
        model.fit(X, y, sample_weight=1 + (y == heavier))
    assert_array_equal(model.predict(X), heavier)
    assert model.margin_ == np.inf and model.converged_ and not model.coef_.any()
    assert np.ptp(model.predict_proba(X)[:, 0]) < 1e-12


def test_one_pair_without_a_margin_spares_the_others():
    X, y = column(0, 1, 0, 1, 8, 9), [0, 0, 1, 1, 2, 2]
    with pytest.warns(UserWarning, match=r"classes 0 and 1 is w = 0"):
        model = NuSVC().fit(X, y)
    assert_array_equal(np.isinf(model.margin_), [True, False, False])
    assert_array_equal(model.predict(X) == 2, [0, 0, 0, 0, 1, 1])


@each_model([SVC(kernel="linear"), LinearSVC(loss="hinge"), LinearSVC()])
def test_an_optimum_of_no_weights(model):
    X, y = column(-1, 1, -1, 1, 0), [0, 0, 1, 1, 1]
    with pytest.warns(UserWarning, match="constant"):
        model = variant(model).fit(X, y)
    assert np.isinf(model.margin_).all()
    assert_array_equal(model.predict(X), 1)


@each_model(KERNEL_MODELS)
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("n", [80, 1200])
def test_predicting_enormous_rows(model, store, n):
    X, y = sample(model, n=n)
    rows = X[:5].copy()
    rows[3] = 3e38
    rbf = variant(model).fit(store(X), y)
    assert_allclose(outputs(rbf, store(rows))[3], rbf.intercept_[0])
    assert_allclose(outputs(rbf, store(rows.astype(np.float32)))[3], rbf.intercept_[0])

    poly = variant(model, kernel="poly", coef0=1, nu=0.7).fit(store(X), y)
    kernel = oracle.kernel.gram(rows[3:4], X[poly.support_], "poly", poly.gamma_, 3, 1)
    expected = kernel[0] @ oracle.dense(poly.dual_coef_)[0]
    assert_allclose(outputs(poly, store(rows))[3], expected, rtol=1e-6)
    rows[3] = 1e200
    with pytest.raises(ValueError, match="row 3"):
        poly.predict(store(rows))


@each_model([LinearSVC(), LinearSVR()])
def test_a_linear_prediction_that_overflows(model):
    X, y = sample(model)
    model = variant(model).fit(X, y)
    model.coef_ = np.full_like(model.coef_, 10)
    X[3] = 1e308
    with pytest.raises(ValueError, match="row 3"):
        model.predict(X)


@each_model(LINEAR_MODELS)
def test_unscaled_columns_converge_from_any_seed(model):
    X, y = noisy(model, 200)
    X = X * [1, 100, 1000]
    fits = [variant(model, random_state=seed).fit(X, y) for seed in range(4)]
    for fit in fits:
        assert fit.converged_.all()
        assert_allclose(fit.objective_, fits[0].objective_, rtol=model.tol)
        assert_same_outputs(fit, fits[0], X, 0.02)


def test_crammer_singer_keeps_to_max_iter():
    model = LinearSVC(multi_class="crammer_singer", max_iter=2)
    with pytest.warns(ConvergenceWarning):
        assert model.fit(*sample(model, n=200, n_classes=3)).n_iter_ <= 2


def test_an_infeasible_nu_names_the_pair_and_the_limit():
    X, _ = sample(NuSVC(), n=20)
    y = np.where(np.arange(20) < 2, "rare", "common")

    def no_work(A, B):
        raise AssertionError("the kernel was evaluated")

    with pytest.raises(ValueError, match=r"(?s)(?=.*rare)(?=.*common)(?=.*0\.2)"):
        NuSVC(nu=0.5, kernel=no_work).fit(X, y)
    at_the_limit = NuSVC(nu=0.2).fit(X, y)
    assert np.isfinite(at_the_limit.decision_function(X)).all()
    oracle.assert_optimal(at_the_limit, X, y)


@pytest.mark.parametrize("nu", [1e-6, 0.01, 0.1, 0.5])
@pytest.mark.parametrize("n", [200, 1500])
def test_at_most_nu_of_the_rows_are_outliers(nu, n):
    X, _ = noisy(OneClassSVM(), n)
    assert (OneClassSVM(nu=nu).fit_predict(X) == -1).sum() <= nu * n


@each_model([OneClassSVM(nu=1), NuSVR(nu=1), NuSVC(nu=1)])
def test_nu_of_one(model):
    X, y = sample(model)
    assert np.isfinite(outputs(variant(model).fit(X, y), X)).all()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_identical_rows_are_inliers(kernel):
    assert_array_equal(OneClassSVM(kernel=kernel).fit_predict(np.full((5, 2), 0.3)), 1)


@each_model([SVR(epsilon=1), SVR(epsilon=1, kernel="linear"), LinearSVR(epsilon=1)])
@each_storage(DENSE_AND_CSR)
def test_a_tube_that_holds_every_target(model, store):
    X, y = store(sample(model, n=9)[0]), np.linspace(0.1, 0.3, 9)
    model = variant(model, keep_duals=True).fit(X, y)
    assert_allclose(model.predict(X), 0.2)
    assert model.support_.shape == (0,)
    assert model.dual_coef_.shape == (1, 0)
    assert model.converged_.all()
    assert_array_equal(model.duality_gap_, 0)
    if not oracle.is_linear(model):
        assert model.support_vectors_.shape == (0, 4)
    if getattr(model, "kernel", "linear") == "linear":
        assert_array_equal(oracle.dense(model.coef_).ravel(), np.zeros(4))


@each_model([SVR(), *LINEAR_REGRESSORS])
def test_a_tube_that_just_holds_every_target(model):
    X, y = sample(SVC())
    assert_allclose(variant(model, epsilon=0.5).fit(X, y).predict(X), 0.5)


@each_model(ALL_MODELS)
def test_duplicate_rows_with_opposite_targets(model):
    X, y = sample(model, n=30, n_classes=3)
    X, y = np.tile(X, (4, 1)), np.r_[y, y, y, y[::-1]]
    model = variant(model, keep_duals=True, nu=0.8).fit(X, y)
    oracle.assert_optimal(model, X, y)


@each_model([model for model in ALL_MODELS if not is_classifier(model)])
def test_constant_targets_and_a_single_row(model):
    X, _ = sample(model)
    for rows in (X, X[:1]):
        fitted = variant(model).fit(rows, np.full(len(rows), 7.0))
        if not isinstance(model, OneClassSVM):
            assert_allclose(fitted.predict(X), 7, atol=1e-6)


@each_model(KERNEL_MODELS)
def test_a_tolerance_beyond_float64_is_given_up_soon(model):
    X, y = sample(model, n=1100, d=20)
    with pytest.warns(ConvergenceWarning, match="rounding"):
        model = variant(model, tol=1e-20, max_iter=200_000).fit(X, y)
    assert model.duality_gap_ < 1e-10


@each_model(KERNEL_CLASSIFIERS)
@pytest.mark.parametrize("gamma", [1e-6, 1e6])
def test_extreme_gamma(model, gamma):
    X, y = sample(model)
    oracle.assert_optimal(tight(model, gamma=gamma, nu=0.8, tol=1e-6).fit(X, y), X, y)


@pytest.mark.parametrize("n", [600, 3107])
def test_a_linear_kernel_beside_huge_columns_keeps_the_linear_solvers_model(n):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(9, size=(n, 4)), rng.normal([-9e7, 4e7], [1e7, 5e6], size=(n, 2))]
    y = X[:, 0] - X[:, 1] + X[:, 5] / 5e6 + rng.normal(0, 0.5, n)
    with pytest.warns(ConvergenceWarning, match="dual_coef_ may not reproduce"):
        model = SVR(kernel="linear").fit(X, y)
    assert_allclose(model.objective_, LinearSVR(epsilon=0.1).fit(X, y).objective_, rtol=1e-3)
    assert not oracle.find_faults(model, X, oracle.certify(model, X, y))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("model", [SVC(), NuSVC(), SVR(), NuSVR()], ids=repr)
def test_dual_coef_describes_a_linear_kernels_model_far_from_the_origin(model):
    X, y = sample(model, n_classes=3)
    model = variant(model, kernel="linear").fit(X + 1e8, y)
    assert model.converged_.all()
    oracle.assert_report_is_true(model, X + 1e8, y)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_one_class_model_of_rows_around_the_origin_warns(kernel):
    X = np.random.default_rng(0).normal(size=(2000, 5))
    with pytest.warns(UserWarning, match="w = 0"):
        OneClassSVM(kernel=kernel, nu=0.1).fit(X)
    outliers = OneClassSVM(kernel=kernel, nu=0.1).fit(X + 5).predict(X + 5) < 0
    assert outliers.mean() == pytest.approx(0.1, abs=0.01)


def test_a_polynomial_of_unscaled_days_converges_on_its_explicit_features(tmp_path):
    X = np.arange(250.0)[:, None]
    y = 700 + 5 * np.random.default_rng(0).normal(size=250).cumsum()
    with convergence_warnings():
        model = SVR(kernel="poly", degree=2, gamma="auto", C=1e3).fit(X, y)
    assert model.converged_.all() or np.finfo(np.longdouble).eps > 1e-18
    expected = LinearSVR(C=1e3, epsilon=0.1, tol=1e-9).fit(X**2, y)
    assert_allclose(model.objective_, expected.objective_, rtol=1e-8)
    assert_allclose(model.predict(X), expected.predict(X**2), rtol=1e-6)
    oracle.assert_report_is_true(model, X, y)
    io.save_model(model, tmp_path / "model")
    assert_array_equal(io.load_model(tmp_path / "model").predict(X), model.predict(X))
    wider = read_model(tmp_path / "model").widened(3).final.function
    assert_allclose(wider.decide(np.c_[X, X, X], 1)[:, 0], model.predict(X), rtol=1e-12)


@pytest.mark.parametrize("spoilt", [0, 2, 4])
def test_an_outlier_does_not_drag_the_centre_away(spoilt):
    X = np.random.default_rng(0).normal(size=(100, 5)) + 1000
    X[:, 0], X[1, spoilt] = 1000, 1e12
    center = choose_center(X, np.ones(100))
    assert_allclose(center, 1000, atol=1)
    assert_allclose(np.delete(center, spoilt), np.delete(X.mean(axis=0), spoilt), rtol=1e-14)


def low_rank_problem(model, n, n_classes=2, **settings):
    rng = np.random.default_rng(0)
    X = 4 * rng.normal(size=(n, 20)) + 8
    y = X @ rng.normal(size=20) / 4 + 3 * rng.normal(size=n)
    y = y.argsort().argsort() * n_classes // n if is_classifier(model) else y
    return variant(model, kernel="poly", degree=2, gamma="auto", C=100, **settings), X, y


@pytest.mark.parametrize("last_step", ["_solve_dual", "linear_guess"])
def test_a_restart_that_runs_out_of_time_keeps_a_certified_model(last_step, monkeypatch):
    step = getattr(kernel_solve, last_step)

    def use_up_the_time(*arguments):
        result = step(*arguments)
        monkeypatch.setattr("widemargin._core.control.monotonic", lambda: np.inf)
        return result

    monkeypatch.setattr(kernel_solve, last_step, use_up_the_time)
    model, X, y = low_rank_problem(SVC(), 3000, 4, max_time=600)
    with convergence_warnings() as caught:
        model.fit(X, y)
    assert model.converged_.all() != bool(caught)
    assert np.isfinite(model.duality_gap_).all()
    oracle.assert_report_is_true(model, X, y)


@pytest.mark.parametrize("max_iter", [-1, 200_000])
@each_model([SVR(), SVC()])
def test_a_kernel_of_low_rank_is_restarted_when_smo_crawls(model, max_iter):
    """SMO alone needs millions of updates, and more rows than this start in float32."""
    model, X, y = low_rank_problem(model, 1200, max_iter=max_iter)
    model.fit(X, y)
    assert model.converged_.all() and np.max(model.n_iter_) < 100_000
    oracle.assert_report_is_true(model, X, y)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_huge_c_on_separable_rows_has_a_small_gap(kernel):
    for last in np.linspace(4, 5, 41):  # since the rounding differs each time
        X, y = column(0, 1, 3, last), [0, 0, 1, 1]
        assert SVC(kernel=kernel, C=1e14).fit(X, y).duality_gap_[0] < 1e-8
