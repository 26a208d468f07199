"""Running one job of a search, on whichever thread, process or machine it is sent to."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from time import perf_counter
from typing import Any

from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from widemargin._core import Control, thread_count
from widemargin._estimators.search.data import Sample, Split
from widemargin._estimators.search.joint import answer, detach, pays_off
from widemargin._estimators.search.kernel_path import Fitted, Path, fit_kernel_path
from widemargin._estimators.search.plan import (
    SMO_ESTIMATORS,
    Job,
    is_sound,
    last_step,
    runs_to_the_end,
)
from widemargin._estimators.search.scoring import Scoring
from widemargin._estimators.search.trials import Trial


@dataclass(frozen=True, eq=False)  # joblib's Dask backend hashes it
class Runner:
    scoring: Scoring
    scores_train: bool
    config: dict[str, Any]  # scikit-learn's, which does not follow a job by itself
    threads: int | None  # for each job; None for what the worker allows
    n_at_once: int  # jobs, which divide the kernel cache among them
    poll: Callable[[float], None] | None  # raises once the search is abandoned

    def __call__(self, job: Job, sample: Sample) -> list[Trial]:
        with config_context(**self.config):
            job = replace(job, estimator=self._fitted_to_budget(job.estimator))
            if self._shares_work(job, sample):
                try:
                    return self._run_together(job, sample)
                except Exception:  # fitting them one by one tells which of them fail, and why
                    pass
            return [trial for split in job.splits for trial in self._run_apart(job, sample, split)]

    def _fitted_to_budget(self, estimator: Any) -> Any:
        estimator = clone(estimator)
        model = last_step(estimator)[1]
        if is_sound(model):
            own = vars(model)
            if "n_jobs" in own and model.n_jobs in (None, -1):
                model.n_jobs = self.threads
            if "cache_size" in own:
                model.cache_size /= self.n_at_once
            if "probability" in own and self.scoring.accuracy:
                model.probability = False
        return estimator

    def _shares_work(self, job: Job, sample: Sample) -> bool:
        prefix, model = last_step(job.estimator)
        routed = prefix and sample.fit_params and self.config["enable_metadata_routing"]
        names = {name for name in sample.fit_params if name.startswith(prefix)}
        return runs_to_the_end(model) and not routed and names <= {f"{prefix}sample_weight"}

    def _run_together(self, job: Job, sample: Sample) -> list[Trial]:
        prefix, model = last_step(job.estimator)
        control = Control(thread_count(model.n_jobs), math.inf, self.poll)
        started, head, folds = perf_counter(), None, None
        if len(job.splits) > 1:
            train, folds = sample, [split.train for split in job.splits]
        else:
            train = _part(job, sample, job.splits[0], "train")
        X, weights = train.X, train.fit_params.get(f"{prefix}sample_weight")
        if prefix and len(job.estimator.steps) > 1:
            head, given = clone(job.estimator[:-1]), train.fit_params.items()
            params = {name: value for name, value in given if not name.startswith(prefix)}
            X = head.fit_transform(X, train.y, **params)
        if isinstance(model, SMO_ESTIMATORS):
            rows, fitted = fit_kernel_path(model, job.path, X, train.y, weights, folds, control)
        else:
            rows, fitted = None, _fit_in_turn(clone(model), job.path, X, train.y, weights, control)

        trials = []
        for split in job.splits:
            own = [Trial(candidate, split.number) for candidate in job.candidates]
            models = _models(fitted, own)
            if not self.scoring.by_name:  # it may look at anything, so it gets the real thing
                steps = [] if head is None else head.steps
                for trial, model in zip(own, models, strict=True):
                    whole = Pipeline([*steps, (prefix[:-2], model)]) if prefix else model
                    self._score(trial, whole, self._scored_parts(job, sample, split))
            else:
                parts = self._scored_parts(job, sample, split)
                if head is not None:
                    parts = {
                        name: replace(it, X=head.transform(it.X)) for name, it in parts.items()
                    }
                self._score_path(own, models, rows, parts)
            trials += own
        fitting = perf_counter() - started - sum(trial.score_time for trial in trials)
        for trial in trials:
            trial.fit_time = fitting / len(trials)
        return trials

    def _score_path(
        self, trials: list[Trial], models: Iterator[Any], rows: Any, parts: dict[str, Sample]
    ) -> None:
        """Score by predictions alone. Kernel models give `rows`, which they were trained on."""
        first = next(models)
        models = chain([first], models)
        if rows is None or not pays_off(first._model, len(trials), rows):
            for trial, model in zip(trials, models, strict=True):
                self._score(trial, model, parts)
            return
        estimators, detached = zip(*((model, detach(model)) for model in models), strict=True)
        for name, part in parts.items():
            started = perf_counter()
            answers = answer(detached, rows, first._read(part.X), first.n_jobs)
            seconds = (perf_counter() - started) / len(trials)
            for trial, estimator, own in zip(trials, estimators, answers, strict=True):
                estimator._model = own
                trial.score_time += seconds
                self._score(trial, estimator, {name: part})

    def _run_apart(self, job: Job, sample: Sample, split: Split) -> Iterator[Trial]:
        prefix = last_step(job.estimator)[0]
        for candidate, step in zip(job.candidates, job.path, strict=True):
            if self.poll is not None:
                self.poll(0.0)
            trial, started = Trial(candidate, split.number), perf_counter()
            model, train = clone(job.estimator), _part(job, sample, split, "train")
            model.set_params(**{prefix + name: value for name, value in step.items()})
            try:
                model.fit(train.X, train.y, **train.fit_params)
            except Exception as error:
                if self.scoring.error_score == "raise":
                    raise
                trial.error = error.with_traceback(None)
            trial.fit_time = perf_counter() - started
            if trial.error is None:
                self._score(trial, model, self._scored_parts(job, sample, split))
            yield trial

    def _scored_parts(self, job: Job, sample: Sample, split: Split) -> dict[str, Sample]:
        names = ["test", "train"] if self.scores_train else ["test"]
        return {name: _part(job, sample, split, name) for name in names}

    def _score(self, trial: Trial, model: Any, parts: dict[str, Sample]) -> None:
        if self.poll is not None:
            self.poll(0.0)
        started = perf_counter()
        for name, part in parts.items():
            trial.scores[name] = self.scoring(model, part, trial.concerns)
        trial.score_time += perf_counter() - started


def _models(fitted: Fitted, trials: list[Trial]) -> Iterator[Any]:
    """The next model for each trial, which keeps its warnings."""
    for trial in trials:
        model, trial.concerns = next(fitted)
        yield model


def _part(job: Job, sample: Sample, split: Split, name: str) -> Sample:
    """A fresh copy, for a pipeline's steps may write to it."""
    pairwise = get_tags(job.estimator).input_tags.pairwise
    return sample.take(getattr(split, name), split.train if pairwise else None)


def _fit_in_turn(model: Any, path: Path, X: Any, y: Any, weights: Any, control: Control) -> Fitted:
    """One model, fitted again at each step from where it was."""
    if len(path) > 1:
        model.warm_start = True
    finish = model._stage(X, y, weights, control)
    for step in path:
        vars(model).update(step)
        yield model, finish(control)
