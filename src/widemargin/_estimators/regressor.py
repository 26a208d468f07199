"""What linear and kernel regressors share."""

from typing import Any

from sklearn.base import RegressorMixin

from widemargin._core import Array
from widemargin._estimators.base import Estimator


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> Array:
        """The fitted function's value at each row."""
        return self._fitted_model().decide(self._read(X), self.n_jobs)[:, 0]
