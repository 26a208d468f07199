"""What the kernel and linear oracles share."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar


@dataclass(frozen=True)
class Certificate:
    """What the oracle finds for one binary problem."""

    primal: float
    dual: float
    decisions: np.ndarray  # of every training row
    violation: float = 0.0  # of the KKT conditions, as a multiple of `unit`
    unit: float = 1.0  # the change of a decision value that a kernel model's tol is relative to
    constant_primal: float = np.inf  # that of the best model with w = 0, if the solver starts there
    decision_error: float = 0.0  # what the oracle's own rounding leaves unknown of a decision value
    objective_error: float = 0.0  # and of the primal and the dual

    @property
    def gap(self):
        if self.primal == self.dual or np.isinf(self.primal):
            return float(self.primal != self.dual)
        return (self.primal - self.dual) / abs(self.primal)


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


def regression_outputs(model, y):
    """The targets of each output, and the factors on errors above the prediction and below it."""
    quantile = getattr(model, "quantile", None)
    for targets in dense(y).reshape(len(y), -1).T:
        for q in np.atleast_1d(0.5 if quantile is None else quantile):
            yield targets, 2 * q, 2 * (1 - q)


def sum_error(term_sizes, dtype=np.float64):
    """The rounding error of a sum in that type, from the sum of its terms' sizes."""
    return 4 * float(np.finfo(dtype).eps) * np.asarray(term_sizes, np.float64)


def finite(slopes):
    return np.where(np.isinf(slopes), 0, slopes)


def least_over_constants(primal_of, low, high):
    """The least value of a convex function of the intercept."""
    options = {"xatol": 1e-6 * (high - low)}
    found = minimize_scalar(lambda t: primal_of(low + t), bounds=(0, high - low), options=options)
    return found.fun


def hard_margin_primal(norm2, margins):
    """norm(w)^2 / 2 once the nearest row is put on the margin."""
    return norm2 / 2 / margins.min() ** 2 if margins.min() > 0 else np.inf
