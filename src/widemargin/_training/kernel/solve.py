"""Solving a batch."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._core import Array, Control, Outcome, SmoSettings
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
from widemargin._training.resume import add_counts, iterations_left, solve_in_time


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
        reports = _LinearForm(space, batch, formulation, dual).solve(settings, control)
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


@dataclass(eq=False)
class _LinearForm:
    """SMO, started by the linear solver if a task is large, or restarted by it if SMO crawls."""

    space: FeatureSpace
    batch: Batch
    formulation: Formulation
    dual: Dual

    def solve(self, settings: SmoSettings, control: Control) -> Array:
        space, batch, dual, max_iter = self.space, self.batch, self.dual, settings.max_iter
        tasks, large = np.arange(len(batch)), large_tasks(space, batch)
        if len(large) and max_iter < 0:
            return self._start(tasks, large, handover_gap(space, settings.tol), settings, control)
        patience = updates_before_restart(space, max_iter)
        first = replace(settings, max_iter=patience)
        reports = _solve_dual(space.source, batch, dual, tasks, first, control)
        slow = (reports["outcome"] == Outcome.OUT_OF_ITERATIONS).nonzero()[0]
        if patience == max_iter or not len(slow):
            return reports

        # These reports stand wherever max_time leaves no time to certify a restart.
        reports["outcome"][slow], before = Outcome.OUT_OF_TIME, dual.solution.copy()
        if control.seconds_left() > 0:
            rest = replace(
                settings, max_iter=iterations_left(max_iter, reports["iterations"][slow])
            )
            again = add_counts(self._start(slow, slow, FINEST_GAP, rest, control), reports[slow])
            certified = ~np.isinf(again["dual"])
            reports[slow[certified]] = again[certified]
            self._set_solution(slow[~certified], before)
        return reports

    def _start(
        self, tasks: Array, started: Array, gap: float, settings: SmoSettings, control: Control
    ) -> Array:
        """Solve `tasks` by SMO, once the linear solver has brought `started` to this gap."""
        space, batch = self.space, replace(self.batch, start_scales=None)
        stages = control.split([1, 1])
        guess, records = linear_guess(space, batch, self.dual, started, gap, next(stages))
        start = self.formulation.build_dual(batch, space, settings.tol, guess)
        self._set_solution(started, start.solution)
        rest = replace(settings, max_iter=iterations_left(settings.max_iter, records["iterations"]))
        reports = _solve_dual(space.source, batch, self.dual, tasks, rest, next(stages))
        return add_counts(reports, records[tasks])

    def _set_solution(self, tasks: Array, solution: Array) -> None:
        entries = self.batch.expand(np.bincount(tasks, minlength=len(self.batch)) > 0)
        self.dual.solution[entries] = solution[entries]


def _solve_dual(
    solver: Solver, batch: Batch, dual: Dual, tasks: Array, settings: SmoSettings, control: Control
) -> Array:
    def solve(chosen: Array, max_iter: int, resuming: bool) -> Array:
        if not resuming:
            return solver.solve(batch, dual, tasks, settings, control)
        rest = replace(settings, max_iter=max_iter)
        return solver.solve(replace(batch, start_scales=None), dual, tasks[chosen], rest, control)

    return solve_in_time(solve, len(tasks), settings.max_iter, control)
