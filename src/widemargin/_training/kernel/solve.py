"""Solving a batch."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._core import Array, Control, Outcome, SmoSettings
from widemargin._model import KernelModel
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.linear_start import linear_guess, suited_tasks
from widemargin._training.kernel.space import FeatureSpace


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
    dual = formulation.build_dual(batch, space, settings.tol, guess)
    suited, linear_records = suited_tasks(space, batch, dual), None
    if len(suited) and settings.max_iter < 0 and space.rows is not None:
        shares = control.split([1, 1])
        guess, linear_records = linear_guess(space.rows, batch, dual, suited, next(shares))
        batch, control = replace(batch, start_scales=None), next(shares)
        dual = formulation.build_dual(batch, space, settings.tol, guess)

    dual.cold = guess is None
    reports = _run_smo(space, batch, dual, settings, control)
    coef, records = formulation.read(batch, space, dual, reports)
    if linear_records is not None:
        for count in ("iterations", "work"):
            records[count] += linear_records[count]
    if not space.convex:
        records["gap"] = np.nan
    elif not space.kernel.reads_features:  # the sample may have missed what the solver met
        records["gap"][reports["norm2"] < -reports["gap_rounding"]] = np.nan
    return coef, records


def _run_smo(
    space: FeatureSpace, batch: Batch, dual: Dual, settings: SmoSettings, control: Control
) -> Array:
    """Run every task, then resume those that outran their share of the time, if any is left."""
    chosen = np.arange(len(batch))
    reports = space.source.solve(batch, dual, chosen, settings, control)
    while True:
        late = np.flatnonzero(reports["outcome"] == Outcome.OUT_OF_TIME)
        if len(late) in (0, len(chosen)) or control.seconds_left() == 0:
            return reports
        chosen, spent, rest = late, reports[late], settings
        if settings.max_iter >= 0:
            used = int(spent["iterations"].max())
            rest = replace(settings, max_iter=max(settings.max_iter - used, 0))
        batch, dual.cold = replace(batch, start_scales=None), False
        reports[chosen] = space.source.solve(batch, dual, chosen, rest, control)
        for count in ("iterations", "work"):
            reports[count][chosen] += spent[count]
