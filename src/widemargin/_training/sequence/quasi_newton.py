"""Steps for a problem whose kernel matrix is known only by its products with vectors.

A product costs hundreds of table look-ups for each row, so it pays to choose each step with care.
The last few products define a BFGS model of the matrix (Byrd, Nocedal and Schnabel, 1994), and a
step goes to the minimum of that model within the constraints (Schmidt, van den Berg, Friedlander
and Murphy, 2009). On the cases of benchmarks/sequences.py this takes a third to a half of the
products of a projected gradient method, and less still at a large C.
"""

import math

import numpy as np

from widemargin._core import Array
from widemargin._training.sequence.problem import Problem

# More of either saves products, but costs about a tenth of one for each doubling.
_MEMORY = 10
_MODEL_STEPS = 40
_MODEL_REDUCTION = 0.1  # of the violation, at which the model counts as solved
_FLAT = 1e-12  # the least curvature, where the kernel's diagonal is 1


class Curvature:
    """The model: scale * I - V' middle V, where V holds the last steps and their products."""

    def __init__(self, n: int) -> None:
        self.scale = 1.0
        self._store = np.empty((2 * _MEMORY, n))
        self._inner = np.zeros((2 * _MEMORY, 2 * _MEMORY))  # V V'
        self.forget()

    def forget(self) -> None:
        self._n_seen = 0
        self._vectors, self._middle = self._store[:0], np.empty((0, 0))

    def is_plain(self) -> bool:
        return self._n_seen == 0

    def times(self, vector: Array) -> Array:
        return self.scale * vector - self._middle @ (self._vectors @ vector) @ self._vectors

    def learn(self, problem: Problem, step: Array, product: Array) -> None:
        size = np.abs(step).max()
        step, product = step / size, product / size
        problem.shift(product, np.array([product[g].sum() / len(step[g]) for g in problem.groups]))
        if not step @ product > _FLAT * (step @ step):  # no BFGS model has such a direction
            self.scale = max(self.scale / 10, _FLAT)
            self.forget()
            return
        self.scale = math.sqrt(math.prod(_curvatures(step, product)))
        new = slice(2 * (self._n_seen % _MEMORY), 2 * (self._n_seen % _MEMORY + 1))
        self._store[new] = step, product
        self._n_seen += 1
        n = 2 * min(self._n_seen, _MEMORY)
        self._vectors, inner = self._store[:n], self._inner[:n, :n]
        inner[new] = self._store[new] @ self._vectors.T
        inner[:, new] = inner[new].T
        # The BFGS updates in turn, from the oldest pair, in the coordinates of V.
        self._middle = np.zeros((n, n))
        for at in 2 * (np.arange(self._n_seen - n // 2, self._n_seen) % _MEMORY):
            modelled = -self._middle @ inner[at]
            modelled[at] += self.scale
            if (curvature := modelled @ inner[at]) > 0:
                self._middle += np.outer(modelled, modelled / curvature)
                self._middle[at + 1, at + 1] -= 1 / inner[at, at + 1]


def propose(problem: Problem, curvature: Curvature, coef: Array, residuals: Array) -> Array:
    """A feasible point where the model is lower than at `coef`, or `coef` itself if none is found.

    This is projected gradient with the adaptive Barzilai-Borwein steps of Frassoldati, Zanghirati
    and Zanni (2008), which are fast because they need not descend each time.
    """
    goal = _MODEL_REDUCTION * problem.violation(coef, residuals)
    best, residuals, length = coef, residuals.copy(), 1 / curvature.scale
    value = least = 0.0
    short_lengths = []
    for number in range(_MODEL_STEPS):
        moved, multipliers = problem.project(coef + length * residuals, length)
        problem.shift(residuals, multipliers / length)  # so the next multipliers are near 0
        step = moved - coef
        product = curvature.times(step)
        gain, cost = problem.gain(coef, residuals, moved), step @ product
        if not (gain > 0 and cost > 0):
            break
        fraction = 1.0 if value - gain + cost / 2 < 0 else min(gain / cost, 1.0)
        coef = moved if fraction == 1 else between(problem, coef, moved, fraction)
        residuals -= fraction * product
        value += fraction * (fraction * cost / 2 - gain)
        if value < least:
            best, least = coef, value
        if number % 3 == 2 and problem.violation(coef, residuals) < goal:
            break
        low, high = _curvatures(step, product)
        short_lengths.append(1 / high)
        length = min(short_lengths[-3:]) if low < 0.7 * high else 1 / low
    return best


def between(problem: Problem, start: Array, end: Array, fraction: float) -> Array:
    return (start + fraction * (end - start)).clip(problem.lower, problem.upper)


def _curvatures(step: Array, product: Array) -> tuple[float, float]:
    """Barzilai and Borwein's low and high estimates, over the coefficients that moved."""
    along, seen = step @ product, product[step != 0]
    seen -= seen.mean()
    low = max(along / (step @ step), _FLAT)
    return low, max(seen @ seen / along, low)
