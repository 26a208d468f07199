"""Spreading a search's jobs through joblib: over threads, unless another backend is chosen."""

import threading
from collections.abc import Callable, Sequence

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import get_config

from widemargin._core import thread_count
from widemargin._estimators.search.data import Sample
from widemargin._estimators.search.jobs import Runner
from widemargin._estimators.search.plan import Job
from widemargin._estimators.search.scoring import Scoring
from widemargin._estimators.search.trials import Trial


class _Abandoned(BaseException):
    """Ends the jobs that other threads are still running after an error or Ctrl-C."""


def run_jobs(
    jobs: Sequence[Job],
    sample: Sample,
    scoring: Scoring,
    scores_train: bool,
    n_jobs: int | None,
    pre_dispatch: int | str,
    progress: Callable[[float], None],
) -> list[Trial]:
    backend, configured = get_active_backend(prefer="threads")
    in_threads = getattr(backend, "uses_threads", False)
    n_jobs = n_jobs or configured
    workers = thread_count(n_jobs) if in_threads else effective_n_jobs(n_jobs or -1)
    n_at_once, abandoned = min(workers, len(jobs)), threading.Event()

    def poll(_: float) -> None:
        if abandoned.is_set():
            raise _Abandoned

    threads = workers // n_at_once if in_threads else None
    runner = Runner(
        scoring, scores_train, get_config(), threads, n_at_once, poll if in_threads else None
    )
    parallel = Parallel(
        n_at_once if in_threads else workers,
        prefer="threads",
        pre_dispatch=pre_dispatch,
        batch_size=1,
        return_as="generator_unordered" if backend.supports_return_generator else "list",
    )
    trials: list[Trial] = []
    total = sum(len(job.candidates) * len(job.splits) for job in jobs)
    try:
        # Grids tend to end in their largest gamma, whose job is the longest and should not be last.
        for done in parallel(delayed(runner)(job, sample) for job in reversed(jobs)):
            trials += done
            progress(len(trials) / total)
    finally:
        abandoned.set()
    return sorted(trials, key=lambda trial: (trial.candidate, trial.split))
