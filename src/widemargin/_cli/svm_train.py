"""widemargin svm-train, with LIBSVM's defaults, model files and result lines."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

import widemargin
from widemargin._cli.files import require_writable
from widemargin._cli.messages import tell
from widemargin._cli.svm_report import LAPLACE, regression_scores, training_lines
from widemargin._cli.svmlight_data import svmlight_training_data
from widemargin._cli.train import LONG_WORK
from widemargin._core import Array, Rows
from widemargin._formats.density import density_marks, laplace_scale
from widemargin._formats.libsvm import KERNELS, TYPES
from widemargin._formats.models import write_model
from widemargin._formats.saved import Layout
from widemargin._formats.streams import reading
from widemargin._formats.text_model import INT_MAX
from widemargin._training.folds import stratified_folds
from widemargin.io._estimators import to_saved


def run(options: Namespace) -> None:
    say = (lambda line: None) if options.quiet else print
    kind, kernel = [*TYPES.values()][options.type], [*KERNELS.values()][options.kernel]
    path = options.model or f"{Path(options.data).name}.model"
    if options.folds is None:
        require_writable(path, options.data)
    elif options.folds < 2:
        raise ValueError("-v needs at least 2 folds.")
    with reading(options.data) as stream:
        data = svmlight_training_data(stream, options.data, None, "SVC")
    X, y, layout = data.X, np.asarray(data.y), data.layout
    last_index = X.shape[1] - bool(layout.zero_based)
    if kernel == "precomputed":
        X, serials = _gram_matrix(X, bool(layout.zero_based), options.data)

    cls = getattr(widemargin, kind)
    settings = vars(options) | {"kernel": kernel, "gamma": options.gamma or 1 / max(last_index, 1)}
    settings |= {key: bool(settings[key]) for key in ("shrinking", "probability")}
    known = settings.keys() & cls().get_params()
    estimator = cls(**{key: settings[key] for key in known})
    if is_classifier(estimator):
        if (y % 1).any() or (np.abs(y) > INT_MAX).any():
            raise ValueError(
                f"{options.data}: class labels must be integers. For regression, use -s 3."
            )
        y = y.astype(np.int64)
        if kind == "SVC":
            estimator.class_weight = _class_weight(options.weights, y)
    if options.folds is not None:
        _cross_validate(estimator, X, y, options.folds)
        return

    density = None
    if options.probability and is_regressor(estimator):
        density = laplace_scale(y - _held_out(estimator, X, y, 5))
        say(f"{LAPLACE} {density[0]:g}")
    estimator.verbose = not options.quiet and X.size > LONG_WORK
    saved = to_saved(estimator.fit(X, y))
    if options.probability and kind == "OneClassSVM":
        density = density_marks(estimator.decision_function(X))
    step = saved.final
    model: Any = step.model
    function: Any = step.function
    if kernel == "precomputed":
        function = replace(function, support=serials[function.support])
        step, layout = replace(step, n_features=int(serials.max()) + 1), Layout()
    order = _label_order(y) if is_classifier(estimator) else None
    model = function if order is None else replace(model, function=function, order=order)
    saved = replace(saved, steps=(replace(step, model=model),), layout=layout, density=density)
    write_model(saved, path, "libsvm")
    for line in training_lines(estimator, X, y, order):
        say(line)


def _gram_matrix(X: Rows, has_serials: bool, name: str) -> tuple[Array, Array]:
    """A row holds its serial number, and then its kernel value with each serial number."""
    serials, last = X[:, [0]].toarray().ravel(), X.shape[1] - has_serials
    if not has_serials or (serials % 1).any() or serials.min() < 1 or serials.max() > last:
        raise ValueError(f"{name}: with -t 4, each row needs 0:<its number, from 1 to {last}>.")
    serials = serials.astype(np.int64)
    return X[:, serials].toarray(), serials - 1


def _class_weight(weights: list[tuple[int, float]], y: Array) -> dict[int, float] | None:
    factors: dict[int, float] = {}
    for label, weight in weights:
        if label in y:
            factors[label] = factors.get(label, 1.0) * weight
        else:
            tell(f"warning: class label {label} specified in weight is not found")
    return factors or None


def _label_order(y: Array) -> Array:
    """LIBSVM's order of the classes: as they first appear, except that +1 comes before -1."""
    classes, first_rows = np.unique(y, return_index=True)
    return np.array([1, 0]) if classes.tolist() == [-1, 1] else np.argsort(first_rows)


def _held_out(estimator: Any, X: Rows, y: Array, n_folds: int) -> Array:
    """Each row's prediction by a model of the other folds. The folds are stratified."""
    if len(y) < 2:
        raise ValueError("Cross-validation needs at least 2 rows.")
    classifies, predictions = is_classifier(estimator), np.empty(len(y))
    folds = stratified_folds(y if classifies else np.zeros(len(y)), n_folds, seed=0)
    for fold in np.unique(folds):
        test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        own, seen = clone(estimator), set(y[train].tolist())
        if classifies and len(seen) == 1:
            predictions[test] = y[train[0]]
            continue
        if classifies and own.class_weight:
            own.class_weight = {key: own.class_weight[key] for key in seen & {*own.class_weight}}
        part = X[:, train] if own.kernel == "precomputed" else X
        own.fit(part[train], y[train])
        if getattr(own, "probability", False):
            predictions[test] = own.classes_[own.predict_proba(part[test]).argmax(axis=1)]
        else:
            predictions[test] = own.predict(part[test])
    return predictions


def _cross_validate(estimator: Any, X: Rows, y: Array, n_folds: int) -> None:
    predictions = _held_out(estimator, X, y, n_folds)
    accuracy = f"Accuracy = {100 * np.mean(predictions == y):g}%"
    for line in regression_scores(predictions, y) if is_regressor(estimator) else [accuracy]:
        print(f"Cross Validation {line}")
