"""Kernel values, and a kernel model's decision function from its public attributes."""

import math
from functools import partial
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import is_classifier, is_regressor

from .common import dense, sum_error


def gram(A, B, kernel="rbf", gamma=1.0, degree=3, coef0=0.0, dtype=np.float64):
    A, B = dense(A).astype(dtype), dense(B).astype(dtype)
    if kernel == "rbf":
        return np.exp(-gamma * squared_distances(A, B))
    if kernel in ("laplacian", "tanimoto"):
        pair = partial(laplacian, gamma=gamma) if kernel == "laplacian" else tanimoto
        return np.array([pair(row, B) for row in A], dtype).reshape(len(A), len(B))
    if kernel == "linear":
        return A @ B.T
    inner = gamma * (A @ B.T) + coef0
    return {"poly": lambda: inner**degree, "sigmoid": lambda: np.tanh(inner)}[kernel]()


def laplacian(x, B, gamma):
    return np.exp(-gamma * np.abs(B - x).sum(axis=1))


def tanimoto(x, B):
    most = np.maximum(x, B).sum(axis=1)
    return np.minimum(x, B).sum(axis=1) / np.where(most > 0, most, 1)


def squared_distances(A, B):
    if A.dtype == np.float64:
        return cdist(A, B, "sqeuclidean")
    return np.array([((B - row) ** 2).sum(axis=1) for row in A]).reshape(len(A), len(B))


def kernel_values(model, rows, X, columns, dtype=np.float64):
    """The model's kernel between `rows` and those training rows whose numbers are `columns`."""
    if model.kernel == "precomputed":
        return dense(rows)[:, columns].astype(dtype)
    if callable(model.kernel):
        return dense(model.kernel(dense(rows), dense(X)[columns])).astype(dtype)
    gamma = getattr(model, "gamma_", model.gamma)
    return gram(rows, dense(X)[columns], model.kernel, gamma, model.degree, model.coef0, dtype)


def coefficients(model):
    """A row for each binary problem and a column for each support vector, from LIBSVM's layout."""
    coef = dense(model.dual_coef_)
    if not is_classifier(model):
        return coef
    owners = np.repeat(np.arange(len(model.classes_)), model.n_support_)
    pairs = combinations(range(len(model.classes_)), 2)
    return np.array([coef[j - 1] * (owners == i) + coef[i] * (owners == j) for i, j in pairs])


def is_centred(model):
    """A linear kernel whose multipliers sum to zero ignores a shift of the support vectors."""
    return model.kernel == "linear" and (is_classifier(model) or is_regressor(model))


def evaluate(model, rows, X, dtype=np.float64, from_duals=False):
    """For each row and problem, the decision value and the sum of its terms' sizes.

    A third array holds each problem's c'Kc, which needs `rows` to be the training rows X.
    A centred model's w is its `coef_`, or with `from_duals` the one that `dual_coef_` implies.
    """
    coef = coefficients(model).astype(dtype)
    if is_centred(model):
        middle = np.median(dense(X), axis=0).astype(dtype)
        vectors = dense(X)[model.support_] - middle
        w, centred = coef @ vectors, dense(rows) - middle
        terms = np.abs(coef) @ np.abs(vectors)
        if not from_duals:
            w = dense(model.coef_).astype(dtype)
            terms = np.abs(w)
        products = centred @ w.T + w @ middle
        sizes = np.abs(dense(rows)) @ terms.T
        norm2 = (w * w).sum(axis=1)
    else:
        K = kernel_values(model, rows, X, model.support_, dtype)
        products, sizes = K @ coef.T, np.abs(K) @ np.abs(coef).T
        norm2 = np.einsum("ps,sp->p", coef, products[model.support_]) if rows is X else None
    decisions = (products + model.intercept_).astype(np.float64)
    return decisions, sizes + np.abs(model.intercept_), norm2


def dual_effects(model, X):
    """For each problem, how far dual_coef_ times the plain kernel values is from coef_ times X."""
    if not is_centred(model):
        return np.zeros(len(model.intercept_))
    X, coef = dense(X).astype(np.longdouble), coefficients(model)
    middle = np.median(X, axis=0)
    vectors = X[model.support_] - middle
    w = coef @ vectors + np.outer([math.fsum(row) for row in coef], middle)
    own_error = sum_error(np.abs(X) @ (np.abs(coef) @ np.abs(vectors)).T, np.longdouble)
    return (np.abs(X @ (w - dense(model.coef_)).T) - own_error).max(axis=0).astype(np.float64)
