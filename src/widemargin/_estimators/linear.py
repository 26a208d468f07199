"""What the linear estimators share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, LinearSettings, Method, Rows
from widemargin._estimators.base import Estimator
from widemargin._estimators.defaults import LinearParameters
from widemargin._estimators.inputs import as_public_sparse, read_seed
from widemargin._estimators.parameters import BOOLEAN, POSITIVE, Parameter, integer, one_of
from widemargin._model import LinearModel
from widemargin._model.linear import linear_model
from widemargin._training.data import prepare_rows
from widemargin._training.fit import Fit
from widemargin._training.linear.solve import LinearRows, LinearStart

_METHODS: dict[Any, Method] = {True: Method.DESCENT, False: Method.NEWTON, "auto": Method.EITHER}
_SOLVER_NAMES = np.array(["none", "dual", "newton", "dual+newton"])  # by Method
_NO_LIMIT = 2**62

LINEAR_PARAMETERS = {
    "dual": Parameter(
        one_of("auto") | BOOLEAN,
        'True is dual coordinate descent, False is Newton\'s method, and "auto" chooses.',
    ),
    "tol": Parameter(POSITIVE, "The relative duality gap to stop at."),
    "max_iter": Parameter(
        integer(-1), "Epochs plus Newton steps for each problem. -1 sets no limit."
    ),
    "fit_intercept": Parameter(BOOLEAN, "Whether the model has a constant term."),
    "penalize_intercept": Parameter(
        BOOLEAN, "Penalise the intercept as the weight of a constant feature, as LIBLINEAR does."
    ),
    "intercept_scaling": Parameter(
        POSITIVE, "That constant feature, if the intercept is penalised."
    ),
    "keep_duals": Parameter(BOOLEAN, "Also keep ``support_`` and ``dual_coef_``."),
}


class LinearSolverUser(LinearParameters, Estimator):
    """An estimator that the linear solver fits: to the rows of X, or to their eigenfunctions."""

    _parameters = Estimator._parameters | LINEAR_PARAMETERS
    _attributes = {
        "support_, dual_coef_": "With ``keep_duals``: the support vectors' rows, and a sparse "
        "matrix of their signed alphas with a row for each row of ``coef_``.",
        "solver_": 'What ran for each problem: "dual", "newton", "dual+newton" or "none".',
        "n_iter_": "The most epochs plus Newton steps that a problem took.",
    } | Estimator._attributes

    _duals: Rows | None = None  # for the next warm start

    @abstractmethod
    def _settings(self) -> LinearSettings: ...

    @abstractmethod
    def _solve(
        self, data: LinearRows, y: Any, weights: Array, settings: LinearSettings, control: Control
    ) -> Fit[LinearModel]: ...

    @abstractmethod
    def _last_linear_model(self) -> LinearModel | None: ...

    def _common_settings(self, loss: str, dual: bool | str, **others: Any) -> LinearSettings:
        penalised = self.fit_intercept and self.penalize_intercept
        return LinearSettings(
            loss=loss,
            tol=float(self.tol),
            max_iter=_NO_LIMIT if self.max_iter < 0 else min(int(self.max_iter), _NO_LIMIT),
            method=_METHODS[dual],
            bias=float(self.intercept_scaling if penalised else self.fit_intercept),
            free_intercept=bool(self.fit_intercept and not penalised),
            seed=read_seed(self.random_state),
            keep_duals=bool(self.keep_duals or self.warm_start),
            **others,
        )

    def _train_linear(self, X: Rows, y: Any, weights: Array, control: Control) -> Fit[LinearModel]:
        settings = self._settings()
        data = prepare_rows(X, weights, control, centered=settings.free_intercept)
        return self._solve(data, y, weights, settings, control)

    def _start(self, settings: LinearSettings) -> LinearStart | None:
        if not self.warm_start or (model := self._last_linear_model()) is None:
            return None
        return LinearStart(model, self._duals if settings.keep_duals else None)

    def _publish(self, fit: Fit[Any]) -> None:
        super()._publish(fit)
        self.n_iter_ = int(fit.records["iterations"].max())
        self.solver_ = _SOLVER_NAMES[fit.records["method"]]
        self._duals = fit.duals if self.warm_start else None
        self._forget("support_", "dual_coef_")
        if self.keep_duals:
            duals = sparse.csr_array(fit.duals)
            self.support_ = np.unique(duals.indices)
            self.dual_coef_ = as_public_sparse(duals[:, self.support_])


class LinearEstimator(LinearSolverUser):
    """A linear model of the rows of X."""

    _attributes = {
        "coef_, intercept_": "The model. Predictions follow them, even when they are assigned."
    } | LinearSolverUser._attributes

    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[LinearModel]:
        return self._train_linear(*self._read_data(X, y, sample_weight), control)

    def _publish_function(self, model: LinearModel) -> None:
        several = hasattr(self, "classes_") or len(model.intercept) > 1
        self.coef_ = model.coef if several else model.coef[0]
        self.intercept_ = model.intercept if self.fit_intercept or model.intercept.any() else 0.0

    def _fitted_model(self) -> LinearModel:
        try:
            return linear_model(self.coef_, self.intercept_)
        except AttributeError:
            raise self._not_fitted() from None

    def _last_linear_model(self) -> LinearModel | None:
        return self._fitted_model() if hasattr(self, "coef_") else None
