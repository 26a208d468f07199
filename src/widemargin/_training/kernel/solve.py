"""Solving a batch."""

from dataclasses import replace

import numpy as np

from widemargin._core import SMO_REPORT, Array, Control, Outcome, SmoSettings
from widemargin._training.kernel.batch import Batch, Dual, Solver
from widemargin._training.kernel.centering import allow_for_intercept, balance_sums
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.linear_start import (
    FINEST_GAP,
    handover_gap,
    has_linear_form,
    large_tasks,
    linear_guess,
    updates_before_restart,
)
from widemargin._training.kernel.rescue import rescue
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.resume import iterations_left, solve_in_time


def solve_batch(
    space: FeatureSpace,
    batch: Batch,
    formulation: Formulation,
    settings: SmoSettings,
    guess: Array | None,
    control: Control,
) -> tuple[Array, Array]:
    """The coefficient of each entry, and a RECORD for each task."""
    dual = formulation.build_dual(batch, space, settings.tol, guess)
    linear = has_linear_form(space, dual)
    if linear:
        reports = _solve_linear_form(space, batch, formulation, dual, settings, control)
    else:
        reports = _solve_dual(space.source, batch, dual, np.arange(len(batch)), settings, control)
    center = space.center if space.kernel.name == "linear" else None
    if center is not None:
        allow_for_intercept(center, batch, dual, reports)
    coef, records = formulation.read(batch, space, dual, reports)
    if linear and records["outcome"].any():
        rescue(space, batch, dual, coef, records, settings.tol, control)
    if center is not None:
        balance_sums(space, batch, dual.tol, coef, records)
    space.judge_asymmetry(coef, batch, float(dual.tol.min()) + 1e-300)
    if not space.convex:
        records["gap"] = np.nan
    elif not space.kernel.reads_features:  # the sample may have missed what the solver met
        records["gap"][reports["norm2"] < -reports["gap_rounding"]] = np.nan
    return coef, records


def _solve_linear_form(
    space: FeatureSpace,
    batch: Batch,
    formulation: Formulation,
    dual: Dual,
    settings: SmoSettings,
    control: Control,
) -> Array:
    """SMO, started by the linear solver if a task is large, or restarted by it if SMO crawls."""
    tasks, max_iter = np.arange(len(batch)), settings.max_iter
    reports, starting = np.zeros(len(batch), SMO_REPORT), large_tasks(space, batch)
    if len(starting) and max_iter < 0:
        gap = handover_gap(space, settings.tol)
    else:
        patience = updates_before_restart(space)
        if patience is None or 0 <= max_iter < 2 * patience:
            return _solve_dual(space.source, batch, dual, tasks, settings, control)
        brief = replace(settings, max_iter=patience)
        reports = _solve_dual(space.source, batch, dual, tasks, brief, control)
        tasks = starting = (reports["outcome"] == Outcome.OUT_OF_ITERATIONS).nonzero()[0]
        if not len(tasks):
            return reports
        gap = FINEST_GAP

    stages = control.split([1, 1])
    guess, records = linear_guess(space, batch, dual, starting, gap, next(stages))
    batch = replace(batch, start_scales=None)
    entries = batch.expand(np.bincount(starting, minlength=len(batch)) > 0)
    start = formulation.build_dual(batch, space, settings.tol, guess).solution
    dual.solution[entries] = start[entries]
    spent = {count: (reports[count] + records[count])[tasks] for count in ("iterations", "work")}
    rest = replace(settings, max_iter=iterations_left(max_iter, spent["iterations"]))
    reports[tasks] = _solve_dual(space.source, batch, dual, tasks, rest, next(stages))
    for count, earlier in spent.items():
        reports[count][tasks] += earlier
    return reports


def _solve_dual(
    solver: Solver, batch: Batch, dual: Dual, tasks: Array, settings: SmoSettings, control: Control
) -> Array:
    def solve(chosen: Array, max_iter: int, resuming: bool) -> Array:
        if not resuming:
            return solver.solve(batch, dual, tasks, settings, control)
        rest = replace(settings, max_iter=max_iter)
        return solver.solve(replace(batch, start_scales=None), dual, tasks[chosen], rest, control)

    return solve_in_time(solve, len(tasks), settings.max_iter, control)
