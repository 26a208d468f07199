"""The GPU as a solver of batches, in the place of the C core's Source."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import (
    SMO_REPORT,
    Array,
    Control,
    KernelFormula,
    Matrix,
    Rows,
    SmoSettings,
    Source,
)
from widemargin._gpu import tuning
from widemargin._gpu.arrays import to_host
from widemargin._gpu.card import Card, open_card
from widemargin._gpu.rounds import set_size, smo_program
from widemargin._gpu.rows import ROWS_PROGRAM, CardRows, describe, row_bytes
from widemargin._gpu.solve import Problems, Solver
from widemargin._gpu.values import PARTS_BYTES, KernelValues, values_program
from widemargin._gpu.variables import CERTIFYING, PASSES, block_program

# A variable has 60 bytes of its own, and 56 in each level of shrinking. Levels add up to at most
# 1 / (1 - 0.7) copies, beneath a leap's. Listing moves takes 20 more.
_VARIABLE_BYTES = 60 + 56 * 5 + 20
_MOST_VARIABLES = 2**30


class GpuSource:
    """A kernel over the rows of X, less `center`. Nothing stays on the card between calls."""

    def __init__(
        self, X: Rows, center: Array | None, kernel: KernelFormula, precision: str, device: str
    ) -> None:
        self._X, self._center, self._kernel = X, center, kernel
        self._precision, self._device = precision, device
        with open_card(device) as card:
            self._memory_for_problems(card, 0)

    def block(self, left: Array, right: Array, control: Control | None) -> Array:
        """For a small sample of the rows, which the C core is given."""
        rows = to_host(self._X[np.concatenate([left, right])])
        matrix = Matrix(rows.toarray() if sparse.issparse(rows) else rows, self._center)
        left, right = np.split(np.arange(rows.shape[0]), [len(left)])
        return Source(matrix, self._kernel, "float64", control).block(left, right, control)

    def solve(
        self, batch: Any, dual: Any, chosen: Array, settings: SmoSettings, control: Control
    ) -> Array:
        """Solve the chosen tasks, in `dual.solution`. Returns an SMO_REPORT for each.

        Tasks run side by side, so none starts from another's solution.
        """
        sizes, reports = batch.sizes()[chosen] * dual.width, np.zeros(len(chosen), SMO_REPORT)
        if sizes.max() > _MOST_VARIABLES:
            raise ValueError(f"A problem has {sizes.max():,} variables, and a GPU takes 2^30.")
        with open_card(self._device) as card:
            memory = self._memory_for_problems(card, _problem_bytes(sizes).max())
            size = set_size(len(chosen))
            smo = smo_program(size, self._precision == "float64")
            blocks = map(block_program, (PASSES, CERTIFYING))
            card.compile(values_program(self._kernel, size), *blocks, smo, ROWS_PROGRAM)
            rows = CardRows(card, self._X, self._center)
            values = KernelValues(self._kernel, rows, rows, size)
            parts = list(_parts(sizes, memory))
            stages = control.split([float(sizes[part].sum()) for part in parts])
            for part, stage in zip(parts, stages, strict=True):
                problems, places = _problems(batch, dual, chosen[part])
                reports[part] = Solver(values, problems, self._precision, settings, stage).solve()
                dual.solution.reshape(-1)[places] = problems.solution
        return reports

    def _memory_for_problems(self, card: Card, least: int) -> int:
        fixed = row_bytes(self._X) + PARTS_BYTES * tuning.MOST_BLOCKS
        return card.require(fixed + least, f"Fitting {describe(self._X)}") - fixed


def _problem_bytes(sizes: Array) -> Array:
    size = set_size(len(sizes))
    return _VARIABLE_BYTES * sizes + 8 * size * (size + 3) + 1024


def _parts(sizes: Array, memory: float) -> Iterator[slice]:
    """Runs of problems that fit on the card together."""
    costs = np.concatenate([[0], _problem_bytes(sizes).cumsum()])
    memory, first = min(memory, _VARIABLE_BYTES * _MOST_VARIABLES), 0
    while first < len(sizes):
        last = int(costs.searchsorted(costs[first] + memory, "right")) - 1
        last = min(max(last, first + 1), first + tuning.MOST_PROBLEMS)
        yield slice(first, last)
        first = last


def _problems(batch: Any, dual: Any, tasks: Array) -> tuple[Problems, Array | slice]:
    """The tasks as the solver takes them, and their variables' places in the dual's arrays."""
    sizes, starts = batch.sizes()[tasks], batch.offsets[tasks]
    entries: Array | slice = slice(starts[0], starts[-1] + sizes[-1])
    places = entries
    if dual.width == 2 or (np.diff(tasks) != 1).any():
        # Each task's positive variables come before its negative ones, so that every bucket of
        # smo.cu has some of both.
        lengths = sizes.repeat(dual.width)
        entries = (starts.repeat(dual.width) - (lengths.cumsum() - lengths)).repeat(lengths)
        entries += np.arange(len(entries))
        places = dual.width * entries + np.tile(np.arange(dual.width), len(tasks)).repeat(lengths)
    sizes = sizes * dual.width
    bounds, targets = dual.bounds.reshape(-1)[places], dual.targets[entries]
    if dual.epsilon[tasks].any():
        targets = targets - np.sign(bounds) * dual.epsilon[tasks].repeat(sizes)
    collapse = np.zeros(len(tasks)) if dual.collapse_norm2 is None else dual.collapse_norm2[tasks]
    solution = dual.solution.reshape(-1)[places].copy()
    variables = (batch.rows[entries], bounds, targets, solution)
    by_task = (sizes, dual.sums[tasks], dual.tol[tasks], collapse)
    may_halve = (dual.rescale or dual.width == 2) and bool(np.isfinite(bounds).all())
    return Problems(*variables, *by_task, dual.two_sums, dual.rescale, may_halve), places
