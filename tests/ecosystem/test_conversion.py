"""as_sklearn and from_sklearn. `make ecosystem` repeats this on each supported scikit-learn."""

import io
import pickle

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from specimens import as_float32, as_frame, as_gram, assert_same, outputs, rows, saved, words

import widemargin
from widemargin import SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM
from widemargin.io import load_model

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*prob.* was deprecated:FutureWarning",
    "ignore:.*The optimum is w = 0",  # of a linear OneClassSVM
)


def quadratic(A, B):
    return (1 + A @ B.T / 4) ** 2


def four_classes(y):
    return np.where(np.arange(len(y)) % 4 == 0, 11, y)


KERNEL_CLASSES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
FORMS = [np.asarray, as_float32, as_frame, sparse.csr_matrix]
# The class, its parameters, the form of its rows, and that of its labels.
CASES = [
    *((name, {}, form, words) for name in KERNEL_CLASSES for form in FORMS),
    *(
        (name, {"max_iter": 10**5}, form, words)
        for name in ("LinearSVC", "LinearSVR")
        for form in FORMS
    ),
    *((name, {"kernel": "precomputed"}, as_gram, words) for name in ("SVC", "SVR")),
    *(
        (name, {"kernel": kernel, "coef0": 0.5, "gamma": 0.1}, np.asarray, lambda y: y > 3)
        for name in ("SVC", "SVR", "OneClassSVM")
        for kernel in ("linear", "poly", "sigmoid", quadratic)
    ),
    *(
        ("SVC", {"probability": True, "random_state": 0}, form, labelling)
        for form in (np.asarray, sparse.csr_matrix)
        for labelling in (four_classes, lambda y: y > 3)
    ),
    (
        "SVC",
        {"decision_function_shape": "ovo", "kernel": "linear"},
        sparse.csr_matrix,
        four_classes,
    ),
    ("SVC", {"break_ties": True, "class_weight": "balanced"}, np.asarray, four_classes),
    *(("SVR", {"epsilon": 50}, form, None) for form in (np.asarray, sparse.csr_matrix)),
    ("LinearSVC", {"fit_intercept": False}, np.asarray, lambda y: y > 3),
    ("LinearSVC", {"multi_class": "crammer_singer", "max_iter": 10**5}, np.asarray, words),
]
each_case = pytest.mark.parametrize(("name", "parameters", "form", "labelling"), CASES)
ATTRIBUTES = "classes_ support_ support_vectors_ n_support_ dual_coef_ intercept_ coef_ offset_ "
ATTRIBUTES += "probA_ probB_ class_weight_ n_iter_ shape_fit_ n_features_in_ feature_names_in_"


def fit(model, form, labelling):
    """The fitted model, and rows that it has not seen."""
    X, signal, y = rows()
    model.fit(form(X), labelling(y) if is_classifier(model) else signal)
    return model, form(2 * rows(200, seed=1)[0])


def assert_alike(found, expected, X):
    answers, right = outputs(found, X), outputs(expected, X)
    if "predict_proba" in right:  # LIBSVM couples pairs iteratively, and stops early
        assert_allclose(answers.pop("predict_proba"), right.pop("predict_proba"), atol=0.01)
    assert_same(answers, right, 1e-9)
    for name in ATTRIBUTES.split():
        assert hasattr(found, name) == hasattr(expected, name), name
        if name == "n_support_" and len(getattr(expected, name, [])) == 1:
            # scikit-learn miscounts sparse vectors: none as one, and in 1.6 by their entries.
            assert found.n_support_.tolist() == [len(expected.support_)]
        elif hasattr(found, name):
            pair = [getattr(model, name) for model in (found, expected)]
            pair = [value.toarray() if sparse.issparse(value) else value for value in pair]
            assert_same({name: pair[0]}, {name: pair[1]}, 1e-9)


@each_case
def test_as_sklearn(name, parameters, form, labelling):
    ours, X = fit(getattr(widemargin, name)(**parameters), form, labelling)
    theirs = ours.as_sklearn()
    assert type(theirs) is getattr(sklearn.svm, name)
    assert parameters.items() <= theirs.get_params().items()
    assert_alike(theirs, ours, X)
    assert b"widemargin" not in pickle.dumps(theirs)
    assert_same(outputs(type(ours).from_sklearn(theirs), X), outputs(ours, X), 1e-12)
    fit(clone(theirs), form, labelling)


@each_case
def test_from_sklearn(name, parameters, form, labelling):
    theirs, X = fit(getattr(sklearn.svm, name)(**parameters), form, labelling)
    ours = getattr(widemargin, name).from_sklearn(theirs)
    assert type(ours) is getattr(widemargin, name)
    assert_alike(ours, theirs, X)
    assert not hasattr(ours, "duality_gap_")
    assert_alike(ours.as_sklearn(), theirs, X)
    assert_same(outputs(pickle.loads(pickle.dumps(ours)), X), outputs(ours, X))
    if not callable(parameters.get("kernel")):
        assert_same(outputs(load_model(io.BytesIO(saved(ours))), X), outputs(ours, X))


@pytest.mark.parametrize("model", [SVC(), SVR(), OneClassSVM(), LinearSVC()], ids=repr)
def test_the_copy_has_all_that_a_fit_sets_and_shares_no_memory(model):
    ours, X = fit(clone(model), np.asarray, words)
    theirs, before = ours.as_sklearn(), outputs(ours, X)
    refitted, _ = fit(clone(theirs), np.asarray, words)
    assert vars(refitted).keys() - vars(theirs).keys() <= {"_num_iter"}
    back = type(ours).from_sklearn(theirs)
    for value in vars(theirs).values():
        if isinstance(value, np.ndarray):
            value[...] = 0
    assert_same(outputs(ours, X), before)
    assert_same(outputs(back, X), before, 1e-12)


def test_tied_votes_go_to_the_same_class():
    ours, X = fit(SVC(C=100, decision_function_shape="ovo"), np.asarray, four_classes)
    first, second = np.triu_indices(4, 1)
    winners = np.where(ours.decision_function(X) > 0, first, second)
    votes = np.sort([np.bincount(row, minlength=4) for row in winners])
    assert (votes[:, -1] == votes[:, -2]).any()
    assert_array_equal(ours.as_sklearn().predict(X), ours.predict(X))


def test_a_decision_value_of_zero_keeps_its_label():
    X = np.ones((4, 2))
    theirs = sklearn.svm.OneClassSVM().fit(X)
    assert not theirs.decision_function(X).any()
    assert_array_equal(OneClassSVM.from_sklearn(theirs).predict(X), theirs.predict(X))
    for ours in (OneClassSVM().fit(X), SVC(kernel="linear").fit([[0, 0], [2, 2]], [0, 1])):
        assert_array_equal(ours.as_sklearn().predict(X), ours.predict(X))


def test_parameters_set_after_the_fit_change_nothing():
    ours, X = fit(SVC(kernel="poly", degree=2, coef0=1), np.asarray, words)
    ours.set_params(kernel="rbf", degree=5, coef0=0, gamma=9)
    assert_same(outputs(ours.as_sklearn(), X), outputs(ours, X), 1e-9)


@pytest.mark.parametrize("model", [SVC(), SVR(), LinearSVC()], ids=repr)
def test_models_from_libsvm_and_liblinear_files(model):
    ours, X = fit(clone(model), np.asarray, np.asarray)
    loaded = load_model(
        io.BytesIO(saved(ours, "libsvm" if hasattr(ours, "kernel") else "liblinear"))
    )
    assert_same(outputs(loaded.as_sklearn(), X), outputs(ours, X), 1e-9)


def test_a_file_whose_order_of_classes_settles_ties():
    ours, X = fit(SVC(), np.asarray, np.asarray)
    content = saved(ours, "libsvm").replace(b"label -2 3 7", b"label 7 3 -2")
    loaded = load_model(io.BytesIO(content))
    with pytest.raises(ValueError, match="tied votes"):
        loaded.as_sklearn()
    assert_same(
        outputs(loaded.set_params(break_ties=True).as_sklearn(), X), outputs(loaded, X), 1e-9
    )


def test_a_class_without_weight():
    X, _, y = rows()
    ours = SVC().fit(X, y, sample_weight=y != 3)
    assert_alike(ours.as_sklearn(), ours, X)
    with pytest.raises(ValueError, match="zero weight"):
        SVC(probability=True).fit(X, y, sample_weight=y != 3).as_sklearn()
    with pytest.raises(ValueError, match="no weight"):
        SVC.from_sklearn(sklearn.svm.SVC().fit(X, y, sample_weight=1.0 * (y != 3)))


def test_features_far_from_the_origin():
    X, _, y = rows()
    ours = SVC().fit(X + 1e8, y)
    assert_same(outputs(ours.as_sklearn(), X + 1e8), outputs(ours, X + 1e8), 1e-6)
    with pytest.raises(ValueError, match="far from the origin"):
        SVC(kernel="linear").fit(X + 1e8, y).as_sklearn()


def test_a_refit_of_a_linear_model_solves_the_problem_that_it_came_from():
    X, _, y = rows()
    theirs = sklearn.svm.LinearSVC(tol=1e-10).fit(X + 3, y)
    assert_allclose(LinearSVC.from_sklearn(theirs).fit(X + 3, y).coef_, theirs.coef_, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (LinearSVC(loss="logistic"), "logistic loss"),
        (LinearSVC(probability=True), "no probabilities"),
        (widemargin.NystroemSVC(n_components=5), "no counterpart"),
        (widemargin.KernelLogisticRegression(), "no counterpart"),
    ],
    ids=repr,
)
def test_models_that_scikit_learn_cannot_hold(model, reason):
    with pytest.raises(ValueError, match=reason):
        fit(clone(model), np.asarray, words)[0].as_sklearn()


def test_the_wrong_class_or_no_fit():
    X, signal, y = rows()
    with pytest.raises(TypeError, match=r"takes scikit-learn's NuSVC, not sklearn.*\.SVC"):
        NuSVC.from_sklearn(sklearn.svm.SVC().fit(X, y))
    with pytest.raises(TypeError, match=r"not widemargin\.SVR"):
        SVR.from_sklearn(SVR().fit(X, signal))
    with pytest.raises(NotFittedError):
        LinearSVR.from_sklearn(sklearn.svm.LinearSVR())
    with pytest.raises(NotFittedError):
        SVC().as_sklearn()
