"""Starting points within the bounds, made from a guess at the coefficients."""

import numpy as np

from widemargin._core import Array
from widemargin._training.kernel.batch import Batch


def balanced(batch: Batch, guess: Array, lower: Array, upper: Array) -> Array:
    """The guess within its bounds, with each task's heavier side shrunk to make the sum zero.

    Free variables give way first, since each one taken off its bound costs a pair update.
    """
    start = guess.clip(lower, upper)
    for movable in ((lower < start) & (start < upper), True):
        above, below = batch.side_sums(start)
        excess = np.where(np.abs(above - below) > 1e-13 * above, above - below, 0.0)
        if not excess.any():
            break
        giving = movable & (start * batch.expand(np.sign(excess)) > 0)
        held = batch.sums(np.abs(start) * giving)
        kept = _ratio(np.maximum(held - np.abs(excess), 0.0), held)
        start = np.where(giving, start * batch.expand(kept), start)
    return start


def scaled(batch: Batch, guess: Array | None, limits: Array, totals: Array) -> Array:
    """The guess's positive part, scaled to each task's total and then cut off at the limits."""
    if guess is None:
        return np.zeros(len(limits))
    start = np.where(limits > 0, np.maximum(guess, 0.0), 0.0)
    start *= batch.expand(_ratio(totals, batch.sums(start)))
    return np.where(start >= limits * (1 - 1e-14), limits, start)


def _ratio(wanted: Array, actual: Array) -> Array:
    """wanted / actual, but 1 where they differ only by rounding, so that bounds stay reached."""
    differs = (np.abs(wanted - actual) > 1e-13 * actual) & (actual > 0)
    return np.divide(wanted, actual, out=np.ones(len(actual)), where=differs)
