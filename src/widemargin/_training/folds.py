"""Cross-validation folds."""

import numpy as np

from widemargin._core import Array


def stratified_folds(labels: Array, n_folds: int, seed: int | None) -> Array:
    """The fold of each row. Every class is spread over the folds as evenly as it can be."""
    rows = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), np.int64)
    folds[rows[labels[rows].argsort(kind="stable")]] = np.arange(len(labels)) % n_folds
    return folds
