"""The intercepts and objectives of a solution, as csrc/smo/certificate.c finds them for SMO.

The primal is that of the worst decision values within the bound on their rounding error, so the gap
is never below the exact one. Both objectives take c'Kc for the squared norm of w, which needs no
definite kernel: the gap is zero exactly at the points that meet the KKT conditions.
"""

import math

import numpy as np

from widemargin._core import Array
from widemargin._training.sequence.problem import Problem


def certify(
    report: Array, problem: Problem, coef: Array, residuals: Array, error: float, rescale: bool
) -> None:
    """Fill in an SMO_REPORT. Each residual is within `error` of the exact one."""
    intercepts = [_intercept(problem, coef, residuals, g) for g in range(len(problem.groups))]
    fits, misses, sizes = problem.targets - residuals, residuals.copy(), np.abs(coef)
    problem.shift(misses, np.array(intercepts))
    norm2 = coef @ fits
    dual = coef @ problem.targets - problem.epsilon * sizes.sum() - norm2 / 2

    # The gap is summed row by row, from terms that are never negative, so nothing cancels.
    gaps = problem.epsilon * sizes - coef * misses
    for bounds, outside in (problem.upper, misses), (-problem.lower, -misses):
        prices = np.where(np.isinf(bounds), 0.0, bounds)
        gaps += prices * np.maximum(outside - problem.epsilon + error, 0.0)
    primal = dual + gaps.sum()
    if rescale and norm2 > 0:
        margins = problem.targets * (fits + intercepts[0]) - error
        primal = min(primal, _least_multiple(problem.upper - problem.lower, margins, norm2))

    report["positive_intercept"], report["negative_intercept"] = intercepts[0], intercepts[-1]
    report["norm2"], report["primal"], report["dual"] = norm2, primal, dual
    report["violation"] = problem.violation(coef, residuals) + 2 * error
    report["rounding"], report["gap_rounding"] = error, 2 * error * sizes.sum()
    report["float64"] = True


def _intercept(problem: Problem, coef: Array, residuals: Array, number: int) -> float:
    """The one that minimises the primal: a weighted median of the places where a loss bends."""
    group = problem.groups[number]
    upper, lower, epsilon = problem.upper[group], problem.lower[group], problem.epsilon
    if np.isinf(upper - lower).any():  # keep every row on its side, or come as close as can be
        m, M = problem.extremes(coef, residuals)[number]
        return (m + M) / 2 if len(problem.groups) == 1 else (m, M)[number]
    weights = np.concatenate([upper, -lower])
    bends = np.concatenate([residuals[group] - epsilon, residuals[group] + epsilon])[weights > 0]
    order = bends.argsort()
    passed, needed = weights[weights > 0][order].cumsum(), upper.sum() - problem.sums[number]
    # Where a whole interval is optimal, up to the rounding of these sums, take its middle.
    ends = passed.searchsorted([needed * (1 - 1e-12), needed * (1 + 1e-12)])
    return float(bends[order.take(ends, mode="clip")].mean())


def _least_multiple(prices: Array, margins: Array, norm2: float) -> float:
    """The least over t >= 0 of t**2 norm2 / 2 + sum(prices * max(1 - t margins, 0))."""
    order = margins.argsort()
    # With the first i + 1 rows inside the margin, the best t is this, or where row i leaves it.
    smooth = (prices * margins)[order].cumsum() / norm2
    leaves = np.divide(
        1, margins[order], out=np.full(len(order), math.inf), where=margins[order] > 0
    )
    t = max(np.minimum(smooth, leaves).max(), 0.0)
    return t * t * norm2 / 2 + prices @ np.maximum(1 - t * margins, 0.0)
