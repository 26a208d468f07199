"""Kernel logistic regression, by block coordinate ascent on its dual.

    minimise    c'Kc / 2 + sum(C_i log(1 + exp(-y_i f_i))),  where f = Kc + b
    maximise   -c'Kc / 2 + sum(C_i entropy(p_i)),  where c_i = y_i C_i p_i and sum(c) = 0

The dual is that of Keerthi, Duan, Shevade and Poo, "A fast dual algorithm for kernel logistic
regression" (2005). The gap between the two is a sum over rows: C_i times the divergence of p_i from
the chance that the model gets row i wrong. Each round draws a block of rows by their parts of the
gap and of the loss's curvature, solves for it on its own tile of the kernel, and then updates f
with its kernel rows.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, expit, xlog1py

from widemargin._core import WORK_NAMES, Array, Control, Multiplier, Outcome
from widemargin._training.certificate import RECORD, certify
from widemargin._training.data import dot
from widemargin._training.logistic.block import Block

_BLOCK_ROWS = 512
_MOST_ATTEMPTS = 3
_MOST_HALVINGS = 60
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class LogisticSettings:
    tol: float
    max_iter: int  # rounds, or -1
    convex: bool
    may_refine: bool  # from float32 to float64


class LogisticProblem:
    """One binary problem over the cache's rows. `bounds` holds y_i C_i, none of which is zero."""

    def __init__(self, cache: Multiplier, bounds: Array, settings: LogisticSettings) -> None:
        self.cache, self.bounds, self.settings = cache, bounds, settings
        self.signs, self.costs = np.sign(bounds), np.abs(bounds)
        # `products` is Kc, and `errors` bounds its rounding errors.
        self.coef, self.entropy, self.products, self.errors = np.zeros((4, len(bounds)))
        self.float64 = cache.source.starts_float64()
        self.intercept = math.log(self.costs[bounds > 0].sum() / self.costs[bounds < 0].sum())
        self.constant = (
            self.intercept,
            self._objective()[0],
        )  # the best such model, and its primal
        self.rounds = 0
        self.random = np.random.default_rng(0)

    def start_from(self, guess: Array, intercept: float, control: Control) -> None:
        """Start at the guess, within its bounds and with its heavier side shrunk to balance."""
        alphas = (guess * self.signs).clip(0.0, self.costs)
        sides = (self.bounds > 0).astype(np.intp)
        sums = np.bincount(sides, alphas)
        if sums.min() > 0:
            self._set(slice(None), self.signs * alphas * (sums.min() / sums)[sides])
            self.intercept = intercept
            self._recompute(self.float64, control)

    def solve(self, control: Control) -> Array:
        """Returns the problem's RECORD, in an array of one."""
        values_before = self.cache.n_values
        for _ in range(_MOST_ATTEMPTS):
            outcome = self._ascend(control)
            if outcome != Outcome.OUT_OF_TIME and not self._is_proved():
                self._recompute(True, control)
            if self._is_proved():
                outcome = Outcome.CONVERGED
                break
            if outcome == Outcome.CONVERGED:
                outcome = Outcome.ROUNDING_LIMIT
            elif outcome != Outcome.STALLED or self.float64:
                break
            self.float64 |= self.settings.may_refine
        if outcome != Outcome.CONVERGED and self.settings.convex:
            self._retreat()
        primal, gaps = self._objective()

        record = np.zeros(1, RECORD)
        record["outcome"], record["iterations"] = outcome, self.rounds
        record["intercept"], record["norm2"] = self.intercept, dot(self.coef, self.products)
        record["float64"] = self.float64
        record["work"][0, WORK_NAMES.index("kernel_values")] = self.cache.n_values - values_before
        certify(record, np.array([primal]), np.array([primal - gaps.sum()]), self._rounding())
        if not self.settings.convex:
            record["gap"] = np.nan
        return record

    def _ascend(self, control: Control) -> int:
        goal = 0.75 * self.settings.tol  # the rest is for rounding
        patience = 20 + 4 * len(self.bounds) // _BLOCK_ROWS
        last_dual = -math.inf
        for turn in itertools.count():
            primal, gaps = self._objective()
            gap = float(gaps.sum())
            if gap <= goal * abs(primal):
                return Outcome.CONVERGED
            if self.rounds == self.settings.max_iter:
                return Outcome.OUT_OF_ITERATIONS
            if self.rounds and control.seconds_left() == 0:
                return Outcome.OUT_OF_TIME
            if turn % patience == 0:
                dual = dot(self.costs, self.entropy) - dot(self.coef, self.products) / 2
                if not dual - last_dual > 1e-4 * min(gap, abs(dual)):
                    break
                last_dual = dual
            control.report(
                max(0.0, math.log(gap / max(gap, abs(primal))) / math.log(min(goal, 0.5)))
            )
            self._improve(self._draw_block(gaps), Control(control.threads))
        return Outcome.STALLED

    def _objective(self) -> tuple[float, Array]:
        """The primal objective, and each row's part of the gap."""
        margins = self.signs * (self.products + self.intercept)
        losses = np.log1p(np.exp(-np.abs(margins))) + np.maximum(-margins, 0.0)
        gaps = self.costs * (losses - self.entropy) + np.abs(self.coef) * margins
        return dot(self.coef, self.products) / 2 + dot(self.costs, losses), gaps

    def _draw_block(self, gaps: Array) -> Array:
        if len(gaps) <= _BLOCK_ROWS:
            return np.arange(len(gaps))
        # Rows of high curvature are those that can make up for the others' moves.
        alphas = np.abs(self.coef)
        odds = _fractions(gaps) + _fractions(alphas * (1 - alphas / self.costs))
        arrivals = self.random.standard_exponential(len(gaps)) / odds
        for side in (self.bounds > 0, self.bounds < 0):  # one class alone could not move from 0
            arrivals[np.where(side, arrivals, np.inf).argmin()] = 0.0
        return np.sort(arrivals.argpartition(_BLOCK_ROWS)[:_BLOCK_ROWS])

    def _improve(self, chosen: Array, control: Control) -> None:
        rows, before = self.cache.rows[chosen], self.coef[chosen]
        tile = self.cache.source.block(rows, rows, control)
        if not self.settings.convex:  # damping makes each block convex, and moves no fixed point
            tile.flat[:: len(tile) + 1] -= min(0.0, np.linalg.eigvalsh(tile)[0])
        values = self.products[chosen] + self.intercept
        block = Block(tile, self.bounds[chosen], before.copy(), values)
        whole = len(chosen) == len(self.bounds)
        accuracy = min(max(self.settings.tol, _EPSILON) ** 0.5, 1.0) if whole else 1.0
        block.solve(float(self.coef.sum()), accuracy)
        self._set(chosen, block.coef)
        moves = block.coef - before
        self.cache.add_products(chosen, moves, self.float64, self.products, self.errors, control)
        self.intercept += block.shift
        self.rounds += 1

    def _set(self, chosen: Array | slice, coef: Array) -> None:
        chances = coef / self.bounds[chosen]
        self.coef[chosen], self.entropy[chosen] = (
            coef,
            entr(chances) - xlog1py(1 - chances, -chances),
        )

    def _recompute(self, float64: bool, control: Control) -> None:
        self.products[:] = self.errors[:] = 0.0
        rows, quiet = np.arange(len(self.coef)), Control(control.threads)
        self.cache.add_products(rows, self.coef, float64, self.products, self.errors, quiet)

    def _rounding(self) -> float:
        """The most that the errors of Kc can add to the gap, and take from the dual."""
        alphas, margins = np.abs(self.coef), self.signs * (self.products + self.intercept)
        # The slope of a row's gap in its margin, which changes at a rate of at most costs / 4.
        slopes = np.abs(self.costs * expit(-margins) - alphas) + self.costs * self.errors / 4
        return dot(self.errors, slopes + alphas / 2) + abs(self.intercept * self.coef.sum())

    def _is_proved(self) -> bool:
        primal, gaps = self._objective()
        return bool(abs(gaps.sum()) + self._rounding() <= self.settings.tol * abs(primal))

    def _retreat(self) -> None:
        """Only the dual improves steadily, so shrink the model until it beats the constant."""
        intercept, primal = self.constant
        for _ in range(_MOST_HALVINGS):
            if self._objective()[0] <= primal:
                break
            self._set(slice(None), self.coef / 2)
            self.products, self.errors = self.products / 2, self.errors / 2
            self.intercept = (self.intercept + intercept) / 2


def _fractions(values: Array) -> Array:
    """Fractions of the total, none of which is zero."""
    values = np.maximum(values, 0.0)
    return values / (values.sum() or 1.0) + 1e-30
