"""Time limits and progress."""

import math
from time import monotonic

import numpy as np

from widemargin._core import Array, Control
from widemargin._gpu import tuning
from widemargin._gpu.values import KernelValues
from widemargin._gpu.variables import Variables


class Clock:
    """Stops the rounds while there is still time for the check in float64 that must follow.

    That check costs each problem its variables times those that have moved since the last one.
    """

    def __init__(self, control: Control, values: KernelValues, variables: Variables) -> None:
        self.control, self._sizes, self._fraction = control, variables.sizes, 0.0
        limited = math.isfinite(control.seconds_left())
        self._pace = _seconds_per_value(values, variables) if limited else 0.0
        self._end, self.expired = monotonic() + control.seconds_left() + tuning.GRACE, False
        self.restart()

    def restart(self) -> None:
        """After a check."""
        self.stopped, self._moved = False, np.zeros(len(self._sizes))

    def note_moves(self, counts: Array) -> None:
        self._moved += counts

    def affords(self, more_moves: Array | float = 0.0) -> bool:
        values = (self._sizes * np.minimum(self._moved + more_moves, self._sizes)).sum()
        return self.control.seconds_left() > tuning.CHECK_MARGIN * self._pace * values

    def go_on(self, more_moves: float = 0.0) -> bool:
        """Once false, it stays so until the check, since residuals may have been left stale."""
        self.report()
        self.stopped = self.stopped or not self.affords(more_moves)
        return not self.stopped

    def may_check(self) -> bool:
        """Whether a check may go on. One that the start alone needs can be too long to afford."""
        self.report()
        self.expired = monotonic() > self._end
        return not self.expired

    def report(self, fraction: float = 0.0) -> None:
        self._fraction = max(self._fraction, fraction)
        self.control.report(self._fraction)


def _seconds_per_value(values: KernelValues, variables: Variables) -> float:
    sizes = np.minimum(variables.sizes, tuning.PROBE_ROWS)
    sizes[(sizes**2).cumsum() > 4 * tuning.PROBE_ROWS**2] = 0
    totals = variables.copy(None)
    for some in (np.minimum(sizes, 1), sizes):  # the first compiles the kernel
        rows = variables.lists_of(variables.rows, some)
        start = monotonic()
        values.subtract(rows, rows, variables.target, totals, True)
        values.card.wait()
    return (monotonic() - start) / float((sizes**2).sum())
