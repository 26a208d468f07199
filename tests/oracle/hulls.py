"""Evidence against a claim that a linear NuSVC's optimum is w = 0.

The optimum is w = 0 just when the two classes' reduced convex hulls meet (Crisp and Burges, 2000).
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from .common import dense, row_weights
from .kernel import class_pairs


def least_hull_distance(model, X, y, sample_weight):
    """A lower bound on the distance of the closest pair's hulls, over a typical row's length."""
    X, weights = dense(X), row_weights(sample_weight, len(y))
    X = X - np.median(X[weights > 0], axis=0)
    lengths = np.linalg.norm(X[weights > 0], axis=1)
    if not lengths.any():
        return 0.0
    X /= np.median(lengths[lengths > 0])
    return min(
        distance(X[own > 0], signs[own > 0], own[own > 0] / (model.nu * own.sum() / 2))
        for signs, own in class_pairs(model, y, weights)
    )


def distance(X, signs, caps):
    """A linear program proposes a direction. Only the hulls' gap along it is trusted."""
    n, d = X.shape
    sides = np.column_stack([signs > 0, signs < 0]).astype(float)
    # Values near its tolerance can make the program cycle, so its columns are scaled alike.
    scales = np.maximum(np.abs(X).mean(axis=0), 1e-3)
    visible = (X * (np.abs(X) > 1e-6) / scales).round(6)
    found = linprog(  # over w, each side's level, and the rows' shortfalls from it
        np.r_[np.zeros(d), -1, -1, caps],
        A_ub=sparse.hstack([-signs[:, None] * visible, sides, -sparse.identity(n)]),
        b_ub=np.zeros(n),
        bounds=[(-scale, scale) for scale in scales] + [(None, None)] * 2 + [(0, None)] * n,
        options={"time_limit": 20},
    )
    assert found.status != 1, "the linear program ran out of time"
    if found.x is None or not found.x[:d].any():
        return 0.0
    w = found.x[:d] / scales
    heights = signs * (X @ w) / np.linalg.norm(w)
    return sum(lowest_point(heights[side > 0], caps[side > 0]) for side in sides.T)


def lowest_point(heights, caps):
    """The least mean of the heights, with no row's share above its cap."""
    order = np.argsort(heights)
    return heights[order] @ np.diff(np.minimum(np.cumsum(caps[order]), 1), prepend=0)
