"""How many threads a call may use."""

import os
import warnings
from functools import cache

from widemargin._core._openmp import unpinned
from widemargin._core.native import openmp_threads

# Threads beyond the CPUs only wait for each other, and OpenMP aborts if it cannot start one.
_MOST_THREADS_PER_CPU = 4

_forked_with_core = False


def _note_fork() -> None:
    global _forked_with_core
    _forked_with_core = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)

if not openmp_threads() and os.environ.get("OMP_NUM_THREADS") != "1":
    warnings.warn(
        "widemargin was built without OpenMP, so it uses one thread. Install OpenMP (on macOS, "
        "`brew install libomp`) and build it again, or set OMP_NUM_THREADS=1 to accept this.",
        RuntimeWarning,
        stacklevel=1,
    )


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`, where None and -1 mean all usable ones, and -2 all but one."""
    openmp_limit = openmp_threads()
    # A child forked from a process that holds the core is usually one of a pool of workers.
    if _forked_with_core or openmp_limit == 0 or n_jobs == 1:
        return 1
    cpus = _usable_cpus(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, _MOST_THREADS_PER_CPU * cpus)
    return max(1, min(openmp_limit, cpus) + 1 + (n_jobs or -1))


@cache
def _usable_cpus(affinity: int) -> int:
    """Counting reads files, so it is repeated only when the size of the `affinity` mask changes."""
    from joblib import cpu_count

    with unpinned():
        return cpu_count()
