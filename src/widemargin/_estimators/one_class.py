"""Novelty detection."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from widemargin._core import Array
from widemargin._estimators.device import DeviceEstimator
from widemargin._estimators.kernel import SmoEstimator
from widemargin._estimators.parameters import public
from widemargin._model import KernelModel
from widemargin._training.kernel.formulations import OneClass


@public
class OneClassSVM(OutlierMixin, DeviceEstimator):
    """Finds a region that holds all but a fraction nu of the training rows.

    Rows on its boundary are inliers.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import OneClassSVM
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> OneClassSVM(nu=0.05, gamma=0.1).fit(X).predict([[0, 0], [5, 5]])
    array([ 1, -1])
    """

    _attributes = {
        "offset_": "``score_samples`` minus ``decision_function``.",
    } | SmoEstimator._attributes

    nu: float = 0.5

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
        model, rows = self._fitted_model(), self._read(X)
        inside = model.predict_classes(rows, self.n_jobs, lambda values: values[:, 0] >= 0)
        return np.where(inside, 1, -1)

    @cached_property
    def offset_(self) -> Array:
        """Computed on demand for a pickle of 0.1.0. A fit assigns its own value."""
        return -self._fitted_model().intercept

    def _publish_function(self, model: KernelModel) -> None:
        super()._publish_function(model)
        self.offset_ = -model.intercept

    def _formulation(self) -> OneClass:
        return OneClass(float(self.nu))
