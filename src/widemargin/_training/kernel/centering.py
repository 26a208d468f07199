"""What a linear kernel's model loses to rounding when it moves back from its centred rows."""

import math

import numpy as np

from widemargin._core import Array, Outcome
from widemargin._training.data import dot
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.kernel.space import FeatureSpace

# A term of NumPy's pairwise sum passes through no more additions than this, at any real length.
_MOST_ADDITIONS = 32


def allow_for_intercept(center: Array, batch: Batch, dual: Dual, reports: Array) -> None:
    """Adds the error of intercept - w . center to the reports' bounds."""
    units = min(len(center), _MOST_ADDITIONS) + 2
    error = units * 2.0**-53 * np.sqrt(np.abs(reports["norm2"]) * dot(center, center))
    reports["rounding"] += error
    if dual.rescale:  # (w, b) times 1 + error restores the margins, at this cost
        slopes = 3 * np.minimum(np.abs(reports["primal"]), 1e300)
    else:
        sizes = np.abs(np.where(np.isinf(dual.bounds), dual.solution, dual.bounds))
        slopes = batch.sums(sizes if dual.width == 1 else sizes.max(axis=1))
    reports["gap_rounding"] += error * slopes


def balance_sums(
    space: FeatureSpace, batch: Batch, tol: Array, coef: Array, records: Array
) -> None:
    """Makes the coefficients of centred rows add up to exactly zero, where that matters.

    Whoever sums dual_coef_ times plain kernel values gets the model, plus the coefficients' sum
    times x . center. The model keeps its w, so its certificate holds.
    """
    rows = space.rows
    assert rows is not None and rows.center is not None
    norm2, offset2 = float(rows.norms.max()), dot(rows.center, rows.center)
    cross = math.sqrt(offset2 * norm2)
    reach = offset2 + cross
    at_most = np.abs(batch.sums(coef)) + 1e-12 * batch.sums(np.abs(coef))
    solved_by_smo = (records["outcome"] == Outcome.CONVERGED) & (records["weights"] == 0)
    for task in np.flatnonzero(solved_by_smo & (at_most * reach > tol / 2)).tolist():
        own, record = coef[batch.entries(task)], records[task]
        if abs(excess := math.fsum(own)) * reach <= tol[task] / 2:
            continue
        if space.device == "cpu":
            by_row = np.bincount(batch.rows[batch.entries(task)], own, len(rows.norms))
            record["weights"] = space.keep_weights(rows.matrix.combine_rows(by_row, None))
            # The smallest coefficients have the finest last digits, so one of them can take it
            # exactly. It must change so little that, if it is at a bound, it still counts as such.
            able = np.flatnonzero(np.abs(own) > 1e10 * abs(excess))
            if len(able):
                own[able[np.abs(own[able]).argmin()]] -= excess
        if abs(excess) * (norm2 + cross) + abs(math.fsum(own)) * reach > tol[task] / 2:
            record["outcome"] = Outcome.ROUNDING_LIMIT
