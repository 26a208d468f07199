"""Running one job of a search, on whichever thread, process or machine it is sent to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from widemargin._model import Classifier
from widemargin._search import joint
from widemargin._search.data import Sample, Split, Trial
from widemargin._search.plan import (
    Job,
    ends_in_ours,
    has_valid_parameters,
    last_step,
    with_last_step,
)
from widemargin._search.scoring import NotAScore, Scoring
from widemargin._search.shared_fits import SharedFits
from widemargin._training.fit import Fit


@dataclass(frozen=True, eq=False)  # joblib's Dask backend hashes it
class Runner:
    scoring: Scoring
    parts: tuple[str, ...]  # to score: "test", and perhaps "train"
    config: dict[str, Any]  # scikit-learn's, which another thread or process does not inherit
    threads: int | None  # for each job; None for what the worker allows
    n_at_once: int  # how many jobs run at once, and so divide the kernel cache among them
    poll: Callable[[float], None] | None  # raises once the search is abandoned

    def __call__(self, job: Job, sample: Sample) -> list[Trial]:
        with config_context(**self.config):
            job = replace(job, estimator=self._within_budget(job.estimator))
            if self._shares_work(job, sample):
                return self._run_together(job, sample)
            return [trial for split in job.splits for trial in self._run_apart(job, sample, split)]

    def _within_budget(self, estimator: Any) -> Any:
        estimator = clone(estimator)
        model = last_step(estimator)[1]
        if has_valid_parameters(model):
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
        ours = ends_in_ours(job.estimator) and has_valid_parameters(model)
        return ours and not routed and names <= {f"{prefix}sample_weight"}

    def _run_together(self, job: Job, sample: Sample) -> list[Trial]:
        by_split = [[Trial(one, split.number) for one in job.candidates] for split in job.splits]
        trials, started = list(chain(*by_split)), perf_counter()
        try:
            shared = SharedFits(job, sample, self.poll)
            for split, own in zip(job.splits, by_split, strict=True):
                self._score_path(job, sample, split, shared, own)
        except Exception as error:
            if self.scoring.error_score == "raise" or isinstance(error, NotAScore):
                raise
            if len(job.splits) > 1 and isinstance(error, ValueError):
                # One fold alone may be at fault, as with an infeasible nu, so try each by itself.
                alone = (replace(job, splits=[split]) for split in job.splits)
                return [trial for own in alone for trial in self._run_together(own, sample)]
            for trial in trials:
                trial.error = None if trial.scores else error.with_traceback(None)
        fitting = perf_counter() - started - sum(trial.score_time for trial in trials)
        for trial in trials:
            trial.fit_time = fitting / len(trials)
        return trials

    def _score_path(
        self, job: Job, sample: Sample, split: Split, shared: SharedFits, trials: list[Trial]
    ) -> None:
        """Take the split's fits from `shared`, and score them."""
        model = last_step(job.estimator)[1]
        # Any other scorer may look at anything, so it gets the whole pipeline and the raw rows.
        direct = self.scoring.by_name

        @cache
        def part(name: str) -> Sample:
            rows = job.part(sample, split, name)
            return rows if shared.head is None else replace(rows, X=shared.head.transform(rows.X))

        fits = _noting_warnings(shared.fits, trials, model)
        first = next(fits)
        fits = chain([first], fits)
        # Joint scoring knows nothing of quantiles, or of several targets.
        plain = np.ndim(getattr(model, "quantile", 0.5)) == 0 and np.ndim(sample.y) < 2
        kernel_svm = direct and plain and shared.rows is not None
        if kernel_svm and joint.pays_off(first.function, len(trials), shared.rows):
            self._score_jointly(trials, fits, shared.estimator(first, 0, split), shared.rows, part)
            return
        for step, (trial, fit) in enumerate(zip(trials, fits, strict=True)):
            model = shared.estimator(fit, step, split)
            model = model if direct else with_last_step(shared.head, model)
            self._score(trial, model, part if direct else partial(job.part, sample, split))

    def _score_jointly(
        self,
        trials: list[Trial],
        fits: Iterator[Fit[Any]],
        first: Any,
        training: Any,
        part: Callable[[str], Sample],
    ) -> None:
        functions, models = [], []
        for fit in fits:
            functions.append(replace(fit.function, vectors=None))  # frees its copy of them
            if isinstance(fit.model, Classifier):
                models.append(joint.DecisionClassifier(fit.model, first))
            else:
                models.append(joint.DecisionRegressor())

        @cache
        def decisions(name: str) -> Any:
            return joint.decide_jointly(
                functions, training, first._read(part(name).X), first.n_jobs
            )

        def decided(step: int, name: str) -> Sample:
            return replace(part(name), X=decisions(name)[step])

        for step, (trial, model) in enumerate(zip(trials, models, strict=True)):
            self._score(trial, model, partial(decided, step))

    def _run_apart(self, job: Job, sample: Sample, split: Split) -> Iterator[Trial]:
        for step, candidate in enumerate(job.candidates):
            if self.poll is not None:
                self.poll(0.0)
            trial, started = Trial(candidate, split.number), perf_counter()
            model, train = clone(job.estimator), job.part(sample, split, "train")
            if job.path:
                model.set_params(**{last_step(model)[0] + "C": job.path[step]})
            try:
                model.fit(train.X, train.y, **train.fit_params)
            except Exception as error:
                if self.scoring.error_score == "raise":
                    raise
                trial.error = error.with_traceback(None)
            trial.fit_time = perf_counter() - started
            if trial.error is None:
                self._score(trial, model, partial(job.part, sample, split))
            yield trial

    def _score(self, trial: Trial, model: Any, part: Callable[[str], Sample]) -> None:
        if self.poll is not None:
            self.poll(0.0)
        started = perf_counter()
        for name in self.parts:
            trial.scores[name] = self.scoring(model, partial(part, name), trial.warnings)
        trial.score_time = perf_counter() - started


def _noting_warnings(
    fits: Iterator[Fit[Any]], trials: list[Trial], model: Any
) -> Iterator[Fit[Any]]:
    """Yield the next fit for each trial, and store the fit's warnings in the trial."""
    for trial, fit in zip(trials, fits, strict=False):
        trial.warnings = {warning.kind: model._as_warning(warning) for warning in fit.warnings}
        yield fit
