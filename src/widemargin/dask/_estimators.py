"""The local estimators, extended to Dask's collections.

Dask is imported only when one of those is passed, so a fitted model works without it.
"""

import math
from abc import abstractmethod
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
from widemargin._estimators.inputs import read_seed
from widemargin._estimators.linear_svr import LOSSES
from widemargin._model import Kernel
from widemargin._training.kernel.space import FeatureSpace, gamma_for_variance
from widemargin._training.linear.classification import AgainstRest, problem_name

if TYPE_CHECKING:
    from widemargin.dask._survey import Survey


def _is_lazy(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


class _OnBlocks(Estimator):
    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        if not _is_lazy(X):
            return super()._fit(X, y, sample_weight, control)  # type: ignore[safe-super]
        from widemargin.dask._collections import hold_parts
        from widemargin.dask._runner import current_runner
        from widemargin.dask._survey import Survey

        self._refuse_local_options()
        runner = current_runner(self.n_jobs)
        survey = Survey(
            runner, hold_parts(runner, X, y, sample_weight), classify=is_classifier(self)
        )
        validate_data(self, survey.header, reset=True, skip_check_array=True)
        return self._fit_blocks(survey, control)

    @abstractmethod
    def _fit_blocks(self, survey: "Survey", control: Control) -> list[Warning]: ...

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

    def _refuse_local_options(self) -> None:
        given = self.get_params()
        local_only = {
            "C=inf": math.isinf(given["C"]),
            "penalty='l1'": given.get("penalty") == "l1",
            "multi_class='crammer_singer'": given.get("multi_class") == "crammer_singer",
            "probability=True": is_classifier(self) and self._calibrates(),
            "keep_duals=True": given.get("keep_duals"),
            "kernel='precomputed'": given.get("kernel") == "precomputed",
            "a callable kernel": callable(given.get("kernel")),
        }
        for option, chosen in local_only.items():
            if chosen:
                raise ValueError(
                    f"{type(self).__name__} cannot fit a Dask collection with {option}. "
                    "That works only on rows in one process."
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

    def _fit_blocks(self, survey: "Survey", control: Control) -> list[Warning]:
        from widemargin.dask._training import fit_classes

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

    def _fit_blocks(self, survey: "Survey", control: Control) -> list[Warning]:
        from widemargin.dask._training import fit_regression

        settings = replace(self._settings(LOSSES[self.loss], self.dual), epsilon=self.epsilon)
        start = self._start(1, self.n_features_in_)
        fit, rounds = fit_regression(survey, float(self.C), settings, control, start)
        concerns = self._keep_fit(fit)
        self.coef_, self._work["rounds"] = self.coef_[0], rounds
        return concerns


class NystroemSVC(_ClassifierOnBlocks, local.NystroemSVC):
    """``widemargin.NystroemSVC`` that also fits and predicts Dask arrays and frames.

    It draws the same landmarks and sends them to the workers, which map their own rows and keep
    the features. For those it refuses what ``widemargin.dask.LinearSVC`` does, and callable and
    precomputed kernels.
    """

    __module__ = "widemargin.dask"
    _linear_class = LinearSVC

    def _fit_blocks(self, survey: "Survey", control: Control) -> list[Warning]:
        from widemargin.dask._features import draw_landmarks, entry_variance, fetch_rows, map_parts
        from widemargin.dask._survey import Survey

        survey.labels()  # checked before the features are paid for
        count = int(self.n_landmarks or self.n_components)
        landmarks = draw_landmarks(survey, count, read_seed(self.random_state))
        self._check_landmarks(landmarks)
        kernel = Kernel(str(self.kernel), coef0=float(self.coef0), degree=int(self.degree))
        gamma = self.gamma
        if gamma == "scale":
            gamma = gamma_for_variance(entry_variance(survey), self.n_features_in_)
        origin_matters = self.penalize_intercept or not self.fit_intercept
        rows, weights = fetch_rows(survey, landmarks), np.ones(len(landmarks))
        space = FeatureSpace(rows, weights, kernel, gamma, self.precision, control, origin_matters)
        eigen_map = self._map_onto(space, np.arange(len(landmarks)), control)

        parts = map_parts(survey, *eigen_map.for_solver(survey.n_rows, self.tol))
        survey.parts.clear()  # so that Dask may drop the rows
        linear = self._linear_to_fit()
        assert isinstance(linear, LinearSVC)
        linear.n_features_in_ = eigen_map.rank
        concerns = linear._fit_blocks(Survey(survey.runner, parts, classify=True), control)
        self._keep_linear(linear, eigen_map)
        self._model = replace(self._fitted_model(), support=landmarks)
        return self._as_own(concerns)
