"""svmlight files as features and targets."""

from typing import IO

import numpy as np
from scipy import sparse

from widemargin._cli.data import Data
from widemargin._core import Array, Rows
from widemargin._formats.saved import DETECTORS, Layout, SavedModel
from widemargin._formats.svmlight import Hints, Style, read_lines, with_width, without_index_zero
from widemargin._model import KernelModel

# Training keeps a few dense vectors of this length, so a stray huge index would exhaust memory.
MAX_FEATURES = 2**27


def svmlight_training_data(
    stream: IO[bytes],
    name: str,
    zero_based: bool | None,
    estimator: str,
    may_be_empty: bool = False,
    most: int = MAX_FEATURES,
) -> Data:
    first = 1 if zero_based is False else 0
    style = Style(first, most, min_labels=0 if estimator in DETECTORS else 1)
    X, y = _rows(stream, name, style, Hints(high_index=", the limit for training"))
    if zero_based is None and not (zero_based := bool((X.indices == 0).any())):
        X = without_index_zero(X)
    if X.shape[1] == 0 and not may_be_empty:
        raise ValueError(f"{name}: no line has an index:value pair.")
    return Data(with_width(X, max(X.shape[1], 1)), y, layout=Layout(zero_based))


def svmlight_prediction_data(
    stream: IO[bytes], name: str, saved: SavedModel, zero_based: bool, hints: Hints
) -> tuple[Data, SavedModel]:
    function, width = saved.final.function, saved.n_features
    precomputed = isinstance(function, KernelModel) and not function.kernel.reads_features
    # LIBSVM's model does not show an index 0 that none of its support vectors happens to have.
    hides_zero = saved.format == "libsvm" and not (zero_based or precomputed)
    first = 0 if zero_based or precomputed or hides_zero else 1
    X, y = _rows(stream, name, Style(first, min_labels=0), hints)
    if hides_zero and (X.indices == 0).any():  # that index is moved past all the others
        X = with_width(X, max(X.shape[1], width + 1))
        X = sparse.hstack([X[:, 1:], X[:, :1]], format="csr")
    elif hides_zero:
        X = without_index_zero(X)
    if precomputed:  # index 0 holds a serial number
        return Data(with_width(X, max(X.shape[1], width + 1))[:, 1 : width + 1], y), saved
    if X.shape[1] <= width:
        return Data(with_width(X, width), y), saved

    kept, beyond = X[:, :width], X[:, width:].tocoo()
    note = f"{name}: {beyond.nnz:,} value(s) lie past the model's {width:,} features"
    if not isinstance(function, KernelModel) or len(saved.steps) > 1:
        return Data(kept, y, notes=[f"{note}, and are ignored."]), saved
    # A kernel can depend on these values, although the support vectors are zero there. So the
    # model gains a column for each such index that occurs.
    indices, columns = np.unique(beyond.col, return_inverse=True)
    X = sparse.csr_array((beyond.data, (beyond.row, columns)), (X.shape[0], len(indices)))
    X = sparse.hstack([kept, X], format="csr")
    note += ", where its training rows were zero."
    return Data(X, y, notes=[note]), saved.widened(X.shape[1])


def _rows(stream: IO[bytes], name: str, style: Style, hints: Hints) -> tuple[Rows, Array | None]:
    lines = read_lines(stream, name, style, hints)
    if lines.X.shape[0] == 0:
        raise ValueError(f"{name}: there are no rows of data.")
    return lines.X, lines.labels if len(lines.labels) == lines.X.shape[0] else None
