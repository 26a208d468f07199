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
from widemargin._training.targets import by_output, center_and_spread


def fit_linear_regressor(
    data: LinearRows,
    y: Array,
    quantiles: Array,
    weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None = None,
) -> Fit[LinearModel]:
    """A model with an output for each column of y, or for each quantile."""
    targets, quantiles = by_output(y, quantiles)
    start = solve.usable_start(start, len(targets), data.n_features)
    fits = []
    for output, stage in enumerate(control.split([1] * len(targets))):
        own = replace(settings, quantile=float(quantiles[output]))
        own_start = None if start is None else start.of_output(output)
        fits.append(_fit_output(data, targets[output], weights, C, own, stage, own_start))
    if len(fits) == 1:
        return fits[0]
    coef = np.concatenate([fit.function.coef for fit in fits])
    model = LinearModel(coef, np.concatenate([fit.function.intercept for fit in fits]))
    records = np.concatenate([fit.records for fit in fits])
    duals = sparse.vstack([fit.duals for fit in fits], "csr") if settings.keep_duals else None
    return Fit(model, records, convergence_warnings(records), duals=duals)


def _fit_output(
    data: LinearRows,
    targets: Array,
    weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None,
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
    coef, warm = solve.start_coef(data, settings, 1, start), start is not None
    if warm:
        coef[0, -1] -= center
    duals, warm_duals = solve.start_duals(len(targets), settings, [0], start)
    problem = LinearProblem(targets - center, weights, 0.0, (C, C), coef, duals, warm, warm_duals)
    problem.target_center = center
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
