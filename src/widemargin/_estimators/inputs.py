"""Users' data as the arrays that training takes. Arrays that are already right pass untouched.

X is not scanned here for NaN. Training finds it in the row norms, and prediction in its results.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin._core import Array, Rows
from widemargin._gpu import to_host
from widemargin._model.rows import FLOATS, checked_csr, float_type, is_plain_array
from widemargin._training.targets import Labels

_COUNTED_RANGE = 1024  # whole-number labels up to this size are counted, not sorted
_WEIGHT_RANGE = 1e100


def as_rows(X: Any, n_jobs: int | None, estimator: Any = None) -> Rows:
    if is_plain_array(X):
        return X
    if type(X) is np.ndarray and X.dtype.kind in "biu" and X.ndim == 2 and X.size:
        return X.astype(float_type(X.dtype), order="C")  # check_array takes as long as a small fit
    if hasattr(X, "asformat") and hasattr(X, "fill_value"):  # of the package "sparse", as Dask uses
        X = X.asformat("coo").to_scipy_sparse()
    if not sparse.issparse(X):
        X = check_array(
            X,
            accept_sparse=True,  # a frame of sparse columns
            dtype=_float_types(X),
            order="C",
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
        if not sparse.issparse(X):
            return np.require(X, None, ("C", "A", "E"))
    if X.ndim != 2 or 0 in X.shape:
        check_array(X, accept_sparse=True, estimator=estimator, input_name="X")  # raises
    return checked_csr(X, n_jobs)


def read_rows(estimator: Any, X: Any, *, reset: bool) -> Rows:
    """X as rows, after recording (`reset`) or checking the number and names of its features."""
    known = estimator.__dict__
    if is_plain_array(X) and "feature_names_in_" not in known:
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == known.get("n_features_in_"):
            return X
    if hasattr(X, "columns"):  # check the names first: wrong ones cause obscurer errors later
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return as_rows(X, estimator.n_jobs, estimator)
    rows = as_rows(X, estimator.n_jobs, estimator)
    if not reset and rows.shape[1] != known.get("n_features_in_", rows.shape[1]):
        assert_all_finite(rows, input_name="X")  # scikit-learn reports this first
    return validate_data(estimator, rows, reset=reset, skip_check_array=True)


def read_labels(y: Any, n_rows: int) -> Labels:
    y = _read_column(y, n_rows)
    labels = _count_labels(y)
    if labels is None:
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        labels = Labels(*np.unique(y, return_inverse=True, return_counts=True))
    return labels


def read_classes(y: Any, n_rows: int, one_vs_one: bool = False) -> Labels:
    """The labels of a whole training set, which must have a usable number of classes."""
    labels = read_labels(y, n_rows)
    labels.check_count(n_rows, one_vs_one)
    return labels


def read_targets(y: Any, n_rows: int) -> Array:
    y = np.ascontiguousarray(_read_column(y, n_rows), np.float64)
    if not np.isfinite(y).all():
        raise ValueError(f"Input y contains NaN or infinity in row {np.isfinite(y).argmin()}.")
    return y


def read_target_columns(y: Any, n_rows: int) -> Array:
    """A matrix if y has several columns, and otherwise a vector."""
    if sparse.issparse(y) or (table := np.asarray(y)).ndim != 2 or table.shape[1] < 2:
        return read_targets(y, n_rows)
    return np.array([read_targets(column, n_rows) for column in table.T]).T


def read_weights(sample_weight: Any, n_rows: int, *, partial: bool = False) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(to_host(sample_weight))
    if weights.dtype.kind == "c":
        raise ValueError("Complex data not supported in sample_weight.")
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} samples.")
    weights = np.full(n_rows, weights.astype(np.float64, copy=False))
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        row = valid.argmin()
        raise ValueError(
            f"sample_weight must not be negative, NaN or infinite; row {row} has {weights[row]}."
        )
    largest = weights.max(initial=0.0)
    if largest == 0 and not partial:
        raise ValueError("Every sample_weight is zero.")
    if largest > _WEIGHT_RANGE or (largest < 1 / _WEIGHT_RANGE and not partial):
        raise ValueError(f"sample_weight has an extreme magnitude, {largest:.3g}. Rescale it.")
    return weights


def read_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(random_state or 0)


def as_public_sparse(matrix: Any) -> Rows:
    """CSR of the kind that scikit-learn is configured to return."""
    wants_arrays = get_config().get("sparse_interface") == "sparray"
    return (sparse.csr_array if wants_arrays else sparse.csr_matrix)(matrix)


def _float_types(X: Any) -> list[np.dtype]:
    """Those that X may keep. It is converted to the first if it has neither."""
    given = set(X.dtypes) if hasattr(X, "iloc") and X.ndim == 2 else {getattr(X, "dtype", None)}
    narrow = all(isinstance(own, np.dtype) and float_type(own) == np.float32 for own in given)
    return list(FLOATS[::-1] if narrow else FLOATS)


def _read_column(y: Any, n_rows: int) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(to_host(y), warn=True)
    if len(y) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: [{n_rows}, {len(y)}]"
        )
    return y


def _count_labels(y: Array) -> Labels | None:
    """The labels without sorting, if they are small whole numbers."""
    if y.dtype.kind not in "biuf" or len(y) == 0:
        return None
    least, most = float(y.min()), float(y.max())
    if not -_COUNTED_RANGE <= least <= most <= _COUNTED_RANGE:
        return None
    offsets = y.astype(np.int64)
    if y.dtype.kind == "f" and (offsets != y).any():
        return None
    offsets -= int(least)
    counts = np.bincount(offsets)
    seen = counts > 0
    classes = (seen.nonzero()[0] + int(least)).astype(y.dtype)
    codes = offsets if seen.all() else (seen.cumsum() - 1).take(offsets)
    return Labels(classes, codes, counts[seen])
