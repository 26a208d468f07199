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
from widemargin._model.pairs import pair_index
from widemargin._model.rows import count_rows, take_rows
from widemargin._model.sequence.kernel import SEQUENCE_KERNELS

_MOST_VALUES = 1 << 24  # of all models' decisions, for as many rows as were trained on


def pays_off(model: KernelModel, n_models: int, X: Any) -> bool:
    """Whether scoring jointly is faster than one model at a time, and takes little memory."""
    if n_models == 1 or model.kernel.name in ("linear", "precomputed", *SEQUENCE_KERNELS):
        return False
    return n_models * len(model.intercept) * count_rows(X) <= _MOST_VALUES


def decide_jointly(
    models: Sequence[KernelModel], training: Any, X: Any, n_jobs: int | None
) -> Array:
    """Each model's decision values on X. Its vectors are taken from `training`, not from it."""
    first, n_rows = models[0], count_rows(training)
    n_classes = len(first.n_support) if len(first.n_support) > 2 else 1
    table, classes = np.zeros((len(models), len(first.dual_coef), n_rows)), np.full(n_rows, -1)
    for own, model in zip(table, models, strict=True):
        own[:, model.support] = model.dual_coef
        classes[model.support] = (
            np.arange(n_classes).repeat(model.n_support) if n_classes > 1 else 0
        )
    coef = table.reshape(-1, n_rows)

    def sums_over(own_class: int) -> Array:
        support = (classes == own_class).nonzero()[0]
        stacked = replace(
            first,
            vectors=take_rows(training, support),
            support=support,
            n_support=np.array([len(support)]),
            dual_coef=coef.take(support, axis=1),
            intercept=np.zeros(len(coef)),
            coef=None,
        )
        return stacked.decide(X, n_jobs).T.reshape(*table.shape[:2], -1)

    if n_classes == 1:
        values = sums_over(0)
    else:
        values = np.zeros((len(models), len(first.intercept), count_rows(X)))
        for own_class in range(n_classes):
            pairs = pair_index(np.array(own_class), np.arange(n_classes - 1), n_classes)
            values[:, pairs] += sums_over(own_class)
    values += np.array([model.intercept for model in models])[:, :, np.newaxis]
    for own, model in zip(values, models, strict=True):
        if model.coef is not None:
            own[:] = model.decide(X, n_jobs).T
    return np.ascontiguousarray(values.transpose(0, 2, 1))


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
