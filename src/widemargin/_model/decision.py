"""What linear and kernel models share: checked decision values, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from widemargin._core import Array, Control, first_nonfinite_row, thread_count
from widemargin._model.rows import count_rows, describe_row, take_rows

_CHUNK_VALUES = 1 << 21


class DecisionFunction(ABC):
    """Maps each row to one value for each binary problem."""

    intercept: Array

    def decide(
        self, X: Any, n_jobs: int | None, finish: Callable[[Array], Array] | None = None
    ) -> Array:
        """The decision values of checked rows, or what `finish` makes of them chunk by chunk."""
        n_rows = count_rows(X)
        if n_rows == 1:
            return self._decide_chunk(X, (0,), None, finish)
        control = Control(thread_count(n_jobs))
        step = self._chunk_rows(self._scratch_per_row())
        if n_rows <= step:
            return self._decide_chunk(X, range(n_rows), control, finish)
        for first in range(0, n_rows, step):
            rows = slice(first, first + step)
            chunk = self._decide_chunk(take_rows(X, rows), range(n_rows)[rows], control, finish)
            if first == 0:
                result = np.empty((n_rows, *chunk.shape[1:]), chunk.dtype)
            result[rows] = chunk
        return result

    def predict_classes(
        self, X: Any, n_jobs: int | None, choose: Callable[[Array], Array]
    ) -> Array:
        """`decide`, for a `choose` that picks any class that wins all its one-vs-one pairs.

        Of a single value, it must pick 1 if that is positive, and 0 if it is negative.
        """
        return self.decide(X, n_jobs, choose)

    def _chunk_rows(self, scratch_per_row: int) -> int:
        return max(1, _CHUNK_VALUES // (len(self.intercept) + scratch_per_row))

    def _decide_chunk(
        self,
        X: Any,
        numbers: Sequence[int] | Array,
        control: Control | None,
        finish: Callable[[Array], Array] | None,
    ) -> Array:
        values = self._evaluate(X, control)
        row = first_nonfinite_row(values)
        if row is not None:
            raise ValueError(
                f"{self._describe_row(X, row)} in row {numbers[row]}, "
                "so its decision value is not finite."
            )
        return values if finish is None else finish(values)

    @abstractmethod
    def _evaluate(self, X: Any, control: Control | None) -> Array:
        """Decision values, which are not finite for a row that is not."""

    def _scratch_per_row(self) -> int:
        return 0

    def _describe_row(self, X: Any, row: int) -> str:
        return describe_row(X, row)
