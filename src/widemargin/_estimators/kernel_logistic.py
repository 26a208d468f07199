"""Kernel logistic regression."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from widemargin._core import Control, Multiplier
from widemargin._estimators.base import Trainer
from widemargin._estimators.classifier import CLASSIFIER_ATTRIBUTES, MarginClassifier, margins
from widemargin._estimators.kernel import KernelEstimator
from widemargin._estimators.parameters import POSITIVE, Parameter, integer, public
from widemargin._model import KernelModel
from widemargin._training.fit import Fit
from widemargin._training.logistic.classes import fit_logistic
from widemargin._training.logistic.solve import LogisticSettings


@public
class KernelLogisticRegression(MarginClassifier, KernelEstimator):
    """Logistic regression with a kernel, each class against the rest.

    Minimises norm(w)^2 / 2 + C sum(log(1 + exp(-y f(x)))) exactly, with a free intercept. It needs
    only ``cache_size`` for kernel values, but nearly every row becomes a support vector.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from widemargin import KernelLogisticRegression
    >>> X, y = make_circles(200, noise=0.05, factor=0.4, random_state=0)
    >>> KernelLogisticRegression(C=10).fit(X, y).predict_proba([[0, 0], [1, 0]]).round(1)
    array([[0., 1.],
           [1., 0.]])
    """

    _parameters = KernelEstimator._parameters | {
        "C": Parameter(POSITIVE, "The weight of the loss against norm(w)^2 / 2."),
        "tol": Parameter(POSITIVE, "The relative duality gap to stop at."),
        "max_iter": Parameter(integer(-1), "Blocks of rows for each problem. -1 sets no limit."),
    }
    _attributes = CLASSIFIER_ATTRIBUTES | KernelEstimator._attributes
    _attributes |= {
        "dual_coef_, intercept_": "For each problem, a row of their coefficients, and a constant.",
        "n_iter_": "The blocks of rows that each problem took.",
    }

    probability = False  # it needs no calibration

    C: float = 1.0
    tol: float = 1e-5
    class_weight: Mapping[Any, float] | str | None = None

    def _has_probabilities(self) -> bool:
        return True

    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[KernelModel]:
        return self._trainer(X, y, sample_weight, control)(control)

    def _trainer(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Trainer:
        X, labels, weights = self._read_data(X, y, sample_weight)
        classes = self._weigh_classes(labels, weights)
        space = self._space(X, weights, False, control)
        cache = Multiplier(space.source, np.flatnonzero(weights), self.cache_size * 2**20)
        settings = LogisticSettings(self.tol, self.max_iter, space.convex, self.precision == "auto")

        def train(control: Control) -> Fit[KernelModel]:
            previous = self._model if self.warm_start else None
            return fit_logistic(space, cache, classes, float(self.C), settings, control, previous)

        return train

    def _publish(self, fit: Fit[KernelModel]) -> None:
        super()._publish(fit)
        self.n_iter_, self.margin_ = fit.records["iterations"].copy(), margins(fit.records["norm2"])
