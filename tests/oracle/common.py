"""What the kernel and linear oracles share."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

# The error of a float64 sum, as a fraction of the sum of its terms' sizes.
CANCELLATION = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Certificate:
    primal: float
    dual: float
    decisions: np.ndarray  # of every training row
    violation: float = 0.0  # of the KKT conditions, in the units of a kernel model's tol
    exact: bool = True  # False if the primal has a variable that the model does not publish
    decision_error: float = 0.0  # what float64 itself leaves unknown of a decision value
    primal_error: float = 0.0  # and of the primal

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


def with_errors(certificate, term_sizes, slopes):
    """Adds float64's errors, from the size of each decision's terms and each loss's slope."""
    errors = CANCELLATION * term_sizes
    primal_error = np.where(np.isinf(slopes), 0, slopes) @ errors
    return replace(certificate, decision_error=errors.max(), primal_error=primal_error)


def hard_margin_primal(norm2, margins):
    """norm(w)^2 / 2 once the nearest row is put on the margin."""
    return norm2 / 2 / margins.min() ** 2 if margins.min() > 0 else np.inf
