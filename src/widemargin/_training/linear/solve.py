"""Calling the linear solver, whose problem csrc/linear/solve.c states."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, LinearProblem, LinearSettings, Rows, solve_linear
from widemargin._model import LinearModel
from widemargin._training.certificate import RECORD, certify
from widemargin._training.data import TrainingRows
from widemargin._training.linear.wide import gram_pays, start_from_gram
from widemargin._training.resume import solve_in_time


class RemoteRows(Protocol):
    """Rows on a cluster. Their labels and weights are there too, so a problem's own are ignored."""

    center: Array | None
    n_features: int

    def radius(self) -> float: ...
    def solve(
        self, settings: LinearSettings, problems: Sequence[LinearProblem], control: Control
    ) -> Array: ...


LinearRows = TrainingRows | RemoteRows


class LinearStart(NamedTuple):
    """A model to start from, with its signed alphas if they are known."""

    model: LinearModel
    duals: Rows | None = None

    def of_output(self, output: int) -> "LinearStart":
        model = LinearModel(self.model.coef[[output]], self.model.intercept[[output]])
        return LinearStart(model, None if self.duals is None else self.duals[[output]])


def solve_problems(
    data: LinearRows, settings: LinearSettings, problems: Sequence[LinearProblem], control: Control
) -> Array:
    """Solve each problem in place, and return a RECORD for each."""

    def solve(chosen: Array, max_iter: int, resuming: bool) -> Array:
        assert isinstance(data, TrainingRows)
        own = [problems[index] for index in chosen.tolist()]
        for problem in own if resuming else ():
            problem.warm, problem.warm_duals = True, problem.duals is not None
        limited = replace(settings, max_iter=max_iter) if resuming else settings
        return solve_linear(data.matrix, data.norms, limited, own, control)

    for problem in problems:
        problem.center = data.center
    if isinstance(data, TrainingRows):
        spent = np.zeros(1, np.int64)
        if gram_pays(data, settings, problems, control.seconds_left()):
            spent = start_from_gram(data, settings, problems, control)
            settings = replace(settings, max_iter=settings.max_iter - int(spent.max()))
        reports = solve_in_time(solve, len(problems), settings.max_iter, control)
        reports["iterations"] += spent
    else:
        reports = data.solve(settings, problems, control)
    records = np.zeros(len(reports), RECORD)
    for name in ("outcome", "method", "iterations", "work"):
        records[name] = reports[name]
    records["float64"] = True
    certify(records, reports["primal"], reports["dual"])
    return records


def in_batches(problems: Array, size: int, control: Control) -> Iterator[tuple[Array, Control]]:
    """The problems a few at a time, each batch with its part of the time."""
    batches = [problems[first : first + size] for first in range(0, len(problems), size)]
    return zip(batches, control.split([len(batch) for batch in batches]), strict=True)


def usable_start(start: LinearStart | None, n_outputs: int, n_features: int) -> LinearStart | None:
    """As much of an earlier fit as suits a model of this shape."""
    if start is None or start.model.coef.shape != (n_outputs, n_features):
        return None
    same_outputs = start.duals is not None and start.duals.shape[0] == n_outputs
    return (
        (start if same_outputs else LinearStart(start.model)) if start.model.is_finite() else None
    )


def start_coef(
    data: LinearRows, settings: LinearSettings, n_outputs: int, start: LinearStart | None
) -> Array:
    """The start as `LinearProblem.coef` holds it, or zeros."""
    coef = np.zeros((n_outputs, data.n_features + 1))
    if start is not None:
        weights = start.model.coef
        coef[:, :-1] = weights.toarray() if sparse.issparse(weights) else weights
        if settings.bias:
            coef[:, -1] = (start.model.intercept + _at_center(data, coef)) / settings.bias
    return coef


def start_duals(
    n_rows: int, settings: LinearSettings, outputs: Sequence[int], start: LinearStart | None
) -> tuple[Array | None, bool]:
    """`LinearProblem.duals` and `warm_duals`."""
    if start is not None and start.duals is not None and start.duals.shape[1] == n_rows:
        return start.duals[outputs].T.toarray(order="C"), True
    return np.zeros((n_rows, len(outputs))) if settings.keep_duals else None, False


def sparse_duals(problem: LinearProblem) -> Rows:
    assert problem.duals is not None
    return sparse.csr_array(problem.duals.T)


def as_model(data: LinearRows, settings: LinearSettings, coef: Array) -> LinearModel:
    """The model of the solver's coefficients, whose memory it takes over."""
    intercept = settings.bias * coef[:, -1] - _at_center(data, coef)
    # Dropping the last column in place saves a copy of what may be the largest array.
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


def _at_center(data: LinearRows, coef: Array) -> Array | float:
    """Each output's product with the centre, summed exactly, as the duality gap assumes."""
    if data.center is None or not np.isfinite(coef).all():
        return 0.0
    return np.array([math.fsum((own[:-1] * data.center).tolist()) for own in coef])
