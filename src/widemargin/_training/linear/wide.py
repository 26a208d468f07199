"""Starts for dense rows with far more features than there are rows.

With the L2 penalty a problem depends on the rows only through their Gram matrix. The rows of its
Cholesky factor have the same one and are short, so they give the alphas for next to nothing. The
solver then has only to certify those on the real rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from widemargin._core import (
    Array,
    Control,
    KernelFormula,
    LinearProblem,
    LinearSettings,
    Matrix,
    Source,
    solve_linear,
)
from widemargin._training.blas import serial_blas
from widemargin._training.data import TrainingRows

# The Gram matrix of so many rows costs as much as the passes of one easy problem over them.
_ROWS_PER_OUTPUT, _MOST_ROWS = 300, 2000
_FEATURES_PER_ROW, _LEAST_VALUES = 16, 500_000
_RIDGE = 1e-11  # centred or repeated rows make the Gram matrix singular


def gram_pays(
    data: TrainingRows, settings: LinearSettings, problems: Sequence[LinearProblem], seconds: float
) -> bool:
    n_rows, n_features = data.X.shape
    if n_features < _FEATURES_PER_ROW * n_rows or not isinstance(data.X, np.ndarray):
        return False
    n_outputs = sum(len(problem.coef) for problem in problems)
    cold = not any(problem.warm or problem.warm_duals for problem in problems)
    suits = cold and not settings.l1 and settings.loss != "logistic" and seconds == np.inf
    few = n_rows <= min(_ROWS_PER_OUTPUT * n_outputs, _MOST_ROWS)
    return suits and few and data.X.size >= _LEAST_VALUES


def start_from_gram(
    data: TrainingRows,
    settings: LinearSettings,
    problems: Sequence[LinearProblem],
    control: Control,
) -> Array:
    """Give each problem a warm start. Returns the iterations that each took."""
    n_rows = len(data.norms)
    source, rows = (
        Source(data.matrix, KernelFormula("linear"), "float64", control),
        np.arange(n_rows),
    )
    source.tabulate(control)
    gram = source.block(rows, rows, control)
    gram[rows, rows] += _RIDGE * gram.diagonal() + 1e-200
    with serial_blas():
        factor = np.ascontiguousarray(np.linalg.cholesky(gram))
    small = [
        LinearProblem(
            *(problem.labels, problem.weights, problem.positive, problem.C),
            coef=np.zeros((len(problem.coef), n_rows + 1)),
            duals=np.zeros((n_rows, len(problem.coef))),
        )
        for problem in problems
    ]
    tighter = replace(settings, tol=settings.tol / 4, max_iter=settings.max_iter // 2)
    reports = solve_linear(Matrix(factor), gram.diagonal().copy(), tighter, small, control)
    for problem, solved in zip(problems, small, strict=True):
        assert solved.duals is not None
        for coef, alphas in zip(problem.coef, solved.duals.T, strict=True):
            coef[:-1] = data.matrix.combine_rows(np.ascontiguousarray(alphas), control)
        problem.coef[:, -1] = solved.coef[:, -1]
        problem.duals, problem.warm, problem.warm_duals = solved.duals, True, True
    return reports["iterations"]
