"""Solving a batch with a gapped k-mer kernel: by the transform, or by SMO where that is cheaper."""

import math
from collections.abc import Iterable
from time import perf_counter

import numpy as np

from widemargin._core import (
    SMO_REPORT,
    WORK_NAMES,
    Array,
    Control,
    GappedSource,
    SmoSettings,
)
from widemargin._model.sequence.dna import Sequences
from widemargin._model.sequence.gapped import comparison_cost, find_norms, table_cost
from widemargin._model.sequence.kernel import SequenceKernel
from widemargin._training.blas import serial_blas
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.sequence.certificate import certify
from widemargin._training.sequence.descent import Descent
from widemargin._training.sequence.problem import pose
from widemargin._training.sequence.product import KernelProduct

_USUAL_PRODUCTS = 20  # that the descent takes for one problem


class GappedSolver:
    """A `Solver` for the normalised kernel of these sequences."""

    def __init__(self, kernel: SequenceKernel, sequences: Sequences, control: Control) -> None:
        self._kernel, self._sequences = kernel, sequences
        self._scales = find_norms(kernel, sequences, control.paused_at(0.0)) ** -0.5
        self._smo = GappedSource(kernel, sequences, self._scales)

    def block(self, left: Array, right: Array, control: Control | None) -> Array:
        return self._smo.block(left, right, control)

    def solve(
        self, batch: Batch, dual: Dual, chosen: Array, settings: SmoSettings, control: Control
    ) -> Array:
        n_bases = batch.sums(self._sequences.lengths[batch.rows])[chosen]
        leads = np.append(True, np.diff(batch.groups[chosen]) != 0)  # the others share its values
        if self._compares(n_bases[leads], n_bases):
            return self._smo.solve(batch, dual, chosen, settings, control)
        reports = np.zeros(len(chosen), SMO_REPORT)
        product = KernelProduct(self._kernel, self._sequences, self._scales)
        max_steps = math.inf if settings.max_iter < 0 else settings.max_iter
        with serial_blas():
            for number, stage in enumerate(control.split(n_bases.tolist())):
                task = int(chosen[number])
                if batch.start_scales is not None and not leads[number]:
                    before = int(chosen[number - 1]), reports[number - 1]
                    _start_from(batch, dual, task, *before, batch.start_scales[task])
                _descend(batch, dual, task, product, max_steps, stage, reports[number])
        return reports

    def _compares(self, by_matrix: Iterable[int], by_problem: Iterable[int]) -> bool:
        """Whether Gram matrices of so many bases cost less than problems do by the transform."""
        direct = sum(comparison_cost(self._kernel, n, n) for n in by_matrix)
        return direct < _USUAL_PRODUCTS * sum(table_cost(self._kernel, n) for n in by_problem)


def _start_from(
    batch: Batch, dual: Dual, task: int, earlier: int, report: Array, most: float
) -> None:
    """Start at the best multiple of an earlier task's solution, from 1 to `most` if that is > 0."""
    if most > 0 and report["norm2"] > 0:
        multiple = np.clip(report["dual"] / report["norm2"] + 0.5, min(most, 1.0), most)
        dual.solution[batch.entries(task)] = multiple * dual.solution[batch.entries(earlier)]


def _descend(
    batch: Batch,
    dual: Dual,
    task: int,
    product: KernelProduct,
    max_steps: float,
    control: Control,
    report: Array,
) -> None:
    """Solve one task in `dual.solution`, and fill in its report."""
    started, entries = perf_counter(), batch.entries(task)
    places, problem = pose(batch, dual, task)
    solution = dual.solution[entries].reshape(-1, dual.width)
    start, _ = problem.project(solution[places].sum(axis=1))
    collapse_norm2 = 0.0 if dual.collapse_norm2 is None else dual.collapse_norm2[task]
    descent = Descent(problem, product, start, dual.tol[task], collapse_norm2, max_steps, control)
    report["outcome"], coef = descent.run(), descent.coef
    certify(report, problem, coef, descent.residuals, descent.error, dual.rescale)
    sides = [coef] if dual.width == 1 else [np.maximum(coef, 0.0), np.minimum(coef, 0.0)]
    solution[places] = np.column_stack(sides)
    report["iterations"] = descent.steps
    seconds = perf_counter() - started
    work = {"rounds": descent.rounds, "passes": descent.products, "total_seconds": seconds}
    report["work"] = [work.get(name, 0.0) for name in WORK_NAMES]
