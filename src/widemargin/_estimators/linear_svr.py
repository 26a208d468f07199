"""The linear regressor."""

from dataclasses import replace
from typing import Any, ClassVar

from widemargin._core import Control
from widemargin._estimators.inputs import read_rows, read_targets, read_weights
from widemargin._estimators.linear import LinearEstimator
from widemargin._estimators.parameters import Parameter, one_of, public
from widemargin._estimators.regressor import Regressor
from widemargin._training.linear.regression import fit_regression

LOSSES = {"epsilon_insensitive": "hinge", "squared_epsilon_insensitive": "squared_hinge"}


@public
class LinearSVR(Regressor, LinearEstimator):
    """Linear support vector regression.

    Minimises norm(w)^2 / 2 + C sum(max(0, abs(y - f(x)) - epsilon)), or with each term squared.
    """

    _parameters: ClassVar[dict[str, Parameter]] = LinearEstimator._parameters | {
        "loss": Parameter(one_of(*LOSSES), "The error beyond epsilon, or its square."),
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        penalize_intercept: bool = False,
        keep_duals: bool = False,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.penalize_intercept = penalize_intercept
        self.keep_duals = keep_duals

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        X = read_rows(self, X, reset=True)
        targets = read_targets(y, X.shape[0])
        weights = read_weights(sample_weight, X.shape[0])
        settings = replace(self._settings(LOSSES[self.loss], self.dual), epsilon=self.epsilon)
        data = self._prepare(X, weights, settings, control)
        start = self._start(1, X.shape[1])
        fit = fit_regression(data, targets, weights, float(self.C), settings, control, start)
        concerns = self._keep_fit(fit)
        self.coef_ = self.coef_[0]
        return concerns
