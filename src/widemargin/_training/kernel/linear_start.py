"""The linear solver's part in problems whose kernel has explicit features.

It needs no kernel values, and copes with unscaled features. It starts large problems, and restarts
those on which SMO crawls. SMO has the last word, so `tol` and the certificate keep their meaning.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin._core import Array, Control, LinearProblem, LinearSettings, Method
from widemargin._training.certificate import RECORD
from widemargin._training.data import FEW_ROWS, TrainingRows, dot
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.linear.solve import in_batches, solve_problems

# The relative gap to hand over at, as a multiple of SMO's tolerance. With few features Newton's
# method gains more digits for little, which leaves SMO next to nothing to do.
_GAP_PER_TOL, _NEWTON_GAP_PER_TOL = 0.05, 1e-3
FINEST_GAP = 1e-10  # small enough to tell the free variables from the others
_FEW_FEATURES = 1000
_MAX_ITER = 1000
# A linear task passes over all rows of the matrix, each at the cost of this many kernel values.
_ROW_COST = 200
_LEAST_PATIENCE, _UPDATES_PER_ROW = 5000, 20


def has_linear_form(space: FeatureSpace, dual: Dual) -> bool:
    """Whether the kernel may have few features, and the loss is a hinge or tube with a finite C."""
    if space.kernel.name not in ("linear", "poly") or space.device != "cpu":
        return False
    hinge_or_tube = dual.rescale or (dual.width == 2 and not dual.two_sums)
    return hinge_or_tube and bool(np.isfinite(dual.bounds).all())


def updates_before_restart(space: FeatureSpace, max_iter: int) -> int:
    """SMO can crawl on a kernel of low rank. So many pair updates cost as much as a restart.

    Where there can be no restart, it is max_iter.
    """
    patience = _LEAST_PATIENCE + _UPDATES_PER_ROW * space.X.shape[0]
    has_room = max_iter < 0 or max_iter > patience + _MAX_ITER
    return patience if has_room and space.has_few_features else max_iter


def large_tasks(space: FeatureSpace, batch: Batch) -> Array:
    if space.kernel.name != "linear":
        return np.zeros(0, np.int64)
    return (batch.sizes() > max(FEW_ROWS, (_ROW_COST * space.X.shape[0]) ** 0.5)).nonzero()[0]


def handover_gap(space: FeatureSpace, tol: float) -> float:
    gap_per_tol = _NEWTON_GAP_PER_TOL if space.X.shape[1] <= _FEW_FEATURES else _GAP_PER_TOL
    return max(gap_per_tol * tol, FINEST_GAP)


def linear_guess(
    space: FeatureSpace, batch: Batch, dual: Dual, tasks: Array, gap: float, control: Control
) -> tuple[Array, Array]:
    """A coefficient for each entry, no worse than its start, and a RECORD for each task."""
    records, coef = np.zeros(len(batch), RECORD), dual.coefficients().copy()
    data = space.explicit_rows(control)
    assert data is not None
    solved = solve_linear_tasks(data, batch, dual, tasks, coef, gap, control)
    for task, record, alphas, _, gain in solved:
        records[task] = record
        if gain > 0:
            bounds = dual.bounds[batch.entries(task)].reshape(len(alphas), -1)
            coef[batch.entries(task)] = untrimmed(alphas, bounds[:, -1], bounds[:, 0])
    return coef, records


def solve_linear_tasks(
    data: TrainingRows,
    batch: Batch,
    dual: Dual,
    tasks: Array,
    start: Array,
    gap: float,
    control: Control,
) -> Iterator[tuple[int, Any, Array, Array, float]]:
    """Each task with its RECORD, its coefficients, its w and b, and the gain in its dual value."""
    common = LinearSettings(
        loss="hinge",
        tol=gap,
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
            target_spread=float(np.broadcast_to(dual.target_spread, len(batch))[chosen[0]]),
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


def untrimmed(alphas: Array, lower: Array, upper: Array) -> Array:
    """The solver trims all alphas of one sign to balance them. This puts their bounds back."""
    limits = np.abs(np.where(alphas > 0, upper, lower))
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
