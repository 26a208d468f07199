"""The linear classifier."""

import math
from dataclasses import field
from typing import Any, Self

from scipy import sparse

from widemargin._core import Array, Control, LinearSettings
from widemargin._estimators.classifier import CLASSIFIER_ATTRIBUTES, MarginClassifier, margins
from widemargin._estimators.defaults import LinearClassifierParameters
from widemargin._estimators.inputs import as_public_sparse
from widemargin._estimators.linear import LinearEstimator, LinearSolverUser
from widemargin._estimators.parameters import Parameter, one_of, public
from widemargin._model import LinearModel
from widemargin._training.fit import Fit
from widemargin._training.linear.classification import fit_linear_classifier
from widemargin._training.linear.solve import LinearRows


class LinearClassification(LinearClassifierParameters, MarginClassifier, LinearSolverUser):
    """What `LinearSVC` and `NystroemSVC` share."""

    _parameters = LinearSolverUser._parameters | {
        "penalty": Parameter(one_of("l1", "l2"), 'The norm of w. "l1" makes w sparse.'),
        "loss": Parameter(
            one_of("hinge", "squared_hinge", "logistic"),
            '"logistic" is logistic regression, and brings its own ``predict_proba``.',
        ),
        "multi_class": Parameter(
            one_of("ovr", "crammer_singer"),
            '"crammer_singer" fits all classes in one problem, ignoring loss, penalty and dual.',
        ),
    }

    def _has_probabilities(self) -> bool:
        return self._calibrates() or (self.loss == "logistic" and self.multi_class == "ovr")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        jointly = self.multi_class == "crammer_singer"
        l1 = self.penalty == "l1" and not jointly
        if l1 and (self.loss == "hinge" or (self.dual != "auto" and self.dual)):
            conflict = f"penalty='l1', loss={self.loss!r} and dual={self.dual!r}"
        elif math.isinf(self.C) and (l1 or jointly or self.loss == "logistic"):
            conflict = "C=inf and penalty='l1', loss='logistic' or multi_class='crammer_singer'"
        else:
            return
        raise ValueError(
            f"Unsupported set of arguments: The combination of {conflict} is not supported."
        )

    def _settings(self) -> LinearSettings:
        if self.multi_class == "crammer_singer":
            return self._common_settings("crammer_singer", "auto")
        l1 = self.penalty == "l1"
        return self._common_settings(self.loss, False if l1 else self.dual, l1=l1)

    def _solve(
        self, data: LinearRows, y: Any, weights: Array, settings: LinearSettings, control: Control
    ) -> Fit[LinearModel]:
        classes, start = self._weigh_classes(y, weights), self._start(settings)
        return fit_linear_classifier(data, classes, float(self.C), settings, control, start)


@public
class LinearSVC(LinearClassification, LinearEstimator):
    """Linear support vector classification, each class against the rest.

    Minimises norm(w)^2 / 2 + C sum(loss(y f(x))), or with the L1 norm as the penalty.
    ``C=np.inf`` is the hard margin: it separates the classes, or raises ValueError if their convex
    hulls touch.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LinearSVC().fit(X, y)
    >>> model.coef_.shape  # each class against the rest
    (3, 4)
    >>> print(model.duality_gap_.max() <= model.tol)
    True
    """

    _attributes = CLASSIFIER_ATTRIBUTES | LinearEstimator._attributes

    penalty: str = field(default="l2", kw_only=False)
    loss: str = field(default="squared_hinge", kw_only=False)
    intercept_scaling: float = 1

    def sparsify(self) -> Self:
        """Store ``coef_`` as a sparse matrix, which saves memory after an L1 fit."""
        self.coef_ = as_public_sparse(self._fitted_model().coef)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array again."""
        if sparse.issparse(self._fitted_model().coef):
            self.coef_ = self.coef_.toarray()
        return self

    @property
    def margin_(self) -> Array:  # type: ignore[override]
        return margins(self._fitted_model().squared_norms())
