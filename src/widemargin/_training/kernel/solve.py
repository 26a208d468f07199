"""Solving a batch."""

from dataclasses import replace

import numpy as np

from widemargin._core import Array, Control, SmoSettings
from widemargin._training.kernel.batch import Batch, Dual, Solver
from widemargin._training.kernel.centering import allow_for_intercept, balance_sums
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.linear_start import (
    has_linear_form,
    large_tasks,
    linear_guess,
)
from widemargin._training.kernel.rescue import rescue
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.resume import solve_in_time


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
    linear, linear_records = has_linear_form(space, dual), None
    starts = linear and settings.max_iter < 0 and space.kernel.name == "linear"
    if starts and space.rows is not None and len(large := large_tasks(space, batch)):
        stages = control.split([1, 1])
        guess, linear_records = linear_guess(
            space.rows, batch, dual, large, settings.tol, next(stages)
        )
        batch, control = replace(batch, start_scales=None), next(stages)
        dual = formulation.build_dual(batch, space, settings.tol, guess)

    reports = _solve_dual(space.source, batch, dual, settings, control)
    center = space.center if space.kernel.name == "linear" else None
    if center is not None:
        allow_for_intercept(center, batch, dual, reports)
    coef, records = formulation.read(batch, space, dual, reports)
    if linear and records["outcome"].any():
        rescue(space, batch, dual, coef, records, settings.tol, control)
    if center is not None:
        balance_sums(space, batch, dual.tol, coef, records)
    space.judge_asymmetry(coef, batch, float(dual.tol.min()) + 1e-300)
    if linear_records is not None:
        for count in ("iterations", "work"):
            records[count] += linear_records[count]
    if not space.convex:
        records["gap"] = np.nan
    elif not space.kernel.reads_features:  # the sample may have missed what the solver met
        records["gap"][reports["norm2"] < -reports["gap_rounding"]] = np.nan
    return coef, records


def _solve_dual(
    solver: Solver, batch: Batch, dual: Dual, settings: SmoSettings, control: Control
) -> Array:
    def solve(chosen: Array, max_iter: int, resuming: bool) -> Array:
        if not resuming:
            return solver.solve(batch, dual, chosen, settings, control)
        rest = replace(settings, max_iter=max_iter)
        return solver.solve(replace(batch, start_scales=None), dual, chosen, rest, control)

    return solve_in_time(solve, len(batch), settings.max_iter, control)
