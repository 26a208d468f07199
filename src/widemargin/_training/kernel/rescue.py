"""The linear solver's models, for problems in which rounding defeats SMO.

A feature of size s needs coefficients that are right to 1 / s^2, and sums of them that are exact to
as many digits. So such a model keeps w itself. It has converged if w meets the KKT conditions with
the coefficients, and these give the same function to within the tolerance.
"""

import math

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Outcome
from widemargin._model.monomials import monomials
from widemargin._model.rows import take_rows
from widemargin._training.blas import serial_blas
from widemargin._training.certificate import LOST_IN_ROUNDING
from widemargin._training.data import TrainingRows, dot
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.kernel.linear_start import FINEST_GAP, solve_linear_tasks, untrimmed
from widemargin._training.kernel.space import FeatureSpace

_MOST_VALUES, _MOST_FEATURES = 2_000_000, 1000  # to work on in long double
# Operations on a term: those of NumPy's pairwise sum, and a few for each factor of a monomial.
_SUM_DEPTH, _FACTOR_DEPTH = 36, 4


def rescue(
    space: FeatureSpace,
    batch: Batch,
    dual: Dual,
    coef: Array,
    records: Array,
    tol: float,
    control: Control,
) -> None:
    """Replaces each model that rounding stopped, if the linear solver's is better."""
    outcomes = records["outcome"]
    tasks = np.flatnonzero((outcomes == Outcome.STALLED) | (outcomes == Outcome.ROUNDING_LIMIT))
    if not len(tasks) or (data := space.explicit_rows(control)) is None:
        return
    centers, cold = np.broadcast_to(dual.target_center, len(batch)), np.zeros(len(coef))
    solved = solve_linear_tasks(data, batch, dual, tasks, cold, FINEST_GAP, control)
    for task, found, alphas, w, _ in solved:
        own, span = records[task], batch.entries(task)
        # The objective that SMO reports may be too low by its rounding error.
        is_better = found["outcome"] == Outcome.CONVERGED or found["objective"] < own["objective"]
        if not is_better:
            continue
        problem = _Problem(space, data, batch.rows[span], dual, span, task)
        weights, intercept = w[:-1], w[-1]
        alphas, converged, bound, drift = problem.finish(alphas, weights, intercept)
        gap = found["gap"] + abs(found["bound"] - bound) / found["objective"]
        converged = converged and found["gap"] <= LOST_IN_ROUNDING
        if space.kernel.name != "linear":
            # With no coef_ to show its w, the model must be that of dual_coef_ too.
            gap += drift / found["objective"]
            if not (converged and gap <= tol):
                continue
        coef[span], own["objective"], own["bound"], own["gap"] = (
            alphas,
            found["objective"],
            bound,
            gap,
        )
        own["outcome"] = Outcome.CONVERGED if converged else Outcome.ROUNDING_LIMIT
        if space.kernel.name != "linear" and data.center is not None:
            # A linear kernel's model does this itself, for all its sums.
            intercept -= math.fsum(weights * data.center)
        own["intercept"], own["norm2"] = intercept + centers[task], dot(weights, weights)
        own["weights"], own["float64"] = space.keep_weights(weights), True


class _Problem:
    def __init__(
        self,
        space: FeatureSpace,
        data: TrainingRows,
        rows: Array,
        dual: Dual,
        span: slice,
        task: int,
    ) -> None:
        self.space, self.data, self.rows = space, data, rows
        self.targets, self.epsilon, self.tol = (
            dual.targets[span],
            dual.epsilon[task],
            dual.tol[task],
        )
        bounds = dual.bounds[span].reshape(len(rows), -1)
        self.lower, self.upper = np.minimum(bounds[:, -1], 0), np.maximum(bounds[:, 0], 0)

    def finish(self, alphas: Array, w: Array, intercept: float) -> tuple[Array, bool, float, float]:
        """Coefficients that suit w, and whether the model has converged. Then their dual value,
        and how far the primal of their own model may be from that of w."""
        n_rows, n_features = len(self.rows), self.data.n_features
        if n_features <= _MOST_FEATURES and n_rows * n_features <= _MOST_VALUES:
            features, by_feature = self._features()
            fitted = self._fit_free(untrimmed(alphas, self.lower, self.upper), by_feature, w)
            v, error = self._combine(fitted, by_feature)
            apart = np.abs(features @ (v - w)).max() + (np.abs(features) @ error).max()
            if apart <= self.tol / 2 and abs(math.fsum(fitted)) <= 1e-14 * np.abs(fitted).sum():
                center = 0.0 if self.data.center is None else self.data.center
                violation = self._violation(fitted, (features - center) @ w + intercept)
                length = float(np.linalg.norm(np.abs(v) + error))
                drift = apart * np.maximum(self.upper, -self.lower).sum()
                drift += length * np.linalg.norm(np.abs(v - w) + error)
                bound = self._dual_value(fitted, length)
                return fitted, violation <= self.tol / 4, bound, float(drift)
        v = self.data.matrix.combine_rows(
            np.bincount(self.rows, alphas, len(self.data.norms)), None
        )
        slack = n_rows * 2.0**-53 * dot(np.abs(alphas), np.sqrt(self.data.norms[self.rows]))
        return alphas, False, self._dual_value(alphas, math.sqrt(dot(v, v)) + slack), math.inf

    def _features(self) -> tuple[Array, Array]:
        """In long double, which on some platforms is no longer than float64. Also transposed."""
        X, kernel = take_rows(self.space.X, self.rows), self.space.kernel
        if kernel.name == "linear":
            features = np.asarray(X.toarray() if sparse.issparse(X) else X, np.longdouble)
        else:
            features = monomials(kernel, X, np.longdouble)
        return features, np.ascontiguousarray(features.T)

    def _combine(self, alphas: Array, by_feature: Array) -> tuple[Array, Array]:
        """The rows' weighted sum, and a bound on each entry's error."""
        terms, kernel = by_feature * alphas, self.space.kernel
        depth = _SUM_DEPTH + _FACTOR_DEPTH * kernel.degree * (kernel.name != "linear")
        return terms.sum(axis=1), depth * np.finfo(np.longdouble).eps / 2 * np.abs(terms).sum(
            axis=1
        )

    def _fit_free(self, alphas: Array, by_feature: Array, w: Array) -> Array:
        """Moves the free variables, so that all add up to 0, and their rows to w."""
        free = np.flatnonzero((self.lower < alphas) & (alphas < self.upper) & (alphas != 0))
        equations = np.vstack([by_feature[:, free], np.ones(len(free))]).astype(np.float64)
        sizes = np.abs(equations).max(axis=1, initial=1e-100)
        for _ in range(2):
            misses = np.append(w - self._combine(alphas, by_feature)[0], -math.fsum(alphas))
            with serial_blas():
                steps = np.linalg.lstsq(
                    equations / sizes[:, np.newaxis], (misses / sizes).astype(float), None
                )
            alphas[free] = (alphas[free] + steps[0]).clip(self.lower[free], self.upper[free])
        return alphas

    def _violation(self, alphas: Array, fits: Array) -> float:
        """The largest KKT violation of any one row, measured from the intercept."""
        residuals = self.targets - fits
        up = residuals - np.where(alphas >= 0, self.epsilon, -self.epsilon)
        down = np.where(alphas > 0, self.epsilon, -self.epsilon) - residuals
        return float(
            max(up[alphas < self.upper].max(initial=0), down[alphas > self.lower].max(initial=0))
        )

    def _dual_value(self, alphas: Array, length: float) -> float:
        """A lower bound on the dual, given that norm(w) <= length if the alphas add up to 0."""
        center = np.zeros(1) if self.data.center is None else self.data.center
        length += abs(math.fsum(alphas)) * (self.data.radius() + math.sqrt(dot(center, center)))
        return dot(self.targets, alphas) - self.epsilon * np.abs(alphas).sum() - length**2 / 2
