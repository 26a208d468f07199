"""Class probabilities from the log-odds of binary problems."""

import numpy as np

from widemargin._core import Array
from widemargin._model.pairs import class_pairs

# Pairwise certainty is capped, as in LIBSVM, so that coupling has a single solution.
LEAST_PAIRWISE = 1e-7


def log_sigmoid(log_odds: Array) -> Array:
    return -np.logaddexp(0.0, -log_odds)


def binary_probabilities(log_odds: Array) -> Array:
    return np.exp(log_sigmoid(log_odds * [-1.0, 1.0]))


def normalize_rest(log_odds: Array, present: Array) -> Array:
    """Scale each class's probability against the rest so that they sum to one."""
    logs = np.where(present, log_sigmoid(log_odds), -np.inf)
    unscaled = np.exp(logs - logs.max(axis=1, keepdims=True))
    return unscaled / unscaled.sum(axis=1, keepdims=True)


def couple_pairs(log_odds: Array, present: Array) -> Array:
    """Minimise the sum of (r_ji p_i - r_ij p_j)^2 subject to sum(p) = 1.

    r_ij is the probability of class i against class j. This is the second method of Wu, Lin and
    Weng, "Probability estimates for multi-class classification by pairwise coupling" (2004).
    """
    n_rows, n_classes = len(log_odds), len(present)
    positive, negative = class_pairs(n_classes)
    wins = np.clip(np.exp(log_sigmoid(log_odds)), LEAST_PAIRWISE, 1 - LEAST_PAIRWISE)
    r = np.zeros((n_rows, n_classes, n_classes))
    r[:, positive, negative], r[:, negative, positive] = wins, 1 - wins
    if not present.all():
        r = r[:, present][:, :, present]

    diagonal = np.arange(r.shape[1])
    quadratic = -r * r.transpose(0, 2, 1)
    quadratic[:, diagonal, diagonal] = np.square(r).sum(axis=1)
    # At the optimum Qp is constant, and so is (Q + 11')p, whose matrix is positive definite.
    unscaled = np.linalg.solve(quadratic + 1.0, np.ones((n_rows, len(diagonal), 1)))[:, :, 0]
    probabilities = np.zeros((n_rows, n_classes))
    probabilities[:, present] = np.maximum(unscaled, 0.0)
    return probabilities / probabilities.sum(axis=1, keepdims=True)
