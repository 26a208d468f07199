"""The search of train --tune."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils.sparsefuncs import mean_variance_axis

import widemargin
from widemargin._cli.labels import spelled
from widemargin._core import Array, Rows
from widemargin._formats.streams import excerpt


def default_gamma(X: Rows) -> float:
    """What gamma="scale" would be if the columns were centred."""
    variances = mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else X.var(axis=0)
    return 1 / (float(variances.sum()) or 1.0)


def tune(estimator: Any, X: Rows, y: Any, options: Namespace, say: Callable[[str], None]) -> None:
    """Set the parameters that the options leave open to those with the best score over folds."""
    classifies, spread = is_classifier(estimator), 1.0
    if not classifies:
        spread = float(y.std()) or 1.0  # C and epsilon are in the target's unit
        if options.epsilon is None and getattr(estimator, "epsilon", 0):
            estimator.epsilon = _rounded([0.1 * spread])[0]
    grid = _grid(estimator, X, y, spread, options)
    if not grid:
        raise ValueError("--tune has nothing to choose: every parameter that it tries is given.")
    folds = _folds(y, classifies, options)
    say(f"Searching {np.prod([*map(len, grid.values())])} settings over {folds.n_splits} folds.")
    trial = clone(estimator)
    if getattr(trial, "probability", False):
        trial.probability = False
    search = widemargin.PathSearchCV(
        trial, grid, cv=folds, refit=False, n_jobs=options.jobs, verbose=not options.quiet
    ).fit(X, y)
    best = search.best_params_
    estimator.set_params(**best)
    score = (
        f"accuracy {100 * search.best_score_:.4g}%"
        if classifies
        else f"R^2 {search.best_score_:.4g}"
    )
    chosen = ", ".join(f"{key}={value:g}" for key, value in best.items())
    print(f"Best: {chosen}, with cross-validated {score}")


def _grid(estimator: Any, X: Rows, y: Array, spread: float, options: Namespace) -> dict[str, Any]:
    kernel, grid = getattr(estimator, "kernel", "linear"), {}
    if hasattr(estimator, "C"):
        # With a linear kernel, the useful C falls with the rows' squared length.
        unit = spread * (default_gamma(X) if kernel == "linear" else 1.0)
        highest = 5 if is_classifier(estimator) else 3
        grid["C"] = _rounded(unit * 4.0 ** np.arange(-2, highest + 1))
    else:
        counts = np.unique(y, return_counts=True)[1]
        most = 2 * counts.min() / (counts.min() + counts.max())  # the largest feasible nu
        grid["nu"] = _rounded(most * np.array([0.8, 0.6, 0.4, 0.2, 0.1, 0.05]))
    if kernel != "linear":
        grid["gamma"] = _rounded(
            default_gamma(X) * 4.0 ** np.arange(-3, 3 if kernel == "rbf" else 1)
        )
    return {key: values for key, values in grid.items() if getattr(options, key) is None}


def _folds(y: Array, classifies: bool, options: Namespace) -> Any:
    if classifies:
        labels, counts = np.unique(y, return_counts=True)
        subject, count = f"Class {excerpt(spelled(labels[counts.argmin()]))}", counts.min()
    else:
        subject, count = "The file", len(y)
    if count < options.folds * (1 if classifies else 2):
        raise ValueError(f"{subject} has {count} row(s), too few for --folds {options.folds}.")
    return (StratifiedKFold if classifies else KFold)(
        options.folds, shuffle=True, random_state=options.seed
    )


def _rounded(values: Any) -> list[float]:
    """Three digits, so that the printed result can be typed back in."""
    return [float(f"{value:.3g}") for value in values]
