"""LIBSVM's probabilities for models without classes.

A regressor's are a Laplace distribution of its residuals (Lin and Weng, 2004). A one-class model's
come from ten marks that bin its decision values by density (Que and Lin, 2022).
"""

import numpy as np

from widemargin._core import Array

N_MARKS = 10


def laplace_scale(residuals: Array) -> Array:
    """The mean size of the residuals within five standard deviations."""
    sizes = np.abs(residuals)
    return sizes[sizes <= 5 * np.sqrt(2) * sizes.mean()].mean(keepdims=True)


def density_marks(decisions: Array) -> Array | None:
    """Midpoints between the quintiles of the outliers, zero, and those of the inliers."""
    ordered, half = np.sort(decisions), N_MARKS // 2
    outliers, inliers = ordered[ordered < 0], ordered[ordered >= 0]
    if min(len(outliers), len(inliers)) < half:
        return None  # too few rows to tell
    steps = np.arange(half)
    below = outliers[steps * len(outliers) // half]
    above = inliers[(steps + 1) * len(inliers) // half - 1]
    ends = np.concatenate([below, [0.0], above])
    return (ends[:-1] + ends[1:]) / 2


def inlier_probabilities(decisions: Array, marks: Array) -> Array:
    return np.clip(np.searchsorted(marks, decisions, side="right") / N_MARKS, 0.001, 0.999)
