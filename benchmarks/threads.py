"""What a second thread gains, and what it costs when another process has taken its core."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from . import cases
from .cases import Case
from .peers import US, estimator
from .results import Row, Rows, Section, Table, Target, duration, speed_target, times
from .timing import best_time

LARGE = 0.5  # seconds on one thread
BUSY_SLOWDOWN = 1.3


@contextmanager
def busy_core() -> Iterator[None]:
    """The spinner inherits our CPUs, and ends by itself should we be killed."""
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"
    with subprocess.Popen([sys.executable, "-c", spin]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def measure(case: Case) -> Row:
    X, y = case.load()

    def one_and_two() -> list[float]:
        fits = (partial(estimator(US, case, n_jobs=threads).fit, X, y) for threads in (1, 2))
        return [best_time(fit, budget=0.5)[0] for fit in fits]

    idle = one_and_two()
    with busy_core():
        return {"idle": idle, "busy": one_and_two()}


def _report(rows: Rows) -> list[Table]:
    kernel = {case.name for case in cases.KERNEL}
    idle, busy = ({name: row[load] for name, row in rows.items()} for load in ("idle", "busy"))
    gains = [one / two for name, (one, two) in idle.items() if name in kernel and one >= LARGE]
    worst = max(two / one for one, two in busy.values())
    return [
        Table(
            "Threads",
            f"A kernel case counts as large if one thread takes {LARGE} s or more. In the busy "
            "columns, another process spins on one of the same two CPUs.",
            ["Case", "One thread", "Two", "Gain", "One, busy", "Two, busy", "Gain, busy"],
            [
                [name]
                + [
                    text
                    for one, two in (idle[name], busy[name])
                    for text in (duration(one), duration(two), times(one / two))
                ]
                for name in rows
            ],
            [
                speed_target("Two threads against one, large kernel cases", gains, mean=1.7),
                Target(
                    "Time of two threads over one, with a core taken",
                    f"{BUSY_SLOWDOWN}x at most",
                    f"{times(worst)} at worst",
                    worst <= BUSY_SLOWDOWN,
                ),
            ],
        )
    ]


THREADS = Section(
    {case.name: partial(measure, case) for case in cases.KERNEL + cases.LINEAR[:6]}, _report
)
