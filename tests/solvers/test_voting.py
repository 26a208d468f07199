"""Labels found from a winner's own pairs are those of the full one-vs-one vote."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs

from widemargin import SVC
from widemargin._core import Control

N_CLASSES = 12


@cache
def fitted(spread, dtype=np.float64):
    """A model whose vectors each face few classes, and rows from its distribution."""
    X, y = make_blobs(4200, 3, centers=N_CLASSES, cluster_std=spread, random_state=0)
    X = (X @ np.random.default_rng(0).normal(size=(3, 120))).astype(dtype)
    model = SVC(C=10, decision_function_shape="ovo")
    return model.fit(X[:2400], y[:2400]), X[2400:]


def full_vote(model, X):
    votes = np.zeros((X.shape[0], N_CLASSES), int)
    pairs = combinations(range(N_CLASSES), 2)
    for (first, second), values in zip(pairs, model.decision_function(X).T, strict=True):
        votes[:, first] += values > 0
        votes[:, second] += values <= 0
    return votes.argmax(axis=1)


def early_winners(model, X):
    return model._model._float32_predictor.find_winners(X, Control(1))


def share_settled_early(model, X):
    return np.mean(early_winners(model, X) >= 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spread", [2, 3])
def test_labels_are_those_of_the_full_vote(isa, spread, dtype):
    model, X = fitted.__wrapped__(spread, dtype)
    assert share_settled_early(model, X) > 0.3
    expected = full_vote(model, X)
    for n_jobs in (1, 3):
        assert_array_equal(model.set_params(n_jobs=n_jobs).predict(X), expected)
    for rows in (X.astype(np.float32), sparse.csr_array(X), X * 1e12):
        assert_array_equal(model.predict(rows), full_vote(model, rows))


def test_rows_on_a_boundary_get_the_full_vote():
    model, X = fitted(2)
    inside, outside = X[:900].copy(), X[900:].copy()
    labels = full_vote(model, inside)
    for _ in range(55):
        middle = (inside + outside) / 2
        same = full_vote(model, middle) == labels
        inside[same], outside[~same] = middle[same], middle[~same]
    rows = np.vstack([inside, outside, X, X])
    assert share_settled_early(model, rows) > 0.3
    assert_array_equal(model.predict(rows), full_vote(model, rows))
    # There a pair's sign depends on the order of its sum, so no early result may be trusted.
    straddles = full_vote(model, inside) != full_vote(model, outside)
    assert straddles.sum() > 500
    assert (early_winners(model, rows)[:1800].reshape(2, 900)[:, straddles] == -1).all()


def test_ties_are_still_broken_by_score():
    model, X = fitted.__wrapped__(3)
    plain = model.predict(X)
    model.set_params(break_ties=True, decision_function_shape="ovr")
    assert_array_equal(model.predict(X), model.decision_function(X).argmax(axis=1))
    assert (model.predict(X) != plain).any()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_row_is_named(value):
    model, X = fitted(2)
    X = X.copy()
    X[1234, 5] = value
    with pytest.raises(ValueError, match="row 1234"):
        model.predict(X)
