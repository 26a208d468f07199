"""The local estimators, extended to Dask's collections.

Dask is imported only when one of those is passed, so a fitted model works without it.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from widemargin import _estimators as local
from widemargin._core import Control
from widemargin._estimators.inputs import read_seed
from widemargin._estimators.linear import LinearSolverUser
from widemargin._training.eigen import EigenMap
from widemargin._training.fit import Fit
from widemargin._training.kernel.gamma import gamma_for_spread
from widemargin._training.kernel.space import FeatureSpace

if TYPE_CHECKING:
    from widemargin.dask._dataset import Dataset


def _is_lazy(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


class _OnBlocks(LinearSolverUser):
    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[Any]:
        if not _is_lazy(X):
            return super()._train(X, y, sample_weight, control)  # type: ignore[safe-super]
        from widemargin.dask._collections import hold_parts
        from widemargin.dask._dataset import Dataset
        from widemargin.dask._runner import current_runner

        self._refuse_local_options()
        runner = current_runner(self.n_jobs)
        dataset = Dataset(
            runner, hold_parts(runner, X, y, sample_weight), classify=is_classifier(self)
        )
        validate_data(self, dataset.header, reset=True, skip_check_array=True)
        return self._train_blocks(dataset, control)

    def _train_blocks(self, dataset: "Dataset", control: Control) -> Fit[Any]:
        from widemargin.dask._rows import ClusterRows

        settings = replace(self._settings(), keep_duals=False)  # alphas stay on the workers
        y, weights = dataset.stand_in_targets()
        rows = ClusterRows(dataset, y, centered=settings.free_intercept)
        return replace(self._solve(rows, y, weights, settings, control), rounds=rows.rounds)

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
            "a list of quantiles": np.ndim(given.get("quantile")) > 0,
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

    Examples
    --------
    >>> import dask.array as da
    >>> from widemargin.dask import LinearSVC
    >>> X = da.random.default_rng(0).normal(size=(2000, 2), chunks=(500, 2))
    >>> LinearSVC().fit(X, X[:, 0] > 0).predict([[-1, 0], [1, 0]])
    array([False,  True])
    """

    __module__ = "widemargin.dask"


class LinearSVR(_OnBlocks, local.LinearSVR):
    """``widemargin.LinearSVR`` that also fits and predicts Dask arrays and frames.

    It solves the same problem to the same duality gap, while the rows stay on their workers.
    For those it refuses ``keep_duals``. ``n_jobs`` counts the threads of each worker.

    Examples
    --------
    >>> import dask.array as da
    >>> from widemargin.dask import LinearSVR
    >>> X = da.random.default_rng(0).normal(size=(2000, 2), chunks=(500, 2))
    >>> LinearSVR().fit(X, 2 * X[:, 0] + X[:, 1]).coef_.round(1)
    array([2., 1.])
    """

    __module__ = "widemargin.dask"


class NystroemSVC(_ClassifierOnBlocks, local.NystroemSVC):
    """``widemargin.NystroemSVC`` that also fits and predicts Dask arrays and frames.

    It draws the same landmarks and sends them to the workers, which map their own rows and keep
    the features. For those it refuses what ``widemargin.dask.LinearSVC`` does, and callable and
    precomputed kernels.

    Examples
    --------
    >>> import dask.array as da
    >>> from widemargin.dask import NystroemSVC
    >>> X = da.random.default_rng(0).normal(size=(2000, 2), chunks=(500, 2))
    >>> model = NystroemSVC(n_components=30).fit(X, (X**2).sum(axis=1) < 1)
    >>> model.predict([[0, 0], [1, 1]])
    array([ True, False])
    """

    __module__ = "widemargin.dask"

    def _train_blocks(self, dataset: "Dataset", control: Control) -> Fit[Any]:
        from widemargin.dask._dataset import Dataset
        from widemargin.dask._features import draw_landmarks, entry_spread, fetch_rows, map_parts

        dataset.stand_in_targets()  # checks y, before the costly features are made
        count = int(self.n_landmarks or self.n_components)
        landmarks = draw_landmarks(dataset, count, read_seed(self.random_state))
        gamma = self.gamma
        if gamma == "scale" or self._kernel().traits.non_negative:  # which checks every row
            spread = entry_spread(dataset, self._kernel())
            gamma = gamma_for_spread(spread, self.n_features_in_)
        rows, weights = fetch_rows(dataset, landmarks), np.ones(len(landmarks))
        space = FeatureSpace(
            rows, weights, self._kernel(), gamma, self.precision, control, self._origin_matters
        )
        # Every worker thread maps its part of the rows about as fast as one thread does here.
        workers = set(dataset.runner.holders([part.X for part in dataset.parts]))
        n_rows = dataset.n_rows * control.threads // sum(worker.threads for worker in workers)
        stage, among = next(control.split([3, 1])), np.arange(len(landmarks))
        eigen_map = EigenMap.in_time(space, among, int(self.n_components), n_rows, stage)
        eigen_map = replace(eigen_map, support=landmarks[eigen_map.landmarks])

        parts = map_parts(dataset, *eigen_map.for_solver(dataset.n_rows, self.tol))
        dataset.parts.clear()  # so that Dask may drop the rows
        fit = super()._train_blocks(Dataset(dataset.runner, parts, classify=True), control)
        return eigen_map.compose(fit, self.tol)
