"""What the linear estimators share."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from widemargin._core import Array, Control, LinearSettings, Method, Rows
from widemargin._estimators.base import Estimator
from widemargin._estimators.inputs import as_public_sparse, read_seed
from widemargin._estimators.parameters import BOOLEAN, POSITIVE, Parameter, integer, one_of
from widemargin._model import LinearModel
from widemargin._model.linear import linear_model
from widemargin._training.data import TrainingRows, prepare_rows
from widemargin._training.linear.tasks import LinearFit, LinearStart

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


class LinearEstimator(Estimator):
    _parameters: ClassVar[dict[str, Parameter]] = Estimator._parameters | LINEAR_PARAMETERS
    _attributes: ClassVar[dict[str, str]] = {
        "coef_, intercept_": "The model. Predictions follow them, even when they are assigned.",
        "support_, dual_coef_": "With ``keep_duals``: the support vectors' rows, and a sparse "
        "matrix of their signed alphas with a row for each row of ``coef_``.",
        "solver_": 'What ran for each problem: "dual", "newton", "dual+newton" or "none".',
        "n_iter_": "The most epochs plus Newton steps that a problem took.",
    } | Estimator._attributes

    tol: float
    max_iter: int
    fit_intercept: bool
    intercept_scaling: float
    penalize_intercept: bool
    keep_duals: bool
    random_state: Any
    coef_: Rows
    intercept_: Any
    _duals: Rows | None = None  # for the next warm start

    def _fitted_model(self) -> LinearModel:
        try:
            return linear_model(self.coef_, self.intercept_)
        except AttributeError:
            raise self._not_fitted() from None

    def _settings(self, loss: str, dual: bool | str) -> LinearSettings:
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
        )

    def _prepare(
        self, X: Rows, weights: Array, settings: LinearSettings, control: Control
    ) -> TrainingRows:
        return prepare_rows(X, weights, control, centered=settings.free_intercept)

    def _start(self, n_outputs: int, n_features: int) -> LinearStart | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        model = self._fitted_model()
        if model.coef.shape != (n_outputs, n_features) or not model.is_finite():
            return None
        fitting = self._duals is not None and self._duals.shape[0] == n_outputs
        return LinearStart(model, self._duals if fitting else None)

    def _keep_fit(self, fit: LinearFit, hard_margin: bool = False) -> list[Warning]:
        self.coef_, intercept = fit.model.coef, fit.model.intercept
        self.intercept_ = intercept if self.fit_intercept or intercept.any() else 0.0
        self.n_iter_ = int(fit.records["iterations"].max())
        self.solver_ = _SOLVER_NAMES[fit.records["method"]]
        self._duals = fit.duals if self.warm_start else None
        self._forget("support_", "dual_coef_")
        if self.keep_duals:
            duals = sparse.csr_array(fit.duals)
            self.support_ = np.unique(duals.indices)
            self.dual_coef_ = as_public_sparse(duals[:, self.support_])
        return self._keep_certificate(fit.records, hard_margin)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
