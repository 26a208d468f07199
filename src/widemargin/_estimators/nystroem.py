"""Approximate kernel models: a linear model of the kernel's leading eigenfunctions."""

import copy
import inspect
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from widemargin._core import Array, Control
from widemargin._estimators.base import Stage
from widemargin._estimators.classifier import CLASSIFIER_ATTRIBUTES, MarginClassifier
from widemargin._estimators.eigen_features import EigenFeatures, LandmarkEstimator
from widemargin._estimators.inputs import read_labels, read_targets, read_weights
from widemargin._estimators.kernel import KernelChoice
from widemargin._estimators.linear import LinearEstimator
from widemargin._estimators.linear_svc import LinearSVC
from widemargin._estimators.linear_svr import LinearSVR
from widemargin._estimators.parameters import Parameter, public
from widemargin._estimators.regressor import Regressor
from widemargin._model.rows import count_rows
from widemargin._training.eigen import EigenMap
from widemargin._training.linear.classification import check_class_count

_LANDMARK_PARAMETERS = {
    name: parameter
    for name, parameter in LandmarkEstimator._parameters.items()
    if name in inspect.signature(EigenFeatures).parameters
}
# What the linear model knows of its features, which the user never sees.
_OF_THE_FEATURES = {"coef_", "intercept_", "n_features_in_", "_duals"}


class NystroemEstimator(LandmarkEstimator):
    _attributes: ClassVar[dict[str, str]] = {
        **LandmarkEstimator._attributes,
        "landmark_coef_, intercept_": "The model: for each problem, a factor for the kernel value "
        "with each landmark, and a constant. Read-only.",
        **{
            names: meaning
            for names, meaning in LinearEstimator._attributes.items()
            if not names.startswith("coef_")
        },
    }
    _linear_class: ClassVar[type[LinearEstimator]]

    tol: float
    fit_intercept: bool
    penalize_intercept: bool
    _linear: LinearEstimator | None = None  # for the next warm start

    @property
    def landmark_coef_(self) -> Array:
        return self._fitted_model().dual_coef.copy()

    @property
    def intercept_(self) -> Array:
        return self._fitted_model().intercept.copy()

    @abstractmethod
    def _read_y(self, y: Any, n_rows: int) -> Array:
        """y, checked before the features are paid for."""

    def _linear_parameters(self) -> dict[str, Any]:
        names = inspect.signature(self._linear_class).parameters
        return {name: getattr(self, name) for name in names}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._linear_class(**self._linear_parameters())._check_parameters()

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        shares = control.split([1, 2])
        return self._stage(X, y, sample_weight, next(shares))(next(shares))

    def _stage(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Stage:
        X = self._read_training(X)
        y = self._read_y(y, count_rows(X))
        weights = read_weights(sample_weight, len(y))
        origin_matters = self.penalize_intercept or not self.fit_intercept
        eigen_map = self._eigen_map(X, weights, origin_matters, control)
        features = eigen_map.features(X, self.tol, control)

        def finish(control: Control) -> list[Warning]:
            linear = self._linear_to_fit()
            concerns = linear._fit(features, y, weights, control)
            self._keep_linear(linear, eigen_map)
            return self._as_own(concerns)

        return finish

    def _linear_to_fit(self) -> LinearEstimator:
        warm = self._linear if self.warm_start else None
        linear = self._linear_class() if warm is None else copy.copy(warm)
        linear.__dict__.update(self._linear_parameters())
        return linear

    def _as_own(self, concerns: list[Warning]) -> list[Warning]:
        theirs, ours = self._linear_class.__name__, type(self).__name__
        return [type(concern)(str(concern).replace(theirs, ours)) for concern in concerns]

    def _keep_linear(self, linear: LinearEstimator, eigen_map: EigenMap) -> None:
        self._model = eigen_map.compose(linear._fitted_model(), self.tol)
        self._linear = linear if self.warm_start else None
        self._forget("support_", "dual_coef_")
        for name in vars(linear).keys() - _OF_THE_FEATURES - self._parameters.keys():
            setattr(self, name, getattr(linear, name))


@public
class NystroemSVC(MarginClassifier, NystroemEstimator):
    """An approximation of ``SVC`` whose time and memory grow only linearly with the rows.

    It is ``LinearSVC`` on ``EigenFeatures``, so each class stands against the rest, and the
    certificate is that of the linear problem: it does not say how near the exact model is. More
    components come nearer. With every row as a landmark, two classes get the exact model.
    """

    _parameters: ClassVar[dict[str, Parameter]] = LinearSVC._parameters | _LANDMARK_PARAMETERS
    _attributes: ClassVar[dict[str, str]] = CLASSIFIER_ATTRIBUTES | NystroemEstimator._attributes
    _linear_class = LinearSVC

    def __init__(
        self,
        kernel: KernelChoice = "rbf",
        *,
        n_components: int = 100,
        n_landmarks: int | None = None,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        C: float = 1.0,
        loss: str = "hinge",
        penalty: str = "l2",
        multi_class: str = "ovr",
        class_weight: Mapping[Any, float] | str | None = None,
        probability: bool = False,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 1000,
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        penalize_intercept: bool = False,
        keep_duals: bool = False,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.C = C
        self.loss = loss
        self.penalty = penalty
        self.multi_class = multi_class
        self.class_weight = class_weight
        self.probability = probability
        self.dual = dual
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.penalize_intercept = penalize_intercept
        self.keep_duals = keep_duals
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start

    def _has_probabilities(self) -> bool:
        return self._calibrates() or (self.loss == "logistic" and self.multi_class == "ovr")

    def _read_y(self, y: Any, n_rows: int) -> Array:
        labels = read_labels(y, n_rows)
        check_class_count(len(labels.classes), len(labels.codes))
        return labels.classes.take(labels.codes)

    def _keep_linear(self, linear: LinearEstimator, eigen_map: EigenMap) -> None:
        super()._keep_linear(linear, eigen_map)
        self.margin_ = linear.margin_


@public
class NystroemSVR(Regressor, NystroemEstimator):
    """An approximation of ``SVR`` whose time and memory grow only linearly with the rows.

    It is ``LinearSVR`` on ``EigenFeatures``, and the certificate is that of the linear problem: it
    does not say how near the exact model is. More components come nearer. With every row as a
    landmark it is the exact model.
    """

    _parameters: ClassVar[dict[str, Parameter]] = LinearSVR._parameters | _LANDMARK_PARAMETERS
    _linear_class = LinearSVR

    def __init__(
        self,
        kernel: KernelChoice = "rbf",
        *,
        n_components: int = 100,
        n_landmarks: int | None = None,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        epsilon: float = 0.1,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 1000,
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        penalize_intercept: bool = False,
        keep_duals: bool = False,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.C = C
        self.loss = loss
        self.epsilon = epsilon
        self.dual = dual
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.penalize_intercept = penalize_intercept
        self.keep_duals = keep_duals
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start

    def _read_y(self, y: Any, n_rows: int) -> Array:
        return read_targets(y, n_rows)
