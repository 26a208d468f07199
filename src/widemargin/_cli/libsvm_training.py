"""What svm-train and liblinear-train share: their data, class weights and cross-validation."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from widemargin._cli.files import require_writable
from widemargin._cli.messages import tell
from widemargin._cli.svm_report import regression_scores
from widemargin._core import Array, Rows
from widemargin._formats.text_model import INT_MAX
from widemargin._training.folds import stratified_folds


def model_path(options: Namespace, writes: bool) -> str:
    """Where the model goes, once that and -v are checked."""
    path: str = options.model or f"{Path(options.data).name}.model"
    if options.folds is not None and options.folds < 2:
        raise ValueError("-v needs at least 2 folds.")
    if writes:
        require_writable(path, options.data)
    return path


def integer_labels(y: Array, name: str, regression_flag: str) -> Array:
    if (y % 1).any() or (np.abs(y) > INT_MAX).any():
        raise ValueError(
            f"{name}: class labels must be integers. For regression, use {regression_flag}."
        )
    return y.astype(np.int64)


def class_weight(weights: list[tuple[float, float]], y: Array) -> dict[int, float] | None:
    factors: dict[int, float] = {}
    for label, weight in weights:
        if label in y:
            factors[int(label)] = factors.get(int(label), 1.0) * weight
        else:
            tell(f"warning: class label {label:.10g} specified in weight is not found")
    return factors or None


def label_order(y: Array) -> Array:
    """LIBSVM's order of the classes: as they first appear, except that +1 comes before -1."""
    classes, first_rows = np.unique(y, return_index=True)
    return np.array([1, 0]) if classes.tolist() == [-1, 1] else np.argsort(first_rows)


def splits(estimator: Any, y: Array, n_folds: int) -> list[tuple[Array, Array]]:
    """The training and test rows of each fold. The folds are stratified."""
    if len(y) < 2:
        raise ValueError("Cross-validation needs at least 2 rows.")
    folds = stratified_folds(y if is_classifier(estimator) else np.zeros(len(y)), n_folds, seed=0)
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]


def held_out(estimator: Any, X: Rows, y: Array, n_folds: int) -> Array:
    """Each row's prediction by a model of the other folds."""
    classifies, predictions = is_classifier(estimator), np.empty(len(y))
    for train, test in splits(estimator, y, n_folds):
        own, seen = clone(estimator), set(y[train].tolist())
        if classifies and len(seen) == 1:
            predictions[test] = y[train[0]]
            continue
        if classifies and own.class_weight:
            own.class_weight = {key: own.class_weight[key] for key in seen & {*own.class_weight}}
        part = X[:, train] if getattr(own, "kernel", None) == "precomputed" else X
        own.fit(part[train], y[train])
        if getattr(own, "probability", False):
            predictions[test] = own.classes_[own.predict_proba(part[test]).argmax(axis=1)]
        else:
            predictions[test] = own.predict(part[test])
    return predictions


def cross_validate(estimator: Any, X: Rows, y: Array, n_folds: int) -> None:
    predictions = held_out(estimator, X, y, n_folds)
    accuracy = f"Accuracy = {100 * np.mean(predictions == y):g}%"
    for line in regression_scores(predictions, y) if is_regressor(estimator) else [accuracy]:
        print(f"Cross Validation {line}")
