"""Linear regression."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, LinearProblem, LinearSettings
from widemargin._model import LinearModel
from widemargin._training.certificate import RECORD
from widemargin._training.data import TrainingRows
from widemargin._training.linear.hard_margin import rising_costs
from widemargin._training.linear.tasks import (
    LinearFit,
    LinearStart,
    as_model,
    solve_tasks,
    sparse_duals,
    start_coef,
    start_duals,
)
from widemargin._training.targets import center_and_spread


def fit_regression(
    data: TrainingRows,
    targets: Array,
    weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None = None,
) -> LinearFit:
    used = targets[weights > 0]
    center, spread = center_and_spread(used)
    if settings.free_intercept and np.ptp(used) <= 2 * settings.epsilon:
        # A constant costs nothing, and no relative gap could show a solver that it had arrived.
        model = LinearModel(
            np.zeros((1, data.n_features)), np.array([used.min() + np.ptp(used) / 2])
        )
        return LinearFit(model, np.zeros(1, RECORD), sparse.csr_array((1, len(targets))))
    center = center if settings.free_intercept else 0.0
    settings = replace(settings, regression=True, target_spread=spread)
    coef = start_coef(data, settings, 1, start)
    if start is not None:
        coef[0, -1] -= center
    duals, warm_duals = start_duals(data, settings, [0], start)
    task = LinearProblem(
        targets - center, weights, 0.0, (C, C), coef, duals, start is not None, warm_duals
    )
    if math.isinf(C):
        records = _solve_hard_tube(data, settings, task, control)
    else:
        records = solve_tasks(data, settings, [task], control)
    coef[0, -1] += center
    kept = sparse_duals(task) if settings.keep_duals else None
    return LinearFit(as_model(data, settings, coef), records, kept)


def _solve_hard_tube(
    data: TrainingRows, settings: LinearSettings, task: LinearProblem, control: Control
) -> Array:
    """Raise C until every row is in the tube, to within `tol` of the targets' spread."""
    used, spread = task.weights > 0, settings.target_spread
    unit = spread if settings.loss == "hinge" else 1.0
    for record in rising_costs(data, settings, task, unit / task.weights[used].mean(), control):
        weights, intercept = task.coef[:, :-1], settings.bias * task.coef[:, -1]
        errors = data.matrix.multiply(weights, intercept, control)[:, 0] - task.labels
        if np.abs(errors[used]).max() <= settings.epsilon + settings.tol * spread:
            return record
    record["objective"], record["gap"] = math.inf, 1.0
    return record
