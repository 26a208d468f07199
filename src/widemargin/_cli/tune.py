"""The search of train --tune."""

from argparse import Namespace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, StratifiedKFold

from widemargin import PathSearchCV
from widemargin._core import Array, Rows
from widemargin._formats.streams import excerpt
from widemargin._search.data import Sample
from widemargin._search.grid import default_grid


def tune(estimator: Any, X: Rows, y: Any, options: Namespace) -> None:
    """Set the parameters that the options leave open to those with the best score over folds."""
    grid = default_grid(estimator, Sample(X, y, {}))
    grid = {key: values for key, values in grid.items() if getattr(options, key) is None}
    if not grid:
        raise ValueError("--tune has nothing to choose: every parameter that it tries is given.")
    trial, classifies = clone(estimator), is_classifier(estimator)
    if getattr(trial, "probability", False):
        trial.probability = False
    folds = _folds(y, classifies, options)
    search = PathSearchCV(
        trial, grid, cv=folds, refit=False, n_jobs=options.jobs, verbose=not options.quiet
    ).fit(X, y)
    best, score = search.best_params_, search.best_score_
    estimator.set_params(**best)
    chosen = ", ".join(f"{key}={value:g}" for key, value in best.items())
    scored = f"accuracy {100 * score:.4g}%" if classifies else f"R^2 {score:.4g}"
    count = len(search.cv_results_["params"])
    print(f"Best of {count} settings: {chosen}, with {scored} over {options.folds} folds")


def _folds(y: Array, classifies: bool, options: Namespace) -> Any:
    subject, count = "The file", len(y)
    if classifies:
        labels, counts = np.unique(y, return_counts=True)
        subject, count = f"Class {excerpt(str(labels[counts.argmin()]))}", counts.min()
    if count < options.folds * (1 if classifies else 2):
        raise ValueError(f"{subject} has {count} row(s), too few for --folds {options.folds}.")
    splitter = StratifiedKFold if classifies else KFold
    return splitter(options.folds, shuffle=True, random_state=options.seed)
