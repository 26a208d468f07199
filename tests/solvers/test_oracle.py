"""The oracle accepts scikit-learn's tight solutions and rejects wrong ones."""

import numpy as np
import oracle
import pytest
from datasets import sample, some_weights
from numpy.testing import assert_allclose
from oracle.kernel import gram
from scipy.optimize import minimize
from sklearn import svm
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels

# LIBSVM caches kernel values in float32, which limits how close it gets.
LIBSVM_GAP = 1e-5
KERNEL_PEERS = [
    svm.SVC(C=3, gamma=0.3, tol=1e-9, class_weight={0: 2}),
    svm.SVC(kernel="poly", degree=2, coef0=1, gamma=0.5, tol=1e-9),
    svm.NuSVC(nu=0.4, gamma=0.3, tol=1e-9),
    svm.SVR(C=3, gamma=0.3, epsilon=0.2, tol=1e-9),
    svm.NuSVR(C=3, nu=0.3, gamma=0.3, tol=1e-9),
    svm.OneClassSVM(nu=0.3, gamma=0.3, tol=1e-9),
]
each_kernel_peer = pytest.mark.parametrize("peer", KERNEL_PEERS, ids=lambda p: type(p).__name__)
EXACTING = {"tol": 1e-10, "max_iter": 1_000_000, "random_state": 0}


def fitted(peer, n_classes=2):
    X, y = sample(peer, n_classes=n_classes)
    weights = some_weights(len(y))
    return clone(peer).fit(X, y, sample_weight=weights), X, y, weights


def worst_gap(*fit):
    gaps = [certificate.gap for certificate in oracle.certify(*fit)]
    assert min(gaps) > -1e-9
    return max(gaps)


def give_duals(model, duals):
    model.support_, model.dual_coef_ = np.arange(len(duals)), duals.reshape(len(duals), -1).T


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_kernel_values(kernel):
    A, B = np.random.default_rng(0).normal(size=(2, 9, 4))
    settings = {"gamma": 0.3, "degree": 4, "coef0": -0.5}
    expected = pairwise_kernels(A, B, kernel, filter_params=True, **settings)
    assert_allclose(gram(A, B, kernel, **settings), expected, rtol=1e-12)


@each_kernel_peer
@pytest.mark.parametrize("n_classes", [2, 4])
def test_accepts_libsvm(peer, n_classes):
    model, X, y, weights = fitted(peer, n_classes)
    certificates = oracle.certify(model, X, y, weights)
    assert worst_gap(model, X, y, weights) < LIBSVM_GAP
    assert max(certificate.violation for certificate in certificates) < 1e-4
    assert not dict(oracle.prediction_faults(model, X, certificates, 1e-12))


@each_kernel_peer
def test_rejects_an_early_stop(peer):
    fit = fitted(clone(peer).set_params(tol=0.5))
    assert worst_gap(*fit) > 100 * LIBSVM_GAP
    assert oracle.certify(*fit)[0].violation > 1e-2


@each_kernel_peer
def test_rejects_a_wrong_intercept(peer):
    model, *data = fitted(peer)
    model.intercept_ = model.intercept_ + 0.2
    assert oracle.certify(model, *data)[0].violation > 1e-2
    assert worst_gap(model, *data) > 100 * LIBSVM_GAP or isinstance(peer, svm.OneClassSVM)


@each_kernel_peer
def test_rejects_another_kernel(peer):
    model, *data = fitted(peer)
    assert worst_gap(model.set_params(gamma=1.2 * model.gamma), *data) > 100 * LIBSVM_GAP


@each_kernel_peer
def test_rejects_infeasible_multipliers(peer):
    model, X, y, weights = fitted(peer)
    with pytest.raises(AssertionError, match="multiplier"):
        oracle.certify(model, X, y, weights[::-1])
    model.dual_coef_ = model.dual_coef_ * np.r_[0.5, np.ones(len(model.support_) - 1)]
    with pytest.raises(AssertionError, match="multiplier"):
        oracle.certify(model, X, y, weights)


def with_true_report(model, *data, converged):
    [found] = oracle.certify(model, *data)
    model.objective_, model.duality_gap_ = np.array([[found.primal], [found.gap]])
    model.converged_ = np.array([converged])
    assert not faults(model, *data)
    return model


def faults(model, X, *rest):
    return set(oracle.find_faults(model, X, oracle.certify(model, X, *rest)))


@pytest.mark.parametrize(("objective", "gap"), [(1.5, 1), (0.5, 1), (1, 0.99), (1, 100)])
def test_rejects_a_false_report(objective, gap):
    model, *data = fitted(svm.SVC(gamma=0.3, tol=0.3))
    model = with_true_report(model.set_params(tol=1e-6), *data, converged=False)
    oracle.assert_report_is_true(model, *data)
    model.objective_ *= objective
    model.duality_gap_ *= gap
    with pytest.raises(AssertionError):
        oracle.assert_report_is_true(model, *data)


@pytest.mark.parametrize("peer", [*KERNEL_PEERS, svm.SVC(kernel="linear")], ids=repr)
def test_rejects_convergence_just_beyond_tol(peer):
    model, *data = fitted(clone(peer).set_params(tol=0.05))
    [found] = oracle.certify(model, *data)
    with_true_report(model.set_params(tol=1.01 * found.violation), *data, converged=True)
    assert faults(model.set_params(tol=0.99 * found.violation), *data) == {"converged"}


def test_an_outlying_target_does_not_excuse_a_violation():
    X, y = sample(svm.SVR())
    y[0] = 1e6
    [found] = oracle.certify(svm.SVR(gamma=0.3, tol=0.3).fit(X, y), X, y)
    assert found.violation > 0.03


def test_rejects_a_linear_model_s_narrow_gap():
    peer, *data = fitted(svm.SVC(kernel="linear", tol=0.3))
    model = with_true_report(as_linear(peer, svm.LinearSVC(loss="hinge")), *data, converged=False)
    model.duality_gap_ *= 0.99
    assert faults(model, *data) == {"gap"}


def test_rejects_outputs_that_are_not_the_coefficients():
    model, *data = fitted(svm.SVC(gamma=0.3, tol=1e-9))
    with_true_report(model.set_params(tol=1e-3), *data, converged=True)
    model._intercept_ = model._intercept_ + 2e-3  # LIBSVM predicts from this copy
    assert faults(model, *data) == {"decisions"}


def test_rejects_an_unconverged_model_worse_than_a_constant():
    model, *data = fitted(svm.SVR(gamma=0.3))
    model.intercept_ = model.intercept_ + 10
    [found] = oracle.certify(model, *data)
    model.objective_, model.duality_gap_ = np.array([[found.primal], [found.gap]])
    model.converged_ = np.array([False])
    assert faults(model, *data) == {"start"}


def as_linear(peer, model):
    for name in ("coef_", "intercept_", "support_", "dual_coef_"):
        setattr(model, name, getattr(peer, name))
    model.penalize_intercept = False
    return model


def assert_only_the_optimum_passes(model, *data, gap=1e-6):
    assert worst_gap(model, *data) < gap
    model.coef_ = model.coef_ * 1.1
    assert worst_gap(model, *data) > 100 * gap


@pytest.mark.parametrize(
    "peer",
    [
        svm.LinearSVC(class_weight={0: 3}, intercept_scaling=2, dual=True, **EXACTING),
        svm.LinearSVC(penalty="l1", C=0.1, **EXACTING),
        svm.LinearSVC(fit_intercept=False, dual=True, **EXACTING),
        svm.LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.2, dual=False, **EXACTING),
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_smooth_losses_against_liblinear(peer, n_classes):
    X, y = sample(peer, n_classes=n_classes)
    assert_only_the_optimum_passes(clone(peer).fit(X, y), X, y)


def test_logistic_loss_against_logistic_regression():
    peer, *data = fitted(LogisticRegression(solver="newton-cholesky", tol=1e-12))
    model = svm.LinearSVC(loss="logistic")
    model.coef_, model.intercept_, model.penalize_intercept = peer.coef_, peer.intercept_, False
    assert_only_the_optimum_passes(model, *data)


@pytest.mark.parametrize(
    ("peer", "model"),
    [(svm.SVC, svm.LinearSVC(loss="hinge")), (svm.SVR, svm.LinearSVR(epsilon=0.1))],
)
def test_hinge_losses_against_libsvm(peer, model):
    peer, *data = fitted(peer(kernel="linear", tol=1e-9))
    assert_only_the_optimum_passes(as_linear(peer, model), *data, gap=LIBSVM_GAP)


def test_crammer_singer_against_liblinear():
    model = svm.LinearSVC(multi_class="crammer_singer", **EXACTING)
    X, y = sample(model, n=24, n_classes=3)
    own, rows = np.eye(3)[y], np.column_stack([X, np.ones(len(X))])

    def negated_dual(flat):
        A = flat.reshape(own.shape)
        W = rows.T @ A
        return (W**2).sum() / 2 - (A * own).sum(), (rows @ W - own).ravel()

    sums = np.kron(np.eye(len(X)), np.ones(3))
    found = minimize(
        negated_dual,
        np.zeros(own.size),
        jac=True,
        bounds=[(None, bound) for bound in own.ravel()],
        constraints={"type": "eq", "fun": lambda flat: sums @ flat, "jac": lambda _: sums},
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    give_duals(model.fit(X, y), found.x.reshape(own.shape))
    assert_only_the_optimum_passes(model, X, y)


@pytest.mark.parametrize("settings", [{"loss": "hinge"}, {"multi_class": "crammer_singer"}])
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")  # as 1.6 does at this tol
def test_no_multipliers_push_the_bound_above_the_optimum(settings):
    model = svm.LinearSVC(**settings, **EXACTING)
    X, y = sample(model, n_classes=3)
    model.fit(X, y).penalize_intercept = False
    rng = np.random.default_rng(0)
    for size in np.geomspace(0.01, 10, 30):
        give_duals(model, size * rng.normal(size=(len(y), 3)))
        assert worst_gap(model, X, y) > 0
