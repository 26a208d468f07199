"""What the kernel estimators share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from widemargin._core import KERNEL_NAMES, Array, Control, Rows, SmoSettings
from widemargin._estimators.base import Estimator
from widemargin._estimators.defaults import ExactKernelParameters, KernelParameters, SmoParameters
from widemargin._estimators.inputs import as_public_sparse, read_rows
from widemargin._estimators.parameters import (
    BOOLEAN,
    FINITE,
    NOT_NEGATIVE,
    POSITIVE,
    Parameter,
    Values,
    integer,
    number,
    one_of,
)
from widemargin._gpu import is_card_name
from widemargin._model import Kernel, KernelModel
from widemargin._model.rows import checked_csr, count_rows
from widemargin._training.fit import Fit
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.single import fit_single
from widemargin._training.kernel.space import FeatureSpace

KERNEL_PARAMETERS = {
    "kernel": Parameter(
        one_of(*KERNEL_NAMES, "precomputed") | Values("a callable", callable),
        '"laplacian" is exp(-gamma sum(abs(x - z))). "tanimoto" is sum(min(x, z)) / '
        "sum(max(x, z)), for bits or counts. A callable is given two blocks of rows, and returns "
        "shape (len(A), len(B)).",
    ),
    "degree": Parameter(integer(0, 2**31 - 1), 'The power of "poly".'),
    "gamma": Parameter(
        one_of("scale", "auto") | NOT_NEGATIVE,
        'The scale of "poly", "rbf", "laplacian" and "sigmoid". "auto" is 1 / n_features. "scale" '
        'divides that by the variance of X, or for "laplacian" by its mean absolute deviation.',
    ),
    "coef0": Parameter(FINITE, 'The constant of "poly" and "sigmoid".'),
    "nu": Parameter(
        number("a float in (0, 1]", lambda value: 0 < value <= 1),
        "At most this fraction of rows violates the margin, and at least it are support vectors.",
    ),
    "shrinking": Parameter(BOOLEAN, "Set aside variables that seem settled, until the last check."),
    "tol": Parameter(POSITIVE, "The largest KKT violation to stop at, in the problem's own scale."),
    "cache_size": Parameter(POSITIVE, "Megabytes for kernel values, over all threads."),
    "max_iter": Parameter(integer(-1), "Pair updates for each problem. -1 sets no limit."),
    "device": Parameter(
        one_of("cpu") | Values("'cuda' or 'cuda:N'", is_card_name),
        "Where to fit and predict. Without that GPU, a fitted model predicts on the CPU.",
    ),
    "precision": Parameter(
        one_of("auto", "float32", "float64"),
        'Of kernel values. "auto" moves to float64 where rounding would exceed ``tol``.',
    ),
}


class KernelUser(KernelParameters, Estimator):
    """An estimator whose model is a kernel expansion, whether exact or over landmarks."""

    precision: str
    _model: KernelModel | None = None

    def _fitted_model(self) -> KernelModel:
        if self._model is None:
            raise self._not_fitted()
        return self._model

    def _publish_function(self, model: KernelModel) -> None:
        self._model = model

    def _read(self, X: Any) -> Any:
        if self._fitted_model().kernel.function is None:
            return read_rows(self, X, reset=False)
        return self._read_objects(X)

    def _read_training(self, X: Any) -> Any:
        if callable(self.kernel):
            self._forget("n_features_in_", "feature_names_in_")
            return self._read_objects(X)
        X = read_rows(self, X, reset=True)
        if self.kernel == "precomputed":
            if sparse.issparse(X):
                raise TypeError("Sparse precomputed kernels are not supported.")
            if X.shape[0] != X.shape[1]:
                assert_all_finite(X, input_name="X")  # scikit-learn reports this first
                raise ValueError(
                    "Precomputed matrix must be a square matrix. "
                    f"Input is a {X.shape[0]}x{X.shape[1]} matrix."
                )
        return X

    def _read_objects(self, X: Any) -> Any:
        """Whatever a callable kernel takes, in a form that rows can be picked from."""
        if count_rows(X) == 0:
            raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required.")
        return checked_csr(X, self.n_jobs) if sparse.issparse(X) else X

    def _kernel(self) -> Kernel:
        """The kernel with gamma left open: `FeatureSpace` resolves it from the data."""
        if callable(self.kernel):
            return Kernel("callable", function=self.kernel)
        return Kernel(self.kernel, coef0=float(self.coef0), degree=int(self.degree))

    def _space(
        self, X: Any, weights: Array, origin_matters: bool, control: Control
    ) -> FeatureSpace:
        kernel = self._kernel()
        return FeatureSpace(X, weights, kernel, self.gamma, self.precision, control, origin_matters)

    # The model is pickled as plain dictionaries, so that its private classes are free to move.
    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._model is not None:
            state["_model"] = self._model.__getstate__() | {"kernel": vars(self._model.kernel)}
            state.pop("support_vectors_", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            parts = state["_model"]
            self._model = KernelModel(**parts | {"kernel": Kernel(**parts["kernel"])})
            self._forget("support_vectors_")  # 0.1.0 stored the model's own array there


class KernelEstimator(ExactKernelParameters, KernelUser):
    """An exact kernel model, with the fitted attributes of scikit-learn's SVMs."""

    _parameters = Estimator._parameters | KERNEL_PARAMETERS
    _attributes = {
        "support_, support_vectors_, n_support_": "The support vectors' rows, values and counts.",
        "dual_coef_, intercept_": "Their coefficients, in LIBSVM's layout, and the constants.",
        "coef_": "The weights of a linear kernel. Read-only.",
        "gamma_": "The value of gamma that was used.",
        "n_iter_": "Pair updates.",
        "fit_status_, shape_fit_": "1 if the fit did not converge, else 0; and the shape of X.",
    } | Estimator._attributes

    n_iter_: Any

    def _space(
        self, X: Any, weights: Array, origin_matters: bool, control: Control
    ) -> FeatureSpace:
        settings = (self._kernel(), self.gamma, self.precision, control, origin_matters)
        device = getattr(self, "device", "cpu")
        return FeatureSpace(X, weights, *settings, device, self.cache_size * 2**20)

    @cached_property
    def support_vectors_(self) -> Rows:
        """A copy, so that writing to it cannot change the model. It is made when first read."""
        model = self._fitted_model()
        if not model.kernel.reads_features:
            return np.empty((0, 0))
        return as_public_sparse(model.vectors.copy()) if self._sparse else model.vectors.copy()

    @property
    def coef_(self) -> Rows:
        model = self._fitted_model()
        if model.kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef = model.weights()
        if self._sparse:
            coef = as_public_sparse(coef)
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef

    @property
    def _gamma(self) -> float:
        """Where programs written for scikit-learn look for ``gamma_``."""
        return self._fitted_model().kernel.gamma

    def _read_training(self, X: Any) -> Any:
        X = super()._read_training(X)
        self.shape_fit_, self._sparse = getattr(X, "shape", None) or (len(X),), sparse.issparse(X)
        return X

    def _publish(self, fit: Fit[KernelModel]) -> None:
        super()._publish(fit)
        iterations = fit.records["iterations"]
        several = hasattr(self, "classes_") or len(iterations) > 1
        self.n_iter_ = narrowed(iterations) if several else int(iterations[0])
        self.fit_status_ = int(not self.converged_.all())

    def _publish_function(self, model: KernelModel) -> None:
        """As in scikit-learn, the vectors and their coefficients are sparse if X was."""
        self._model, self.gamma_ = model, model.kernel.gamma
        self.support_, self.n_support_ = narrowed(model.support), narrowed(model.n_support)
        self.dual_coef_, self.intercept_ = model.dual_coef.copy(), model.intercept.copy()
        if model.kernel.reads_features and self._sparse:
            self.dual_coef_ = as_public_sparse(self.dual_coef_)
        self._forget("support_vectors_")


class SmoEstimator(SmoParameters, KernelEstimator):
    """A support vector machine that the kernel solver fits."""

    @abstractmethod
    def _formulation(self) -> Formulation: ...

    def _settings(self) -> SmoSettings:
        cache_bytes = float(self.cache_size) * 2**20
        return SmoSettings(float(self.tol), bool(self.shrinking), int(self.max_iter), cache_bytes)

    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[KernelModel]:
        X, y, weights = self._read_data(X, y, sample_weight)
        space = self._space(X, weights, self._formulation().origin_matters, control)
        (fit,) = self._train_folds(space, y, weights[np.newaxis], (), self._settings(), control)
        return fit

    def _train_folds(
        self,
        space: FeatureSpace,
        y: Any,
        by_fold: Array,
        path: Sequence[float],
        settings: SmoSettings,
        control: Control,
    ) -> Iterator[Fit[KernelModel]]:
        """Fit each fold, given as a row of `by_fold`'s sample weights, at each C of the path.

        An empty path means the estimator's own C. An ordinary fit is one fold of all the rows.
        """
        previous = self._model if self.warm_start else None
        return fit_single(space, y, by_fold, self._formulation(), settings, control, previous, path)


def narrowed(counts: Array) -> Array:
    """int32, as in scikit-learn, wherever that holds the values."""
    return counts.astype(np.int32 if counts.max(initial=0) < 2**31 else np.int64)
