"""Solving a batch."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._core import SMO_REPORT, Array, Control, Outcome
from widemargin._model import KernelModel
from widemargin._training.kernel.batch import Batch
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.shortcut import solve_as_linear, suits_linear_solver
from widemargin._training.kernel.space import FeatureSpace


@dataclass(frozen=True)
class SmoSettings:
    tol: float
    shrinking: bool
    max_iter: int
    cache_bytes: float


@dataclass(frozen=True, eq=False)
class KernelFit:
    model: KernelModel
    records: Array  # a RECORD for each of its sums


def solve_batch(
    space: FeatureSpace,
    batch: Batch,
    formulation: Formulation,
    settings: SmoSettings,
    guess: Array | None,
    control: Control,
) -> tuple[Array, Array]:
    """The coefficient of each entry, and a RECORD for each task."""
    dual = formulation.pose(batch, space, settings.tol, guess)
    run = partial(
        space.source.solve,
        dual=dual,
        control=control,
        shrinking=settings.shrinking,
        max_iter=settings.max_iter,
        cache_bytes=settings.cache_bytes,
    )
    linear_reports = None
    if settings.max_iter < 0 and suits_linear_solver(space, batch, dual):
        reports = np.zeros(len(batch), SMO_REPORT)
        linear_reports = solve_as_linear(space, batch, dual, reports, control)
        pending = np.flatnonzero(reports["outcome"] == Outcome.STALLED)
    else:
        reports = run(batch, chosen=np.arange(len(batch)))
        pending = _worth_resuming(reports, len(batch), settings, control)

    while len(pending):
        spent = reports[pending]
        reports[pending] = run(replace(batch, start_scales=None), chosen=pending)
        for count in ("iterations", "kernel_values"):
            reports[count][pending] += spent[count]
        pending = _worth_resuming(reports, len(pending), settings, control)

    coef, records = formulation.read(batch, space, dual, reports)
    if linear_reports is not None:
        for count in ("epochs", "newton_steps"):
            records[count] = linear_reports[count]
    if not space.convex:
        records["gap"] = np.nan
    elif not space.kernel.reads_features:  # the sample may have missed what the solver met
        records["gap"][reports["norm2"] < -reports["gap_rounding"]] = np.nan
    return coef, records


def _worth_resuming(reports: Array, n_run: int, settings: SmoSettings, control: Control) -> Array:
    """The tasks that outran their share of the time, if the others left some of theirs."""
    late = np.flatnonzero(reports["outcome"] == Outcome.OUT_OF_TIME)
    resume = len(late) < n_run and settings.max_iter < 0 and control.seconds_left() > 0
    return late if resume else late[:0]
