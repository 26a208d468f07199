"""Training rows: checked, and moved near the origin where that changes only the rounding."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Matrix, Rows
from widemargin._model.rows import describe_row, subtract_center

FEW_ROWS = 1000
_FEW_VALUES = 1_000_000
_MOST_FEATURES = 2**31
_LARGEST_SQUARED_NORM = 1e200
# Sparse rows are shifted once their shared offset has this many times the energy of the rest.
_DOMINANT_OFFSET = 100
_FAR = 100  # times the widest range between a column's quartiles


class Extent(Protocol):
    """Where training rows lie, whether they are here or on a cluster."""

    @property
    def center(self) -> Array | None: ...
    @property
    def n_features(self) -> int: ...
    def radius(self) -> float: ...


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
        shares = weights / weights.sum()
        drift = self._column_means(shares, control)
        energy = dot(shares, self.norms)
        within = energy - dot(drift, drift)
        if self.center is None and within < 1e-6 * energy:  # the difference has cancelled
            centered = prepare_rows(self.X, weights, control, centered=True)
            if centered.center is not None:
                return centered.entry_variance(weights, control)
        means = drift if self.center is None else drift + self.center
        level, unused = means.sum() / self.n_features, self.n_features - len(means)
        between = dot(means - level, means - level) + unused * level**2
        variance = (within + between) / self.n_features
        return variance if variance > 1e-30 * level**2 else 0.0

    def _column_means(self, shares: Array, control: Control) -> Array:
        """Where nearly all columns are empty, as with hashed features, those of the rest alone."""
        X = self.X
        if isinstance(X, np.ndarray) or self.center is not None or X.shape[1] < 16 * X.nnz:
            return self.matrix.combine_rows(shares, control)
        places = np.unique(X.indices[: X.nnz], return_inverse=True)[1]
        return np.bincount(places, X.data[: X.nnz] * shares.repeat(np.diff(X.indptr)))


def prepare_rows(X: Rows, weights: Array, control: Control, *, centered: bool) -> TrainingRows:
    """Raises ValueError for a row that is not finite, or so large that products would overflow."""
    n_rows, n_cols = X.shape
    if n_cols > _MOST_FEATURES:
        raise ValueError(f"X has {n_cols:,} features, and the limit is 2^31. Drop empty columns.")
    if sparse.issparse(X) and n_rows <= FEW_ROWS and n_rows * n_cols <= _FEW_VALUES:
        X = X.toarray()
    return center_rows(X, choose_center(X, weights) if centered else None, control)


def choose_center(X: Rows, weights: Array) -> Array | None:
    with np.errstate(all="ignore"):
        center = _mean_row(X, weights) if isinstance(X, np.ndarray) else _shared_offset(X, weights)
    # Without a wild centre, the norms point at the row to blame.
    return center if center is None or np.abs(center).max() < _LARGEST_SQUARED_NORM**0.5 else None


def center_rows(X: Rows, center: Array | None, control: Control) -> TrainingRows:
    dense = isinstance(X, np.ndarray)
    matrix = Matrix(X, center) if dense or center is None else Matrix(subtract_center(X, center))
    norms = matrix.row_norms(control)
    if not norms.max() <= _LARGEST_SQUARED_NORM:
        row = int(norms.argmax())
        raise ValueError(f"{describe_row(X, row)} in row {row}.")
    return TrainingRows(X, center, matrix, norms)


def sample_rows(weights: Array, most: int) -> Array:
    """Evenly spaced rows of positive weight."""
    if weights.min() > 0:
        return np.arange(0, len(weights), -(-len(weights) // most))
    rows = np.flatnonzero(weights)
    return rows[:: -(-len(rows) // most)].copy()


def dot(left: Array, right: Array) -> float:
    """A dot product that wakes no BLAS threads, which would spin against the solver's."""
    return float(np.einsum("i,i", left, right))


def _mean_row(X: Array, weights: Array) -> Array:
    """A sample's mean, or its median where wild values drag the mean away from all other rows."""
    sample = X.take(sample_rows(weights, 1024), axis=0)
    mean = np.einsum("ij->j", sample, dtype=np.float64) / len(sample)
    few = np.sort(sample[:: -(-len(sample) // 16)], axis=0)
    low, median, high = (few[len(few) * quarter // 4] for quarter in (1, 2, 3))
    reach = _FAR * float((high - low).max())
    return np.where(np.abs(mean - median) > reach, median, mean) if reach > 0 else mean


def _shared_offset(X: Rows, weights: Array) -> Array | None:
    """The means of the columns that all rows store, if they dwarf the rest of the data."""
    rows = sample_rows(weights, 16)
    # Their neighbours too, or data that repeats at this spacing would look like one row.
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
