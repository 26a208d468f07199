"""Data files in the svmlight format, which LIBSVM and LIBLINEAR share."""

import operator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._formats.streams import File, name_of, reading, writing
from widemargin._formats.svmlight import LAST_INDEX, Hints, Lines, Style, read_lines, write_lines
from widemargin._model.rows import FLOATS, checked_csr


def load_svmlight(
    path: File,
    n_features: int | None = None,
    zero_based: bool = False,
    dtype: DTypeLike = np.float64,
    multilabel: bool = False,
    query_id: bool = False,
) -> tuple[Any, ...]:
    """Read an svmlight (LIBSVM) data file.

    Parameters
    ----------
    path : path or file object
        A path that ends in ``.gz``, ``.bz2`` or ``.xz`` is decompressed.
    n_features : int, optional
        The width of ``X``. By default, as many columns as the largest index needs.
    zero_based : bool
        Whether the first column has index 0. It is never guessed.
    dtype : float64 or float32
    multilabel : bool
        Allow any number of labels on a line, separated by commas.
    query_id : bool
        Also return the ``qid`` of each line.

    Returns
    -------
    X : scipy.sparse.csr_matrix
    y : float64 array, or a list of tuples if `multilabel`
    query_id : int64 array, only if asked for

    Raises
    ------
    ValueError
        With the file, the line and the cause.

    Examples
    --------
    >>> from io import BytesIO
    >>> from widemargin.io import load_svmlight
    >>> X, y = load_svmlight(BytesIO(b"1 1:0.5 3:2\\n-1 2:7\\n"))
    >>> X.toarray().tolist(), y.tolist()
    ([[0.5, 0.0, 2.0], [0.0, 7.0, 0.0]], [1.0, -1.0])
    """
    if np.dtype(dtype) not in FLOATS:
        raise ValueError(f"dtype must be float64 or float32, not {np.dtype(dtype)}.")
    if n_features is not None and not 0 <= operator.index(n_features) <= LAST_INDEX:
        raise ValueError(f"n_features must be between 0 and {LAST_INDEX}, not {n_features}.")
    first = _first_index(zero_based)
    style = Style(
        first_index=first,
        last_index=LAST_INDEX if n_features is None else int(n_features) - 1 + first,
        min_labels=0 if multilabel else 1,
        max_labels=LAST_INDEX if multilabel else 1,
        float64=np.dtype(dtype) == np.float64,
        queries=bool(query_id),
    )
    hints = Hints(
        many_labels="; for several, pass multilabel=True",
        low_index="" if zero_based else "; if the file counts from 0, pass zero_based=True",
        high_index="" if n_features is None else f", as n_features is {n_features}",
    )
    with reading(path) as stream:
        X, labels, starts, queries = read_lines(stream, name_of(path), style, hints)
    shape = X.shape if n_features is None else (X.shape[0], n_features)
    X = sparse.csr_matrix((X.data, X.indices, X.indptr), shape)
    y: Any = labels
    if multilabel:
        flat = labels.tolist()
        y = [tuple(sorted(flat[start:end])) for start, end in pairwise(starts.tolist())]
    return (X, y, queries) if query_id else (X, y)


def dump_svmlight(
    X: Any,
    y: Any,
    path: File,
    zero_based: bool = False,
    multilabel: bool = False,
    query_id: Any = None,
) -> None:
    """Write an svmlight (LIBSVM) data file, from which `load_svmlight` reads the same numbers.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of n_samples numbers
        If `multilabel`, a list with a tuple, list or set of labels for each row, or an array or
        sparse matrix of 0 and 1 with a column for each label.
    path : path or file object
        A path is replaced atomically, and compressed if it ends in ``.gz``, ``.bz2`` or ``.xz``.
    zero_based : bool
        Whether the first column gets index 0.
    multilabel : bool
    query_id : array-like of n_samples integers, optional

    Examples
    --------
    >>> from pathlib import Path
    >>> from widemargin.io import dump_svmlight
    >>> dump_svmlight([[0.5, 0, 2], [0, 7, 0]], [1, -1], "rows.svm")
    >>> Path("rows.svm").read_text().splitlines()
    ['1 1:0.5 3:2', '-1 2:7']
    """
    X = _sorted_rows(X)
    labels, starts = _label_sets(y) if multilabel else _single_labels(y)
    if len(starts) - 1 != X.shape[0]:
        raise ValueError(f"X has {X.shape[0]} rows, but y has {len(starts) - 1}.")
    queries = None if query_id is None else _queries(query_id, X.shape[0])
    style = Style(_first_index(zero_based), float64=X.dtype != np.float32)
    with writing(path) as stream:
        write_lines(stream, Lines(X, labels, starts, queries), style)


def _first_index(zero_based: bool) -> int:
    if zero_based not in (False, True):
        raise ValueError(
            f"zero_based must be True or False, not {zero_based!r}: a guess could shift columns."
        )
    return 0 if zero_based else 1


def _numbers(values: Any, name: str) -> Array:
    array = np.asarray(values)
    if array.dtype == object:
        array = np.array(array.tolist())
    if array.dtype.kind not in "biuf":
        raise ValueError(f"svmlight files hold only real numbers, but {name} is of {array.dtype}.")
    array = array if array.dtype in FLOATS or array.dtype.kind in "iu" else array.astype(float)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _sorted_rows(X: Any) -> Rows:
    if not sparse.issparse(X):
        X = _numbers(X, "X")
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not shape {X.shape}.")
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(checked_csr(X, None))
    _numbers(X.data, "X")
    return X if X.has_sorted_indices else X.sorted_indices()


def _exact_labels(values: Any) -> Array:
    labels = _numbers(values, "y")
    if labels.dtype.kind in "iu" and ((labels > 2**53) | (labels < -(2.0**53))).any():
        raise ValueError("y has integers past 2**53, which would not read back exactly.")
    return labels


def _single_labels(y: Any) -> tuple[Array, Array]:
    labels = _exact_labels(y.toarray() if sparse.issparse(y) else y)
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(f"y has shape {labels.shape}; for several labels, pass multilabel=True.")
    return labels.ravel(), np.arange(len(labels) + 1)


def _label_sets(y: Any) -> tuple[Array, Array]:
    if getattr(y, "ndim", 1) == 2:
        indicators = sparse.csr_array(_sorted_rows(y), copy=True)
        indicators.eliminate_zeros()
        if (indicators.data != 1).any():
            raise ValueError("A matrix y must hold only 0 and 1; or pass a list of label tuples.")
        return indicators.indices, indicators.indptr
    if any(np.isscalar(row) for row in y):
        raise ValueError("With multilabel=True, y needs a tuple of labels for each row.")
    labels = _exact_labels([label for row in y for label in row])
    return labels, np.cumsum([0, *map(len, y)])


def _queries(query_id: Any, n_rows: int) -> Array:
    queries = _numbers(query_id, "query_id")
    if queries.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but query_id has shape {queries.shape}.")
    largest = max(-int(queries.min(initial=0)), int(queries.max(initial=0)))
    if (queries % 1).any() or largest > LAST_INDEX:
        raise ValueError("query_id must hold 64-bit integers.")
    return queries
