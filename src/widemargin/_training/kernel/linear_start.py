"""Starts for large problems with a linear kernel, from the linear solver.

It needs no kernel values, and copes with unscaled features. SMO still has the last word, so `tol`
and the certificate mean what they always do.
"""

from dataclasses import replace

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
_FEW_FEATURES = 1000
_MAX_ITER = 1000
# A linear task passes over all rows of the matrix, each at the cost of this many kernel values.
_ROW_COST = 200


def suited_tasks(space: FeatureSpace, batch: Batch, dual: Dual) -> Array:
    """The large tasks, if the kernel is linear and the loss a hinge or tube with a finite C."""
    has_linear_twin = dual.rescale or (dual.width == 2 and not dual.two_sums)
    if not (space.kernel.name == "linear" and has_linear_twin and np.isfinite(dual.bounds).all()):
        return np.empty(0, np.int64)
    return np.flatnonzero(batch.sizes() > max(FEW_ROWS, (_ROW_COST * space.X.shape[0]) ** 0.5))


def linear_guess(
    data: TrainingRows, batch: Batch, dual: Dual, suited: Array, tol: float, control: Control
) -> tuple[Array, Array]:
    """A coefficient for each entry, no worse than its start, and a RECORD for each task."""
    gap_per_tol = _NEWTON_GAP_PER_TOL if data.n_features <= _FEW_FEATURES else _GAP_PER_TOL
    common = LinearSettings(
        loss="hinge",
        tol=max(gap_per_tol * tol, 1e-10),
        max_iter=_MAX_ITER,
        method=Method.EITHER,
        regression=dual.width == 2,
        epsilon=float(dual.epsilon[0]),
    )
    records, coef = np.zeros(len(batch), RECORD), dual.coefficients().copy()
    limits = np.abs(dual.bounds) if dual.width == 1 else np.abs(dual.bounds).mean(axis=1)
    # The linear solver's settings hold for a whole call, and each regression has its own.
    at_once = 1 if common.regression else 4 * control.threads
    for chosen, stage in in_batches(suited, at_once, control):
        settings = replace(
            common,
            quantile=0.5 if batch.quantiles is None else float(batch.quantiles[chosen[0]]),
            target_spread=float(dual.tol[chosen[0]]) / tol if tol else 1.0,
        )
        spans = [batch.entries(task) for task in chosen]
        tasks = [
            _as_task(data, batch.rows[span], dual.targets[span], limits[span], coef[span])
            for span in spans
        ]
        to_beat = [_dual_value(data, task, settings.epsilon, stage) for task in tasks]
        records[chosen] = solve_problems(data, settings, tasks, stage)
        for span, task, gain in zip(spans, tasks, records["bound"][chosen] - to_beat, strict=True):
            if gain > 0 and task.duals is not None:
                alphas = task.duals[batch.rows[span], 0]
                sides = np.where(alphas > 0, settings.quantile, 1 - settings.quantile)
                coef[span] = _untrimmed(alphas, 2 * sides * limits[span])
    return coef, records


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
