"""The linear solver's problems, which csrc/linear/solve.c states, and their results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from widemargin._core import (
    Array,
    Control,
    LinearProblem,
    LinearSettings,
    Outcome,
    Rows,
    solve_linear,
)
from widemargin._model import LinearModel
from widemargin._training.certificate import RECORD, certify
from widemargin._training.data import Extent, TrainingRows


@dataclass(frozen=True, eq=False)
class LinearFit:
    model: LinearModel
    records: Array  # a RECORD for each problem
    duals: Rows | None = None  # sparse: a row of signed alphas for each row of coefficients


@dataclass(frozen=True, eq=False)
class LinearStart:
    """A model to start from, with its alphas if they are known."""

    model: LinearModel
    duals: Rows | None = None


def start_coef(
    data: Extent, settings: LinearSettings, n_outputs: int, start: LinearStart | None
) -> Array:
    """The solver's coefficients for a start, or zeros."""
    coef = np.zeros((n_outputs, data.n_features + 1))
    if start is not None:
        weights = start.model.coef
        coef[:, :-1] = weights.toarray() if sparse.issparse(weights) else weights
        if settings.bias:
            coef[:, -1] = (start.model.intercept + _at_center(data, coef)) / settings.bias
    return coef


def start_duals(
    data: TrainingRows, settings: LinearSettings, outputs: Sequence[int], start: LinearStart | None
) -> tuple[Array | None, bool]:
    """Room for a task's alphas if they are wanted, and whether it holds a start."""
    n_rows = len(data.norms)
    if start is not None and start.duals is not None and start.duals.shape[1] == n_rows:
        return start.duals[outputs].T.toarray(order="C"), True
    return np.zeros((n_rows, len(outputs))) if settings.keep_duals else None, False


def sparse_duals(problem: LinearProblem) -> Rows:
    assert problem.duals is not None
    return sparse.csr_array(problem.duals.T)


def as_model(data: Extent, settings: LinearSettings, coef: Array) -> LinearModel:
    """The model of the solver's coefficients, which it overwrites."""
    intercept = settings.bias * coef[:, -1] - _at_center(data, coef)
    # Closing up the rows in place spares a second copy of what may be the largest array.
    n_outputs, n_features = len(coef), coef.shape[1] - 1
    weights = coef.reshape(-1)[: n_outputs * n_features].reshape(n_outputs, n_features)
    for output in range(1, n_outputs):
        weights[output] = coef[output, :-1]
    model = LinearModel(weights, intercept)
    if not model.is_finite():
        raise ValueError(
            "The coefficients are not finite: "
            "the magnitude of the data, the weights or C is too extreme."
        )
    return model


def in_rounds(problems: Array, size: int, control: Control) -> Iterator[tuple[Array, Control]]:
    """The problems a few at a time, each round with its share of the time."""
    rounds = [problems[first : first + size] for first in range(0, len(problems), size)]
    return zip(rounds, control.split([len(chosen) for chosen in rounds]), strict=True)


def solve_tasks(
    data: TrainingRows, settings: LinearSettings, tasks: Sequence[LinearProblem], control: Control
) -> Array:
    """Solve each task in place, and return a RECORD for each."""
    reports = solve_linear(data.matrix, data.norms, settings, tasks, control)
    late = np.flatnonzero(reports["outcome"] == Outcome.OUT_OF_TIME)
    if 0 < len(late) < len(tasks) and control.seconds_left() > 0:  # others left some of theirs
        spent, resumed = reports[late], [tasks[index] for index in late.tolist()]
        for task in resumed:
            task.warm, task.warm_duals = True, task.duals is not None
        used = int(spent["iterations"].max())
        rest = replace(settings, max_iter=settings.max_iter - used)
        reports[late] = solve_linear(data.matrix, data.norms, rest, resumed, control)
        for count in ("iterations", "work"):
            reports[count][late] += spent[count]
    return as_records(reports)


def as_records(reports: Array) -> Array:
    records = np.zeros(len(reports), RECORD)
    for name in ("outcome", "method", "iterations", "work"):
        records[name] = reports[name]
    records["float64"] = True
    certify(records, reports["primal"], reports["dual"])
    return records


def _at_center(data: Extent, coef: Array) -> Array | float:
    return 0.0 if data.center is None else np.einsum("ij,j->i", coef[:, :-1], data.center)
