"""The local estimators, extended to Dask's collections.

Dask is imported only when one of those is passed, so a fitted model works without it.
"""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from widemargin import _estimators as local
from widemargin._core import Control
from widemargin._estimators.base import Estimator
from widemargin._estimators.classifier import class_concerns
from widemargin._estimators.linear_svr import LOSSES
from widemargin._training.linear.classification import AgainstRest, problem_name

if TYPE_CHECKING:
    from widemargin.dask._survey import Survey


def _is_lazy(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


class _OnBlocks(Estimator):
    def predict(self, X: Any) -> Any:
        """As the local estimator's. For a Dask array or frame it is a lazy Dask array."""
        return self._by_block("predict", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """As the local estimator's. Blocks are scored on their workers."""
        if not _is_lazy(X):
            return super().score(X, y, sample_weight)
        from widemargin.dask._prediction import score

        return score(self, X, y, sample_weight)

    def _by_block(self, method: str, X: Any) -> Any:
        if not _is_lazy(X):
            return getattr(super(), method)(X)
        from widemargin.dask._prediction import predict_lazily

        return predict_lazily(self, method, X)

    def _survey(self, X: Any, y: Any, sample_weight: Any) -> "Survey":
        from widemargin.dask._runner import current_runner
        from widemargin.dask._survey import Survey

        self._refuse_local_options()
        runner = current_runner(self.n_jobs)
        survey = Survey(runner, X, y, sample_weight, classify=is_classifier(self))
        validate_data(self, survey.header, reset=True, skip_check_array=True)
        return survey

    def _refuse_local_options(self) -> None:
        given = self.get_params()
        needs_all_rows = {
            "C=inf": math.isinf(given["C"]),
            "penalty='l1'": given.get("penalty") == "l1",
            "multi_class='crammer_singer'": given.get("multi_class") == "crammer_singer",
            "probability=True": is_classifier(self) and self._calibrates(),
            "keep_duals=True": given.get("keep_duals"),
        }
        for option, chosen in needs_all_rows.items():
            if chosen:
                raise ValueError(
                    f"{type(self).__name__} cannot fit a Dask collection with {option}, "
                    "which needs all the rows in one process."
                )


class _ClassifierOnBlocks(_OnBlocks):
    def decision_function(self, X: Any) -> Any:
        """As the local estimator's, but lazy for a Dask array or frame."""
        return self._by_block("decision_function", X)

    def signed_distance(self, X: Any) -> Any:
        """As the local estimator's, but lazy for a Dask array or frame."""
        return self._by_block("signed_distance", X)

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: Any) -> Any:
        """As the local estimator's, but lazy for a Dask array or frame."""
        return self._by_block("predict_proba", X)


class LinearSVC(_ClassifierOnBlocks, local.LinearSVC):
    """``widemargin.LinearSVC`` that also fits and predicts Dask arrays and frames.

    It solves the same problem to the same duality gap, while the rows stay on their workers.
    For those it refuses ``C=np.inf``, the L1 penalty, Crammer-Singer, ``probability`` and
    ``keep_duals``. ``n_jobs`` counts the threads of each worker.
    """

    __module__ = "widemargin.dask"

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        if not _is_lazy(X):
            return super()._fit(X, y, sample_weight, control)
        from widemargin.dask._training import fit_classes

        survey = self._survey(X, y, sample_weight)
        labels, weights = survey.labels()
        class_weights, _ = self._keep_classes(labels, weights)
        problems = AgainstRest(labels.totals(weights), class_weights, float(self.C))
        n_outputs, settings = len(problems.present), self._problem_settings()
        start = self._start(n_outputs, self.n_features_in_)
        fit, rounds = fit_classes(survey, labels.classes, problems, settings, control, start)
        if settings.loss == "logistic":
            self._sigmoids = np.array([np.ones(n_outputs), np.zeros(n_outputs)])
        concerns = self._keep_fit(fit)
        self._work["rounds"] = rounds
        return concerns + class_concerns(fit.records, partial(problem_name, labels), None)


class LinearSVR(_OnBlocks, local.LinearSVR):
    """``widemargin.LinearSVR`` that also fits and predicts Dask arrays and frames.

    It solves the same problem to the same duality gap, while the rows stay on their workers.
    For those it refuses ``keep_duals``. ``n_jobs`` counts the threads of each worker.
    """

    __module__ = "widemargin.dask"

    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        if not _is_lazy(X):
            return super()._fit(X, y, sample_weight, control)
        from widemargin.dask._training import fit_regression

        survey = self._survey(X, y, sample_weight)
        settings = replace(self._settings(LOSSES[self.loss], self.dual), epsilon=self.epsilon)
        start = self._start(1, self.n_features_in_)
        fit, rounds = fit_regression(survey, float(self.C), settings, control, start)
        concerns = self._keep_fit(fit)
        self.coef_, self._work["rounds"] = self.coef_[0], rounds
        return concerns
