"""Kernel logistic regression."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from widemargin._core import Control
from widemargin._estimators.base import Stage
from widemargin._estimators.classifier import CLASSIFIER_ATTRIBUTES, MarginClassifier, margins
from widemargin._estimators.inputs import read_labels, read_weights
from widemargin._estimators.kernel import KernelChoice, KernelEstimator
from widemargin._estimators.parameters import POSITIVE, Parameter, integer, public
from widemargin._model.rows import count_rows
from widemargin._training.linear.classification import check_class_count
from widemargin._training.logistic.cache import KernelCache
from widemargin._training.logistic.classes import fit_logistic
from widemargin._training.logistic.solve import LogisticSettings


@public
class KernelLogisticRegression(MarginClassifier, KernelEstimator):
    """Logistic regression with a kernel, each class against the rest.

    Minimises norm(w)^2 / 2 + C sum(log(1 + exp(-y f(x)))) exactly, with a free intercept. It needs
    only ``cache_size`` for kernel values, but nearly every row becomes a support vector.
    """

    _parameters: ClassVar[dict[str, Parameter]] = KernelEstimator._parameters | {
        "C": Parameter(POSITIVE, "The weight of the loss against norm(w)^2 / 2."),
        "tol": Parameter(POSITIVE, "The relative duality gap to stop at."),
        "max_iter": Parameter(integer(-1), "Blocks of rows for each problem. -1 sets no limit."),
    }
    _attributes: ClassVar[dict[str, str]] = {
        **CLASSIFIER_ATTRIBUTES,
        **KernelEstimator._attributes,
        "dual_coef_, intercept_": "For each problem, a row of their coefficients, and a constant.",
        "n_iter_": "The blocks of rows that each problem took.",
    }

    probability = False  # it needs no calibration

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-5,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: int = False,
        max_iter: int = -1,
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
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.warm_start = warm_start
        self.precision = precision

    def _has_probabilities(self) -> bool:
        return True

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        return self._stage(X, y, sample_weight, control)(control)

    def _stage(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Stage:
        X = self._read_training(X)
        labels = read_labels(y, count_rows(X))
        check_class_count(len(labels.classes), len(labels.codes))
        weights = read_weights(sample_weight, len(labels.codes))
        class_weights, _ = self._keep_classes(labels, weights)
        space = self._space(X, weights, False, control)
        rows = np.flatnonzero(weights)
        float64 = space.source.starts_float64()
        cache = KernelCache(space.source, rows, self.cache_size * 2**20, float64)
        settings = LogisticSettings(self.tol, self.max_iter, space.convex, self.precision == "auto")

        def finish(control: Control) -> list[Warning]:
            costs, previous = float(self.C) * weights, self._model if self.warm_start else None
            fit = fit_logistic(
                space, cache, labels, costs, class_weights, settings, control, previous
            )
            self._keep_model(fit.model, X)
            self._sigmoids = np.outer([1.0, 0.0], np.ones(len(fit.records)))
            self.n_iter_ = fit.records["iterations"].copy()
            self.margin_ = margins(fit.records["norm2"])
            return self._keep_certificate(fit.records)

        return finish
