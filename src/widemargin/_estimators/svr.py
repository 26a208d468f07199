"""Kernel regressors."""

import math

from widemargin._estimators.base import Regressor
from widemargin._estimators.device import DeviceEstimator
from widemargin._estimators.outputs import QUANTILE_ATTRIBUTE, QUANTILE_PARAMETER, SeveralOutputs
from widemargin._estimators.parameters import public
from widemargin._training.kernel import formulations
from widemargin._training.kernel.formulations import EpsilonSVR, Formulation


@public
class SVR(SeveralOutputs, DeviceEstimator):
    """Support vector regression.

    Minimises norm(w)^2 / 2 + C sum(max(0, abs(y - f(x)) - epsilon)). Each column of a 2-D y,
    or each of a list of quantiles, is a problem of its own. They share one set of support vectors.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import SVR
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> model = SVR(C=10, epsilon=0.01).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2], [3 * np.pi / 2]]).round(1)
    array([ 1., -1.])
    """

    _parameters = DeviceEstimator._parameters | QUANTILE_PARAMETER
    _attributes = DeviceEstimator._attributes | QUANTILE_ATTRIBUTE

    C: float = 1.0
    epsilon: float = 0.1

    def _formulation(self) -> Formulation:
        return EpsilonSVR(float(self.C), float(self.epsilon), tuple(self._quantiles()))


@public
class NuSVR(Regressor, DeviceEstimator):
    """Support vector regression that finds the epsilon which leaves a fraction nu outside.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import NuSVR
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> model = NuSVR(C=10, nu=0.2).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2], [3 * np.pi / 2]]).round(1)
    array([ 1., -1.])
    """

    nu: float = 0.5
    C: float = 1.0

    def _formulation(self) -> Formulation:
        # At an infinite C any width of tube costs infinitely much, so the model interpolates.
        if math.isinf(self.C):
            return EpsilonSVR(math.inf, 0.0)
        return formulations.NuSVR(float(self.C), float(self.nu))
