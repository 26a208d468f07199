"""Linear classification: one class against the rest, or all at once as Crammer and Singer do."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, LinearProblem, LinearSettings, Outcome, Rows
from widemargin._model import LinearModel
from widemargin._training.certificate import RECORD, certify, inseparable, is_flat
from widemargin._training.data import Extent, TrainingRows
from widemargin._training.linear.hard_margin import solve_hard_margin
from widemargin._training.linear.tasks import (
    LinearFit,
    LinearStart,
    as_model,
    in_rounds,
    solve_tasks,
    sparse_duals,
    start_coef,
    start_duals,
)
from widemargin._training.targets import MANY_CLASSES, Labels


def problem_name(labels: Labels, problem: int) -> str:
    if len(labels.classes) == 2:
        return f"classes {labels.name(0)} and {labels.name(1)}"
    return f"class {labels.name(problem)} against the rest"


def check_class_count(n_classes: int, n_rows: int) -> None:
    if n_classes > max(MANY_CLASSES, n_rows / 2):
        raise ValueError(
            f"y has {n_classes} classes in {n_rows} rows, but more than {MANY_CLASSES} classes "
            "need two rows each on average. If y is a quantity, use a regressor."
        )


def steepest_slope(
    data: TrainingRows, labels: Labels, bias: float | None, control: Control
) -> float:
    """The largest abs(sum(residual * x)) of any feature and problem, where the weights are zero.

    `bias` is the penalised constant feature, or None for a free intercept.
    """
    n_classes, steepest = len(labels.classes), 0.0
    for positive in range(n_classes == 2, n_classes):
        residuals = np.where(labels.codes == positive, 1.0, -1.0)
        if bias is None:
            residuals -= residuals.mean()
        slopes = np.abs(data.matrix.combine_rows(residuals, control))
        steepest = max(steepest, slopes.max(), abs(residuals.sum()) * (bias or 0.0))
    return float(steepest)


def fit_classes(
    data: TrainingRows,
    labels: Labels,
    weights: Array,
    class_weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None = None,
) -> LinearFit:
    """A row of coefficients for each class, or one row for two classes."""
    fit = _fit_jointly if settings.loss == "crammer_singer" else _fit_against_rest
    return fit(data, labels, weights, class_weights, C, settings, control, start)


class AgainstRest:
    """A problem for each class with weight, or one problem for two classes."""

    def __init__(self, totals: Array, class_weights: Array, C: float) -> None:
        self._totals, self._class_weights, self._C = totals, class_weights, C
        self._binary = len(totals) == 2
        self._rest_weight = class_weights[0] if self._binary else 1.0
        self.present = np.ones(1, bool) if self._binary else totals * class_weights > 0
        self.outputs = self.present.nonzero()[0]

    def sides(self, output: int) -> tuple[int, tuple[float, float]]:
        """A task's `positive` and `C`."""
        positive = output + self._binary
        return positive, (self._C * self._rest_weight, self._C * self._class_weights[positive])

    def model(
        self, data: Extent, settings: LinearSettings, coef: Array, records: Array
    ) -> LinearModel:
        """The model of the solver's coefficients. This overwrites them, and amends the records."""
        if settings.free_intercept and not settings.l1 and math.isfinite(self._C):
            totals, positives = self._totals, self.outputs + self._binary
            inside = self._C * (totals * self._class_weights)[positives]
            rest = totals[0] if self._binary else totals.sum() - totals[positives]
            outside = self._C * self._rest_weight * rest
            _flatten(data, settings.loss, coef, records, self.outputs, inside, outside)
        model = as_model(data, settings, coef)
        sink_absent(model, self.present)
        return model


def _fit_against_rest(
    data: TrainingRows,
    labels: Labels,
    weights: Array,
    class_weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None,
) -> LinearFit:
    problems = AgainstRest(labels.totals(weights), class_weights, C)
    present, outputs = problems.present, problems.outputs
    coef = start_coef(data, settings, len(present), start)
    codes, records = labels.codes.astype(np.float64), np.zeros(len(present), RECORD)

    # Alphas are dense while they are solved for, so only a few problems hold them at a time.
    dense_duals = settings.keep_duals or (start is not None and start.duals is not None)
    hard = math.isinf(C)
    step = 1 if hard else 4 * control.threads if dense_duals else len(outputs)
    kept = []
    for chosen, share in in_rounds(outputs, step, control):
        tasks = []
        for output in chosen.tolist():
            positive, costs = problems.sides(output)
            duals, warm_duals = start_duals(data, settings, [output], start)
            own = coef[output : output + 1]
            warm = start is not None
            tasks.append(
                LinearProblem(codes, weights, positive, costs, own, duals, warm, warm_duals)
            )
        if not hard:
            records[chosen] = solve_tasks(data, settings, tasks, share)
        else:
            records[chosen] = solve_hard_margin(data, settings, tasks[0], share)
            if records["outcome"][chosen[0]] == Outcome.COLLAPSED:
                raise inseparable(problem_name(labels, chosen[0]))
        if settings.keep_duals:
            kept += [sparse_duals(task) for task in tasks]

    model = problems.model(data, settings, coef, records)
    return LinearFit(model, records, _with_absent(sparse.vstack(kept), present) if kept else None)


def _fit_jointly(
    data: TrainingRows,
    labels: Labels,
    weights: Array,
    class_weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None,
) -> LinearFit:
    weights = weights * class_weights[labels.codes]
    present = labels.totals(weights) > 0
    outputs, binary = present.nonzero()[0], len(present) == 2
    if binary and start is not None:
        start = _combine_outputs(start, np.array([[-0.5], [0.5]]))
    coef = start_coef(data, settings, len(present), start)
    duals, warm_duals = start_duals(data, settings, outputs.tolist(), start)
    codes = np.maximum(present.cumsum() - 1.0, 0.0)[labels.codes]
    task = LinearProblem(
        codes, weights, 0.0, (C, C), coef[outputs], duals, start is not None, warm_duals
    )
    records = solve_tasks(data, settings, [task], control)
    coef[outputs] = task.coef

    result = LinearStart(as_model(data, settings, coef))
    sink_absent(result.model, present)
    if settings.keep_duals:
        result = replace(result, duals=_with_absent(sparse_duals(task), present))
    if binary:
        result = _combine_outputs(result, np.array([[-1.0, 1.0]]))
    return LinearFit(result.model, records, result.duals)


def _combine_outputs(source: LinearStart, mixture: Array) -> LinearStart:
    model = LinearModel(mixture @ source.model.coef, mixture @ source.model.intercept)
    duals = None if source.duals is None else sparse.csr_array(mixture) @ source.duals
    return LinearStart(model, duals)


def _flatten(
    data: Extent,
    loss: str,
    coef: Array,
    records: Array,
    outputs: Array,
    inside: Array,
    outside: Array,
) -> None:
    """Where the optimum is w = 0, put the best constant in place of the solver's residue."""
    with np.errstate(all="ignore"):
        share = inside / (inside + outside)
        if loss == "hinge":
            constant, intercept = 2 * np.minimum(inside, outside), np.sign(inside - outside)
        elif loss == "squared_hinge":
            constant, intercept = 4 * share * outside, 2 * share - 1
        else:
            constant = -inside * np.log(share) - outside * np.log1p(-share)
            intercept = np.log(inside / outside)
        norms = np.sqrt(np.einsum("ij,ij->i", coef[:, :-1], coef[:, :-1])[outputs])
        distance = 2 * norms / constant
    flat = is_flat(records["objective"][outputs], constant, distance, data.radius)
    flat &= records["outcome"][outputs] == Outcome.CONVERGED
    if flat.any():
        chosen = outputs[flat]
        coef[chosen], coef[chosen, -1] = 0.0, intercept[flat]
        solved = records[chosen]
        solved["flat"] = True
        certify(solved, constant[flat], solved["bound"])
        records[chosen] = solved


def sink_absent(model: LinearModel, present: Array) -> None:
    """Score each class without weight at 1 below the mean of the others, so that it never wins."""
    if not present.all():
        model.coef[~present] = model.coef[present].mean(axis=0)
        model.intercept[~present] = model.intercept[present].mean() - 1


def _with_absent(duals: Rows, present: Array) -> Rows:
    """The alphas, with an empty row for each class without weight."""
    return sparse.eye_array(len(present), format="csr")[:, present] @ duals
