"""Kernel functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array
from widemargin._model.rows import count_rows


@dataclass(frozen=True)
class Kernel:
    """`name` is "linear", "poly", "rbf", "sigmoid", "precomputed", or "callable" for `function`."""

    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 1
    function: Callable[[Any, Any], Any] | None = None

    @property
    def reads_features(self) -> bool:
        """Whether the core computes the kernel from rows of features."""
        return self.name not in ("precomputed", "callable")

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
