"""The transformer onto a kernel's eigenfunctions, and what all models over landmarks share."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from widemargin._core import Array, Control
from widemargin._estimators.base import FEATURE_ATTRIBUTES
from widemargin._estimators.defaults import LandmarkParameters
from widemargin._estimators.inputs import read_seed
from widemargin._estimators.kernel import KERNEL_PARAMETERS, KernelUser
from widemargin._estimators.parameters import NONE, SHARED, Parameter, integer, public
from widemargin._model import KernelModel
from widemargin._training.certificate import NO_RECORDS
from widemargin._training.eigen import EigenMap, choose_landmarks, map_rows, sampling_keys
from widemargin._training.fit import Fit

_FLOAT32_TOL = 1e-5  # the relative error allowed in the features of float32 rows

LANDMARK_PARAMETERS = {
    name: KERNEL_PARAMETERS[name] for name in ("kernel", "degree", "gamma", "coef0")
} | {
    "n_components": Parameter(
        integer(1), "How many eigenfunctions to keep. There is at most one for each landmark."
    ),
    "n_landmarks": Parameter(
        integer(1) | NONE,
        "How many training rows to draw as landmarks, if there are as many. None means "
        "``n_components``.",
    ),
    "random_state": Parameter(
        SHARED["random_state"].values, "Seeds the choice of landmarks. None is a fixed seed."
    ),
}


class LandmarkEstimator(LandmarkParameters, KernelUser):
    _parameters = SHARED | LANDMARK_PARAMETERS
    _attributes: ClassVar[dict[str, str]] = {
        "landmarks_, landmark_indices_": "The landmarks, and their rows in the training data.",
        "eigenvalues_": "The leading eigenvalues of their Gram matrix. One that is negative or "
        "lost in rounding is 0, and so is its feature.",
        "gamma_": "The value of gamma that was used.",
    }

    precision = "float64"  # of the landmarks' Gram matrix

    @property
    def landmarks_(self) -> Any:
        vectors = self._fitted_model().vectors
        return vectors.copy() if hasattr(vectors, "copy") else vectors

    @property
    def landmark_indices_(self) -> Array:
        return self._fitted_model().support.copy()

    @property
    def gamma_(self) -> float:
        return self._fitted_model().kernel.gamma

    def _publish(self, fit: Fit[KernelModel]) -> None:
        super()._publish(fit)
        self.eigenvalues_ = fit.eigenvalues

    def _eigen_map(
        self, X: Any, weights: Array, origin_matters: bool, control: Control
    ) -> EigenMap:
        keys = sampling_keys(weights, read_seed(self.random_state))
        landmarks = choose_landmarks(keys, int(self.n_landmarks or self.n_components))
        space = self._space(X, weights, origin_matters, control)
        return EigenMap.in_time(space, landmarks, int(self.n_components), len(weights), control)


@public
class EigenFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LandmarkEstimator):
    """Maps rows onto a kernel's leading eigenfunctions, which makes any linear model nonlinear.

    The eigenfunctions are estimated from randomly drawn landmarks (the Nystroem method), so dot
    products of the features only approximate the kernel. Features have the dtype of the rows.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from widemargin import EigenFeatures, LinearSVC
    >>> X, y = make_circles(2000, noise=0.05, factor=0.4, random_state=0)
    >>> features = EigenFeatures(n_components=10).fit_transform(X)
    >>> LinearSVC().fit(features, y).score(features, y)
    1.0
    """

    _attributes = LandmarkEstimator._attributes | FEATURE_ATTRIBUTES

    verbose, max_time = False, None

    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:  # type: ignore[override]
        """Draw landmarks from the rows of X, and find their eigenvectors. y is ignored."""
        return super().fit(X, y)

    def transform(self, X: Any) -> Array:
        """A dense column for each of ``eigenvalues_``."""
        function, X = self._fitted_model(), self._read(X)
        return map_rows(function, X, _float_type(X), self.n_jobs)

    @property
    def _n_features_out(self) -> int:
        return len(self._fitted_model().intercept)

    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[KernelModel]:
        X, _, weights = self._read_data(X, None, None)
        eigen_map = self._eigen_map(X, weights, True, control)
        tol = _FLOAT32_TOL if _float_type(X) is np.float32 else 0.0
        function = eigen_map.function(len(eigen_map.eigenvalues), tol)
        return Fit(function, NO_RECORDS, eigenvalues=eigen_map.eigenvalues)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _float_type(X: Any) -> type:
    return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
