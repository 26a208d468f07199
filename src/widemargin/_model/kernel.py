"""Kernel functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from widemargin._core import KERNEL_NAMES, Array, KernelFormula, kernel_traits
from widemargin._model.rows import count_rows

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
