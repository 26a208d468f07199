"""The linear classifier."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, LinearSettings
from widemargin._estimators.classifier import (
    CLASSIFIER_ATTRIBUTES,
    MarginClassifier,
    class_concerns,
    margins,
)
from widemargin._estimators.inputs import as_public_sparse, read_labels, read_rows, read_weights
from widemargin._estimators.linear import LinearEstimator
from widemargin._estimators.parameters import Parameter, one_of, public
from widemargin._training.calibration import N_FOLDS
from widemargin._training.linear.classification import check_class_count, fit_classes, problem_name
from widemargin._training.linear.tasks import LinearStart


@public
class LinearSVC(MarginClassifier, LinearEstimator):
    """Linear support vector classification, each class against the rest.

    Minimises norm(w)^2 / 2 + C sum(loss(y f(x))), or with the L1 norm as the penalty.
    ``C=np.inf`` is the hard margin: it separates the classes, or raises ValueError if their convex
    hulls touch.
    """

    _parameters: ClassVar[dict[str, Parameter]] = LinearEstimator._parameters | {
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
    _attributes: ClassVar[dict[str, str]] = CLASSIFIER_ATTRIBUTES | LinearEstimator._attributes

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        probability: bool = False,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        penalize_intercept: bool = False,
        keep_duals: bool = False,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.probability = probability
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.penalize_intercept = penalize_intercept
        self.keep_duals = keep_duals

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

    def _problem_settings(self) -> LinearSettings:
        if self.multi_class == "crammer_singer":
            return self._settings("crammer_singer", "auto")
        l1 = self.penalty == "l1"
        return replace(self._settings(self.loss, False if l1 else self.dual), l1=l1)

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        X = read_rows(self, X, reset=True)
        labels = read_labels(y, X.shape[0])
        check_class_count(len(labels.classes), X.shape[0])
        weights = read_weights(sample_weight, X.shape[0])
        settings = self._problem_settings()  # takes its seed first, with or without folds
        class_weights, calibration = self._keep_classes(labels, weights)
        data = self._prepare(X, weights, settings, control)
        n_outputs = len(labels.classes) if len(labels.classes) > 2 else 1
        start = self._start(n_outputs, X.shape[1])

        shares = control.split([1] if calibration is None else [N_FOLDS] + [1] * N_FOLDS)
        train = partial(fit_classes, data, labels, class_weights=class_weights, C=float(self.C))
        full = train(weights, settings=settings, control=next(shares), start=start)
        if calibration is not None:
            settings, start = replace(settings, keep_duals=False), LinearStart(full.model)
            folds = [
                train(own, settings=settings, control=share, start=start)
                for own, share in zip(calibration.weightings(weights), shares, strict=True)
            ]
            models = [fit.model for fit in (full, *folds)]
            self._sigmoids = calibration.rest_sigmoids(models, data.X, control.threads)
        elif settings.loss == "logistic":
            self._sigmoids = np.array([np.ones(n_outputs), np.zeros(n_outputs)])

        concerns = self._keep_fit(full, hard_margin=math.isinf(self.C))
        return concerns + class_concerns(full.records, partial(problem_name, labels), calibration)
