"""Solving problems that fit on the card together, and judging the result.

Rounds run on float32 kernel values until they look finished. A check then computes every residual
in float64, and the rounds go on from those, as in iterative refinement. Only a check ends them.
"""

from dataclasses import dataclass

import numpy as np

from widemargin._core import SMO_REPORT, WORK_NAMES, Array, Control, Outcome, SmoSettings
from widemargin._gpu import tuning
from widemargin._gpu.certificate import ExactResiduals
from widemargin._gpu.clock import Clock
from widemargin._gpu.descent import Descent
from widemargin._gpu.rounds import Rounds
from widemargin._gpu.values import ROUNDOFF, KernelValues
from widemargin._gpu.variables import NEVER, Variables

_RUNNING = -1
_AIM = 0.9  # of the tolerance, so that float32's error seldom costs another check
_REACH = 1e-8  # of the violation at a check: rounds aim no lower before the next
# Checks that find a problem unfinished though it looked finished: before float64 takes over the
# rounds, and before rounding is taken to have won. A bad one counts as the first number at once.
_MISSES_OF_FLOAT32, _MOST_MISSES, _BAD_MISS = 3, 10, 100
_FLOAT32_RANGE = 1e20  # of the bounds, either way from 1


@dataclass(eq=False)
class Problems:
    """On the host. The first four have a number for each variable, problem after problem."""

    rows: Array
    bounds: Array
    targets: Array
    solution: Array  # within the bounds; the solver tops it up to the sums, then improves it
    sizes: Array
    sums: Array  # of the positive variables, and of the negative ones
    tol: Array
    collapse_norm2: Array  # where positive, `tol` is a fraction of the margin
    two_sums: bool  # or else only their total is fixed
    rescale: bool
    may_halve: bool  # the coefficients of an unfinished model stay feasible if they are scaled down


class Solver:
    def __init__(
        self,
        values: KernelValues,
        problems: Problems,
        precision: str,
        settings: SmoSettings,
        control: Control,
    ) -> None:
        self.problems, self.settings, self.may_refine = problems, settings, precision == "auto"
        sizes = problems.sizes
        float64 = precision == "float64" or not (values.suits_float32() and _moderate(problems))
        self.rounds = Rounds(values, len(sizes), float64)
        self.variables = variables = Variables.allocate(values.card, sizes, 1 + problems.two_sums)
        variables.rows.overwrite(problems.rows)
        variables.bound.overwrite(problems.bounds)
        variables.target.overwrite(problems.targets)
        variables.value.overwrite(problems.solution)
        variables.copy(variables.target, variables.residual)
        self.clock = Clock(control, values, variables)
        self.descent = Descent(self.rounds, self.clock, settings.shrinking)
        self.exact = ExactResiduals(values, variables, self.clock.may_check)

        self.max_updates = np.maximum(10**7, 1000 * sizes)
        if settings.max_iter >= 0:
            self.max_updates[:] = min(settings.max_iter, 2**62)
        self.outcomes = np.full(len(sizes), _RUNNING)
        self.misses = np.zeros(len(sizes), np.int64)
        self.doubt = np.zeros(len(sizes))  # what rounding may add to the violation
        self.floor = np.zeros(len(sizes))  # below which rounds do not aim
        self.first_violation: Array | None = None

    def solve(self) -> Array:
        """Leaves the solutions in the problems, and returns an SMO_REPORT for each."""
        self._start()
        while (self.outcomes == _RUNNING).any():
            status = self.descent.descend(self.variables, self._goal)
            self._check(None if self.clock.stopped else status)
        self.problems.solution[:] = self.variables.value.download()
        return self._reports()

    def _start(self) -> None:
        problems, variables = self.problems, self.variables
        sums = problems.sums if variables.n_sums == 2 else problems.sums.sum(axis=1)
        if problems.solution.any():
            variables.fill(sums, leap=False)
            self._check(None)
            return
        self._allow_updates()
        # Without bounds a sample takes the whole sum, as a top-up would heap it on one variable.
        portion = 1 / tuning.LEVEL_GROWTH if np.isfinite(problems.bounds).all() else 1.0
        looser = max(tuning.ROUGH_TOL / self.settings.tol, 1.0)
        self.descent.start(variables, sums, portion, lambda s: looser * self._tolerance(s))

    def _tolerance(self, status: Array, worst: Array | None = None) -> Array:
        """The violation to reach. With `worst`, that which holds whatever rounding has done."""
        problems, extremes = self.problems, status if worst is None else worst
        relative = problems.collapse_norm2 > 0
        if not relative.any():
            return problems.tol
        norm2 = status["norm2"] - (0 if worst is None else worst["norm2_error"])
        # Both are lower bounds on the margin near the optimum; the second stays positive.
        margin = (extremes["low_min"][:, 1] - extremes["up_max"][:, 0]) / 2
        margin[margin > NEVER / 4] = 0
        margin = np.maximum(margin, norm2 / np.maximum(status["size"], 1 / NEVER))
        margin[self._collapsed(status)] = np.inf
        return problems.tol * np.where(relative, margin, 1.0)

    def _collapsed(self, status: Array) -> Array:
        limit = self.problems.collapse_norm2
        return (limit > 0) & (status["norm2"] <= limit)

    def _reachable(self, status: Array) -> Array:
        """The violation that leaves room for rounding, or the least that is worth chasing."""
        return np.maximum(self._tolerance(status) - self.doubt, self.doubt / 16)

    def _goal(self, status: Array) -> Array:
        violation = np.maximum(status["violation"], 1 / NEVER)
        if self.first_violation is None:
            self.first_violation, self.floor = violation, _REACH * violation
        goals = np.maximum(_AIM * self._reachable(status), self.floor)
        with np.errstate(all="ignore"):
            done = np.log(self.first_violation / violation) / np.log(self.first_violation / goals)
        self.clock.report(float(np.where(violation > goals, done.clip(0, 1), 1).mean()))
        return goals

    def _allow_updates(self) -> None:
        counts = self.rounds.counts
        allowed = counts["updates"] + tuning.UPDATES_BETWEEN_CHECKS + 20 * self.problems.sizes
        self.limits = np.minimum(allowed, self.max_updates) * (self.outcomes == _RUNNING)
        counts["limit"] = self.limits

    def _measure(self) -> None:
        self.status, self.worst = self.variables.status(), self.exact.worst_case()
        self.violation = (self.worst["up_max"] - self.worst["low_min"]).max(axis=1)
        self.doubt = np.maximum(self.violation, 0) - np.maximum(self.status["violation"], 0)

    def _check(self, believed: Array | None) -> None:
        """End the problems that can be ended. `believed` is the STATUS that the rounds reached."""
        running, counts = self.outcomes == _RUNNING, self.rounds.counts
        if believed is not None:
            goals = self._goal(believed)
            stuck = counts["limit"] < self.limits
            ended = stuck | ~(goals < believed["violation"]) | (believed["violation"] >= NEVER)
        self.exact.check()
        self._measure()
        troubled = running & (self.doubt > self._tolerance(self.status) / 2)
        if not self.clock.expired and self.exact.shed_error(troubled):
            self._measure()
        if self.clock.expired:
            self.outcomes[running | self.exact.moved] = Outcome.OUT_OF_TIME
            return
        self.clock.restart()

        status, violation = self.status, self.status["violation"]
        if believed is not None:
            bad = violation > _BAD_MISS * np.maximum(believed["violation"], self._reachable(status))
            self.misses += running * np.where(bad | stuck, _MISSES_OF_FLOAT32, ended)
        spent = Outcome.STALLED if self.settings.max_iter < 0 else Outcome.OUT_OF_ITERATIONS
        refines = self.may_refine and not self.rounds.float64
        verdicts = {
            Outcome.STALLED: ~np.isfinite(violation + status["norm2"]),
            Outcome.COLLAPSED: self._collapsed(status),
            Outcome.CONVERGED: self.violation <= self._tolerance(status, self.worst),
            Outcome.ROUNDING_LIMIT: (violation <= self.doubt / 16) | (self.misses > _MOST_MISSES),
        }
        late = np.full(len(running), not self.clock.affords(self.rounds.queued_moves))
        conditions = [*verdicts.values(), counts["updates"] >= self.max_updates, late]
        found = np.select(conditions, [*verdicts, spent, Outcome.OUT_OF_TIME], _RUNNING)
        self.outcomes[running] = found[running]

        if refines and (self.misses[self.outcomes == _RUNNING] >= _MISSES_OF_FLOAT32).any():
            self.rounds.use_precision(float64=True)
            self.misses[:] = 0
        self.floor = _REACH * violation
        self._allow_updates()

    def _reports(self) -> Array:
        problems, worst, counts = self.problems, self.worst, self.rounds.counts
        may_halve = problems.may_halve & (self.outcomes != Outcome.CONVERGED)
        found = self.exact.certify(problems.sums, may_halve, problems.rescale)
        scale, dual, gap = found["scale"], found["dual"], found["gap"]
        reports = np.zeros(len(found), SMO_REPORT)
        reports["outcome"], reports["iterations"] = self.outcomes, counts["updates"]
        reports["float64"] = True  # only float64 values were checked against the tolerance
        reports["halvings"], reports["norm2"] = -np.log2(scale), scale**2 * self.status["norm2"]
        reports["dual"], reports["primal"] = dual, dual + gap
        # Each thread adds up its part of the terms in turn, and the block ten more times.
        additions = problems.sizes / tuning.THREADS + 16
        dual_error = additions * ROUNDOFF * (abs(dual) + abs(gap))
        dual_error += scale**2 * worst["norm2_error"] / 2
        # The gap is reported as a fraction of the primal, whose true size may be smaller.
        size, worst_gap = abs(dual + gap), found["worst_gap"]
        least = np.maximum(dual, size - (worst_gap - gap)) - dual_error
        with np.errstate(all="ignore"):
            stretched = worst_gap * np.where(least >= size, 1, size / least)
        stretched[(least <= 0) & (least < size)] = np.inf
        reports["gap_rounding"] = np.maximum(stretched - gap, 0) + dual_error
        reports["violation"], reports["rounding"] = self.violation, scale * worst["residual_error"]
        if self.clock.expired:
            late, (intercepts, norm2) = self.exact.moved, self.exact.estimate()
            found["intercepts"][late], reports["norm2"][late] = intercepts[late], norm2[late]
            reports["primal"][late] = reports["violation"][late] = np.inf
            reports["dual"][late], reports["halvings"][late] = -np.inf, 0
        reports["positive_intercept"], reports["negative_intercept"] = found["intercepts"].T
        work = {**self.descent.work} | {
            "rounds": counts["rounds"],
            "kernel_values": self.descent.kernel_values + self.exact.kernel_values,
            "recomputed_rows": self.exact.recomputed_rows,
        }
        for place, name in enumerate(WORK_NAMES):
            reports["work"][:, place] = work.get(name, 0)
        return reports


def _moderate(problems: Problems) -> bool:
    """Whether float32 can hold the moves."""
    largest = np.abs(problems.bounds).max()
    return bool(np.isinf(largest) or 1 / _FLOAT32_RANGE < largest < _FLOAT32_RANGE)
