"""The linear regressor."""

from widemargin._core import Array, Control, LinearSettings
from widemargin._estimators.base import Regressor
from widemargin._estimators.linear import LinearEstimator, LinearSolverUser
from widemargin._estimators.outputs import QUANTILE_ATTRIBUTE, QUANTILE_PARAMETER, SeveralOutputs
from widemargin._estimators.parameters import Parameter, one_of, public
from widemargin._model import LinearModel
from widemargin._training.fit import Fit
from widemargin._training.linear.regression import fit_linear_regressor
from widemargin._training.linear.solve import LinearRows

_LOSSES = {"epsilon_insensitive": "hinge", "squared_epsilon_insensitive": "squared_hinge"}


class LinearRegression(Regressor, LinearSolverUser):
    """What `LinearSVR` and `NystroemSVR` share."""

    _parameters = LinearSolverUser._parameters | {
        "loss": Parameter(one_of(*_LOSSES), "The error beyond epsilon, or its square."),
    }

    loss: str
    epsilon: float

    def _settings(self) -> LinearSettings:
        return self._common_settings(_LOSSES[self.loss], self.dual, epsilon=self.epsilon)

    def _solve(
        self, data: LinearRows, y: Array, weights: Array, settings: LinearSettings, control: Control
    ) -> Fit[LinearModel]:
        C, quantiles, start = float(self.C), self._quantiles(), self._start(settings)
        return fit_linear_regressor(data, y, quantiles, weights, C, settings, control, start)


@public
class LinearSVR(SeveralOutputs, LinearRegression, LinearEstimator):
    """Linear support vector regression.

    Minimises norm(w)^2 / 2 + C sum(max(0, abs(y - f(x)) - epsilon)), or with each term squared.
    Each column of a 2-D y, or each of a list of quantiles, is a problem with a row of ``coef_``.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import LinearSVR
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> model = LinearSVR().fit(X, 2 * X[:, 0] + 100)
    >>> model.coef_.round(1), model.intercept_.round(1)
    (array([2.]), array([100.]))
    """

    _parameters = LinearRegression._parameters | QUANTILE_PARAMETER
    _attributes = LinearEstimator._attributes | QUANTILE_ATTRIBUTE

    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.loss != "epsilon_insensitive" and (self._quantiles() != 0.5).any():
            raise ValueError(
                f"quantile needs loss='epsilon_insensitive'. With {self.loss!r} the same weights "
                "would give an expectile, which is not a quantile."
            )
