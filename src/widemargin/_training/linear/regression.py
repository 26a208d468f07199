"""Linear regression."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, LinearProblem, LinearSettings
from widemargin._model import LinearModel
from widemargin._training.certificate import RECORD, convergence_warnings
from widemargin._training.data import TrainingRows
from widemargin._training.fit import Fit
from widemargin._training.linear import solve
from widemargin._training.linear.hard_margin import solve_at_rising_C
from widemargin._training.linear.solve import LinearRows, LinearStart
from widemargin._training.targets import center_and_spread


def fit_linear_regressor(
    data: LinearRows,
    targets: Array,
    weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None = None,
) -> Fit[LinearModel]:
    """With a free intercept, the solver sees the targets less their median."""
    used = targets[weights > 0]
    center, spread = center_and_spread(used)
    if settings.free_intercept and np.ptp(used) <= 2 * settings.epsilon:
        # A constant has an objective of 0 here, which no relative gap could certify.
        middle = np.array([used.min() + np.ptp(used) / 2])
        model = LinearModel(np.zeros((1, data.n_features)), middle)
        return Fit(model, np.zeros(1, RECORD), duals=sparse.csr_array((1, len(targets))))
    center = center if settings.free_intercept else 0.0
    settings = replace(settings, regression=True, target_spread=spread)
    start = solve.usable_start(start, 1, data.n_features)
    coef, warm = solve.start_coef(data, settings, 1, start), start is not None
    if warm:
        coef[0, -1] -= center
    duals, warm_duals = solve.start_duals(len(targets), settings, [0], start)
    problem = LinearProblem(targets - center, weights, 0.0, (C, C), coef, duals, warm, warm_duals)
    if math.isinf(C):
        assert isinstance(data, TrainingRows)
        records = _solve_hard_tube(data, settings, problem, control)
    else:
        records = solve.solve_problems(data, settings, [problem], control)
    coef[0, -1] += center
    kept = solve.sparse_duals(problem) if settings.keep_duals else None
    model = solve.as_model(data, settings, coef)
    return Fit(model, records, convergence_warnings(records), duals=kept)


def _solve_hard_tube(
    data: TrainingRows, settings: LinearSettings, problem: LinearProblem, control: Control
) -> Array:
    """Raise C until every row is in the tube, to within `tol` of the targets' spread."""
    used, spread = problem.weights > 0, settings.target_spread
    unit = spread if settings.loss == "hinge" else 1.0
    for record in solve_at_rising_C(
        data, settings, problem, unit / problem.weights[used].mean(), control
    ):
        weights, intercept = problem.coef[:, :-1], settings.bias * problem.coef[:, -1]
        errors = data.matrix.multiply(weights, intercept, control)[:, 0] - problem.labels
        if np.abs(errors[used]).max() <= settings.epsilon + settings.tol * spread:
            return record
    record["objective"], record["gap"] = math.inf, 1.0
    return record
