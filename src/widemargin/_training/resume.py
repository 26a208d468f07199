"""Resuming the problems that ran out of their part of max_time.

`Control.split` divides the time among the stages of a fit, and a solver divides its stage's time
among its problems. Those that finish early leave time over, which goes here to the others.
"""

from collections.abc import Callable

import numpy as np

from widemargin._core import Array, Control, Outcome


def solve_in_time(
    solve: Callable[[Array, int, bool], Array], n_problems: int, max_iter: int, control: Control
) -> Array:
    """Each problem's report, from calls of `solve(problems, max_iter, resuming)`."""
    chosen = np.arange(n_problems)
    reports = solve(chosen, max_iter, False)
    while True:
        late = (reports["outcome"] == Outcome.OUT_OF_TIME).nonzero()[0]
        if len(late) in (0, len(chosen)) or control.seconds_left() == 0:
            return reports
        chosen, spent = late, reports[late]
        resumed = solve(chosen, iterations_left(max_iter, spent["iterations"]), True)
        reports[chosen] = add_counts(resumed, spent)


def add_counts(reports: Array, earlier: Array) -> Array:
    """The reports, after adding the iterations and work of an earlier run on the same problems."""
    for count in ("iterations", "work"):
        reports[count] += earlier[count]
    return reports


def iterations_left(max_iter: int, spent: Array) -> int:
    """A limit that keeps each of these problems within max_iter. A negative one means none."""
    return max_iter if max_iter < 0 else max(max_iter - int(spent.max()), 0)
