"""The hard margin, as the limit of the squared hinge while C grows.

Any direction that separates the classes bounds the margin from below. Any alphas name a point in
each class's convex hull, and so bound it from above.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from widemargin._core import Array, Control, LinearProblem, LinearSettings, Outcome
from widemargin._training.certificate import RECORD, TOUCHING, certify
from widemargin._training.data import TrainingRows, dot
from widemargin._training.linear.solve import solve_problems

_GROWTH = 30.0  # of C, at each step
_MOST_STEPS = 14


def solve_hard_margin(
    data: TrainingRows, settings: LinearSettings, problem: LinearProblem, control: Control
) -> Array:
    """Solve the problem in place with its C taken as infinite, and return its one RECORD."""
    used = problem.weights > 0
    signs = np.where(problem.labels == problem.positive, 1.0, -1.0) * used
    alphas = np.zeros((len(signs), 1))
    soft = LinearProblem(
        problem.labels, 1.0 * used, problem.positive, (0, 0), np.zeros_like(problem.coef), alphas
    )
    inner = replace(settings, loss="squared_hinge", tol=max(settings.tol**2, 1e-13))
    touching = TOUCHING * _radius(data, settings, used)

    primal, dual = math.inf, 0.0
    for record in solve_at_rising_C(data, inner, soft, 1.0, control):
        dual = max(dual, _lower_bound(data, settings, alphas[:, 0], control))
        objective, coef, scale = _separator(data, settings, signs, soft.coef, control)
        if objective <= primal:
            primal, problem.coef[:] = objective, coef
            if problem.duals is not None:
                problem.duals[:] = scale * alphas
        if primal < math.inf and primal - dual <= settings.tol * primal:
            record["outcome"] = Outcome.CONVERGED
            break
        if primal == math.inf and math.sqrt(2) <= math.sqrt(dual) * touching:
            record["outcome"] = Outcome.COLLAPSED
            break
    certify(record, np.array([primal]), np.array([dual]))
    return record


def solve_at_rising_C(
    data: TrainingRows,
    settings: LinearSettings,
    problem: LinearProblem,
    unit: float,
    control: Control,
) -> Iterator[Array]:
    """Solve the problem at ever larger C, yielding one RECORD with all the work so far.

    The caller stops when it is satisfied. If it never is, the last record's outcome says why.
    """
    C, spent = unit / _radius(data, settings, problem.weights > 0) ** 2, np.zeros(1, RECORD)
    for _ in range(_MOST_STEPS):
        C *= _GROWTH
        problem.C = C, C
        left = settings.max_iter - int(spent["iterations"][0])
        record = solve_problems(data, replace(settings, max_iter=left), [problem], control)
        problem.warm = True
        record["method"] |= spent["method"]
        for count in ("iterations", "work"):
            record[count] += spent[count]
        yield (spent := record)
        if record["outcome"][0] in (Outcome.OUT_OF_ITERATIONS, Outcome.OUT_OF_TIME):
            return
    record["outcome"] = Outcome.STALLED


def _radius(data: TrainingRows, settings: LinearSettings, used: Array) -> float:
    penalised_bias = 0.0 if settings.free_intercept else settings.bias
    return math.sqrt(max(data.norms[used].max() + penalised_bias**2, 1e-200))


def _lower_bound(
    data: TrainingRows, settings: LinearSettings, alphas: Array, control: Control
) -> float:
    """The hard margin's dual value at the best multiple of the signed alphas."""
    above, below = alphas[alphas > 0].sum(), -alphas[alphas < 0].sum()
    if settings.free_intercept:
        if min(above, below) == 0:
            return 0.0
        fractions, total, constant = alphas / np.where(alphas > 0, above, below), 2.0, 0.0
    elif above + below == 0:
        return 0.0
    else:
        fractions, total = alphas / (above + below), 1.0
        constant = settings.bias * fractions.sum()
    direction = data.matrix.combine_rows(fractions, control)
    norm2 = dot(direction, direction) + float(constant) ** 2
    return total**2 / (2 * norm2) if norm2 > 1e-300 else math.inf


def _separator(
    data: TrainingRows, settings: LinearSettings, signs: Array, coef: Array, control: Control
) -> tuple[float, Array, float]:
    """The objective, coefficients and scale of the model stretched to a least margin of 1.

    A model that separates nothing comes back as it is, with an infinite objective.
    """
    values = data.matrix.multiply(coef[:, :-1], settings.bias * coef[:, -1], control)[:, 0]
    above, below = float(values[signs > 0].min()), float(-values[signs < 0].max())
    margin = (above + below) / 2 if settings.free_intercept else min(above, below)
    if not margin > 1e-13 * np.abs(values[signs != 0]).max():
        return math.inf, coef, 1.0
    coef = coef / margin
    if settings.free_intercept:
        coef[0, -1] -= (above - below) / (2 * margin)
    penalised = coef[0, :-1] if settings.free_intercept else coef[0]
    return dot(penalised, penalised) / 2, coef, 1 / margin
