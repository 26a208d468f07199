"""The training rows as a kernel sees them."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Matrix, Source, kernel_traits
from widemargin._gpu import GpuSource, to_host
from widemargin._model import Kernel, KernelModel
from widemargin._model.monomials import count_monomials, monomials
from widemargin._model.rows import take_rows
from widemargin._training.certificate import FitWarning
from widemargin._training.data import TrainingRows, prepare_rows, sample_rows
from widemargin._training.fit import Fit
from widemargin._training.kernel import gram
from widemargin._training.kernel.batch import Batch
from widemargin._training.kernel.gamma import resolve_gamma

_LARGEST_VALUE = 1e150  # whose square still fits float64
_SAMPLE_ROWS = 100
_MOST_MONOMIALS, _HIGHEST_DEGREE = 1000, 20


class FeatureSpace:
    """Kernel values between the rows of X, and models made of those rows.

    `gamma` may be a number, "scale" or "auto"; `kernel.gamma` becomes its value. Rows are centred
    for a linear kernel unless `origin_matters` to the problem. An exact model gives its
    `cache_bytes`: a callable kernel whose Gram matrix fits them is then called once for each value.
    """

    center: Array | None = None
    _table: Array | None = None  # of a callable kernel
    _asymmetry = _asymmetry_effect = 0.0

    def __init__(
        self,
        X: Any,
        weights: Array,
        kernel: Kernel,
        gamma: float | str,
        precision: str,
        control: Control,
        origin_matters: bool = False,
        device: str = "cpu",
        cache_bytes: float = 0.0,
    ) -> None:
        self.X, self._weights, self.device, self._cache_bytes = X, weights, device, cache_bytes
        self.rows: TrainingRows | None = None
        self._primal_weights: list[Array] = []
        if kernel.name == "callable":
            self._control, self._precision = control, precision
            self.kernel = kernel
            return
        centered = kernel.traits.translation_invariant or (
            kernel.name == "linear" and not origin_matters
        )
        self.rows = rows = prepare_rows(X, weights, control, centered=centered)
        self.X, self.center, matrix = rows.X, rows.center, rows.matrix
        if kernel.reads_features:
            kernel.check(rows.X)
            kernel = replace(kernel, gamma=resolve_gamma(gamma, kernel, rows, weights, control))
            _check_magnitude(kernel, float(rows.norms.max()))
        else:
            table, self._asymmetry = gram.symmetric_matrix(rows.X, control)
            matrix = Matrix(table)
        self.kernel = kernel
        self.source = (
            Source(matrix, kernel, precision, control, None)
            if device == "cpu"
            else GpuSource(self.X, rows.center, kernel, precision, device)
        )

    @cached_property
    def source(self) -> Any:
        """That of a callable kernel, which is not called until the problem has been checked."""
        blocks, n_rows = partial(gram.call_kernel, self.kernel, self.X), len(self._weights)
        control, callback = self._control, None
        # A table cannot stop at max_time.
        if 8 * n_rows**2 <= self._cache_bytes and control.seconds_left() == math.inf:
            table = gram.tabulate(blocks, n_rows, control)
            table, self._asymmetry = gram.symmetric_matrix(table, control)
            self._table = table
        else:
            table, sample = np.empty((n_rows, 0)), sample_rows(self._weights, _SAMPLE_ROWS)
            callback, self._asymmetry = gram.symmetric_blocks(blocks, sample, control)
        return Source(Matrix(table), self.kernel, self._precision, control, callback)

    @property
    def has_few_features(self) -> bool:
        """Whether a linear or polynomial kernel has fewer features than rows, and room for them."""
        kernel, (n_rows, count) = self.kernel, self.X.shape
        if kernel.name == "poly":
            if not 1 <= kernel.degree <= _HIGHEST_DEGREE or kernel.coef0 < 0:
                return False
            count = count_monomials(kernel, count)
            if 16 * count * n_rows > self._cache_bytes:
                return False
        return count <= min(n_rows, _MOST_MONOMIALS)

    def explicit_rows(self, control: Control) -> TrainingRows | None:
        """A linear or polynomial kernel's features, unless they are too many."""
        kernel = self.kernel
        if kernel.name == "linear":
            return self.rows
        if not self.has_few_features:
            return None
        return prepare_rows(monomials(kernel, self.X), self._weights, control, centered=True)

    def on_training_rows(self, fits: list[Fit[Any]]) -> tuple[list[Fit[Any]], Any]:
        """Fits of plain models, and rows for them, such that no callable is called again."""
        if self._table is None:
            return fits, self.X
        given = Kernel("precomputed")
        models = [replace(fit.model, kernel=given, vectors=None) for fit in fits]
        return [replace(fit, model=own) for fit, own in zip(fits, models, strict=True)], self._table

    @property
    def warnings(self) -> tuple[FitWarning, ...]:
        return gram.asymmetry_warnings(self._asymmetry, self._asymmetry_effect)

    def judge_asymmetry(self, coef: Array, batch: Batch, tol: float) -> None:
        """A slight asymmetry earns a warning only if large coefficients magnify it past tol."""
        if self._asymmetry:
            length = math.sqrt(batch.sums(coef * coef).max() * np.square(self._sample).mean())
            self._asymmetry_effect = max(self._asymmetry * length / tol, self._asymmetry_effect)

    def keep_weights(self, weights: Array) -> int:
        """Stores a w for the explicit rows, and returns its number from 1, for a RECORD."""
        self._primal_weights.append(weights)
        return len(self._primal_weights)

    def model(
        self, support: Array, n_support: Array, dual_coef: Array, records: Array
    ) -> KernelModel:
        """The model with these coefficients, and the intercepts of the solver's `records`."""
        intercept = records["intercept"].copy()
        if not (np.isfinite(dual_coef).all() and np.isfinite(intercept).all()):
            raise ValueError(
                "The dual coefficients or intercepts are not finite: "
                "the magnitude of the data, the weights or C is too extreme."
            )
        vectors = None if self.kernel.name == "precomputed" else to_host(take_rows(self.X, support))
        center = self.center
        arrays = (vectors, support, n_support, dual_coef, intercept, center)
        model = KernelModel(self.kernel, *arrays, device=self.device)
        if len(primal_outputs := records["weights"].nonzero()[0]):
            coef = model.weights()
            coef = coef.toarray() if sparse.issparse(coef) else coef
            coef[primal_outputs] = [self._primal_weights[i - 1] for i in records["weights"] if i]
            model = replace(model, coef=coef)
        if self.kernel.name == "linear" and center is not None:
            primal = model.collapsed  # which shares the intercept
            assert primal is not None
            intercept -= (primal.coef * center).sum(axis=1)
            records["norm2"] = primal.squared_norms()  # at a large C, c'Kc is lost to rounding
        return model

    @cached_property
    def radius(self) -> float:
        """How far rows lie from their mean in feature space, judged by a sample."""
        return math.sqrt(np.abs(self._centered_sample.diagonal()).max())

    @cached_property
    def spread(self) -> float:
        """Half the typical squared distance between rows, which outliers do not sway. Never 0."""
        sample, rows = self._sample, np.arange(len(self._sample))
        for others in rows - len(rows) // 2, 0 * rows:
            sizes = (sample[rows, rows] + sample[others, others]) / 2
            # Rows whose distance is lost in rounding must not pass for equal ones.
            halves = np.maximum(np.abs(sizes - sample[rows, others]), 1e-14 * np.abs(sizes))
            if len(
                halves := np.sort(halves[(sample != sample[others]).any(axis=1) & (halves > 0)])
            ):
                return float(halves[len(halves) // 2])
        return float(np.abs(sample).max()) or 1.0

    @cached_property
    def convex(self) -> bool:
        """Whether the dual is convex, as far as the formula or a sample of the values tells."""
        if self.kernel.reads_features:
            return self.kernel.traits.definite
        size = len(self._sample)
        allowance = 1e-7 * size * np.abs(self._sample).max() + 1e-300  # for values from float32
        try:
            np.linalg.cholesky(self._centered_sample + allowance * np.eye(size))
        except np.linalg.LinAlgError:
            return False
        return True

    @cached_property
    def _sample(self) -> Array:
        rows = sample_rows(self._weights, _SAMPLE_ROWS)
        return self.source.block(rows, rows, None)

    @cached_property
    def _centered_sample(self) -> Array:
        block = self._sample - self._sample.mean(axis=0)
        return block - block.mean(axis=1, keepdims=True)


def _check_magnitude(kernel: Kernel, largest_norm2: float) -> None:
    if kernel.traits.uses_gamma and kernel_traits(kernel, largest_norm2).diagonal > _LARGEST_VALUE:
        raise ValueError(
            f"The {kernel.name} kernel has too large a value, above {_LARGEST_VALUE:.0e}. "
            "Scale the features, or lower gamma or degree."
        )
