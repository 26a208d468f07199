"""The kernel decision function."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Matrix, Predictor, Rows, thread_count
from widemargin._gpu import GpuArray, kernel_sums
from widemargin._model.decision import DecisionFunction
from widemargin._model.kernel import Kernel
from widemargin._model.linear import LinearModel
from widemargin._model.monomials import monomials
from widemargin._model.pairs import pair_index
from widemargin._model.rows import count_rows, nonfinite_rows, subtract_center

# Sparse vectors collapse into dense weights only while those stay this small, or no larger.
_COLLAPSED_VALUES = 1 << 24
_BLOCK_VALUES = 1 << 17
# Fewer rows, or fewer kernel values, do not repay packing the vectors in two precisions.
_FEW_ROWS, _FEW_VALUES = 64, 200_000


@dataclass(frozen=True, eq=False)
class KernelModel(DecisionFunction):
    """Sums of coefficients times kernel values with the support vectors, plus intercepts.

    With more than two classes in `n_support`, the sums are those of `_model.pairs`. Otherwise each
    row of `dual_coef` gives one plain sum.
    """

    kernel: Kernel
    vectors: Any  # rows, a callable kernel's objects, or None for a precomputed kernel
    support: Array  # their numbers among the training rows
    n_support: Array  # how many belong to each class in turn
    dual_coef: Array
    intercept: Array
    center: Array | None = None  # an origin near the data: it changes nothing but rounding
    float64: bool = True  # if not, many plain sums may be computed in float32, as features are
    coef: Array | None = None  # `weights`, where dual_coef rounds too much for them
    device: str = "cpu"  # where they are computed, which a pickle does not keep

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self) if own.name != "device"}

    def coefficients(self) -> Rows:
        """Sparse coefficients: a row for each sum and a column for each support vector."""
        n_classes = len(self.n_support)
        slots, columns = np.nonzero(self.dual_coef)
        values, sums = self.dual_coef[slots, columns], slots
        if n_classes > 2:
            classes = np.repeat(np.arange(n_classes), self.n_support)
            sums = pair_index(classes[columns], slots, n_classes)
        shape = (len(self.intercept), len(self.support))
        return sparse.csr_array((values, (sums, columns)), shape=shape)

    def coefficients_by_row(self, n_rows: int) -> Array:
        """`dual_coef` with a column for each of the first training rows."""
        table = np.zeros((len(self.dual_coef), n_rows))
        within = self.support < n_rows
        table[:, self.support[within]] = self.dual_coef[:, within]
        return table

    def weights(self) -> Rows:
        """Each sum's w for a linear kernel, sparse if the vectors are; or for the `monomials`."""
        if self.coef is not None:
            return self.coef.copy()
        if self.kernel.name == "poly":
            return self.coefficients() @ monomials(self.kernel, self.vectors)
        # Where there is a centre, coefficients sum to zero, so it cancels.
        vectors, center = self.vectors, self.center
        if sparse.issparse(vectors):
            centered = vectors if center is None else subtract_center(vectors, center)
            return self.coefficients() @ centered
        if len(self.intercept) == 1:
            coef = np.ascontiguousarray(self.dual_coef[0])
            return Matrix(vectors, center).combine_rows(coef, None)[np.newaxis]
        # A feature's weights are the sums that its column would give as a row of kernel values.
        weights = np.empty((len(self.intercept), vectors.shape[1]))
        sums = self._pack(Kernel("precomputed"), np.zeros(len(weights)), float64=True)
        step = _BLOCK_VALUES // (len(vectors) + len(weights)) + 1
        for first in range(0, vectors.shape[1], step):
            own = slice(first, first + step)
            columns = vectors[:, own] if center is None else vectors[:, own] - center[own]
            weights[:, own] = sums.predict(np.ascontiguousarray(columns.T), None).T
        return weights

    def predict_classes(
        self, X: Any, n_jobs: int | None, choose: Callable[[Array], Array]
    ) -> Array:
        n_rows = count_rows(X)
        is_small = n_rows < _FEW_ROWS or n_rows * len(self.support) < _FEW_VALUES
        computed = self.kernel.reads_features and self.kernel.name != "linear" and self.coef is None
        if is_small or not computed or self._shift is not None or self.device != "cpu":
            return self.decide(X, n_jobs, choose)
        # Most rows are so far from a tie that float32 proves their class.
        control = Control(thread_count(n_jobs))
        winners = self._float32_predictor.find_winners(X, control)
        rest = np.flatnonzero(winners < 0)
        if len(rest) == len(winners):
            return self.decide(X, n_jobs, choose)
        step = self._chunk_rows(X.size // len(winners))
        for first in range(0, len(rest), step):
            rows = rest[first : first + step]
            winners[rows] = self._decide_chunk(X[rows], rows, control, choose)
        return winners

    def _evaluate(self, X: Any, control: Control | None) -> Array:
        name = self.kernel.name
        # One dot product for each row costs less than sending the row to a card.
        explicit = name == "linear" or self.coef is not None
        if self.device != "cpu" and (not explicit or isinstance(X, GpuArray)):
            return self._evaluate_on_card(X)
        if name == "linear" and self.collapsed is not None:
            return self.collapsed._evaluate(X, control)
        if self.coef is not None:
            return LinearModel(self.coef, self.intercept)._evaluate(
                monomials(self.kernel, X), control
            )
        if name == "precomputed":
            return self._evaluate_precomputed(X, control)
        if name == "callable":
            X = self.kernel.call(X, self.vectors) if len(self.support) else _no_columns(X)
        elif self._shift is not None:
            X = subtract_center(X, self._shift)
        return self._predictor.predict(X, control)

    def _evaluate_on_card(self, X: Rows) -> Array:
        if self.kernel.name == "linear":
            vectors, center, coef = self.weights(), None, sparse.eye_array(len(self.intercept))
        else:
            vectors, center, coef = self.vectors, self.center, self.coefficients()
        sums = kernel_sums(X, vectors, center, self.kernel, coef.tocsr(), self.device)
        return sums + self.intercept

    def _evaluate_precomputed(self, X: Rows, control: Control | None) -> Array:
        columns = X[:, self.support].toarray() if sparse.issparse(X) else X.take(self.support, 1)
        values = self._predictor.predict(np.ascontiguousarray(columns), control)
        values[nonfinite_rows(X, control)] = np.nan
        return values

    def _scratch_per_row(self) -> int:
        if self.kernel.name == "poly" and self.coef is not None:
            return 2 * self.coef.shape[1]
        if not self.kernel.reads_features:
            return len(self.support)
        return 0 if self._shift is None else int(np.count_nonzero(self._shift))

    def _describe_row(self, X: Any, row: int) -> str:
        return self.kernel.describe_row(X, row)

    @cached_property
    def collapsed(self) -> LinearModel | None:
        """The linear kernel's model as dense weights, unless they would be too many."""
        if self.coef is not None or not sparse.issparse(self.vectors):
            return LinearModel(self.weights(), self.intercept)
        n_sums, n_features = len(self.intercept), self.vectors.shape[1]
        if self.center is None and n_sums * n_features > max(_COLLAPSED_VALUES, self.vectors.nnz):
            return None
        return LinearModel(self.weights().toarray(), self.intercept)

    @property
    def _shift(self) -> Array | None:
        """The centre, where the core cannot apply it."""
        return self.center if sparse.issparse(self.vectors) else None

    @cached_property
    def _predictor(self) -> Predictor:
        has_plain_sums = len(self.n_support) == 1 and len(self.intercept) > 1
        return self._pack(self.kernel, self.intercept, self.float64 or not has_plain_sums)

    @cached_property
    def _float32_predictor(self) -> Predictor:
        return self._pack(self.kernel, self.intercept, float64=False)

    def _pack(self, kernel: Kernel, intercept: Array, float64: bool) -> Predictor:
        if not kernel.reads_features:
            vectors = Matrix(_no_columns(self.support))
        elif self._shift is not None:
            vectors = Matrix(subtract_center(self.vectors, self._shift))
        else:
            vectors = Matrix(self.vectors, self.center)
        class_ends = np.array([len(self.support)], np.int64)
        if len(self.n_support) > 2:
            class_ends = self.n_support.cumsum(dtype=np.int64)
        coef = np.ascontiguousarray(self.dual_coef.T)
        return Predictor(vectors, kernel, coef, intercept, class_ends, float64)


def _no_columns(X: Any) -> Array:
    return np.empty((count_rows(X), 0))
