"""Novelty detection."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from widemargin._core import Array, Control
from widemargin._estimators.inputs import read_weights
from widemargin._estimators.kernel import KernelChoice, KernelEstimator
from widemargin._estimators.parameters import public
from widemargin._model.rows import count_rows
from widemargin._training.kernel.formulations import OneClass


@public
class OneClassSVM(OutlierMixin, KernelEstimator):
    """Finds a region that holds all but a fraction nu of the training rows.

    Rows on its boundary are inliers.
    """

    _attributes: ClassVar[dict[str, str]] = {
        "offset_": "``score_samples`` minus ``decision_function``.",
        **KernelEstimator._attributes,
    }

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        precision: str = "auto",
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.precision = precision

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the region to the rows of X, which may be weighted. y is ignored."""
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Array:
        """Negative for outliers."""
        return self._fitted_model().decide(self._read(X), self.n_jobs)[:, 0]

    def score_samples(self, X: Any) -> Array:
        """The decision values before ``offset_`` is taken off."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Array:
        """1 for inliers, and -1 for outliers."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    @property
    def offset_(self) -> Array:
        return -self._fitted_model().intercept

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        X = self._read_training(X)
        weights = read_weights(sample_weight, count_rows(X))
        targets = np.zeros(len(weights))
        return self._fit_single(X, targets, weights, self._formulation(), control)

    def _formulation(self) -> OneClass:
        return OneClass(float(self.nu))
