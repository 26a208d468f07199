"""Hard margins, distances, slack and support vectors."""

import numpy as np
import oracle
import pytest
from datasets import DENSE_AND_CSR, column, noisy, sample, separable, some_weights
from helpers import (
    CLASSIFIERS,
    assert_same_outputs,
    convergence_warnings,
    each_model,
    each_storage,
    tight,
    variant,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, LinearSVC, NuSVC

HARD_LINEAR = [
    SVC(kernel="linear", C=np.inf),
    LinearSVC(C=np.inf),
    LinearSVC(C=np.inf, loss="hinge"),
]


@each_model(HARD_LINEAR)
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_margin_worked_by_hand(model, scale):
    X, y = scale * np.array([[0, 0], [-1, 0], [3, 4], [9, 4]]), [0, 0, 1, 1]
    model = variant(model, tol=1e-8).fit(X, y)
    assert_allclose(model.margin_, [2.5 * scale], rtol=1e-4)
    assert_allclose(model.signed_distance(X) / scale, [-2.5, -3.1, 2.5, 6.1], rtol=1e-3)
    assert_allclose(model.slack(X, y), 0, atol=1e-4)


@each_model([*HARD_LINEAR, SVC(C=np.inf), SVC(C=np.inf, kernel="poly", coef0=1)])
@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize(("n", "margin"), [(60, 0.25), (60, 1e-3), (1500, 0.02)])
def test_the_hard_margin_is_optimal(model, store, n, margin):
    X, y = separable(n, margin=margin)
    model = variant(model, keep_duals=True).fit(store(X), y)
    assert_array_equal(model.predict(X), y)
    assert model.slack(X, y).max() <= 2 * model.tol
    oracle.assert_optimal(model, X, y)


@each_model(HARD_LINEAR)
@pytest.mark.parametrize(
    "data",
    [
        (column(0, 1, 2), [0, 1, 0]),
        (column(1, 1), [0, 1]),
        ([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]),
        noisy(SVC(), 200),
        noisy(SVC(), 3000),
    ],
    ids=["between", "coincident", "xor", "noisy", "large"],
)
def test_inseparable_classes_are_recognised(model, data):
    with pytest.raises(ValueError, match="separa"):
        variant(model).fit(*data)


def test_a_kernel_separates_what_a_plane_cannot():
    X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    with pytest.raises(ValueError, match="separa"):
        SVC(C=np.inf, kernel="linear").fit(X, y)
    assert SVC(C=np.inf).fit(X, y).score(X, y) == 1
    with pytest.raises(ValueError, match="separa"):
        SVC(C=np.inf).fit(np.r_[X, X[:1]], np.r_[y, 1 - y[0]])


@each_model(HARD_LINEAR)
def test_a_row_of_zero_weight_does_not_spoil_a_hard_margin(model):
    model = variant(model).fit(column(0, 1, 3, 4), [0, 0, 1, 0], sample_weight=[1, 1, 1, 0])
    assert_allclose(model.margin_, [1], rtol=1e-3)


@each_model([SVC(C=np.inf), LinearSVC(C=np.inf)])
def test_a_hard_margin_cut_short_says_it_is_undecided(model):
    X, y = separable(400, d=10, margin=1e-4)
    with convergence_warnings() as caught:
        model = variant(model, max_iter=1).fit(X, y)
    assert not model.converged_.any()
    assert "undecided" in str(caught[0].message)


def test_an_indefinite_kernel_does_not_pass_for_a_separator():
    with pytest.warns(ConvergenceWarning, match="undecided"):
        SVC(C=np.inf, kernel="sigmoid").fit(*noisy(SVC(), 200))


def test_the_margin_at_an_enormous_c():
    model = SVC(C=1e10, kernel="linear").fit(*noisy(SVC(), 200))
    assert_allclose(model.margin_, 1 / np.linalg.norm(model.coef_))


def test_a_hard_margin_between_several_classes():
    X, y = column(0, 1, 3, 4, 10, 11), [0, 0, 1, 1, 2, 2]
    assert_allclose(SVC(C=np.inf, kernel="linear").fit(X, y).margin_, [1, 4.5, 3], rtol=1e-3)


@each_model([LinearSVC(penalty="l1", C=np.inf), LinearSVC(loss="logistic", C=np.inf)])
def test_formulations_without_a_hard_margin(model):
    with pytest.raises(ValueError, match="C"):
        variant(model).fit(*separable())


@each_model([SVC(), NuSVC()])
def test_the_margin_in_feature_space(model):
    X, y = sample(model)
    model = tight(model).fit(X, y)
    c, vectors = model.dual_coef_[0], model.support_vectors_
    norm = np.sqrt(c @ oracle.kernel.gram(vectors, vectors, gamma=model.gamma_) @ c)
    assert_allclose(model.margin_, [1 / norm])
    assert_allclose(model.signed_distance(X), model.decision_function(X) / norm)


@each_model([SVC(kernel="linear", decision_function_shape="ovo"), LinearSVC()])
def test_a_margin_for_each_binary_problem(model):
    X, y = sample(model, n=200, n_classes=4, noise=0.2)
    model = variant(model).fit(X, y)
    assert_allclose(model.margin_, 1 / np.linalg.norm(model.coef_, axis=1))
    assert_allclose(model.signed_distance(X), model.decision_function(X) * model.margin_)


@each_model(CLASSIFIERS)
def test_slack(model):
    X, y = sample(model)
    labels = np.array(["no", "yes"])[y]
    model = variant(model).fit(X, labels)
    expected = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    assert_allclose(model.slack(X, labels), expected)
    with pytest.raises(ValueError, match="maybe"):
        model.slack(X[:1], ["maybe"])
    X, y = sample(model, n_classes=3)
    with pytest.raises((ValueError, AttributeError), match=r"two|binary|slack"):
        model.fit(X, y).slack(X, y)


@each_model([SVC(gamma=0.3), SVC(kernel="linear"), LinearSVC(), LinearSVC(loss="hinge")])
def test_the_support_vectors_alone_give_the_same_classifier(model):
    X, y = sample(model, n=200)
    weights = some_weights(200)
    whole = tight(model, keep_duals=True, tol=1e-10).fit(X, y, sample_weight=weights)
    kept = whole.support_
    assert len(kept) < 160
    again = variant(whole).fit(X[kept], y[kept], sample_weight=weights[kept])
    assert_same_outputs(again, whole, X, 1e-4)
