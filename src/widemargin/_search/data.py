"""The data of a search, its splits, and the result of one candidate on one split."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control
from widemargin._estimators.inputs import as_rows
from widemargin._estimators.kernel import KernelUser
from widemargin._estimators.sequence import SequenceEstimator
from widemargin._model.rows import count_rows, take_rows
from widemargin._model.sequence.dna import read_sequences
from widemargin._training.data import prepare_rows

Scores = float | dict[str, float]


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows, with the keyword arguments that go with them to `fit` and to the scorer."""

    X: Any
    y: Any
    fit_params: dict[str, Any] = field(default_factory=dict)
    score_params: dict[str, Any] = field(default_factory=dict)

    def check_for(self, model: Any, reads_objects: bool) -> None:
        """Raise now for bad data, which each fit would report with its own fold's row numbers."""
        if isinstance(model, SequenceEstimator):
            read_sequences(self.X)
        elif not reads_objects:
            rows = as_rows(self.X, None, model)
            prepare_rows(rows, np.ones(rows.shape[0]), Control(1), centered=False)
            if isinstance(model, KernelUser):
                model._kernel().check(rows)
        model._read_y(self.y, count_rows(self.X))

    def take(self, rows: Array, columns: Array | None = None) -> "Sample":
        """Some of the rows; and of a precomputed kernel, some of the columns."""
        X = take_rows(self.X, rows) if columns is None else self._take_square(rows, columns)
        y = None if self.y is None else take_rows(self.y, rows)
        return Sample(
            X, y, self._narrow(self.fit_params, rows), self._narrow(self.score_params, rows)
        )

    def _take_square(self, rows: Array, columns: Array) -> Any:
        gram = self.X if sparse.issparse(self.X) else np.asarray(self.X)
        if gram.ndim != 2 or gram.shape[0] != gram.shape[1]:
            raise ValueError(f"X should be a square kernel matrix; got shape {gram.shape}.")
        return gram[np.ix_(rows, columns)]

    def _narrow(self, params: dict[str, Any], rows: Array) -> dict[str, Any]:
        return {
            name: take_rows(value, rows) if self._is_by_row(value) else value
            for name, value in params.items()
        }

    def _is_by_row(self, value: Any) -> bool:
        listed = isinstance(value, (list, tuple)) or np.ndim(value) > 0
        return listed and count_rows(value) == count_rows(self.X)


@dataclass(frozen=True, eq=False)
class Split:
    number: int
    train: Array
    test: Array


@dataclass(eq=False)
class Trial:
    """One candidate on one split."""

    candidate: int
    split: int
    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, Scores] = field(default_factory=dict)  # for "test", and perhaps "train"
    warnings: dict[str, Warning] = field(default_factory=dict)  # by kind
    error: Exception | None = None
