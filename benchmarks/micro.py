"""The core's building blocks as calls to time. Only this file reaches below the estimators."""

from collections.abc import Callable
from functools import partial

import numpy as np

from widemargin._core import Control, Matrix, Source
from widemargin._model import Kernel

from . import data
from .timing import THREADS


def kernel_block(X: data.Matrix, rows: int, threads: int = THREADS) -> Callable[[], np.ndarray]:
    """RBF values, at gamma 1, of the first `rows` rows against all, in the precision of X."""
    control = Control(threads)
    source = Source(Matrix(X), Kernel("rbf", 1.0), X.dtype.name, control)
    return partial(source.block, np.arange(rows), np.arange(X.shape[0]), control, X.dtype)


def matrix_passes(X: data.Matrix) -> dict[str, Callable[[], np.ndarray]]:
    """The squared norms of the rows, the sum of each row, and the sum of all rows."""
    matrix, control = Matrix(X), Control(1)
    return {
        "norms": partial(matrix.row_norms, control),
        "multiply": partial(matrix.multiply, np.ones((1, X.shape[1])), np.zeros(1), control),
        "combine": partial(matrix.combine_rows, np.ones(X.shape[0]), control),
    }
