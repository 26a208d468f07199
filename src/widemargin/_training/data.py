"""Training rows: checked, and centred where that leaves the model the same but rounds less."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Matrix, Rows
from widemargin._gpu import GpuArray, GpuMatrix
from widemargin._model.rows import describe_row, subtract_center

FEW_ROWS = 1000  # up to this many are fitted in float64
# Up to FEW_ROWS sparse rows are made dense, to give them the bits of a dense fit: always if that
# takes _TINY_MATRIX entries, and up to _SMALL_MATRIX if a tenth of the entries are stored.
_TINY_MATRIX, _SMALL_MATRIX = 50_000, 1_000_000
_MOST_FEATURES = 2**31
_SAMPLED_VALUES = 250_000  # for a centre, which need only be rough
_LARGEST_SQUARED_NORM = 1e200
# Sparse rows are centred only if their common offset has this many times their squared spread.
_DOMINANT_OFFSET = 100


@dataclass(frozen=True, eq=False)
class TrainingRows:
    X: Rows  # as given, except that a small sparse matrix is made dense
    center: Array | None
    matrix: Matrix  # X - center
    norms: Array  # its squared row norms

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    def radius(self) -> float:
        return self.norms.max() ** 0.5

    def entry_variance(self, weights: Array, control: Control) -> float:
        """The variance of all entries of X together, with each row weighted."""
        fractions = weights / weights.sum()
        offsets = self._column_means(fractions, control)
        mean_norm2 = dot(fractions, self.norms)
        within = mean_norm2 - dot(offsets, offsets)
        if self.center is None and within < 1e-6 * mean_norm2:  # it lost its digits: centre first
            centered = prepare_rows(self.X, weights, control, centered=True)
            if centered.center is not None:
                return centered.entry_variance(weights, control)
        means = offsets if self.center is None else offsets + self.center
        mean, unused = means.sum() / self.n_features, self.n_features - len(means)
        between = dot(means - mean, means - mean) + unused * mean**2
        variance = (within + between) / self.n_features
        return variance if variance > 1e-30 * mean**2 else 0.0

    def _column_means(self, fractions: Array, control: Control) -> Array:
        """Weighted column means. If nearly all columns are empty, only those of the others."""
        X = self.X
        if not sparse.issparse(X) or self.center is not None or X.shape[1] < 16 * X.nnz:
            return self.matrix.combine_rows(fractions, control)
        places = np.unique(X.indices[: X.nnz], return_inverse=True)[1]
        return np.bincount(places, X.data[: X.nnz] * fractions.repeat(np.diff(X.indptr)))


def prepare_rows(X: Rows, weights: Array, control: Control, *, centered: bool) -> TrainingRows:
    """Raises ValueError for a row that is not finite, or so large that products would overflow."""
    n_rows, n_cols = X.shape
    if n_cols > _MOST_FEATURES:
        raise ValueError(f"X has {n_cols:,} features, and the limit is 2^31. Drop empty columns.")
    if sparse.issparse(X) and n_rows <= FEW_ROWS:
        most = min(max(10 * X.nnz, _TINY_MATRIX), _SMALL_MATRIX)
        X = X.toarray() if n_rows * n_cols <= most else X
    return center_rows(X, choose_center(X, weights) if centered else None, control)


def choose_center(X: Rows, weights: Array) -> Array | None:
    with np.errstate(all="ignore"):
        center = _shared_offset(X, weights) if sparse.issparse(X) else _typical_row(X, weights)
    # A huge or NaN centre would spoil every row's norm, and the error could not name the bad row.
    return center if center is None or np.abs(center).max() < _LARGEST_SQUARED_NORM**0.5 else None


def center_rows(X: Rows, center: Array | None, control: Control) -> TrainingRows:
    if center is not None and sparse.issparse(X):
        matrix: Any = Matrix(subtract_center(X, center))
    else:
        matrix = (GpuMatrix if isinstance(X, GpuArray) else Matrix)(X, center)
    norms = matrix.row_norms(control)
    if not norms.max() <= _LARGEST_SQUARED_NORM:
        row = int(norms.argmax())
        raise ValueError(f"{describe_row(X, row)} in row {row}.")
    return TrainingRows(X, center, matrix, norms)


def sample_rows(weights: Array, most: int) -> Array:
    """At most this many evenly spaced rows of positive weight."""
    if weights.min() > 0:
        return np.arange(0, len(weights), -(-len(weights) // most))
    rows = np.flatnonzero(weights)
    return rows[:: -(-len(rows) // most)].copy()


def dot(left: Array, right: Array) -> float:
    """A dot product without BLAS, whose threads would then busy-wait on the solver's cores."""
    return float(np.einsum("i,i", left, right))


def _typical_row(X: Array, weights: Array) -> Array:
    rows = sample_rows(weights, min(max(_SAMPLED_VALUES // X.shape[1], 16), 1024))
    if isinstance(X, GpuArray):
        X, rows = X.take(rows, axis=0), np.arange(len(rows))
    return Matrix(X).typical_row(rows)


def _shared_offset(X: Rows, weights: Array) -> Array | None:
    """A centre for sparse rows that keeps them sparse, or None if they need none.

    It is the mean of each column that all sampled rows store, if those means dwarf the spread.
    """
    rows = sample_rows(weights, 16)
    # Add each one's next row, in case the data repeat with the sample's spacing.
    neighbours = (rows + 1) % len(weights)
    rows = np.concatenate([rows, neighbours[weights[neighbours] > 0]])
    spans = [slice(*X.indptr[row : row + 2]) for row in rows.tolist()]
    values = np.concatenate([X.data[span] for span in spans], dtype=np.float64)
    stored = np.concatenate([X.indices[span] for span in spans])
    columns, places, counts = np.unique(stored, return_inverse=True, return_counts=True)
    means = np.where(counts == len(rows), np.bincount(places, values) / len(rows), 0.0)
    rest = values - means[places]
    if not len(rows) * dot(means, means) > _DOMINANT_OFFSET * dot(rest, rest):
        return None
    center = np.zeros(X.shape[1])
    center[columns] = means
    return center
