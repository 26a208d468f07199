"""The polynomial kernel's explicit features, whose dot products are its values."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._model.kernel import Kernel

_MOST_WIDENED = 100_000


def count_monomials(kernel: Kernel, n_features: int) -> int:
    return math.comb(n_features + (kernel.coef0 > 0) + kernel.degree - 1, kernel.degree)


def multinomial_terms(n_columns: int, degree: int) -> tuple[Array, Array]:
    """The column of each factor of each term, with shape (degree, terms); and each term's count."""
    terms = list(combinations_with_replacement(range(n_columns), degree))
    repeats = [math.prod(map(math.factorial, Counter(term).values())) for term in terms]
    return np.array(terms, np.int64).T, np.array([math.factorial(degree) // own for own in repeats])


def monomials(kernel: Kernel, X: Rows, dtype: type = np.float64) -> Array:
    """The terms of the multinomial theorem, for degree >= 1 and coef0 >= 0."""
    columns: Array = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype)
    columns = columns * np.sqrt(dtype(kernel.gamma))
    if kernel.coef0 > 0:
        columns = np.column_stack([columns, np.full(len(columns), np.sqrt(dtype(kernel.coef0)))])
    places, counts = multinomial_terms(columns.shape[1], kernel.degree)
    features = np.sqrt(counts.astype(dtype))
    with np.errstate(all="ignore"):
        for own in places:
            features = features * columns.take(own, axis=1)
    return features


def widened_weights(kernel: Kernel, coef: Array, n_features: int, width: int) -> Array:
    """A linear or polynomial kernel's weights, with zeros for the terms of further features."""
    if kernel.name == "linear":
        return np.pad(coef, [(0, 0), (0, width - n_features)])
    if count_monomials(kernel, width) > _MOST_WIDENED:
        raise ValueError(f"The data have {width} features, and the model has only {n_features}.")
    old = monomials(replace(kernel, gamma=1.0), np.arange(width)[np.newaxis] < n_features)[0] != 0
    weights = np.zeros((len(coef), len(old)))
    weights[:, old] = coef
    return weights
