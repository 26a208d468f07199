"""The values of gamma="scale" and "auto"."""

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Rows
from widemargin._model import Kernel
from widemargin._training.data import TrainingRows, dot

_CHUNK_VALUES = 1 << 17


def resolve_gamma(
    gamma: float | str, kernel: Kernel, rows: TrainingRows, weights: Array, control: Control
) -> float:
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return 1.0 / rows.n_features
    if kernel.traits.l1 and kernel.traits.uses_gamma:
        spread = entry_deviation(rows.X, weights, entry_mean(rows.X, weights))
    else:
        spread = rows.entry_variance(weights, control)
    return gamma_for_spread(spread, rows.n_features)


def gamma_for_spread(spread: float, n_features: int) -> float:
    """From the entries' variance, or in the L1 norm, their mean absolute deviation."""
    return float(1.0 / (n_features * spread)) if spread > 1e-300 else 1.0


def entry_mean(X: Rows, weights: Array) -> float:
    """That of all entries together, with each row weighted."""
    if sparse.issparse(X):
        return dot(_by_entry(X, weights), X.data[: X.nnz]) / X.shape[1]
    return dot(weights / weights.sum(), X.mean(axis=1, dtype=np.float64))


def entry_deviation(X: Rows, weights: Array, center: Array | float) -> float:
    """The mean distance of all entries from a number, or from a number for each column."""
    n_rows, n_cols = X.shape
    center = np.asarray(center, np.float64)
    size = float(np.abs(center).mean())
    if sparse.issparse(X):
        at_entries = center[X.indices[: X.nnz]] if center.ndim else center
        beyond_zero = np.abs(X.data[: X.nnz] - at_entries) - np.abs(at_entries)
        deviation = size + dot(_by_entry(X, weights), beyond_zero) / n_cols
    else:
        step = 1 + _CHUNK_VALUES // n_cols
        chunks = (X[first : first + step] for first in range(0, n_rows, step))
        means = [np.abs(np.subtract(own, center, dtype=np.float64)).mean(axis=1) for own in chunks]
        deviation = dot(weights / weights.sum(), np.concatenate(means))
    return deviation if deviation > 1e-14 * size else 0.0  # constant, but for rounding


def _by_entry(X: Rows, weights: Array) -> Array:
    return (weights / weights.sum()).repeat(np.diff(X.indptr))
