"""The linear regressor."""

from widemargin._core import Array, Control, LinearSettings
from widemargin._estimators.base import Regressor
from widemargin._estimators.linear import LinearEstimator, LinearSolverUser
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
        start = self._start(settings)
        return fit_linear_regressor(data, y, weights, float(self.C), settings, control, start)


@public
class LinearSVR(LinearRegression, LinearEstimator):
    """Linear support vector regression.

    Minimises norm(w)^2 / 2 + C sum(max(0, abs(y - f(x)) - epsilon)), or with each term squared.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import LinearSVR
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> model = LinearSVR().fit(X, 2 * X[:, 0] + 100)
    >>> model.coef_.round(1), model.intercept_.round(1)
    (array([2.]), array([100.]))
    """

    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"
