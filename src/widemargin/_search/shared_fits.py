"""The fits of one job, which share a pipeline's fitted steps, kernel values and starting points."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin._core import Control
from widemargin._estimators.inputs import read_weights
from widemargin._estimators.kernel import SmoEstimator
from widemargin._model.rows import count_rows
from widemargin._search.data import Sample, Split
from widemargin._search.plan import Job, last_step, with_last_step
from widemargin._training.fit import Fit


class SharedFits:
    """`fits` yields a `Fit` for each of the job's splits and, within that, each candidate."""

    def __init__(self, job: Job, sample: Sample, poll: Callable[[float], None] | None) -> None:
        prefix, model = last_step(job.estimator)
        self._job, self._model = job, clone(model)
        train = sample if len(job.splits) > 1 else job.part(sample, job.splits[0], "train")
        X, weights = train.X, train.fit_params.get(f"{prefix}sample_weight")
        self.head: Any = None  # the pipeline's fitted steps before the model
        if prefix:
            self.head = clone(with_last_step(job.estimator, "passthrough"))
            given = train.fit_params.items()
            params = {name: value for name, value in given if not name.startswith(prefix)}
            X = self.head.fit_transform(X, train.y, **params)
        self.rows: Any = None  # for a kernel SVM, the rows that its fits' `support` indexes
        control = model._control(poll)
        fit = self._in_one_batch if isinstance(model, SmoEstimator) else self._in_turn
        self.fits: Iterator[Fit[Any]] = fit(X, train.y, weights, control)

    def estimator(self, fit: Fit[Any], step: int, split: Split) -> Any:
        """The fitted estimator, as if it had been given only the split's training rows."""
        model = copy.copy(self._model)
        if self._job.path:
            model.C = self._job.path[step]
        model._publish(fit)
        if len(self._job.splits) > 1:
            numbers = np.zeros(count_rows(self.rows), np.int32)
            numbers[split.train] = np.arange(len(split.train))
            model.support_ = numbers[model.support_]
            model.shape_fit_ = (len(split.train), *model.shape_fit_[1:])
        return model

    def _in_one_batch(self, X: Any, y: Any, weights: Any, control: Control) -> Iterator[Fit[Any]]:
        model, splits, path = self._model, self._job.splits, self._job.path
        X, y, weights = model._read_data(X, y, weights)
        by_fold, n_rows = weights[np.newaxis], len(weights)
        if len(splits) > 1:
            counts = (np.bincount(split.train, minlength=n_rows) for split in splits)
            by_fold = np.array([read_weights(weights * own, n_rows) for own in counts])
        space = model._space(X, by_fold.max(axis=0), model._formulation().origin_matters, control)
        self.rows, settings = space.X, replace(model._settings(), stop_at_tol=len(path) > 1)
        return model._train_folds(space, y, by_fold, path, settings, control)

    def _in_turn(self, X: Any, y: Any, weights: Any, control: Control) -> Iterator[Fit[Any]]:
        model, path = self._model, self._job.path
        if not path:
            yield model._train(X, y, weights, control)
            return
        train = model._trainer(X, y, weights, control)
        for C in path:
            model.C, model.warm_start = C, True
            yield (fit := train(control))
            model._publish(fit)  # the next one starts from it
