"""Sigmoids that turn decision values into probabilities, fitted on held-out rows.

Platt, "Probabilistic outputs for support vector machines" (1999), with the Newton method of Lin,
Lin and Weng (2007). The slope is kept from going negative, so probabilities are never reversed.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from widemargin._core import Array
from widemargin._model import DecisionFunction
from widemargin._model.pairs import class_pairs, pair_index, slot_index
from widemargin._model.probability import log_sigmoid
from widemargin._model.rows import take_rows
from widemargin._training.certificate import FitWarning
from widemargin._training.data import dot
from widemargin._training.folds import stratified_folds
from widemargin._training.targets import Labels

N_FOLDS = 5


class Calibration:
    """Stratified folds, and the sigmoids that their held-out decision values give.

    A rare class, with fewer rows than folds, is never held out. The problems that it is in are
    calibrated on the full model's decision values instead.
    """

    def __init__(self, labels: Labels, weights: Array, seed: int) -> None:
        self.labels, self.weights = labels, weights
        counts = labels.totals(weights > 0)
        self.rare = (counts > 0) & (counts < N_FOLDS)
        rows = np.flatnonzero((weights > 0) & ~self.rare[labels.codes])
        self.folds = np.full(len(weights), -1)
        self.folds[rows] = stratified_folds(labels.codes[rows], N_FOLDS, seed)

    def warnings(self) -> tuple[FitWarning, ...]:
        text = (
            f"Class {self.labels.name(int(self.rare.argmax()))} has too few rows for {N_FOLDS} "
            "folds, so its probabilities are calibrated on training rows and may be overconfident."
        )
        return (FitWarning("rare class", text),) if self.rare.any() else ()

    def weightings(self, weights: Array) -> Array:
        """The weights to train each fold's model with."""
        return weights * (self.folds != np.arange(N_FOLDS)[:, np.newaxis])

    def pair_sigmoids(self, models: Sequence[DecisionFunction], X: Any, n_jobs: int) -> Array:
        """Slopes and offsets for one-vs-one models: the full one, then each fold's."""
        n_classes = len(self.labels.classes)
        used = self.weights > 0
        members = [np.flatnonzero(used & (self.labels.codes == own)) for own in range(n_classes)]
        values = []
        for own, rows in enumerate(members):
            slots = np.arange(n_classes - 1)
            pairs = pair_index(np.array(own), slots, n_classes)
            in_sample = self.rare[own] | np.delete(self.rare, own)
            values.append(self._decide(models, X, rows, pairs, in_sample, n_jobs))
        sigmoids = [
            fit_sigmoid(
                values[a][:, slot_index(a, b)],
                values[b][:, slot_index(b, a)],
                self.weights[members[a]],
                self.weights[members[b]],
            )
            for a, b in zip(*class_pairs(n_classes), strict=True)
        ]
        return np.array(sigmoids).T.copy()

    def rest_sigmoids(self, models: Sequence[DecisionFunction], X: Any, n_jobs: int) -> Array:
        """Slopes and offsets for one-vs-rest models: the full one, then each fold's."""
        n_classes = len(self.labels.classes)
        if n_classes == 2:
            return self.pair_sigmoids(models, X, n_jobs)
        rows = np.flatnonzero(self.weights)
        codes, weights = self.labels.codes[rows], self.weights[rows]
        values = self._decide(models, X, rows, np.arange(n_classes), self.rare, n_jobs)
        sigmoids = []
        for own, column in enumerate(values.T):
            inside = codes == own
            sides = column[inside], column[~inside], weights[inside], weights[~inside]
            sigmoids.append(fit_sigmoid(*sides))
        return np.array(sigmoids).T.copy()

    def _decide(
        self,
        models: Sequence[DecisionFunction],
        X: Any,
        rows: Array,
        problems: Array,
        in_sample: Array,
        n_jobs: int,
    ) -> Array:
        """Each row's values from the model that held it out, or where `in_sample` the full one."""
        pick = partial(np.take, indices=problems, axis=1)
        values = np.empty((len(rows), len(problems)))
        for fold, model in enumerate(models, start=-1):
            places = np.flatnonzero(self.folds[rows] == fold)
            if len(places):
                held_out = take_rows(X, rows[places])
                values[places] = model.decide(held_out, n_jobs, pick)
                if in_sample.any():
                    trained = models[0].decide(held_out, n_jobs, pick)
                    values[places] = np.where(in_sample, trained, values[places])
        return values


def fit_sigmoid(
    positives: Array, negatives: Array, positive_weights: Array, negative_weights: Array
) -> tuple[float, float]:
    """The slope and offset of the log-odds of the positive side."""
    if not (len(positives) and len(negatives)):
        return 0.0, 0.0
    values = np.concatenate([positives, negatives])
    weights = np.concatenate([positive_weights, negative_weights])
    weights /= weights.mean()
    above, below = weights[: len(positives)].sum(), weights[len(positives) :].sum()
    targets = np.repeat([1 - 1 / (above + 2), 1 / (below + 2)], [len(positives), len(negatives)])
    fraction = dot(weights, targets) / len(values)
    prior = float(np.log(fraction) - np.log1p(-fraction))

    middle = dot(weights, values) / len(values)
    unit = np.abs(values - middle).max()
    if unit <= 1e-12 * abs(middle):
        return 0.0, prior
    slope, offset = _minimize_log_loss((values - middle) / unit, targets, weights, prior)
    return (slope / unit, offset - slope * middle / unit) if slope > 0 else (0.0, prior)


def _minimize_log_loss(x: Array, targets: Array, weights: Array, prior: float) -> Array:
    def evaluate(point: Array) -> tuple[float, Array]:
        log_odds = point[0] * x + point[1]
        logs = log_sigmoid(log_odds)
        return dot(weights, (1 - targets) * log_odds - logs), np.exp(logs)

    point = np.array([0.0, prior])
    loss, chances = evaluate(point)
    for _ in range(100):
        errors, curvature = weights * (chances - targets), weights * chances * (1 - chances)
        gradient = np.array([dot(errors, x), errors.sum()])
        cross = dot(curvature, x)
        hessian = np.array([[dot(curvature, x * x), cross], [cross, curvature.sum()]])
        step = np.linalg.solve(hessian + 1e-12 * np.eye(2), -gradient)
        promised = -dot(gradient, step)
        if promised <= 1e-12 * loss:
            break
        for length in 0.5 ** np.arange(40):
            trial_loss, chances = evaluate(point + length * step)
            if trial_loss <= loss - 1e-4 * length * promised:
                break
        else:
            break
        point, loss = point + length * step, trial_loss
    return point
