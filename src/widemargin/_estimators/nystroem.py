"""Approximate kernel models: a linear model of the kernel's leading eigenfunctions."""

from typing import Any

from widemargin._core import Array, Control
from widemargin._estimators.base import Trainer
from widemargin._estimators.classifier import CLASSIFIER_ATTRIBUTES, margins
from widemargin._estimators.eigen_features import LANDMARK_PARAMETERS, LandmarkEstimator
from widemargin._estimators.linear import LinearSolverUser
from widemargin._estimators.linear_svc import LinearClassification
from widemargin._estimators.linear_svr import LinearRegression
from widemargin._estimators.parameters import public
from widemargin._model import KernelModel, LinearModel
from widemargin._model.linear import linear_model
from widemargin._training.fit import Fit


class NystroemEstimator(LandmarkEstimator, LinearSolverUser):
    _attributes = LandmarkEstimator._attributes | {
        "landmark_coef_, intercept_": "The model: for each problem, a factor for the kernel value "
        "with each landmark, and a constant. Read-only.",
        **LinearSolverUser._attributes,
    }

    _linear_coef: tuple[Array, Array] | None = None  # over the features, for the next warm start

    @property
    def landmark_coef_(self) -> Array:
        return self._fitted_model().dual_coef.copy()

    @property
    def intercept_(self) -> Array:
        return self._fitted_model().intercept.copy()

    @property
    def _origin_matters(self) -> bool:
        return self.penalize_intercept or not self.fit_intercept

    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[KernelModel]:
        stages = control.split([3, 1])
        return self._trainer(X, y, sample_weight, next(stages))(next(stages))

    def _trainer(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Trainer:
        X, y, weights = self._read_data(X, y, sample_weight)
        eigen_map = self._eigen_map(X, weights, self._origin_matters, control)
        features = eigen_map.features(X, self.tol, control)
        return lambda rest: eigen_map.compose(
            self._train_linear(features, y, weights, rest), self.tol
        )

    def _publish(self, fit: Fit[KernelModel]) -> None:
        super()._publish(fit)
        assert fit.linear is not None
        self._linear_coef = (fit.linear.coef, fit.linear.intercept) if self.warm_start else None
        if hasattr(self, "classes_"):
            self.margin_ = margins(fit.linear.squared_norms())

    def _last_linear_model(self) -> LinearModel | None:
        return None if self._linear_coef is None else linear_model(*self._linear_coef)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (linear := state.pop("_linear", None)) is not None:  # 0.1.0 kept a whole estimator
            state |= {"_linear_coef": (linear.coef_, linear.intercept_), "_duals": linear._duals}
        super().__setstate__(state)


@public
class NystroemSVC(LinearClassification, NystroemEstimator):
    """An approximation of ``SVC`` whose time and memory grow only linearly with the rows.

    It is ``LinearSVC`` on ``EigenFeatures``, so each class stands against the rest, and the
    certificate is that of the linear problem: it does not say how near the exact model is. More
    components come nearer. With every row as a landmark, two classes get the exact model.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from widemargin import NystroemSVC
    >>> X, y = make_circles(2000, noise=0.05, factor=0.4, random_state=0)
    >>> NystroemSVC(n_components=50).fit(X, y).predict([[0, 0], [1, 0]])
    array([1, 0])
    """

    _parameters = LinearClassification._parameters | LANDMARK_PARAMETERS
    _attributes = CLASSIFIER_ATTRIBUTES | NystroemEstimator._attributes


@public
class NystroemSVR(LinearRegression, NystroemEstimator):
    """An approximation of ``SVR`` whose time and memory grow only linearly with the rows.

    It is ``LinearSVR`` on ``EigenFeatures``, and the certificate is that of the linear problem: it
    does not say how near the exact model is. More components come nearer. With every row as a
    landmark it is the exact model.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import NystroemSVR
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> model = NystroemSVR(C=10, epsilon=0.01, n_components=20).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2], [3 * np.pi / 2]]).round(1)
    array([ 1., -1.])
    """

    _parameters = LinearRegression._parameters | LANDMARK_PARAMETERS

    epsilon: float = 0.1
    loss: str = "epsilon_insensitive"
