"""The linear solver's part in problems with a linear kernel.

It needs no kernel values, and copes with unscaled features. It starts large problems, and SMO still
has the last word, so `tol` and the certificate mean what they always do. Where rounding defeats
SMO, the linear solver's own model is kept.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin._core import Array, Control, LinearProblem, LinearSettings, Method, Outcome
from widemargin._training.certificate import RECORD
from widemargin._training.data import FEW_ROWS, TrainingRows, dot
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.linear.solve import in_batches, solve_problems

# The relative gap to hand over at, as a multiple of SMO's tolerance. With few features Newton's
# method gains more digits for little, which leaves SMO next to nothing to do.
_GAP_PER_TOL, _NEWTON_GAP_PER_TOL = 0.05, 1e-3
_FEW_FEATURES = 1000
_MAX_ITER = 1000
# A linear task passes over all rows of the matrix, each at the cost of this many kernel values.
_ROW_COST = 200


def has_linear_form(space: FeatureSpace, dual: Dual) -> bool:
    """Whether the kernel is linear, and the loss a hinge or tube with a finite C."""
    if space.kernel.name != "linear" or space.device != "cpu":
        return False
    hinge_or_tube = dual.rescale or (dual.width == 2 and not dual.two_sums)
    return hinge_or_tube and bool(np.isfinite(dual.bounds).all())


def large_tasks(space: FeatureSpace, batch: Batch) -> Array:
    return np.flatnonzero(batch.sizes() > max(FEW_ROWS, (_ROW_COST * space.X.shape[0]) ** 0.5))


def linear_guess(
    data: TrainingRows, batch: Batch, dual: Dual, tasks: Array, tol: float, control: Control
) -> tuple[Array, Array]:
    """A coefficient for each entry, no worse than its start, and a RECORD for each task."""
    records, coef = np.zeros(len(batch), RECORD), dual.coefficients().copy()
    for task, record, alphas, _, gain in _solve(data, batch, dual, tasks, coef, tol, control):
        records[task] = record
        if gain > 0:
            span = batch.entries(task)
            bounds = np.abs(dual.bounds[span])
            limits = bounds if dual.width == 1 else np.where(alphas > 0, bounds[:, 0], bounds[:, 1])
            coef[span] = _untrimmed(alphas, limits)
    return coef, records


def keep_better_models(
    space: FeatureSpace,
    batch: Batch,
    dual: Dual,
    coef: Array,
    records: Array,
    tol: float,
    control: Control,
) -> None:
    """Puts the linear solver's model in the place of each that rounding stopped, if it is better.

    A column of size s needs coefficients that are right to 1 / s^2, which may be beyond float64.
    So such a model keeps w itself, and it never counts as converged.
    """
    assert space.rows is not None
    outcomes = records["outcome"]
    tasks = np.flatnonzero((outcomes == Outcome.STALLED) | (outcomes == Outcome.ROUNDING_LIMIT))
    centers, cold = np.broadcast_to(dual.target_center, len(batch)), np.zeros(len(coef))
    for task, found, alphas, w, _ in _solve(space.rows, batch, dual, tasks, cold, tol, control):
        own = records[task]
        if not found["objective"] < own["objective"] * (1 + own["gap"]):
            continue
        for name in ("objective", "bound", "gap", "float64"):
            own[name] = found[name]
        own["outcome"], own["weights"] = Outcome.ROUNDING_LIMIT, space.keep_weights(w[:-1])
        own["intercept"], own["norm2"] = w[-1] + centers[task], dot(w[:-1], w[:-1])
        coef[batch.entries(task)] = alphas


def _solve(
    data: TrainingRows,
    batch: Batch,
    dual: Dual,
    tasks: Array,
    start: Array,
    tol: float,
    control: Control,
) -> Iterator[tuple[int, Any, Array, Array, float]]:
    """Each task with its RECORD, its coefficients, its w and b, and the gain in its dual value."""
    gap_per_tol = _NEWTON_GAP_PER_TOL if data.n_features <= _FEW_FEATURES else _GAP_PER_TOL
    common = LinearSettings(
        loss="hinge",
        tol=max(gap_per_tol * tol, 1e-10),
        max_iter=_MAX_ITER,
        method=Method.EITHER,
        regression=dual.width == 2,
        epsilon=float(dual.epsilon[0]),
    )
    limits = np.abs(dual.bounds) if dual.width == 1 else np.abs(dual.bounds).mean(axis=1)
    # The linear solver's settings hold for a whole call, and each regression has its own.
    at_once = 1 if common.regression else 4 * control.threads
    for chosen, stage in in_batches(tasks, at_once, control):
        settings = replace(
            common,
            quantile=0.5 if batch.quantiles is None else float(batch.quantiles[chosen[0]]),
            target_spread=float(dual.tol[chosen[0]]) / tol if tol else 1.0,
        )
        spans = [batch.entries(task) for task in chosen]
        problems = [
            _as_task(data, batch.rows[span], dual.targets[span], limits[span], start[span])
            for span in spans
        ]
        to_beat = [_dual_value(data, problem, settings.epsilon, stage) for problem in problems]
        records = solve_problems(data, settings, problems, stage)
        for i, (span, problem) in enumerate(zip(spans, problems, strict=True)):
            assert problem.duals is not None
            alphas = problem.duals[batch.rows[span], 0]
            yield chosen[i], records[i], alphas, problem.coef[0], records["bound"][i] - to_beat[i]


def _untrimmed(alphas: Array, limits: Array) -> Array:
    """The solver trims all alphas of one sign to balance them. This puts their bounds back."""
    fractions = np.divide(alphas, limits, out=np.zeros(len(limits)), where=limits > 0)
    at_bound = (fractions >= max(fractions.max(), 0.99) - 1e-9) | (
        fractions <= min(fractions.min(), -0.99) + 1e-9
    )
    return np.where(at_bound, np.copysign(limits, alphas), alphas)


def _as_task(
    data: TrainingRows, rows: Array, targets: Array, limits: Array, start: Array
) -> LinearProblem:
    columns = np.zeros((3, len(data.norms)))
    columns[0, rows], columns[1, rows], columns[2, rows] = targets, limits, start
    labels, weights, duals = columns
    coef = np.zeros((1, data.X.shape[1] + 1))
    return LinearProblem(
        labels, weights, 1.0, (1.0, 1.0), coef, duals[:, np.newaxis], warm_duals=bool(start.any())
    )


def _dual_value(data: TrainingRows, task: LinearProblem, epsilon: float, control: Control) -> float:
    if task.duals is None or not task.warm_duals:
        return 0.0
    alphas = task.duals[:, 0]
    w = data.matrix.combine_rows(alphas, control)
    return dot(task.labels, alphas) - epsilon * np.abs(alphas).sum() - dot(w, w) / 2
