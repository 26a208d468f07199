"""Kernel classifiers."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from widemargin._core import Array, Control, SmoSettings
from widemargin._estimators.classifier import CLASSIFIER_ATTRIBUTES, MarginClassifier, margins
from widemargin._estimators.defaults import OneVsOneParameters
from widemargin._estimators.device import DeviceEstimator
from widemargin._estimators.kernel import KernelEstimator, SmoEstimator
from widemargin._estimators.parameters import BOOLEAN, Parameter, one_of, public
from widemargin._model import KernelModel
from widemargin._training.fit import Fit
from widemargin._training.kernel import formulations
from widemargin._training.kernel.classification import fit_one_vs_one
from widemargin._training.kernel.formulations import HardMargin, Separation, SoftMargin
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.targets import Labels


class KernelClassifier(OneVsOneParameters, MarginClassifier, SmoEstimator):
    _parameters = KernelEstimator._parameters | {
        "decision_function_shape": Parameter(
            one_of("ovr", "ovo"), "A decision value for each class, or for each pair of classes."
        ),
        "break_ties": Parameter(BOOLEAN, "Settle tied votes by confidence, not by class order."),
    }
    _attributes = CLASSIFIER_ATTRIBUTES | {
        "class_weight_": "The factor of each class.",
        "probA_, probB_": "The sigmoid of each pair, with LIBSVM's signs.",
        **KernelEstimator._attributes,
    }
    _one_vs_one = True

    def decision_function(self, X: Any) -> Array:
        """Decision values: one for two classes, and otherwise by ``decision_function_shape``."""
        by_class = self.decision_function_shape == "ovr"
        return self._classifier().decision_function(self._read(X), self.n_jobs, by_class)

    def predict(self, X: Any) -> Array:
        """The class that wins the most pairs."""
        return self._classifier().predict(self._read(X), self.n_jobs, self._breaks_ties())

    def _breaks_ties(self) -> bool:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        return self.break_ties

    @cached_property
    def margin_(self) -> Array:  # type: ignore[override]
        """Computed on demand for a model from a LIBSVM file. A fit assigns its own value."""
        model = self._fitted_model()
        if model.vectors is None:
            raise AttributeError("A LIBSVM model of a precomputed kernel does not give margin_.")
        sums = model.decide(model.vectors, self.n_jobs) - model.intercept
        return margins(model.coefficients().multiply(sums.T).sum(axis=1))

    @property
    def probA_(self) -> Array:
        sigmoids = self._classifier().sigmoids
        return np.empty(0) if sigmoids is None else -sigmoids[0]

    @property
    def probB_(self) -> Array:
        sigmoids = self._classifier().sigmoids
        sign = 1.0 if len(self.classes_) == 2 else -1.0
        return np.empty(0) if sigmoids is None else sign * sigmoids[1]

    @abstractmethod
    def _formulation(self) -> Separation: ...

    def _train_folds(
        self,
        space: FeatureSpace,
        y: Labels,
        by_fold: Array,
        path: Sequence[float],
        settings: SmoSettings,
        control: Control,
    ) -> Iterator[Fit[KernelModel]]:
        folds = [self._weigh_classes(y, weights) for weights in by_fold]
        previous = self._model if self.warm_start else None
        return fit_one_vs_one(space, folds, self._formulation(), settings, control, previous, path)

    def _publish(self, fit: Fit[KernelModel]) -> None:
        super()._publish(fit)
        self.class_weight_ = fit.class_weights
        self.margin_ = margins(np.where(fit.records["flat"], 0.0, fit.records["norm2"]))


@public
class SVC(KernelClassifier, DeviceEstimator):
    """Support vector classification, one class against another.

    Minimises norm(w)^2 / 2 + C sum(max(0, 1 - y f(x))). ``C=np.inf`` is the hard margin: it
    separates the classes, or raises ValueError if their convex hulls touch.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SVC(C=10).fit(X, y)
    >>> model.predict([[5.0, 3.4, 1.5, 0.2], [6.8, 3.0, 5.6, 2.2]])
    array([0, 2])
    >>> model.converged_  # for each pair of classes
    array([ True,  True,  True])
    """

    C: float = 1.0

    def _formulation(self) -> Separation:
        return HardMargin() if math.isinf(self.C) else SoftMargin(float(self.C))


@public
class NuSVC(KernelClassifier, DeviceEstimator):
    """Support vector classification with the fraction of margin errors, nu, in place of C.

    Raises ValueError if nu is too large for the classes' sizes. If it is too small for their
    overlap, the optimum is w = 0: the model is then a constant, and the fit warns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import NuSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> model = NuSVC(nu=0.3).fit(X[50:], y[50:])
    >>> len(model.support_) >= 0.3 * 100
    True
    """

    nu: float = 0.5

    def _formulation(self) -> Separation:
        return formulations.NuSVC(float(self.nu))
