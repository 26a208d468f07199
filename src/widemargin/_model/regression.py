"""A regressor's predictions, from its decision values."""

import numpy as np

from widemargin._core import Array


def as_predictions(values: Array, quantiles: Array | None) -> Array:
    """One output as a vector, several targets as they are, and a list of quantiles uncrossed.

    Sorting each row's quantiles never takes them farther from the true ones: Chernozhukov,
    Fernandez-Val and Galichon, "Quantile and probability curves without crossing", 2010.
    """
    if quantiles is not None:
        return np.sort(values, axis=1).take(quantiles.argsort().argsort(), axis=1)
    return values[:, 0] if values.shape[1] == 1 else values
