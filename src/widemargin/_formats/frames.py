"""The columns of a data frame, of records or of a matrix, without importing any frame library."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array


def column_names(X: Any) -> list[Any]:
    """The names of a pandas, polars or Arrow frame or of a structured array; or none."""
    names = getattr(X, "column_names", None) or getattr(getattr(X, "dtype", None), "names", None)
    return list(names or getattr(X, "columns", ()))


def are_records(X: Any) -> bool:
    """Whether X is one record, a list of records, or a mapping from names to columns."""
    is_mapping = isinstance(X, Mapping) and not sparse.issparse(X)  # a DOK matrix is a dict
    return is_mapping or (isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping))


def read_columns(
    X: Any, names: Sequence[str] | None, width: int, wanted: Sequence[int]
) -> dict[int, Array]:
    """The wanted columns of a model's `width`: by name if both sides have names, or by position."""
    given = column_names(X)
    if are_records(X) or (names is not None and any(isinstance(name, str) for name in given)):
        if names is None:
            raise ValueError("The model was fitted without column names, so it takes no records.")
        found = _by_name(X, given, [names[column] for column in wanted])
    else:
        if not given:
            X = X.toarray() if sparse.issparse(X) else _as_array(X)
            if X.ndim != 2:
                raise ValueError(f"X must be a frame, records or a matrix, not of shape {X.shape}.")
        if (count := len(given) or X.shape[1]) != width:
            raise ValueError(f"X has {count} features, but the model expects {width}.")
        found = [X[given[column]] if given else X[:, column] for column in wanted]
    columns = [_as_array(column) for column in found]
    if {column.shape for column in columns} != {(columns[0].size,)} or not columns[0].size:
        raise ValueError("X must have one column of each name, all of one length and not empty.")
    return dict(zip(wanted, columns, strict=True))


def _by_name(X: Any, given: list[Any], names: list[str]) -> list[Any]:
    if given:
        _require(names, set(given), "X")
        return [X[name] for name in names]
    if isinstance(X, Mapping):
        _require(names, X, "X")
        return [X[name] if np.ndim(X[name]) else [X[name]] for name in names]
    # A key that is absent is more likely misspelt than blank, so a blank must be given as None.
    for number, record in enumerate(X):
        _require(names, record if isinstance(record, Mapping) else (), f"Record {number}")
    return [[record[name] for record in X] for name in names]


def _require(names: list[str], present: Any, subject: str) -> None:
    if missing := [name for name in names if name not in present]:
        raise ValueError(f"{subject} lacks {len(missing)} of the model's columns: {missing[:12]}.")


def _as_array(values: Any) -> Array:
    # NumPy would turn the numbers of a mixed list into text.
    return np.array(values, object) if isinstance(values, list | tuple) else np.asarray(values)
