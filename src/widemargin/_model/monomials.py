"""The polynomial kernel's explicit features, whose dot products are its values."""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._model.kernel import Kernel


def count_monomials(kernel: Kernel, n_features: int) -> int:
    return math.comb(n_features + (kernel.coef0 > 0) + kernel.degree - 1, kernel.degree)


def monomials(kernel: Kernel, X: Rows, dtype: type = np.float64) -> Array:
    """The terms of the multinomial theorem, for degree >= 1 and coef0 >= 0."""
    columns: Array = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype)
    columns = columns * np.sqrt(dtype(kernel.gamma))
    if kernel.coef0 > 0:
        columns = np.column_stack([columns, np.full(len(columns), np.sqrt(dtype(kernel.coef0)))])
    terms = list(combinations_with_replacement(range(columns.shape[1]), kernel.degree))
    repeats = [math.prod(map(math.factorial, Counter(term).values())) for term in terms]
    features = np.sqrt(np.array([math.factorial(kernel.degree) // own for own in repeats], dtype))
    with np.errstate(all="ignore"):
        for factors in zip(*terms, strict=True):
            features = features * columns.take(factors, axis=1)
    return features
