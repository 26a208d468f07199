"""Changing the import changes nothing else: same parameters, attributes, shapes and signs."""

import dataclasses
import inspect
import pickle

import numpy as np
import pytest
from datasets import DENSE_AND_CSR, column, csr, sample, some_weights
from helpers import (
    ESTIMATORS,
    KERNEL_CLASSIFIERS,
    KERNEL_MODELS,
    KERNEL_REGRESSORS,
    LINEAR_REGRESSORS,
    assert_same_outputs,
    each_model,
    each_storage,
    tight,
    variant,
)
from numpy.testing import assert_allclose, assert_array_equal
from oracle import dense, outputs
from oracle.kernel import gram
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import widemargin
from widemargin import SVC, SVR, LinearSVC, LinearSVR, NuSVR, OneClassSVM

# Iterations are counted differently.
UNCOMPARED = {"n_iter_"}


def peer_of(model):
    peer = getattr(svm, type(model).__name__)()
    settings = {name: value for name, value in model.get_params().items() if name != "probability"}
    return variant(peer, **settings)


def assert_same_attributes(ours, theirs, tolerance):
    names = [name for name in dir(theirs) if name.endswith("_") and not name.startswith("_")]
    for name in names:
        if name.startswith("prob") or not hasattr(theirs, name):
            continue
        actual, expected = getattr(ours, name), getattr(theirs, name)
        if name == "n_support_" and len(expected) == 1:  # 1.6 counts sparse vectors' entries
            expected = np.array([len(theirs.support_)])
        assert np.shape(actual) == np.shape(expected), name
        assert sparse.issparse(actual) == sparse.issparse(expected), name
        assert np.asarray(actual).dtype.kind == np.asarray(expected).dtype.kind, name
        if name not in UNCOMPARED:
            assert_allclose(dense(actual), dense(expected), tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("name", svm.__all__)
def test_signatures(name):
    ours, theirs = (inspect.signature(getattr(home, name)).parameters for home in (widemargin, svm))
    for parameter in theirs.values():
        assert ours[parameter.name].kind == parameter.kind
        if parameter.name != "probability":  # scikit-learn deprecates it
            assert ours[parameter.name].default == parameter.default
    for added in ours.keys() - theirs.keys():
        assert ours[added].kind == inspect.Parameter.KEYWORD_ONLY


def test_a_subclass_may_add_parameters_in_its_own_init():
    class Scaled(widemargin.SVC):
        def __init__(self, scale=2.0, *, C=1.0):
            super().__init__(C=C)
            self.scale = scale

    X, y = sample(widemargin.SVC())
    model = clone(Scaled(3.0, C=5))
    assert model.get_params() == {"scale": 3.0, "C": 5}
    assert_allclose(model.fit(X, y).dual_coef_, widemargin.SVC(C=5).fit(X, y).dual_coef_)


@each_model(ESTIMATORS)
def test_estimators_are_not_dataclasses(model):
    """Dask would copy and hash one by its parameters alone, without its fitted attributes."""
    assert not dataclasses.is_dataclass(model)
    with pytest.raises(TypeError, match=f"{type(model).__name__}.* 'sigma'"):
        type(model)(sigma=1)


@each_model(ESTIMATORS)
@pytest.mark.filterwarnings("ignore")
def test_no_public_member_is_missing(model):
    X, y = sample(model)
    ours, theirs = variant(model).fit(X, y), peer_of(model).fit(X, y)
    public = [name for name in dir(theirs) if not name.startswith("_") and hasattr(theirs, name)]
    placeholders = {"C", "nu", "epsilon", "class_weight", "random_state", "probability"}
    placeholders = placeholders - theirs.get_params().keys() | {"unused_param"}
    assert {name for name in public if not hasattr(ours, name)} <= placeholders


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 4])
@each_storage(DENSE_AND_CSR)
def test_kernel_models_match_libsvm(model, kernel, n_classes, store):
    X, y = sample(model, n=60, d=9, n_classes=n_classes, noise=0.2)
    X = store(X + 1)
    ours = tight(model, kernel=kernel, nu=0.53).fit(X, y)
    theirs = peer_of(ours).fit(X, y)
    assert_same_attributes(ours, theirs, 2e-3)
    assert_same_outputs(ours, theirs, X, 1e-3)
    if not isinstance(model, OneClassSVM):
        assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-3)


@each_model(KERNEL_CLASSIFIERS)
@pytest.mark.parametrize(
    "settings", [{}, {"decision_function_shape": "ovo"}, {"break_ties": True}], ids=str
)
def test_votes_and_ties_match_libsvm(model, settings):
    rng = np.random.default_rng(0)
    X, y, grid = rng.normal(size=(60, 2)), np.arange(60) % 5, rng.normal(size=(500, 2))
    ours = tight(model, gamma=3, **settings).fit(X, y)
    theirs = peer_of(ours).fit(X, y)
    assert_array_equal(ours.predict(grid), theirs.predict(grid))
    assert_same_outputs(ours, theirs, grid, 1e-3)
    by_score = tight(model, gamma=3).fit(X, y).decision_function(grid).argmax(axis=1)
    assert (ours.predict(grid) == by_score).all() == ours.break_ties


def test_ties_cannot_be_broken_pair_by_pair():
    X, y = sample(SVC(), n_classes=3)
    with pytest.raises(ValueError, match="break_ties"):
        SVC(break_ties=True, decision_function_shape="ovo").fit(X, y).predict(X)


@each_model([SVC(kernel="linear"), LinearSVC(fit_intercept=False)])
def test_a_row_on_the_boundary_goes_the_same_way(model):
    X, y = column(-1, 1), [0, 1]
    assert variant(model).fit(X, y).predict([[0]]) == peer_of(model).fit(X, y).predict([[0]])


def test_one_class_scores():
    X, _ = sample(OneClassSVM())
    ours = tight(OneClassSVM(nu=0.21)).fit(X)
    theirs = peer_of(ours).fit(X)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-4)
    assert_allclose(ours.decision_function(X), ours.score_samples(X) - ours.offset_, atol=1e-12)
    assert_array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3), strict=True)


@each_model(
    [
        LinearSVC(),
        LinearSVC(loss="hinge", class_weight={1: 2}),
        LinearSVC(penalty="l1", intercept_scaling=5),
        LinearSVC(fit_intercept=False),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(epsilon=0.1),
        LinearSVR(loss="squared_epsilon_insensitive", fit_intercept=False),
    ]
)
@pytest.mark.parametrize("n_classes", [2, 3])
@each_storage(DENSE_AND_CSR)
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")  # as 1.6 does at this tol
def test_a_penalised_intercept_matches_liblinear(model, n_classes, store):
    X, y = sample(model, n_classes=n_classes)
    ours = tight(model, penalize_intercept=True, tol=1e-10).fit(store(X), y)
    theirs = variant(peer_of(ours), max_iter=10**6, tol=1e-8, random_state=0).fit(store(X), y)
    assert_same_attributes(ours, theirs, 1e-3)
    assert_same_outputs(ours, theirs, X, 1e-3)


@pytest.mark.parametrize("loss", ["squared_hinge", "log"])
@pytest.mark.parametrize("settings", [{}, {"fit_intercept": False}, {"intercept_scaling": 50}])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_l1_min_c_matches(loss, settings, n_classes):
    X, y = sample(LinearSVC(), n_classes=n_classes)
    ours = widemargin.l1_min_c(X, y, loss=loss, penalize_intercept=True, **settings)
    assert ours == pytest.approx(svm.l1_min_c(X, y, loss=loss, **settings))


def test_crammer_singer_ignores_the_other_choices():
    X, y = sample(LinearSVC(), n_classes=3)
    plain = LinearSVC(multi_class="crammer_singer")
    odd = variant(plain, dual=False, loss="hinge", penalty="l1")
    assert_array_equal(odd.fit(X, y).coef_, plain.fit(X, y).coef_)


@each_model([LinearSVC(), LinearSVR()])
def test_linear_models_predict_from_their_current_coefficients(model):
    X, y = sample(model)
    model = variant(model).fit(X, y)
    model.coef_ = np.arange(4).reshape(model.coef_.shape)
    model.intercept_ = np.array([0.5])
    assert_allclose(outputs(model, X), X @ np.arange(4) + 0.5)
    model.coef_[...] = 1
    model.intercept_ = 2.0
    assert_allclose(outputs(model, X), X.sum(axis=1) + 2)


@each_storage(DENSE_AND_CSR)
def test_sparsify_and_densify(store):
    X, y = sample(LinearSVC(), d=20, n_classes=3)
    model = LinearSVC(penalty="l1", C=0.05).fit(X, y)
    coef, expected = model.coef_, model.decision_function(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(coef) < coef.size / 2
    assert_allclose(model.decision_function(store(X)), expected)
    assert_array_equal(model.densify().coef_, coef, strict=True)


@each_model(KERNEL_MODELS)
def test_a_kernel_models_coef_is_read_only(model):
    X, y = sample(model)
    assert not hasattr(variant(model).fit(X, y), "coef_")
    model = variant(model, kernel="linear").fit(X + 1, y)
    with pytest.raises(AttributeError):
        model.coef_ = np.zeros((1, 4))
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 0] = 0


@each_model(KERNEL_MODELS)
def test_new_parameters_wait_for_the_next_fit(model):
    X, y = sample(model)
    model = variant(model).fit(X, y)
    before = outputs(model, X)
    for kernel in ("poly", "linear", "precomputed", lambda A, B: A @ B.T):
        model.set_params(kernel=kernel, gamma=9.0, degree=2, coef0=1.0)
        assert_array_equal(outputs(model, X), before)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n", [80, 600])
def test_small_problems_give_the_same_numbers_in_any_form(model, kernel, n):
    X, y = sample(model, n=n, n_classes=3, density=0.9)
    X += X != 0
    model = variant(model, kernel=kernel, degree=2, gamma=0.5, coef0=1, nu=0.7)
    K = gram(X, X, kernel, 0.5, 2, 1)
    expected = variant(model).fit(X, y).dual_coef_
    for other in (variant(model).fit(csr(X), y), variant(model, kernel="precomputed").fit(K, y)):
        assert_allclose(dense(other.dual_coef_), expected, atol=1e-6)


@each_model(KERNEL_MODELS)
@each_storage(DENSE_AND_CSR)
def test_gamma_is_published(model, store):
    X, y = sample(model, density=0.5)
    for gamma, used in [("scale", 1 / (4 * X.var())), ("auto", 0.25), (2, 2)]:
        assert variant(model, gamma=gamma).fit(store(X), y).gamma_ == pytest.approx(used)


@each_model([*KERNEL_REGRESSORS, *LINEAR_REGRESSORS])
def test_regressors_accept_an_infinite_c(model):
    X = np.random.default_rng(0).normal(size=(12, 20))
    model = variant(model, C=np.inf, epsilon=0.1).fit(X, X[:, 0])
    assert np.abs(model.predict(X) - X[:, 0]).max() < 0.11


@each_model([SVR(kernel="linear"), NuSVR(kernel="linear"), *LINEAR_REGRESSORS])
def test_an_infinite_c_that_no_function_satisfies(model):
    with pytest.warns(ConvergenceWarning, match="inside the tube"):
        model = variant(model, C=np.inf).fit(*sample(model, n=30))
    assert_array_equal([model.objective_, model.duality_gap_], [[np.inf], [1]])


def test_weights_match_libsvm():
    for model in (SVC(class_weight={0: 3}), SVR()):
        X, y = sample(model)
        ours = tight(model, gamma=0.3).fit(X, y, sample_weight=some_weights(80))
        assert_same_attributes(ours, peer_of(ours).fit(X, y, sample_weight=some_weights(80)), 1e-3)


@each_model([*KERNEL_MODELS, widemargin.KernelLogisticRegression(), widemargin.NystroemSVC()])
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("pickled", [False, True])
def test_writing_into_fitted_attributes_changes_no_prediction(model, store, pickled):
    X, y = sample(model, 1100 if isinstance(model, SVC) else 80)  # small sparse X becomes dense
    model = variant(model).fit(store(X), y)
    expected = outputs(pickle.loads(pickle.dumps(model)), X)
    model = pickle.loads(pickle.dumps(model)) if pickled else model
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    for name in set(names) - {"classes_"}:
        value = getattr(model, name, None)
        value = value.data if sparse.issparse(value) else value
        if isinstance(value, np.ndarray) and value.dtype.kind in "fi":
            value += 1
    assert_array_equal(outputs(model, X), expected)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), expected)


def test_support_vectors_follow_the_last_fit():
    X, y = sample(SVC())
    model = SVC()
    for rows in (X, -X):
        assert_array_equal(model.fit(rows, y).support_vectors_, rows[model.support_])


def test_the_offset_can_be_assigned():
    X, _ = sample(OneClassSVM())
    model = OneClassSVM().fit(X)
    model.offset_ = 7.0
    assert_array_equal(model.score_samples(X), model.decision_function(X) + 7)


@each_model([*KERNEL_CLASSIFIERS, LinearSVC(), LinearSVR()])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_fit_draws_from_a_random_state_as_scikit_learn_does(model):
    ours, theirs = np.random.RandomState(0), np.random.RandomState(0)
    variant(model, random_state=ours).fit(*sample(model))
    getattr(svm, type(model).__name__)(random_state=theirs).fit(*sample(model))
    assert ours.rand() == theirs.rand() != np.random.RandomState(0).rand()
