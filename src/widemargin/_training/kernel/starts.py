"""Feasible starting points, from nothing or from a guess."""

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


def filled(batch: Batch, guess: Array | None, room: Array, totals: Array) -> Array:
    """Values between 0 and `room` that sum to each task's total, near a multiple of the guess."""
    if guess is None:
        start = np.zeros(len(room))
    else:
        start = np.where(room > 0, np.maximum(guess, 0.0), 0.0)
        start *= batch.expand(_ratio(totals, batch.sums(start)))
        start = np.where(start >= room * (1 - 1e-14), room, start)
    for task, lacking in enumerate((totals - batch.sums(start)).tolist()):
        if lacking > 1e-13 * totals[task]:
            entries = batch.entries(task)
            _pour(start[entries], room[entries], lacking)
    return start


def _pour(start: Array, room: Array, amount: float) -> None:
    """Fill the first entries to their bounds: every non-zero start costs a kernel row."""
    held = (room - start).cumsum()
    n_full = int(held.searchsorted(amount * (1 + 1e-14), side="right"))
    left = amount - held[n_full - 1] if n_full else amount
    start[:n_full] = room[:n_full]
    if n_full < len(start) and left > 1e-14 * amount:
        start[n_full] += left


def _ratio(wanted: Array, actual: Array) -> Array:
    """wanted / actual, but 1 where they differ only by rounding, so that bounds stay reached."""
    differs = (np.abs(wanted - actual) > 1e-13 * actual) & (actual > 0)
    return np.divide(wanted, actual, out=np.ones(len(actual)), where=differs)
