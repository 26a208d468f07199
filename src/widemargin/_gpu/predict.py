"""Decision values on the card, in float64 like the certificate's."""

import numpy as np

from widemargin._core import Array, KernelFormula, Rows
from widemargin._gpu import tuning
from widemargin._gpu.card import open_card
from widemargin._gpu.rows import CardRows, describe, row_bytes
from widemargin._gpu.values import PARTS_BYTES, KernelValues, Lists

_TERM_BYTES = 12  # of a row's number, and its coefficient or sum


def kernel_sums(
    X: Rows, vectors: Rows, center: Array | None, kernel: KernelFormula, coef: Rows, device: str
) -> Array:
    """K(X, vectors) @ coef.T for CSR coefficients, with NaN for a row that is not finite."""
    n_rows, n_sums = X.shape[0], coef.shape[0]
    vectors = vectors if vectors.shape[0] else np.zeros((1, vectors.shape[1]))
    sums = np.empty((n_rows, n_sums))
    with open_card(device) as card:
        fixed = row_bytes(vectors) + row_bytes(X, 0) + _TERM_BYTES * coef.nnz
        fixed += PARTS_BYTES * tuning.MOST_BLOCKS
        each = row_bytes(X, 1) - row_bytes(X, 0) + _TERM_BYTES * n_sums
        usable = card.require(fixed + each, f"Predicting with a model of {describe(vectors)}")
        step, right = (usable - fixed) // each, CardRows(card, vectors, center)
        for first in range(0, n_rows, step):
            own = X if n_rows <= step else X[first : first + step]
            _fill(sums[first : first + step], CardRows(card, own, center), right, kernel, coef)
    return sums


def _fill(
    sums: Array, rows: CardRows, vectors: CardRows, kernel: KernelFormula, coef: Rows
) -> None:
    """Each column of `sums` is one problem of a batch, over all the rows and its own vectors."""
    card, n_rows = rows.card, rows.n_rows
    values = KernelValues(kernel, rows, vectors, tuning.SET_SIZE)
    terms, weights = card.upload(coef.indices, np.int32), card.upload(coef.data)
    for first in range(0, coef.shape[0], tuning.MOST_PROBLEMS):
        cuts = coef.indptr[first : first + tuning.MOST_PROBLEMS + 1]
        count = len(cuts) - 1
        every_row = card.upload(np.tile(np.arange(n_rows, dtype=np.int32), count), np.int32)
        left = Lists.at(card, every_row, np.arange(count) * n_rows, np.full(count, n_rows))
        totals = card.zeros(count * n_rows)
        right = Lists.at(card, terms, cuts[:-1], np.diff(cuts))
        values.subtract(left, right, weights, totals, float64=True)
        sums[:, first : first + count] = -totals.download().reshape(count, -1).T
    sums[~np.isfinite(rows.norms)] = np.nan
