"""The one-vs-one layout, which is LIBSVM's.

Pairs (i, j) with i < j come in lexical order, and a positive decision means class i. With just two
classes it means class 1, as everywhere in scikit-learn. A support vector has one coefficient for
each other class, in a slot numbered by that class with its own skipped.
"""

from functools import lru_cache

import numpy as np

from widemargin._core import Array


@lru_cache(maxsize=4)
def class_pairs(n_classes: int) -> tuple[Array, Array]:
    """The positive and the negative class of each pair."""
    first, second = np.triu_indices(n_classes, 1)
    first.flags.writeable = second.flags.writeable = False
    return (second, first) if n_classes == 2 else (first, second)


def pair_index(own: Array, slot: Array, n_classes: int) -> Array:
    """The pair in which a vector of class `own` has the coefficient in `slot`."""
    other = slot + (slot >= own)
    low, high = np.minimum(own, other), np.maximum(own, other)
    return low * (2 * n_classes - low - 3) // 2 + high - 1


def slot_index(own: Array, other: Array) -> Array:
    return other - (other > own)
