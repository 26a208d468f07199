"""The result lines of LIBSVM's programs, which scripts read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from widemargin._core import Array, Rows
from widemargin._model.pairs import class_pairs

LAPLACE = (
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
)


def regression_scores(predictions: Array, y: Array) -> tuple[str, str]:
    with np.errstate(all="ignore"):
        ours, theirs = predictions - predictions.mean(), y - y.mean()
        correlation = (ours @ theirs) ** 2 / (ours @ ours) / (theirs @ theirs)
        error = np.mean((predictions - y) ** 2)
    return f"Mean squared error = {error:g}", f"Squared correlation coefficient = {correlation:g}"


def training_lines(estimator: Any, X: Rows, y: Array, order: Array | None) -> Iterator[str]:
    """A block for each binary problem, in the order and with the signs of the model file."""
    kind, model = type(estimator).__name__, estimator._fitted_model()
    coefficients, iterations = model.coefficients(), np.atleast_1d(estimator.n_iter_)
    bounds = np.full(len(model.support), getattr(estimator, "C", 1.0), float)
    problems, signs, n_rows, evenly_weighted = np.zeros(1, int), [1], [len(y)], [True]
    if order is not None:
        pairs, weights = np.array(class_pairs(len(order))), estimator.class_weight_
        places = np.argsort(order)[pairs]
        problems = np.lexsort((places.max(axis=0), places.min(axis=0)))
        signs = np.sign(places[1] - places[0])
        n_rows = np.unique(y, return_counts=True)[1][pairs].sum(axis=0)
        evenly_weighted = np.equal(*weights[pairs])
        bounds *= np.repeat(weights, model.n_support)

    for problem in problems:
        row = coefficients[[problem]]
        sizes, bound = np.abs(row.data), bounds[row.indices]
        objective = -estimator._dual_objective[problem]
        yield f"optimization finished, #iter = {iterations[problem]}"
        if kind == "NuSVC":  # shown as the C-SVC that has the same solution
            bound = sizes.sum() / (estimator.nu * n_rows[problem])
            objective *= bound**2
            yield f"C = {bound:f}"
        elif kind == "NuSVR":
            errors = np.abs(y - estimator.predict(X))
            yield f"epsilon = {np.quantile(errors, 1 - estimator.nu, method='inverted_cdf'):f}"
        elif kind != "OneClassSVM" and evenly_weighted[problem]:
            yield f"nu = {(sizes / bound).sum() / n_rows[problem]:f}"
        yield f"obj = {objective:f}, rho = {-model.intercept[problem] * signs[problem]:f}"
        yield f"nSV = {len(sizes)}, nBSV = {np.count_nonzero(sizes >= bound * (1 - 1e-9))}"
    if order is not None:
        yield f"Total nSV = {len(model.support)}"
