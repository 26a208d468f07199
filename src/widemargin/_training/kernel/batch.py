"""Problems over one set of rows, laid end to end so that NumPy sets them all up at once."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from widemargin._core import Array, Control, SmoSettings


@dataclass(eq=False)
class Batch:
    """Task t owns the entries offsets[t] to offsets[t + 1], of which there is at least one."""

    offsets: Array
    rows: Array
    targets: Array  # +1 and -1, or regression targets
    weights: Array
    groups: Array  # neighbouring tasks of one group have the same rows, and share a cache
    start_scales: Array | None = None  # if positive, start at this multiple of the last solution
    quantiles: Array | None = None  # of the targets, that each task is to predict

    def __len__(self) -> int:
        return len(self.groups)

    def entries(self, task: int) -> slice:
        return slice(*self.offsets[task : task + 2].tolist())

    def sizes(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def sums(self, values: Array) -> Array:
        """Each task's sum of a value for each entry."""
        return np.add.reduceat(values, self.offsets[:-1])

    def side_sums(self, values: Array) -> tuple[Array, Array]:
        """Each task's sum of its positive values, and minus that of its negative ones."""
        return self.sums(np.maximum(values, 0.0)), -self.sums(np.minimum(values, 0.0))

    def expand(self, values: Array) -> Array:
        """For each entry, the value of its task."""
        return values.repeat(self.sizes())


@dataclass(eq=False)
class Dual:
    """A batch in the terms of csrc/smo/solve.c. csrc/widemargin.h says more of each field."""

    targets: Array  # by entry
    bounds: Array  # by entry, and with a width of 2, by side
    solution: Array  # any start within the bounds, which the solver tops up to the sums
    tol: Array  # this and the other arrays are by task
    sums: Array  # of the positive variables and the negative ones; or only their total counts
    epsilon: Array
    two_sums: bool = False
    rescale: bool = False
    collapse_norm2: Array | None = None
    target_center: Array | float = 0.0  # already taken off the targets
    target_spread: Array | float = 1.0  # the unit of tol

    @property
    def width(self) -> int:
        """The number of variables to an entry."""
        return self.bounds.ndim

    def coefficients(self) -> Array:
        """Each entry's factor in the decision function."""
        return self.solution if self.width == 1 else self.solution[:, 0] + self.solution[:, 1]


class Solver(Protocol):
    """Kernel values between numbered rows, and a way to solve batches over those rows."""

    def block(self, left: Array, right: Array, control: Control | None) -> Array:
        """The kernel between two lists of rows, in float64."""

    def solve(
        self, batch: Batch, dual: Dual, chosen: Array, settings: SmoSettings, control: Control, /
    ) -> Array:
        """Solve the chosen tasks, in `dual.solution`, and return an SMO_REPORT for each."""


def offsets_of(sizes: Array) -> Array:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets
