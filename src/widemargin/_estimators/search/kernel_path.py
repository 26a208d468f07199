"""SMO along a path of C and over folds, in one batch that shares its kernel values.

As in probability calibration, a fold is a weighting that is zero on the rows held out. A step along
C multiplies the weighting, and starts from that multiple of the last solution. No fold starts from
another's solution, for that has seen the labels held out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from widemargin._core import Array, Control
from widemargin._estimators.inputs import read_labels, read_targets, read_weights
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.svc import KernelClassifier
from widemargin._model.rows import count_rows
from widemargin._training.kernel.pairs import check_class_count, fit_pairs
from widemargin._training.kernel.single import fit_single
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.targets import center_and_spread

Path = Sequence[dict[str, Any]]  # values of C, which ascend; or one step that changes nothing
Fitted = Iterator[tuple[Any, list[Warning]]]

# So many fits are worth a table of all kernel values, if it takes at most this share of the cache.
_MANY_FITS = 8
TABLE_SHARE = 0.8


def has_fixed_kernel(estimator: Any) -> bool:
    """Whether kernel values are the same for every fold, and cost something to compute."""
    if estimator.kernel in ("poly", "rbf", "sigmoid"):
        return bool(estimator.gamma != "scale")
    return callable(estimator.kernel)


def fit_kernel_path(
    estimator: Any,
    path: Path,
    X: Any,
    y: Any,
    sample_weight: Any,
    folds: Sequence[Array] | None,
    control: Control,
) -> tuple[Any, Fitted]:
    """The rows that the models' support refers to; and a fitted copy of the estimator for each
    fold's rows, and within that for each step."""
    estimator = _with(estimator, path[0])
    X = estimator._read_training(X)
    n_rows = count_rows(X)
    weights = read_weights(sample_weight, n_rows)
    by_fold = weights[np.newaxis]
    if folds is not None:
        counts = [np.bincount(rows, minlength=n_rows) for rows in folds]
        by_fold = np.array([read_weights(weights * own, n_rows) for own in counts])
    space = estimator._space(
        X, by_fold.max(axis=0), estimator._formulation().origin_matters, control
    )
    if len(by_fold) * len(path) >= _MANY_FITS:
        budget = TABLE_SHARE * estimator.cache_size * 2**20
        estimator.cache_size -= space.source.tabulate(budget, control) / 2**20
    fit = _classify if isinstance(estimator, KernelClassifier) else _regress
    fitted = fit(estimator, path, X, y, space, by_fold, control)
    return space.X, fitted if folds is None else _renumbered(fitted, folds, len(path), n_rows)


def _renumbered(fitted: Fitted, folds: Sequence[Array], n_steps: int, n_rows: int) -> Fitted:
    """The models, looking as if each had been given its own rows alone."""
    places = np.zeros(n_rows, np.int32)
    for rows in folds:
        places[rows] = np.arange(len(rows))
        for model, concerns in islice(fitted, n_steps):
            model.support_ = places[model.support_]
            model.shape_fit_ = (len(rows), *model.shape_fit_[1:])
            yield model, concerns


def _classify(
    estimator: Any,
    path: Path,
    X: Any,
    y: Any,
    space: FeatureSpace,
    by_fold: Array,
    control: Control,
) -> Fitted:
    labels = read_labels(y, by_fold.shape[1])
    check_class_count(len(labels.classes))
    formulation, settings = estimator._formulation(), estimator._settings()
    starters, calibrations = [_with(estimator, {}) for _ in by_fold], []
    for starter, weights in zip(starters, by_fold, strict=True):
        starter.class_weight_, calibration = starter._keep_classes(labels, weights)
        calibrations.append(calibration)
        weights *= starter.class_weight_[labels.codes]
        formulation.check_classes(labels, weights)
    weightings, scales = _along(path, by_fold, space)
    fits = fit_pairs(space, labels, weightings, formulation, settings, control, None, scales)
    for starter, weights, calibration in zip(starters, by_fold, calibrations, strict=True):
        for step in path:
            model = _with(starter, step)
            yield (
                model,
                model._keep_pairs(next(fits), X, space, labels, weights, calibration, control),
            )


def _regress(
    estimator: Any,
    path: Path,
    X: Any,
    y: Any,
    space: FeatureSpace,
    by_fold: Array,
    control: Control,
) -> Fitted:
    formulation, settings = estimator._formulation(), estimator._settings()
    targets = np.zeros(by_fold.shape[1])
    if not isinstance(estimator, OneClassSVM):
        targets = read_targets(y, len(targets))
        # A batch's tolerance is relative to all its targets. Held-out ones must not loosen it.
        own = [targets[weights > 0] for weights in by_fold]
        least = min(center_and_spread(values)[1] for values in own)
        ratio = least / center_and_spread(np.concatenate(own))[1]
        settings = replace(settings, tol=settings.tol * ratio)
    weightings, scales = _along(path, by_fold, space)
    fits = fit_single(space, targets, weightings, formulation, settings, control, None, scales)
    for fit, step in zip(fits, cycle(path)):
        model = _with(estimator, step)
        yield model, model._keep_single(fit, X)


def _along(path: Path, by_fold: Array, space: FeatureSpace) -> tuple[Array, Array]:
    """The weighting and the start scale of each step of each fold."""
    multiples = np.array([1.0] + [step["C"] / path[0]["C"] for step in path[1:]])
    weightings = by_fold[:, np.newaxis] * multiples[:, np.newaxis]
    scales = np.append(0.0, multiples[1:] / multiples[:-1])
    scales *= space.convex  # or else the start would choose among local optima
    return weightings.reshape(-1, by_fold.shape[1]), np.tile(scales, len(by_fold))


def _with(estimator: Any, params: dict[str, Any]) -> Any:
    """A shallow copy with other parameters, in far less time than `clone` takes."""
    twin = object.__new__(type(estimator))
    vars(twin).update(vars(estimator), **params)
    return twin
