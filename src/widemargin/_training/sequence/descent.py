"""Solving one problem by products with its kernel matrix.

Each round starts from residuals computed afresh in float64, and takes steps on the rows that are
not plainly settled. Only a fresh product ends the fit, so float32 and shrinking cannot flatter it.
"""

import math
from dataclasses import dataclass

import numpy as np

from widemargin._core import Array, Control, Outcome
from widemargin._training.sequence.problem import Problem
from widemargin._training.sequence.product import KernelProduct
from widemargin._training.sequence.quasi_newton import Curvature, between, propose

# About the error of a float32 product, over the step's largest entry. It only picks the precision.
_FLOAT32_ERROR = 1e-5
# Rows that were set aside return after the violation has fallen by this factor.
_SHRUNK_REDUCTION = 30
# A round ends after so many steps, to see whether the objective is really falling.
_ROUND_STEPS = 200
_MOST_FRUITLESS_ROUNDS = 3


@dataclass(eq=False)
class Descent:
    problem: Problem
    product: KernelProduct
    coef: Array  # feasible
    tol: float  # a fraction of the margin, if collapse_norm2 is positive
    collapse_norm2: float
    max_steps: float
    control: Control

    def __post_init__(self) -> None:
        self.steps = self.rounds = self.products = 0
        self._progress = 0.0
        self._refresh()
        self._first_violation = self.problem.violation(self.coef, self.residuals)

    def run(self) -> int:
        least, gained, most_gained, fruitless = math.inf, 0.0, 0.0, 0
        while True:
            violation = self.problem.violation(self.coef, self.residuals)
            norm2 = self.coef @ (self.problem.targets - self.residuals)
            if self.collapse_norm2 > 0 and norm2 <= self.collapse_norm2:
                return Outcome.COLLAPSED
            tolerance = self._tolerance(self.problem, self.coef, self.residuals)
            if violation + 2 * self.error <= tolerance:
                return Outcome.CONVERGED
            if violation <= self.error and tolerance <= 3 * self.error:
                return Outcome.ROUNDING_LIMIT
            if self.steps >= self.max_steps:
                return Outcome.OUT_OF_ITERATIONS
            if self.steps > 0 and self.control.seconds_left() == 0:
                return Outcome.OUT_OF_TIME
            fruitful = violation < 0.9 * least or gained > most_gained * (1 + 1e-12)
            fruitless = 0 if fruitful else fruitless + 1
            least, most_gained = min(least, violation), max(most_gained, gained)
            if fruitless >= _MOST_FRUITLESS_ROUNDS or not math.isfinite(violation + norm2):
                return Outcome.STALLED
            gained += self._round(careful=fruitless > 0)

    def _refresh(self) -> None:
        fits, error = self.product.bounded(self.problem.rows, self.coef, self._paused())
        self.residuals = self.problem.targets - fits
        self.error = error + np.finfo(float).eps * np.abs(self.residuals).max()
        self.products += bool(self.coef.any())

    def _tolerance(self, problem: Problem, coef: Array, residuals: Array) -> float:
        if self.collapse_norm2 == 0:
            return self.tol
        # The targets are 0. Both are lower bounds on the margin near the optimum, as in SMO.
        (m, _), (_, M) = problem.extremes(coef, residuals)
        return self.tol * max((M - m) / 2, -(coef @ residuals) / np.abs(coef).sum())

    def _round(self, careful: bool) -> float:
        """Take steps until the tolerance seems met, and return what the objective really lost."""
        problem, coef, residuals = self.problem, self.coef, self.residuals.copy()
        places, curvature, goal = np.arange(len(coef)), Curvature(len(coef)), self.error / 2
        moved_coef = coef.copy()
        last_step = min(self.steps + _ROUND_STEPS, self.max_steps)
        while self.steps < last_step:
            violation = problem.violation(coef, residuals)
            # Half of the tolerance is left for float32's errors.
            aim = max(goal, self._tolerance(problem, coef, residuals) / 2)
            if not violation > aim or -(coef @ residuals) <= self.collapse_norm2 > 0:
                break
            kept = problem.unsettled(coef, residuals)
            if 2 * np.count_nonzero(kept) < len(kept) and not careful:
                problem, places = problem.restricted(kept, coef), places[kept]
                coef, residuals, curvature = coef[kept], residuals[kept], Curvature(len(places))
                goal = max(goal, violation / _SHRUNK_REDUCTION)
            if len(places) == len(moved_coef):
                self._report(violation, aim)
            moved = self._step(problem, curvature, coef, residuals, 0.0 if careful else aim)
            if moved is None:
                break
            moved_coef[places] = coef = moved
            if self.control.seconds_left() == 0:
                break
        start, old_residuals, self.coef = self.coef, self.residuals, moved_coef
        self._refresh()
        self.rounds += 1
        midway = self.problem.centered(self.coef, (old_residuals + self.residuals) / 2)
        return self.problem.gain(start, midway, self.coef)

    def _step(
        self, problem: Problem, curvature: Curvature, coef: Array, residuals: Array, aim: float
    ) -> Array | None:
        """The next coefficients, or None if there is no way down. It updates the residuals."""
        centered = problem.centered(coef, residuals)
        moved = propose(problem, curvature, coef, centered)
        if moved is coef and not curvature.is_plain():
            curvature.forget()
            moved = propose(problem, curvature, coef, centered)
        if not (gain := problem.gain(coef, centered, moved)) > 0:
            return None
        step = moved - coef
        float64 = _FLOAT32_ERROR * np.abs(step).max() > aim
        product = self.product.times(problem.rows, step, float64, self._paused())
        self.steps += 1
        self.products += 1
        # Taking the whole step keeps coefficients on their bounds, so do that whenever it descends.
        cost = step @ product
        fraction = 1.0 if cost <= 1.9 * gain else gain / cost
        residuals -= fraction * product
        curvature.learn(problem, step, product)
        return moved if fraction == 1 else between(problem, coef, moved, fraction)

    def _paused(self) -> Control:
        return self.control.paused_at(self._progress)

    def _report(self, violation: float, aim: float) -> None:
        if 0 < aim < violation < self._first_violation:
            done = math.log(self._first_violation / violation, self._first_violation / aim)
            self._progress = max(self._progress, done)
        self.control.report(self._progress)
