"""The training rows as a kernel sees them."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from widemargin._core import Array, Control, Matrix, Source, first_nonfinite_row, kernel_traits
from widemargin._gpu import GpuSource, to_host
from widemargin._model import Kernel, KernelModel, LinearModel
from widemargin._model.rows import take_rows
from widemargin._training.data import TrainingRows, prepare_rows, sample_rows

_LARGEST_VALUE = 1e150  # whose square still fits float64


class FeatureSpace:
    """Kernel values between the rows of X, and models made of those rows.

    `gamma` may be a number, "scale" or "auto"; `kernel.gamma` becomes its value. Rows are centred
    for a linear kernel unless `origin_matters` to the problem.
    """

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
    ) -> None:
        self.X, self._weights, self.device = X, weights, device
        self.rows: TrainingRows | None = None
        if kernel.name == "callable":
            matrix, callback = Matrix(np.empty((len(weights), 0))), partial(_call_kernel, kernel, X)
        else:
            centered = kernel.traits.translation_invariant or (
                kernel.name == "linear" and not origin_matters
            )
            self.rows = rows = prepare_rows(X, weights, control, centered=centered)
            self.X, matrix, callback = rows.X, rows.matrix, None
            if kernel.reads_features:
                kernel = replace(kernel, gamma=_resolve_gamma(gamma, rows, weights, control))
                _check_magnitude(kernel, float(rows.norms.max()))
        self.kernel = kernel
        self.source: Any = (
            Source(matrix, kernel, precision, control, callback)
            if device == "cpu"
            else GpuSource(self.X, rows.center, kernel, precision, device)
        )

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
        center = None if self.rows is None else self.rows.center
        arrays = (vectors, support, n_support, dual_coef, intercept, center)
        model = KernelModel(self.kernel, *arrays, device=self.device)
        if self.kernel.name == "linear" and center is not None:
            primal = LinearModel(model.weights(), intercept)
            intercept -= primal.coef @ center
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
        others = rows - len(rows) // 2
        sizes = (sample[rows, rows] + sample[others, others]) / 2
        halves = np.abs(sizes - sample[rows, others])
        halves = np.sort(halves[halves > 1e-14 * np.abs(sizes)])
        return float(halves[len(halves) // 2] if len(halves) else np.abs(sample).max()) or 1.0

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
        rows = sample_rows(self._weights, 100)
        return self.source.block(rows, rows, None)

    @cached_property
    def _centered_sample(self) -> Array:
        block = self._sample - self._sample.mean(axis=0)
        return block - block.mean(axis=1, keepdims=True)


def _call_kernel(kernel: Kernel, X: Any, left: Array, right: Array) -> Array:
    block = kernel.call(take_rows(X, left), take_rows(X, right))
    row = first_nonfinite_row(block)
    if row is not None:
        other = right[np.isfinite(block[row]).argmin()]
        raise ValueError(
            f"The kernel returned NaN or infinity for row {left[row]} and row {other}."
        )
    return block


def _resolve_gamma(
    gamma: float | str, rows: TrainingRows, weights: Array, control: Control
) -> float:
    if not isinstance(gamma, str):
        return float(gamma)
    n_features = rows.X.shape[1]
    if gamma == "auto":
        return 1.0 / n_features
    return gamma_for_variance(rows.entry_variance(weights, control), n_features)


def gamma_for_variance(variance: float, n_features: int) -> float:
    return float(1.0 / (n_features * variance)) if variance > 1e-300 else 1.0


def _check_magnitude(kernel: Kernel, largest_norm2: float) -> None:
    if kernel.traits.uses_gamma and kernel_traits(kernel, largest_norm2).diagonal > _LARGEST_VALUE:
        raise ValueError(
            f"The {kernel.name} kernel has too large a value, above {_LARGEST_VALUE:.0e}. "
            "Scale the features, or lower gamma or degree."
        )
