"""Matrices of rows, in the forms that the core reads."""

import copy
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Matrix, Rows, first_nonfinite_row, thread_count

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def float_type(dtype: np.dtype) -> np.dtype:
    """The type that the core reads such values as: the narrower one, if that holds them exactly."""
    return FLOATS[dtype.kind in "biuf" and np.can_cast(dtype, np.float32)]


def is_plain_array(X: Any) -> bool:
    """Whether X is a dense matrix, not empty, that the core reads in place."""
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype not in FLOATS:
        return False
    flags = X.flags
    return flags.c_contiguous and flags.aligned and X.size > 0


def checked_csr(X: Any, n_jobs: int | None) -> Rows:
    """Any sparse matrix as sound CSR without duplicates, sharing the caller's arrays if it can.

    SciPy trusts indices, and tidies matrices in place, so it sees none before they are checked.
    """
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if X.format == "csc":
        return checked_csr(X.T, n_jobs).T.tocsr()
    if X.format == "coo":
        X = sparse.coo_array((X.data, (X.row, X.col)), shape=X.shape)  # this checks the indices
    X = copy.copy(X.tocsr())
    if len(X.indptr) != X.shape[0] + 1 or len(X.indices) != len(X.data):
        raise ValueError("The sparse matrix is corrupt: data, indices and indptr differ in length.")
    narrow = X.indices.dtype == X.indptr.dtype == np.int32
    index_type = np.int32 if narrow else np.int64
    X.data = np.require(X.data, float_type(X.dtype), ("C", "A"))
    X.indices = np.require(X.indices, index_type, ("C", "A"))
    X.indptr = np.require(X.indptr, index_type, ("C", "A"))
    if Matrix(X).check_csr(Control(thread_count(n_jobs))):
        X = X.copy()
        X.sum_duplicates()
    return X


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Array | slice) -> Any:
    """Rows of whatever a callable kernel takes: a matrix, a frame or a list of objects."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(rows, slice) and sparse.issparse(X) and X.format == "csr":
        return _csr_view(X, *rows.indices(X.shape[0])[:2])
    if hasattr(X, "to_pylist") and not isinstance(rows, slice):  # Arrow
        return X.take(rows)
    if hasattr(X, "shape") or isinstance(rows, slice):
        return X[rows]
    return [X[row] for row in rows.tolist()]


def _csr_view(X: Rows, start: int, stop: int) -> Rows:
    """These rows in place, where SciPy's slicing would copy them."""
    view = type(X)((stop - start, X.shape[1]), dtype=X.dtype)
    stored = slice(X.indptr[start], X.indptr[stop])
    view.data, view.indices = X.data[stored], X.indices[stored]
    view.indptr = X.indptr[start : stop + 1] - X.indptr[start]
    return view


def subtract_center(X: Rows, center: Array) -> Rows:
    """X - center in float64. Sparse rows stay sparse outside the centre's non-zero columns."""
    if not sparse.issparse(X):
        return X - center
    return sparse.csr_array(X) - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(
        center[np.newaxis]
    )


def row_values(X: Rows, row: int) -> Array:
    return X.data[X.indptr[row] : X.indptr[row + 1]] if sparse.issparse(X) else X[row]


def nonfinite_rows(X: Rows, control: Control | None) -> list[int]:
    """The rows that hold NaN or infinity."""
    norms = Matrix(X).row_norms(control)
    if first_nonfinite_row(norms) is None:
        return []
    suspects = np.flatnonzero(~np.isfinite(norms)).tolist()  # a norm may also just overflow
    return [row for row in suspects if not np.isfinite(row_values(X, row)).all()]


def describe_row(X: Rows, row: int) -> str:
    """What is wrong with a row that could not be used, as the start of a sentence."""
    values = row_values(X, row)
    if np.isnan(values).any():
        return "Input X contains NaN"
    if np.isinf(values).any():
        return "Input X contains infinity"
    return f"Input X has too large a value, of magnitude {np.abs(values).max(initial=0):.3g},"
