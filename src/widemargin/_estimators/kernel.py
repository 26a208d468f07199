"""What the kernel estimators share."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, assert_all_finite

from widemargin._core import Array, Control, Rows, SmoSettings
from widemargin._estimators.base import Estimator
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
from widemargin._model import Kernel, KernelModel
from widemargin._model.rows import checked_csr, count_rows
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.single import fit_single
from widemargin._training.kernel.solve import KernelFit
from widemargin._training.kernel.space import FeatureSpace

KernelChoice = str | Callable[[Any, Any], Any]

KERNEL_PARAMETERS = {
    "kernel": Parameter(
        one_of("linear", "poly", "rbf", "sigmoid", "precomputed") | Values("a callable", callable),
        "A callable is given two blocks of rows, and returns shape (len(A), len(B)).",
    ),
    "degree": Parameter(integer(0, 2**31 - 1), 'The power of "poly".'),
    "gamma": Parameter(
        one_of("scale", "auto") | NOT_NEGATIVE,
        'The scale of "poly", "rbf" and "sigmoid". "scale" is 1 / (n_features * variance of X), '
        'and "auto" is 1 / n_features.',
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
    "precision": Parameter(
        one_of("auto", "float32", "float64"),
        'Of kernel values. "auto" moves to float64 where rounding would exceed ``tol``.',
    ),
}


class KernelUser(Estimator):
    """Reads the rows that its kernel takes, and keeps a kernel model."""

    kernel: KernelChoice
    degree: int
    gamma: float | str
    coef0: float
    precision: str
    _model: KernelModel | None = None

    def _fitted_model(self) -> KernelModel:
        if self._model is None:
            raise self._not_fitted()
        return self._model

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

    def _space(
        self, X: Any, weights: Array, origin_matters: bool, control: Control
    ) -> FeatureSpace:
        if callable(self.kernel):
            kernel = Kernel("callable", function=self.kernel)
        else:
            kernel = Kernel(self.kernel, coef0=float(self.coef0), degree=int(self.degree))
        return FeatureSpace(X, weights, kernel, self.gamma, self.precision, control, origin_matters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    # A pickle names no private class, so that those are free to move.
    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._model is not None:
            state["_model"] = self._model.__getstate__() | {"kernel": vars(self._model.kernel)}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            parts = state["_model"]
            self._model = KernelModel(**parts | {"kernel": Kernel(**parts["kernel"])})


class KernelEstimator(KernelUser):
    """A support vector machine that SMO fits."""

    _parameters: ClassVar[dict[str, Parameter]] = Estimator._parameters | KERNEL_PARAMETERS
    _attributes: ClassVar[dict[str, str]] = {
        "support_, support_vectors_, n_support_": "The support vectors' rows, values and counts.",
        "dual_coef_, intercept_": "Their coefficients, in LIBSVM's layout, and the constants.",
        "coef_": "The weights of a linear kernel. Read-only.",
        "gamma_": "The value of gamma that was used.",
        "n_iter_": "Pair updates.",
        "fit_status_, shape_fit_": "1 if the fit did not converge, else 0; and the shape of X.",
    } | Estimator._attributes

    tol: float
    shrinking: bool
    cache_size: float
    max_iter: int
    n_iter_: Any

    @property
    def coef_(self) -> Rows:
        model = self._fitted_model()
        if model.kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef = model.weights()
        if sparse.issparse(self.support_vectors_):
            coef = as_public_sparse(coef)
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef

    @property
    def _gamma(self) -> float:
        """Where programs written for scikit-learn look for ``gamma_``."""
        return self._fitted_model().kernel.gamma

    def _settings(self) -> SmoSettings:
        cache_bytes = float(self.cache_size) * 2**20
        return SmoSettings(float(self.tol), bool(self.shrinking), int(self.max_iter), cache_bytes)

    def _fit_single(
        self, X: Any, targets: Array, weights: Array, formulation: Formulation, control: Control
    ) -> list[Warning]:
        space = self._space(X, weights, formulation.origin_matters, control)
        previous = self._model if self.warm_start else None
        (fit,) = fit_single(
            space, targets, weights[np.newaxis], formulation, self._settings(), control, previous
        )
        return self._keep_single(fit, X)

    def _keep_single(self, fit: KernelFit, X: Any) -> list[Warning]:
        self._keep_model(fit.model, X)
        self.n_iter_ = int(fit.records["iterations"][0])
        return self._keep_certificate(fit.records)

    def _keep_model(self, model: KernelModel, X: Any) -> None:
        """Show the model through scikit-learn's attributes, which are sparse if X is."""
        self._model = model
        self.shape_fit_ = X.shape if hasattr(X, "shape") else (len(X),)
        self.gamma_ = model.kernel.gamma
        self.support_ = narrowed(model.support)
        self.n_support_ = narrowed(model.n_support)
        self.intercept_ = model.intercept.copy()
        self.dual_coef_ = model.dual_coef.copy()
        self.support_vectors_ = model.vectors if model.kernel.reads_features else np.empty((0, 0))
        if model.kernel.reads_features and sparse.issparse(X):
            self.dual_coef_ = as_public_sparse(self.dual_coef_)
            self.support_vectors_ = as_public_sparse(self.support_vectors_)

    def _keep_certificate(self, records: Array, hard_margin: bool = False) -> list[Warning]:
        concerns = super()._keep_certificate(records, hard_margin)
        self.fit_status_ = int(bool(concerns))
        return concerns


def narrowed(counts: Array) -> Array:
    """int32, as in scikit-learn, wherever that holds the values."""
    return counts.astype(np.int32 if counts.max(initial=0) < 2**31 else np.int64)
