"""Kernel functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from widemargin._core import KERNEL_NAMES, Array, KernelFormula, Rows, kernel_traits
from widemargin._model.rows import count_rows, describe_row, row_values

if TYPE_CHECKING:
    from widemargin._core.native import Traits


@dataclass(frozen=True)
class Kernel(KernelFormula):
    """`name` is one of KERNEL_NAMES, "precomputed", or "callable" for `function`."""

    function: Callable[[Any, Any], Any] | None = None

    @property
    def reads_features(self) -> bool:
        """Whether the core computes the kernel from rows of features."""
        return self.name in KERNEL_NAMES

    @property
    def traits(self) -> "Traits":
        return kernel_traits(self)

    def check(self, X: Rows) -> None:
        """Raise ValueError for a row of finite features that the kernel cannot take."""
        if not self.traits.non_negative or _stored(X).min(initial=0) >= 0:
            return
        place = (_stored(X) < 0).argmax()
        starts = X.indptr if sparse.issparse(X) else np.arange(0, X.size, X.shape[1])
        row = starts.searchsorted(place, "right") - 1
        raise ValueError(f"{self.describe_row(X, int(row))} in row {row}.")

    def describe_row(self, X: Any, row: int) -> str:
        """What is wrong with a row that has no kernel values, as the start of a sentence."""
        if self.name == "callable":
            return "The kernel returned NaN, infinity or too large a value"
        values = row_values(X, row)
        if not (self.traits.non_negative and np.isfinite(values).all() and (values < 0).any()):
            return describe_row(X, row)
        place = int((values < 0).argmax())
        column = X.indices[X.indptr[row] + place] if sparse.issparse(X) else place
        return (
            f"Negative values in data passed to the {self.name} kernel, which takes none: "
            f"X has {values[place]:.6g} at column {column}"
        )

    def call(self, left: Any, right: Any) -> Array:
        """A block of a callable kernel, as the core reads it."""
        assert self.function is not None
        block = self.function(left, right)
        block = np.require(
            block.toarray() if sparse.issparse(block) else block, np.float64, ("C", "A", "E")
        )
        expected = (count_rows(left), count_rows(right))
        if block.shape != expected:
            raise ValueError(
                f"The kernel returned shape {block.shape} for {expected[0]} rows against "
                f"{expected[1]}. kernel(A, B) must return shape (len(A), len(B))."
            )
        return block


def _stored(X: Rows) -> Array:
    return X.data[: X.nnz] if sparse.issparse(X) else X
