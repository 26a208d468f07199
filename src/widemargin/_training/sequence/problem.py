"""One task of a batch, for a solver that works on all of its coefficients at once.

It is the problem of csrc/smo/solve.c with one coefficient for each row:

    minimise    c'Kc / 2 - targets'c + epsilon sum(abs(c))
    subject to  lower <= c <= upper, and each group of rows has its given sum.

A row's residual is its target less its entry of Kc.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from widemargin._core import Array
from widemargin._training.kernel.batch import Batch, Dual


@dataclass(frozen=True, eq=False)
class Problem:
    rows: Array
    targets: Array
    lower: Array
    upper: Array
    epsilon: float
    groups: tuple[slice, ...]  # all the rows, or the positive ones and then the negative ones
    sums: tuple[float, ...]

    def restricted(self, kept: Array, coef: Array) -> "Problem":
        """The problem in the coefficients of a mask, with the others held where they are."""
        ends = np.cumsum([np.count_nonzero(kept[group]) for group in self.groups]).tolist()
        return replace(
            self,
            rows=self.rows[kept],
            targets=self.targets[kept],
            lower=self.lower[kept],
            upper=self.upper[kept],
            groups=tuple(map(slice, [0, *ends], ends)),
            sums=tuple(float(coef[group][kept[group]].sum()) for group in self.groups),
        )

    def scores(self, coef: Array, residuals: Array) -> tuple[Array, Array]:
        """How fast the objective falls as each coefficient rises, and grows as it falls.

        One that cannot move that way gets -inf, or inf. At the optimum, no first score of a group
        exceeds any second score of it.
        """
        up = down = residuals
        if self.epsilon:
            up = residuals + np.where(coef < 0, self.epsilon, -self.epsilon)
            down = residuals + np.where(coef > 0, -self.epsilon, self.epsilon)
        return np.where(coef < self.upper, up, -np.inf), np.where(coef > self.lower, down, np.inf)

    def extremes(self, coef: Array, residuals: Array) -> list[tuple[float, float]]:
        """Each group's largest first score and least second one: m and M of Fan, Chen and Lin."""
        up, down = self.scores(coef, residuals)
        return [
            (float(up[g].max(initial=-np.inf)), float(down[g].min(initial=np.inf)))
            for g in self.groups
        ]

    def violation(self, coef: Array, residuals: Array) -> float:
        """The largest violation of the KKT conditions, as SMO measures it."""
        return float(np.max([0.0, *(m - M for m, M in self.extremes(coef, residuals))]))

    def centered(self, coef: Array, residuals: Array) -> Array:
        """The residuals less each group's intercept, which would magnify the rounding of a sum."""
        middles = [(m + M) / 2 for m, M in self.extremes(coef, residuals)]
        residuals = residuals.copy()
        self.shift(residuals, np.nan_to_num(middles, posinf=0.0, neginf=0.0))
        return residuals

    def unsettled(self, coef: Array, residuals: Array) -> Array:
        """A mask of the rows that are free, or part of a violating pair, or nearly so."""
        up, down = self.scores(coef, residuals)
        mask = np.empty(len(coef), bool)
        for group, (m, M) in zip(self.groups, self.extremes(coef, residuals), strict=True):
            mask[group] = (up[group] >= min(m, M)) | (down[group] <= max(m, M))
        return mask

    def gain(self, coef: Array, residuals: Array, moved: Array) -> float:
        """What a move takes off the objective, apart from its quadratic term."""
        gain = (moved - coef) @ residuals
        return gain - self.epsilon * (np.abs(moved) - np.abs(coef)).sum() if self.epsilon else gain

    def project(self, point: Array, step: float = 0.0) -> tuple[Array, Array]:
        """The feasible c that minimises sum((c - point)**2) / 2 + step epsilon sum(abs(c)), and
        the multipliers of the sums."""
        coef, multipliers = np.empty(len(point)), np.zeros(len(self.groups))
        for number, (g, total) in enumerate(zip(self.groups, self.sums, strict=True)):
            own = point[g], self.lower[g], self.upper[g]
            coef[g], multipliers[number] = _project(*own, step * self.epsilon, total)
        return coef, multipliers

    def shift(self, values: Array, amounts: Array) -> None:
        """Take an amount off each group's values. No feasible move can tell the difference."""
        for group, amount in zip(self.groups, amounts, strict=True):
            values[group] -= amount


def pose(batch: Batch, dual: Dual, task: int) -> tuple[Array, Problem]:
    """The task's problem, and the places of its rows among the task's. They all have weight."""
    entries, sums = batch.entries(task), dual.sums[task].tolist()
    bounds = dual.bounds[entries].reshape(-1, dual.width)
    lower, upper = np.minimum(bounds[:, -1], 0.0), np.maximum(bounds[:, 0], 0.0)
    rising, others = np.flatnonzero(upper), np.flatnonzero((upper == 0) & (lower < 0))
    places = np.concatenate([rising, others])
    groups = (slice(len(rising)), slice(len(rising), None)) if dual.two_sums else (slice(None),)
    arrays = (own[places] for own in (batch.rows[entries], dual.targets[entries], lower, upper))
    totals = tuple(sums) if dual.two_sums else (sum(sums),)
    return places, Problem(*arrays, epsilon=float(dual.epsilon[task]), groups=groups, sums=totals)  # type: ignore[misc]


def _project(
    point: Array, lower: Array, upper: Array, threshold: float, total: float
) -> tuple[Array, float]:
    """Newton's method on the sum, which falls as the multiplier rises, kept within a bracket."""
    multiplier = 0.0
    ends: dict[bool, tuple[float, float, Array]] = {}  # by whether the sum is too large there
    for _ in range(100):
        wanted = point - multiplier
        if threshold:
            wanted -= wanted.clip(-threshold, threshold)
        coef = np.minimum(np.maximum(wanted, lower), upper)
        excess = float(coef.sum()) - total
        if not abs(excess) > 1e-14 * np.abs(coef).sum():
            return coef, multiplier
        ends[excess > 0] = multiplier, excess, coef
        n_free = np.count_nonzero(coef[coef == wanted])
        reach = abs(excess) / n_free if n_free else 2 * np.abs(point - multiplier).max() + threshold
        multiplier += math.copysign(reach or abs(excess), excess)
        if len(ends) == 2 and not ends[True][0] < multiplier < ends[False][0]:
            multiplier = (ends[True][0] + ends[False][0]) / 2
            if not ends[True][0] < multiplier < ends[False][0]:
                break
    if len(ends) < 2:
        return coef, multiplier
    # The bounds are too narrow for any multiplier to land between them.
    (_, above, larger), (_, below, smaller) = ends[True], ends[False]
    return (smaller + (larger - smaller) * (below / (below - above))).clip(lower, upper), multiplier
