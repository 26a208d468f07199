"""How many threads a call may use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from widemargin._core.native import openmp_threads

# Threads beyond the CPUs only wait for each other, and OpenMP aborts if it cannot start one.
_MOST_THREADS_PER_CPU = 4
_CGROUP_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])

_forked = False


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`, where None and -1 mean all usable ones, and -2 all but one."""
    openmp_limit = openmp_threads()
    # libgomp hangs in the child of a process that has used threads.
    if _forked or openmp_limit == 0:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, _MOST_THREADS_PER_CPU * _allowed_cpus())
    usable = min(openmp_limit, _allowed_cpus(), _cgroup_cpus())
    return max(1, usable + 1 + (n_jobs or -1))


def _allowed_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _cgroup_cpus() -> int:
    for names in _CGROUP_QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return math.ceil(quota / period)
    return os.cpu_count() or 1
