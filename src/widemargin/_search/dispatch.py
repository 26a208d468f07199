"""Spreading a search's jobs through joblib: over threads, unless another backend is chosen."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import get_config

from widemargin._core import thread_count
from widemargin._estimators.nystroem import NystroemEstimator
from widemargin._model.rows import count_rows
from widemargin._search.data import Sample, Trial
from widemargin._search.jobs import Runner
from widemargin._search.plan import (
    TABLE_FRACTION,
    Job,
    has_expensive_kernel,
    has_valid_parameters,
    last_step,
)
from widemargin._search.scoring import Scoring

_LEAST_CACHE = 25  # megabytes that a large kernel fit needs to run well
_FEATURE_BUDGET = 500  # megabytes for the Nystroem features of all jobs that run at once


class _Abandoned(BaseException):
    """Ends the jobs that other threads are still running after an error or Ctrl-C."""


class Workers:
    """The threads, processes or machines of the active joblib backend."""

    def __init__(self, n_jobs: int | None, pre_dispatch: int | str) -> None:
        self._backend = get_active_backend(prefer="threads")[0]
        # Asked apart, because the call above reports 1 where the user has set no n_jobs.
        configured = get_active_backend()[1]
        self._pre_dispatch = pre_dispatch
        self.are_threads = getattr(self._backend, "uses_threads", False)
        n_jobs = n_jobs or configured or -1
        self.count: int = thread_count(n_jobs) if self.are_threads else effective_n_jobs(n_jobs)

    def run(
        self,
        jobs: Sequence[Job],
        sample: Sample,
        scoring: Scoring,
        parts: tuple[str, ...],
        progress: Callable[[float], None],
    ) -> list[Trial]:
        """The trials, in order of candidate and then of split."""
        abandoned, n_at_once = threading.Event(), min(self.count, len(jobs))
        trials: list[Trial] = []
        total, lock = sum(len(job.candidates) * len(job.splits) for job in jobs), threading.Lock()

        def poll(_: float) -> None:
            with lock:
                if abandoned.is_set():
                    raise _Abandoned
                progress(len(trials) / total)  # so that the elapsed time moves during a long job

        if self.are_threads:  # threads left over from the jobs work inside their fits
            models = (last_step(job.estimator)[1] for job in jobs)
            n_at_once = min(n_at_once, *(_fits_in_memory(model, sample.X) for model in models))
            n_workers, limits = n_at_once, (self.count // n_at_once, n_at_once, poll)
            runner = Runner(scoring, parts, get_config(), *limits)
        else:  # workers beyond this machine's cores are on other machines, with their own memory
            n_workers, n_here = self.count, min(n_at_once, thread_count(None))
            runner = Runner(scoring, parts, get_config(), None, n_here, None)
        parallel = Parallel(
            n_workers,
            prefer="threads",
            pre_dispatch=self._pre_dispatch,
            batch_size=1,
            return_as="generator_unordered" if self._backend.supports_return_generator else "list",
        )
        try:
            # Grids tend to end in their largest gamma, whose long job should not start last.
            for done in parallel(delayed(runner)(job, sample) for job in reversed(jobs)):
                trials += done
                poll(1.0)
        finally:
            abandoned.set()
        return sorted(trials, key=lambda trial: (trial.candidate, trial.split))


def _fits_in_memory(model: Any, X: Any) -> int:
    """How many fits of the model the memory budget holds."""
    n_rows, fits = count_rows(X), 1024.0
    if has_valid_parameters(model):
        if isinstance(model, NystroemEstimator):
            fits = _FEATURE_BUDGET * 2**20 / (4 * n_rows * min(n_rows, model.n_components))
        elif getattr(model, "device", "cpu") != "cpu":
            fits = 1  # it plans to use all of the card's
        elif hasattr(model, "cache_size"):
            table = 4 * n_rows**2 / 2**20 / TABLE_FRACTION
            wanted = min(_LEAST_CACHE, 2 * table)
            if table <= model.cache_size and has_expensive_kernel(model, X):
                wanted = max(wanted, table)
            fits = model.cache_size / wanted
    return max(1, int(fits))
