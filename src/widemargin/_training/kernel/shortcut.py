"""Large problems with a linear kernel, by way of the linear solver, which needs no kernel values.

Its alphas are judged afresh here, since they alone make the model. Those that fall short are
left as a start for SMO.
"""

import numpy as np

from widemargin._core import LINEAR_REPORT, Array, Control, Method, Outcome, solve_linear
from widemargin._training.data import FEW_ROWS, TrainingRows, dot
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.kernel.starts import balanced
from widemargin._training.linear.tasks import LinearSettings, Task

# The relative gap that stands in for a KKT violation of 1.
_GAP_PER_TOL = 0.1
_MAX_ITER = 1000


def suits_linear_solver(space: FeatureSpace, batch: Batch, dual: Dual) -> bool:
    """Whether the batch is large, and its loss is the hinge or the tube with finite bounds."""
    return (
        space.kernel.name == "linear"
        and (dual.rescale or (dual.width == 2 and not dual.two_sums))
        and batch.sizes().max() > FEW_ROWS
        and bool(np.isfinite(dual.bounds).all())
    )


def solve_as_linear(
    space: FeatureSpace, batch: Batch, dual: Dual, reports: Array, control: Control
) -> Array:
    """Fill in `dual.solution` and SMO's `reports`, as STALLED where SMO has to finish.

    Returns the linear solver's own reports.
    """
    data = space.rows
    assert data is not None
    wanted_gap = _GAP_PER_TOL * dual.tol / dual.target_spread
    settings = LinearSettings(
        loss="hinge",
        tol=wanted_gap / 2,
        max_iter=_MAX_ITER,
        regression=dual.width == 2,
        epsilon=dual.epsilon,
        target_spread=dual.target_spread,
        method=Method.EITHER,
    )
    linear_reports = np.zeros(len(batch), LINEAR_REPORT)
    coef, intercepts = dual.coefficients().copy(), np.zeros(len(batch))
    room = np.abs(dual.bounds) if dual.width == 1 else dual.bounds[:, 0]
    rounds = np.array_split(np.arange(len(batch)), -(-len(batch) // (4 * control.threads)))
    for chosen, share in zip(rounds, control.split([len(part) for part in rounds]), strict=True):
        spans = [batch.entries(task) for task in chosen]
        tasks = [
            _as_task(data, batch.rows[span], dual.targets[span], room[span], coef[span])
            for span in spans
        ]
        linear_reports[chosen] = solve_linear(data.matrix, data.norms, settings, tasks, share)
        for index, span, task in zip(chosen, spans, tasks, strict=True):
            assert task.duals is not None
            coef[span], intercepts[index] = task.duals[batch.rows[span], 0], task.coef[0, -1]

    if dual.width == 1:
        lower, upper = np.minimum(dual.bounds, 0.0), np.maximum(dual.bounds, 0.0)
        dual.solution = coef = balanced(batch, coef, lower, upper)
    else:
        coef = balanced(batch, coef, -room, room)
        dual.solution = np.column_stack([np.maximum(coef, 0.0), np.minimum(coef, 0.0)])
    for index, intercept in enumerate(intercepts):
        span = batch.entries(index)
        w = data.matrix.combine_rows(_scatter(data, batch.rows[span], coef[span]), control)
        values = data.matrix.multiply(w[np.newaxis], np.array([intercept]), control)
        _judge(reports[index], dual, span, room[span], coef[span], values[batch.rows[span], 0], w)

    reports["positive_intercept"] = reports["negative_intercept"] = intercepts
    reports["float64"] = True
    reports["iterations"] = linear_reports["epochs"] + linear_reports["newton_steps"]
    reports["gap_rounding"] = 1e-13 * reports["primal"]
    proven = reports["primal"] - reports["dual"] <= wanted_gap * reports["primal"]
    proven &= linear_reports["outcome"] == Outcome.CONVERGED
    unfinished = Outcome.STALLED if control.seconds_left() > 0 else Outcome.OUT_OF_TIME
    reports["outcome"] = np.where(proven, Outcome.CONVERGED, unfinished)
    return linear_reports


def _scatter(data: TrainingRows, rows: Array, values: Array) -> Array:
    spread = np.zeros(len(data.norms))
    spread[rows] = values
    return spread


def _as_task(data: TrainingRows, rows: Array, targets: Array, room: Array, start: Array) -> Task:
    return Task(
        labels=_scatter(data, rows, targets),
        weights=_scatter(data, rows, room),
        positive=1.0,
        C=(1.0, 1.0),
        coef=np.zeros((1, data.X.shape[1] + 1)),
        duals=_scatter(data, rows, start)[:, np.newaxis],
        warm_duals=bool(start.any()),
    )


def _judge(
    report: Array, dual: Dual, span: slice, room: Array, coef: Array, values: Array, w: Array
) -> None:
    targets, norm2 = dual.targets[span], dot(w, w)
    report["norm2"] = norm2
    report["dual"] = dot(targets, coef) - dual.epsilon * np.abs(coef).sum() - norm2 / 2
    if dual.rescale:
        margins = targets * values
        scale = _best_multiple(margins, room, norm2)
        report["primal"] = scale**2 * norm2 / 2 + dot(room, np.maximum(1 - scale * margins, 0.0))
    else:
        excess = np.maximum(np.abs(targets - values) - dual.epsilon, 0.0)
        report["primal"] = norm2 / 2 + dot(room, excess)


def _best_multiple(margins: Array, room: Array, norm2: float) -> float:
    """The t that minimises t^2 norm2 / 2 + sum(room * max(0, 1 - t margins))."""
    if norm2 == 0:
        return 1.0
    right = np.flatnonzero(margins > 0)
    right = right[margins[right].argsort()[::-1]]  # in the order that their losses reach zero
    pulls = dot(room, margins) - np.append(0.0, (room[right] * margins[right]).cumsum())
    with np.errstate(over="ignore"):
        ends = np.append(1 / margins[right], np.inf)
        return max(0.0, float(np.minimum(pulls / norm2, ends).max()))
