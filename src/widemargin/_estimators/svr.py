"""Kernel regressors."""

import math
from abc import abstractmethod
from typing import Any

from widemargin._core import Control
from widemargin._estimators.inputs import read_targets, read_weights
from widemargin._estimators.kernel import KernelChoice, KernelEstimator
from widemargin._estimators.parameters import public
from widemargin._estimators.regressor import Regressor
from widemargin._model.rows import count_rows
from widemargin._training.kernel import formulations
from widemargin._training.kernel.formulations import EpsilonSVR, Formulation


class KernelRegressor(Regressor, KernelEstimator):
    @abstractmethod
    def _formulation(self) -> Formulation: ...

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        X = self._read_training(X)
        targets = read_targets(y, count_rows(X))
        weights = read_weights(sample_weight, len(targets))
        return self._fit_single(X, targets, weights, self._formulation(), control)


@public
class SVR(KernelRegressor):
    """Support vector regression.

    Minimises norm(w)^2 / 2 + C sum(max(0, abs(y - f(x)) - epsilon)).
    """

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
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
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.precision = precision

    def _formulation(self) -> Formulation:
        return EpsilonSVR(float(self.C), float(self.epsilon))


@public
class NuSVR(KernelRegressor):
    """Support vector regression that finds the epsilon which leaves a fraction nu outside."""

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        precision: str = "auto",
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.precision = precision

    def _formulation(self) -> Formulation:
        # At an infinite C any width of tube costs infinitely much, so the model interpolates.
        return (
            EpsilonSVR(math.inf, 0.0)
            if math.isinf(self.C)
            else formulations.NuSVR(float(self.C), float(self.nu))
        )
