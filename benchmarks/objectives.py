"""Objectives recomputed in float64 from a model's coefficients, whichever library fitted it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from .cases import Case
from .data import Matrix

ACCURACY = 1e-4  # how near the optimum a fit must come for its time to count
CHUNK = 500


def relative_error(value: float, optimum: float) -> float:
    return (value - optimum) / abs(optimum)


def kernel_objective(case: Case, model: Any, X: Matrix, y: np.ndarray) -> float:
    """LIBSVM's minimised dual, summed over class pairs."""
    coef = model.dual_coef_
    coef = np.asarray(coef.toarray() if sparse.issparse(coef) else coef, dtype=float).T
    support = np.asarray(model.support_, dtype=int).ravel()
    if coef.shape[1] > 1:
        coef = _by_pair(coef, (y[support, None] == model.classes_).argmax(axis=1))
    if case.estimator == "NuSVC":
        coef = coef * (case.params["nu"] * len(y) / abs(coef).sum())

    vectors, value = X[support].astype(float), 0.0
    if sparse.issparse(vectors) and X.shape[1] <= CHUNK:
        vectors = vectors.toarray()
    for start in range(0, len(support), CHUNK):  # by symmetry, the blocks from the diagonal on
        rows = slice(start, start + CHUNK)
        kernel = rbf_kernel(vectors[rows], vectors[start:], gamma=case.params["gamma"])
        kernel[:, :CHUNK] /= 2
        value += np.vdot(coef[rows], kernel @ coef[start:])
    if case.estimator == "SVC":
        value -= abs(coef).sum()
    if case.estimator in ("SVR", "NuSVR"):
        value += case.params.get("epsilon", 0) * abs(coef).sum() - y[support] @ coef[:, 0]
    return float(value)


def _by_pair(coef: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Spreads each vector's coefficients, one for each other class, over a column a pair."""
    count = coef.shape[1] + 1
    pair = np.zeros((count, count), dtype=int)
    pair[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    others = np.arange(count - 1) + (np.arange(count - 1) >= classes[:, None])
    spread = np.zeros((len(coef), pair.max() + 1))
    np.put_along_axis(spread, (pair + pair.T)[classes[:, None], others], coef, axis=1)
    return spread


def linear_objective(
    case: Case, model: Any, X: Matrix, y: np.ndarray, penalized: bool = True
) -> float:
    """Penalty plus C times the summed loss; `penalized` counts the intercept as a weight."""
    coef = model.coef_
    coef = np.atleast_2d(coef.toarray() if sparse.issparse(coef) else coef).astype(float)
    scores = X @ coef.T + model.intercept_
    weights = np.append(coef, model.intercept_) if penalized else coef.ravel()
    penalty = abs(weights).sum() if case.params.get("penalty") == "l1" else weights @ weights / 2

    if case.params.get("loss") == "logistic":
        losses, squared = np.logaddexp(0, np.where(y == y.max(), -1, 1) * scores[:, 0]), False
    elif case.estimator == "LinearSVR":
        losses = np.maximum(abs(scores[:, 0] - y) - case.params["epsilon"], 0)
        squared = case.params.get("loss") == "squared_epsilon_insensitive"
    elif case.params.get("multi_class") == "crammer_singer":
        own = y[:, None] == np.unique(y)
        losses, squared = (scores + ~own).max(axis=1) - scores[own], False
    else:
        signs = np.where(y[:, None] == np.unique(y)[-len(coef) :], 1, -1)
        losses, squared = np.maximum(1 - signs * scores, 0), case.params.get("loss") != "hinge"
    return float(penalty + case.params.get("C", 1) * (losses**2 if squared else losses).sum())
