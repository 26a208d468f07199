"""Kernel classifiers."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from widemargin._core import Array, Control
from widemargin._estimators.classifier import (
    CLASSIFIER_ATTRIBUTES,
    MarginClassifier,
    class_concerns,
    margins,
)
from widemargin._estimators.inputs import read_labels, read_weights
from widemargin._estimators.kernel import KernelChoice, KernelEstimator, narrowed
from widemargin._estimators.parameters import BOOLEAN, Parameter, one_of, public
from widemargin._model.rows import count_rows
from widemargin._training.calibration import Calibration
from widemargin._training.kernel import formulations
from widemargin._training.kernel.formulations import HardMargin, Separation, SoftMargin
from widemargin._training.kernel.pairs import check_class_count, check_margins, fit_pairs, pair_name
from widemargin._training.kernel.solve import KernelFit
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.targets import Labels


class KernelClassifier(MarginClassifier, KernelEstimator):
    _parameters: ClassVar[dict[str, Parameter]] = KernelEstimator._parameters | {
        "decision_function_shape": Parameter(
            one_of("ovr", "ovo"), "A decision value for each class, or for each pair of classes."
        ),
        "break_ties": Parameter(BOOLEAN, "Settle tied votes by confidence, not by class order."),
    }
    _attributes: ClassVar[dict[str, str]] = {
        **CLASSIFIER_ATTRIBUTES,
        "class_weight_": "The factor of each class.",
        "probA_, probB_": "The sigmoid of each pair, with LIBSVM's signs.",
        **KernelEstimator._attributes,
    }
    _one_vs_one = True

    decision_function_shape: str
    break_ties: bool

    def decision_function(self, X: Any) -> Array:
        """Decision values: one for two classes, and otherwise by ``decision_function_shape``."""
        by_class = self.decision_function_shape == "ovr"
        return self._classifier().decision_function(self._read(X), self.n_jobs, by_class)

    def predict(self, X: Any) -> Array:
        """The class that wins the most pairs."""
        classifier = self._classifier()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        return classifier.predict(self._read(X), self.n_jobs, self.break_ties)

    @cached_property
    def margin_(self) -> Array:  # type: ignore[override]
        """A fit sets it. A LIBSVM model file leaves it to be worked out."""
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

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        X = self._read_training(X)
        labels = read_labels(y, count_rows(X))
        check_class_count(len(labels.classes))
        sample_weight = read_weights(sample_weight, len(labels.codes))
        self.class_weight_, calibration = self._keep_classes(labels, sample_weight)
        weights = sample_weight * self.class_weight_[labels.codes]
        formulation = self._formulation()
        formulation.check_classes(labels, weights)
        previous = self._model if self.warm_start else None
        if previous is not None and len(previous.n_support) != len(labels.classes):
            previous = None

        shares = control.split([1] if calibration is None else [1, 1])
        space = self._space(X, sample_weight, formulation.origin_matters, control)
        settings = self._settings()
        (fit,) = fit_pairs(
            space, labels, weights[np.newaxis], formulation, settings, next(shares), previous
        )
        return self._keep_pairs(fit, X, space, labels, weights, calibration, next(shares, control))

    def _keep_pairs(
        self,
        fit: KernelFit,
        X: Any,
        space: FeatureSpace,
        labels: Labels,
        weights: Array,
        calibration: Calibration | None,
        control: Control,
    ) -> list[Warning]:
        """Keep the fit of these weights, after calibrating it if there are folds."""
        formulation, settings = self._formulation(), self._settings()
        check_margins(fit, labels, formulation)
        if calibration is not None:
            weightings = calibration.weightings(weights)
            folds = fit_pairs(space, labels, weightings, formulation, settings, control, fit.model)
            models = [own.model for own in (fit, *folds)]
            self._sigmoids = calibration.pair_sigmoids(models, space.X, control.threads)

        records = fit.records
        self._keep_model(fit.model, X)
        self.n_iter_ = narrowed(records["iterations"])
        self.margin_ = margins(np.where(records["flat"], 0.0, records["norm2"]))
        concerns = self._keep_certificate(records, isinstance(formulation, HardMargin))
        return concerns + class_concerns(records, partial(pair_name, labels), calibration)


@public
class SVC(KernelClassifier):
    """Support vector classification, one class against another.

    Minimises norm(w)^2 / 2 + C sum(max(0, 1 - y f(x))). ``C=np.inf`` is the hard margin: it
    separates the classes, or raises ValueError if their convex hulls touch.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        precision: str = "auto",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.precision = precision

    def _formulation(self) -> Separation:
        return HardMargin() if math.isinf(self.C) else SoftMargin(float(self.C))


@public
class NuSVC(KernelClassifier):
    """Support vector classification with the fraction of margin errors, nu, in place of C.

    Raises ValueError if nu is too large for the classes' sizes, or too small for their overlap.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        precision: str = "auto",
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.precision = precision

    def _formulation(self) -> Separation:
        return formulations.NuSVC(float(self.nu))
