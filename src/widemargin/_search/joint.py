"""Scoring all the models of a path together, because they share most of their support vectors.

One pass over the kernel gives every model's decision values. scikit-learn's scorers then get those
in place of X, with an estimator that does what is left: voting, or turning them into probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from widemargin._core import Array, Control
from widemargin._model import Classifier, DecisionFunction, KernelModel
from widemargin._model.rows import count_rows, take_rows
from widemargin._model.sequence.kernel import SEQUENCE_KERNELS

_MOST_VALUES = 1 << 24  # in the table of all models' coefficients
_FEW_OUTPUTS = 6  # multiplying a kernel value into this many sums costs less than computing it


def pays_off(model: KernelModel, n_models: int, X: Any) -> bool:
    """Whether scoring jointly is faster than one model at a time.

    It computes each kernel value once, but every output then sums over all models' vectors.
    """
    name, n_outputs = model.kernel.name, len(model.intercept)
    if n_models == 1 or name in ("linear", "precomputed", *SEQUENCE_KERNELS):
        return False
    cheap = name == "callable" or n_outputs <= max(_FEW_OUTPUTS, X.size / X.shape[0] / 4)
    return cheap and n_models * n_outputs * count_rows(X) <= _MOST_VALUES


def decide_jointly(
    models: Sequence[KernelModel], training: Any, X: Any, n_jobs: int | None
) -> dict[int, Array]:
    """Each model's decision values on X. Its vectors are taken from `training`, not from it."""
    values = _stack(models, training).decide(X, n_jobs)
    return dict(enumerate(np.split(values, len(models), axis=1)))


def _stack(models: Sequence[KernelModel], training: Any) -> KernelModel:
    table: Array = np.zeros((len(models), len(models[0].intercept), count_rows(training)))
    for own, model in zip(table, models, strict=True):
        plain = len(model.n_support) <= 2
        own[:, model.support] = model.dual_coef if plain else model.coefficients().toarray()
    table = table.reshape(-1, table.shape[2])
    support = np.flatnonzero(table.any(axis=0))
    return replace(
        models[0],
        vectors=take_rows(training, support),
        support=support,
        n_support=np.array([len(support)]),
        dual_coef=table.take(support, axis=1),
        intercept=np.concatenate([model.intercept for model in models]),
    )


@dataclass(eq=False)
class _Identity(DecisionFunction):
    intercept: Array

    def _evaluate(self, X: Array, control: Control | None) -> Array:
        return X.copy()


class DecisionRegressor(RegressorMixin, BaseEstimator):
    """A regressor whose input is its decision values."""

    def predict(self, X: Array) -> Array:
        return X[:, 0].copy()


class DecisionClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its decision values. `like` has its settings."""

    def __init__(self, classifier: Classifier, like: Any) -> None:
        self.classifier = replace(classifier, function=_Identity(classifier.function.intercept))
        self.like, self.classes_ = like, classifier.classes

    def predict(self, X: Array) -> Array:
        return self.classifier.predict(X, 1, self.like._breaks_ties())

    def decision_function(self, X: Array) -> Array:
        return self.classifier.decision_function(X, 1, self.like.decision_function_shape == "ovr")

    @available_if(lambda self: self.classifier.sigmoids is not None)
    def predict_proba(self, X: Array) -> Array:
        return self.classifier.predict_proba(X, 1)
