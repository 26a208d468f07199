"""Predicting with all the models of a path at once, for they share most support vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin._core import Array
from widemargin._model import Kernel, KernelModel
from widemargin._model.rows import count_rows, take_rows

_MOST_VALUES = 1 << 24
_FEW_SUMS = 6


@dataclass(frozen=True, eq=False)
class _Answers:
    """Stands in for a kernel model that will be asked about one known set of rows."""

    kernel: Kernel
    values: Array

    def decide(
        self, X: Any, n_jobs: int | None, finish: Callable[[Array], Array] | None = None
    ) -> Array:
        return self.values.copy() if finish is None else finish(self.values.copy())

    predict_classes = decide


def pays_off(model: KernelModel, n_models: int, X: Any) -> bool:
    """Every sum then meets every support vector, which must cost less than the kernel does."""
    name, n_sums = model.kernel.name, len(model.intercept)
    if n_models == 1 or name in ("linear", "precomputed"):
        return False
    cheap = name == "callable" or n_sums <= max(_FEW_SUMS, X.size / X.shape[0] / 4)
    return cheap and n_models * n_sums * count_rows(X) <= _MOST_VALUES


def detach(estimator: Any) -> KernelModel:
    """Take the model out of an estimator, and free its copy of the support vectors."""
    model = replace(estimator._model, vectors=None)
    estimator._model = model
    estimator.support_vectors_ = None
    return model


def answer(models: Sequence[KernelModel], training: Any, X: Any, n_jobs: int | None) -> list[Any]:
    """A stand-in for each detached model of the training rows, with its decisions on X."""
    answers: list[Any] = [None] * len(models)
    for float64 in {model.float64 for model in models}:
        chosen = [index for index, model in enumerate(models) if model.float64 == float64]
        joint = _stack([models[index] for index in chosen], training)
        values = np.split(joint.decide(X, n_jobs), len(chosen), axis=1)
        for index, own in zip(chosen, values, strict=True):
            answers[index] = _Answers(joint.kernel, own)
    return answers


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
