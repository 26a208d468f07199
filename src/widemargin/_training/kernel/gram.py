"""Kernel values that the user supplies, as a matrix or a function, made symmetric.

The dual sees only a kernel's symmetric part, and SMO can cycle for ever on any other.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin._core import Array, Control, Matrix, first_nonfinite_row
from widemargin._model import Kernel
from widemargin._model.rows import take_rows
from widemargin._training.certificate import FitWarning

Blocks = Callable[[Array, Array], Array]

# Asymmetry, as a fraction of the values: what float64's rounding leaves, and what is worth a word.
_ROUNDING, _NOTICEABLE = 1e-13, 1e-5
_BANDS, _LEAST_BAND = 8, 128


def call_kernel(kernel: Kernel, X: Any, left: Array, right: Array) -> Array:
    block = kernel.call(take_rows(X, left), take_rows(X, right))
    row = first_nonfinite_row(block)
    if row is not None:
        other = right[np.isfinite(block[row]).argmin()]
        raise ValueError(
            f"The kernel returned NaN or infinity for row {left[row]} and row {other}."
        )
    return block


def asymmetry(gram: Array, control: Control) -> float:
    """The largest difference between a row and its column, as a fraction of the row's length.

    Their products with one irregular vector show it, at the cost of reading the matrix.
    """
    matrix, probe = Matrix(gram), np.cos(np.arange(len(gram)) ** 2.0)
    by_row = matrix.multiply(probe[np.newaxis], np.zeros(1), control)[:, 0]
    differences = np.abs(by_row - matrix.combine_rows(probe, control))
    lengths = np.sqrt(matrix.row_norms(control))
    return float((differences / np.maximum(lengths, 1e-8 * lengths.max() + 1e-300)).max())


def symmetric_matrix(gram: Array, control: Control) -> tuple[Array, float]:
    """The matrix if it is symmetric, or else a copy of its symmetric part; and the asymmetry."""
    if (found := asymmetry(gram, control)) <= _ROUNDING:
        return gram, 0.0
    gram = np.add(gram, gram.T, order="C")
    gram /= 2
    return gram, found


def symmetric_blocks(blocks: Blocks, sample: Array, control: Control) -> tuple[Blocks, float]:
    """The function itself if a sample of its values is symmetric, or else its symmetric part."""
    if (found := asymmetry(blocks(sample, sample), control)) <= _ROUNDING:
        return blocks, 0.0

    def symmetric(left: Array, right: Array) -> Array:
        return np.add(blocks(left, right), blocks(right, left).T, order="C") / 2

    return symmetric, found


def tabulate(blocks: Blocks, n_rows: int, control: Control) -> Array:
    """The Gram matrix. Half of it is mirrored if the blocks on its diagonal are symmetric."""
    gram, rows = np.empty((n_rows, n_rows)), np.arange(n_rows)
    width = max(_LEAST_BAND, -(-n_rows // _BANDS))
    bands = [slice(first, first + width) for first in range(0, n_rows, width)]
    for band in bands:
        gram[band, : band.stop] = blocks(rows[band], rows[: band.stop])
    mirrors = all(asymmetry(gram[band, band].copy(), control) <= _ROUNDING for band in bands)
    for band in bands[1:]:
        before = slice(band.start)
        gram[before, band] = gram[band, before].T if mirrors else blocks(rows[before], rows[band])
    return gram


def asymmetry_warnings(found: float, effect: float) -> tuple[FitWarning, ...]:
    """`effect` is what the asymmetry does to the decision values, as a fraction of tol."""
    text = (
        f"The kernel is not symmetric: K(x, z) and K(z, x) differ by about {found:.1g} of their "
        "size. The fit and its duality gap are those of (K + K.T) / 2."
    )
    return (FitWarning("asymmetric", text),) if found > _NOTICEABLE or effect > 1 else ()
