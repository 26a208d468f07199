"""Predictions and scores, block by block."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin._core import Array
from widemargin._estimators.inputs import read_targets, read_weights
from widemargin.dask._collections import hold_parts, map_rows
from widemargin.dask._dataset import check_aligned, in_block
from widemargin.dask._runner import Call, current_runner


def predict_lazily(estimator: Any, method: str, X: Any) -> Any:
    model = _for_tasks(estimator, X)
    unnamed = copy.copy(model)
    unnamed._forget("feature_names_in_")
    example = getattr(unnamed, method)(np.zeros((1, model.n_features_in_)))
    return map_rows(partial(_predict, method), model, X, example)


def score(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """Accuracy, or R^2."""
    runner = current_runner(None)
    model = runner.keep(_for_tasks(estimator, X))
    parts = hold_parts(runner, X, y, sample_weight)
    calls = [Call((*part, number, model)) for number, part in enumerate(parts)]
    weights, errors, means, scatters = np.transpose(runner.fetch(runner.run(_score_block, calls)))
    if not weights.any():
        raise ValueError("There are no rows of any weight to score.")
    if is_classifier(estimator):
        return float(1 - errors.sum() / weights.sum())
    scatter = scatters.sum() + weights @ (means - np.average(means, weights=weights)) ** 2
    return float(1 - errors.sum() / scatter if scatter else not errors.any())


def _for_tasks(estimator: Any, X: Any) -> Any:
    """A copy that later fits leave alone. Each task has one of its worker's threads."""
    check_is_fitted(estimator)
    if getattr(X, "ndim", None) == 2 and not np.isnan(X.shape[1]):
        header = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        validate_data(estimator, header, reset=False, skip_check_array=True)
    return copy.copy(estimator).set_params(n_jobs=1)


def _predict(method: str, X: Any, number: int, model: Any, empty: Array) -> Array:
    with in_block(number):
        return getattr(model, method)(X) if X.shape[0] else empty


def _score_block(X: Any, y: Any, sample_weight: Any, number: int, model: Any) -> tuple[float, ...]:
    """The weight of a block, its weighted error, and the mean and scatter of its targets."""
    with in_block(number):
        check_aligned(X, y, sample_weight)
        weights = read_weights(sample_weight, X.shape[0], partial=True)
        if not weights.any():
            return 0, 0, 0, 0
        predicted = model.predict(X)
        if is_classifier(model):
            return weights.sum(), weights @ (predicted != column_or_1d(y)), 0, 0
        y = read_targets(y, len(weights))
    mean = np.average(y, weights=weights)
    return weights.sum(), weights @ (y - predicted) ** 2, mean, weights @ (y - mean) ** 2
