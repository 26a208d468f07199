"""The transformer onto a kernel's eigenfunctions, and what all models over landmarks share."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from widemargin._core import Array, Control
from widemargin._estimators.inputs import read_seed
from widemargin._estimators.kernel import KernelChoice, KernelEstimator, KernelUser
from widemargin._estimators.parameters import NONE, SHARED, Parameter, integer, public
from widemargin._model import KernelModel
from widemargin._model.rows import count_rows
from widemargin._training.eigen import EigenMap, choose_landmarks, map_rows
from widemargin._training.kernel.space import FeatureSpace

# Their Gram matrix and its eigenvectors take 10 GB at this size, and most of an hour.
_MOST_LANDMARKS = 20_000
_FLOAT32_TOL = 1e-5


class LandmarkEstimator(KernelUser):
    _parameters: ClassVar[dict[str, Parameter]] = KernelEstimator._parameters | {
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
    _attributes: ClassVar[dict[str, str]] = {
        "landmarks_, landmark_indices_": "The landmarks, and their rows in the training data.",
        "eigenvalues_": "The leading eigenvalues of their Gram matrix. One that is negative or "
        "lost in rounding is 0, and so is its feature.",
        "gamma_": "The value of gamma that was used.",
    }

    n_components: int
    n_landmarks: int | None
    random_state: Any
    precision = "float64"  # of the landmarks' Gram matrix

    @property
    def landmarks_(self) -> Any:
        return self._fitted_model().vectors

    @property
    def landmark_indices_(self) -> Array:
        return self._fitted_model().support

    @property
    def gamma_(self) -> float:
        return self._fitted_model().kernel.gamma

    def _keep_model(self, model: KernelModel, X: Any) -> None:
        self._model = model

    def _eigen_map(
        self, X: Any, weights: Array, origin_matters: bool, control: Control
    ) -> EigenMap:
        count = int(self.n_landmarks or self.n_components)
        landmarks = choose_landmarks(weights, count, read_seed(self.random_state))
        self._check_landmarks(landmarks)
        return self._map_onto(self._space(X, weights, origin_matters, control), landmarks, control)

    def _check_landmarks(self, landmarks: Array) -> None:
        if len(landmarks) > _MOST_LANDMARKS:
            raise ValueError(
                f"{type(self).__name__} takes at most {_MOST_LANDMARKS} landmarks; got "
                f"{len(landmarks)}. Lower n_components and n_landmarks, or use an exact model."
            )

    def _map_onto(self, space: FeatureSpace, landmarks: Array, control: Control) -> EigenMap:
        eigen_map = EigenMap.of(space, landmarks, int(self.n_components), control)
        self.eigenvalues_ = eigen_map.eigenvalues
        return eigen_map


@public
class EigenFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LandmarkEstimator):
    """Maps rows onto a kernel's leading eigenfunctions, which makes any linear model nonlinear.

    The eigenfunctions are estimated from randomly drawn landmarks (the Nystroem method), so dot
    products of the features only approximate the kernel. Features have the dtype of the rows.
    """

    _attributes: ClassVar[dict[str, str]] = LandmarkEstimator._attributes | {
        "n_features_in_, feature_names_in_": "The number of features, and their names if any."
    }

    verbose, max_time = False, None

    def __init__(
        self,
        kernel: KernelChoice = "rbf",
        *,
        n_components: int = 100,
        n_landmarks: int | None = None,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.random_state = random_state
        self.n_jobs = n_jobs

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

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        X = self._read_training(X)
        eigen_map = self._eigen_map(X, np.ones(count_rows(X)), True, control)
        tol = _FLOAT32_TOL if _float_type(X) is np.float32 else 0.0
        self._keep_model(eigen_map.function(len(self.eigenvalues_), tol), X)
        return []

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _float_type(X: Any) -> type:
    return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
