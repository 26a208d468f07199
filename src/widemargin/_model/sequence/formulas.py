"""The similarity of two words in each gapped k-mer kernel, in exact arithmetic.

Ghandi, Mohammad-Noori and Beer, "Robust k-mer frequency estimation using gapped k-mers" (2014). A
function of two words' mismatches is a convolution over all words, whose eigenvectors are the Walsh
functions. Krawtchouk's polynomials lead from its values to its eigenvalues, and back again.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile
from math import ceil, comb, log2

import numpy as np

from widemargin._core import Array


def _transform(values: Sequence[Fraction], length: int) -> list[Fraction]:
    """The eigenvalues of the convolution with these values at 0, 1, ... mismatches."""

    def krawtchouk(m: int, w: int) -> int:
        terms = (comb(w, i) * comb(length - w, m - i) * 3 ** (m - i) for i in range(m + 1))
        return sum(-term if i % 2 else term for i, term in enumerate(terms))

    return [
        sum((value * krawtchouk(m, w) for m, value in enumerate(values)), Fraction())
        for w in range(length + 1)
    ]


def _invert(eigenvalues: Sequence[Fraction], length: int) -> list[Fraction]:
    return [value / 4**length for value in _transform(eigenvalues, length)]


def _similarities(name: str, length: int, informative: int) -> list[Fraction]:
    """The similarity of two words at 0, 1, ... `length` mismatches."""
    if name == "gkm-counts":  # the gapped k-mers that they share
        return [Fraction(comb(length - m, informative)) for m in range(length + 1)]
    # This filter estimates a sequence's counts of whole words from those of its gapped k-mers.
    estimator = _invert([Fraction(1)] * (informative + 1), length)
    if name != "gkm-full":
        estimator = list(takewhile(lambda value: value > 0, estimator))
    return _invert([value**2 for value in _transform(estimator, length)], length)


@lru_cache(64)
def spectrum(name: str, length: int, informative: int, max_mismatches: int) -> tuple[Array, Array]:
    """The similarities up to `max_mismatches`, and the eigenvalues of the matrix that they fill.

    Eigenvalue w belongs to the Walsh functions whose index has w letters other than 0.
    """
    values = [float(value) for value in _similarities(name, length, informative)]
    values = np.trim_zeros(values[: max_mismatches + 1], "b")  # words that far need no search
    return np.array(values), np.array(_transform([*map(Fraction, values)], length), float)


@lru_cache(64)
def profile(peak: int, half_life: float) -> Array:
    """LS-GKM's weight of a word at each distance from the middle, until it has fallen to 1."""
    distances = range(ceil(half_life * log2(peak)) + 1 + (peak > 1))
    weights = [min(peak, int(peak * 2 ** (-distance / half_life)) + 1) for distance in distances]
    return np.array(weights, np.uint8)
