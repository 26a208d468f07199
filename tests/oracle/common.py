"""What the kernel and linear oracles share."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Certificate:
    primal: float
    dual: float
    decisions: np.ndarray  # of every training row
    violation: float = 0.0  # of the KKT conditions, in the units of a kernel model's tol
    exact: bool = True  # False if the primal has a variable that the model does not publish

    @property
    def gap(self):
        return 0.0 if self.primal == self.dual else (self.primal - self.dual) / abs(self.primal)


def dense(array):
    return np.asarray(array.toarray() if sparse.issparse(array) else array, dtype=np.float64)


def row_weights(sample_weight, n_rows):
    return np.ones(n_rows) if sample_weight is None else dense(sample_weight)


def class_weights(model, y, weights):
    """Each row's class number, and each class's factor on C."""
    classes, numbers = np.unique(y, return_inverse=True)
    if model.class_weight == "balanced":
        return numbers, weights.sum() / (len(classes) * np.bincount(numbers, weights))
    return numbers, np.array([(model.class_weight or {}).get(label, 1.0) for label in classes])


def box(C, weights):
    """C times the weights, where a weight of zero beats an infinite C."""
    return np.where(weights > 0, C, 0.0) * weights


def hard_margin_primal(norm2, margins):
    """norm(w)^2 / 2 once the nearest row is put on the margin."""
    return norm2 / 2 / margins.min() ** 2 if margins.min() > 0 else np.inf
