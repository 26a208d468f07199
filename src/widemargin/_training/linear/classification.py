"""Linear classification: one class against the rest, or all at once as Crammer and Singer do."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, LinearProblem, LinearSettings, Outcome, Rows
from widemargin._model import LinearModel
from widemargin._training.calibration import N_FOLDS
from widemargin._training.certificate import (
    RECORD,
    certify,
    convergence_warnings,
    inseparable,
    is_flat,
)
from widemargin._training.classes import Classes
from widemargin._training.data import TrainingRows
from widemargin._training.fit import Fit
from widemargin._training.linear import solve
from widemargin._training.linear.hard_margin import solve_hard_margin
from widemargin._training.linear.solve import LinearRows, LinearStart
from widemargin._training.one_vs_rest import OneVsRest, score_absent_classes


def fit_linear_classifier(
    data: LinearRows,
    classes: Classes,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None = None,
) -> Fit[LinearModel]:
    """A row of coefficients for each class, or one row for two classes."""
    train: Callable[..., Fit[LinearModel]]
    train = _fit_jointly if settings.loss == "crammer_singer" else _fit_against_rest
    train = _fit_constant if classes.lone else train
    problems, calibration = OneVsRest(classes), classes.calibration
    start = solve.usable_start(start, len(problems.present), data.n_features)
    stages = control.split([1] if calibration is None else [N_FOLDS] + [1] * N_FOLDS)
    fit = train(data, classes, C, settings, next(stages), start)
    sigmoids = problems.logistic_sigmoids() if settings.loss == "logistic" else None
    warnings = convergence_warnings(fit.records, math.isinf(C))
    if calibration is not None:
        assert isinstance(data, TrainingRows)
        settings, start = replace(settings, keep_duals=False), LinearStart(fit.function)
        folds = [
            train(data, replace(classes, weights=weights), C, settings, stage, start)
            for weights, stage in zip(calibration.weightings(classes.weights), stages, strict=True)
        ]
        sigmoids, more = calibration.sigmoids([fit, *folds], data.X, False, control)
        warnings += more
    return classes.classifier(replace(fit, warnings=warnings), False, sigmoids)


def _fit_constant(data: LinearRows, classes: Classes, *_: object) -> Fit[LinearModel]:
    n_outputs = len(OneVsRest(classes).present)
    model = LinearModel(np.zeros((n_outputs, data.n_features)), np.zeros(n_outputs))
    score_absent_classes(model.coef, model.intercept, classes.present)
    duals = sparse.csr_array((n_outputs, len(classes.weights)))
    return Fit(model, np.zeros(n_outputs, RECORD), duals=duals)


def _fit_against_rest(
    data: LinearRows,
    classes: Classes,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None,
) -> Fit[LinearModel]:
    split, weights, warm = OneVsRest(classes), classes.weights, start is not None
    coef = solve.start_coef(data, settings, len(split.present), start)
    codes, records = classes.labels.codes.astype(np.float64), np.zeros(len(coef), RECORD)

    # Alphas are dense while they are solved for, so only a few problems hold them at a time.
    size = 1 if math.isinf(C) else 4 * control.threads if settings.keep_duals else len(coef)
    kept = []
    for outputs, stage in solve.in_batches(split.outputs, size, control):
        problems = []
        for output in outputs.tolist():
            duals, warm_duals = solve.start_duals(len(weights), settings, [output], start)
            sides, own = split.sides(output, C), coef[output : output + 1]
            problems.append(LinearProblem(codes, weights, *sides, own, duals, warm, warm_duals))
        if math.isfinite(C):
            records[outputs] = solve.solve_problems(data, settings, problems, stage)
        else:
            assert isinstance(data, TrainingRows)
            records[outputs] = solve_hard_margin(data, settings, problems[0], stage)
            if records["outcome"][outputs[0]] == Outcome.COLLAPSED:
                raise inseparable(classes.problem_name(outputs[0], one_vs_one=False))
        if settings.keep_duals:
            kept += [solve.sparse_duals(problem) for problem in problems]

    if settings.free_intercept and not settings.l1 and math.isfinite(C):
        _detect_constants(data, classes, C, settings.loss, coef, records)
    model = solve.as_model(data, settings, coef)
    score_absent_classes(model.coef, model.intercept, classes.present)
    duals = _with_absent(sparse.vstack(kept), split.present) if kept else None
    return Fit(model, records, duals=duals)


def _fit_jointly(
    data: LinearRows,
    classes: Classes,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None,
) -> Fit[LinearModel]:
    """Crammer and Singer's model has a row for each of two classes. Users see their difference."""
    present, codes = classes.present, classes.labels.codes
    outputs, binary, warm = np.flatnonzero(present), len(present) == 2, start is not None
    if binary and start is not None:
        start = _mix_outputs(*start, np.array([[-0.5], [0.5]]))
    coef = solve.start_coef(data, settings, len(present), start)
    duals, warm_duals = solve.start_duals(len(codes), settings, outputs.tolist(), start)
    weights = classes.weights * classes.factors[codes]
    among_present = np.maximum(present.cumsum() - 1.0, 0.0)[codes]
    problem = LinearProblem(
        among_present, weights, 0.0, (C, C), coef[outputs], duals, warm, warm_duals
    )
    records = solve.solve_problems(data, settings, [problem], control)
    coef[outputs] = problem.coef

    model = solve.as_model(data, settings, coef)
    score_absent_classes(model.coef, model.intercept, present)
    duals = _with_absent(solve.sparse_duals(problem), present) if settings.keep_duals else None
    if binary:
        model, duals = _mix_outputs(model, duals, np.array([[-1.0, 1.0]]))
    return Fit(model, records, duals=duals)


def _mix_outputs(model: LinearModel, duals: Rows | None, mixture: Array) -> LinearStart:
    model = LinearModel(mixture @ model.coef, mixture @ model.intercept)
    return LinearStart(model, None if duals is None else sparse.csr_array(mixture) @ duals)


def _detect_constants(
    data: LinearRows, classes: Classes, C: float, loss: str, coef: Array, records: Array
) -> None:
    """Where the optimum is w = 0, replace the solver's tiny weights by the best constant model."""
    split, totals = OneVsRest(classes), classes.labels.totals(classes.weights)
    outputs = split.outputs
    positives, (rest_cost, own_cost) = split.sides(outputs, C)
    own = own_cost * totals[positives]
    rest = rest_cost * (totals[0] if len(totals) == 2 else totals.sum() - totals[positives])
    with np.errstate(all="ignore"):  # each loss's best constant, and its objective
        fraction = own / (own + rest)
        if loss == "hinge":
            objective, intercept = 2 * np.minimum(own, rest), np.sign(own - rest)
        elif loss == "squared_hinge":
            objective, intercept = 4 * fraction * rest, 2 * fraction - 1
        else:
            objective = -own * np.log(fraction) - rest * np.log1p(-fraction)
            intercept = np.log(own / rest)
        norms = np.sqrt(np.einsum("ij,ij->i", coef[:, :-1], coef[:, :-1])[outputs])
        distance = 2 * norms / objective
    flat = is_flat(records["objective"][outputs], objective, distance, data.radius)
    flat &= records["outcome"][outputs] == Outcome.CONVERGED
    if flat.any():
        chosen = outputs[flat]
        coef[chosen], coef[chosen, -1] = 0.0, intercept[flat]
        solved = records[chosen]
        solved["flat"] = True
        certify(solved, objective[flat], solved["bound"])
        records[chosen] = solved


def _with_absent(duals: Rows, present: Array) -> Rows:
    """The alphas, with an empty row for each class without weight."""
    return sparse.eye_array(len(present), format="csr")[:, present] @ duals
