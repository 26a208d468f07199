"""Kernel logistic regression, by block coordinate ascent on its dual.

    minimise    c'Kc / 2 + sum(C_i log(1 + exp(-y_i f_i))),  where f = Kc + b
    maximise   -c'Kc / 2 + sum(C_i entropy(p_i)),  where c_i = y_i C_i p_i and sum(c) = 0

The dual is that of Keerthi, Duan, Shevade and Poo, "A fast dual algorithm for kernel logistic
regression" (2005). The gap between the two is a sum over rows: C_i times the divergence of p_i from
the chance that the model gets row i wrong. Each round draws a block of rows by their shares of the
gap and of the loss's curvature, solves for it on its own tile of the kernel, and then updates f
with its kernel rows.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, xlog1py

from widemargin._core import WORK_NAMES, Array, Control, Outcome
from widemargin._training.certificate import RECORD, certify
from widemargin._training.data import dot
from widemargin._training.logistic.block import Block
from widemargin._training.logistic.cache import KernelCache

_BLOCK_ROWS = 512
_SAMPLE_ROWS = 64
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class LogisticSettings:
    tol: float
    max_iter: int  # rounds, or -1
    convex: bool
    may_refine: bool  # from float32 to float64


class LogisticProblem:
    """One binary problem over the cache's rows. `bounds` holds y_i C_i, none of which is zero."""

    def __init__(self, cache: KernelCache, bounds: Array, settings: LogisticSettings) -> None:
        self.cache, self.bounds, self.settings = cache, bounds, settings
        self.signs, self.costs = np.sign(bounds), np.abs(bounds)
        self.coef, self.entropy, self.products = np.zeros((3, len(bounds)))  # products is Kc
        self.intercept = math.log(self.costs[bounds > 0].sum() / self.costs[bounds < 0].sum())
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
            self._recompute(control)

    def solve(self, control: Control) -> Array:
        """Returns the problem's RECORD, in an array of one."""
        tol, values_before = self.settings.tol, self.cache.n_values
        while True:
            outcome = self._ascend(control)
            primal, gaps = self._survey()
            rounding = self._rounding(control)
            if outcome in (Outcome.OUT_OF_TIME, Outcome.OUT_OF_ITERATIONS):
                break
            coarse = rounding > tol * abs(primal) / 4
            if self.cache.float64 or not self.settings.may_refine:
                outcome = Outcome.ROUNDING_LIMIT if coarse else outcome
                break
            if outcome == Outcome.CONVERGED and not coarse:
                break
            self.cache.reset(float64=True)
            self._recompute(control)

        record = np.zeros(1, RECORD)
        record["outcome"], record["iterations"] = outcome, self.rounds
        record["intercept"], record["norm2"] = self.intercept, dot(self.coef, self.products)
        record["float64"] = self.cache.float64
        record["work"][0, WORK_NAMES.index("kernel_values")] = self.cache.n_values - values_before
        certify(record, np.array([primal]), np.array([primal - gaps.sum()]), rounding)
        if not self.settings.convex:
            record["gap"] = np.nan
        return record

    def _ascend(self, control: Control) -> Outcome:
        goal = 0.75 * self.settings.tol  # the rest is for rounding
        patience = 20 + 4 * len(self.bounds) // _BLOCK_ROWS
        last_dual = -math.inf
        for turn in itertools.count():
            primal, gaps = self._survey()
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

    def _survey(self) -> tuple[float, Array]:
        """The primal objective, and each row's share of the gap."""
        margins = self.signs * (self.products + self.intercept)
        losses = np.log1p(np.exp(-np.abs(margins))) + np.maximum(-margins, 0.0)
        gaps = self.costs * (losses - self.entropy) + np.abs(self.coef) * margins
        return dot(self.coef, self.products) / 2 + dot(self.costs, losses), gaps

    def _draw_block(self, gaps: Array) -> Array:
        if len(gaps) <= _BLOCK_ROWS:
            return np.arange(len(gaps))
        # Rows of high curvature are those that can make up for the others' moves.
        alphas = np.abs(self.coef)
        odds = _shares(gaps) + _shares(alphas * (1 - alphas / self.costs))
        arrivals = self.random.standard_exponential(len(gaps)) / odds
        for side in (self.bounds > 0, self.bounds < 0):  # one class alone could not move from 0
            arrivals[np.where(side, arrivals, np.inf).argmin()] = 0.0
        return np.sort(arrivals.argpartition(_BLOCK_ROWS)[:_BLOCK_ROWS])

    def _improve(self, chosen: Array, control: Control) -> None:
        tile, before = self.cache.tile(chosen, control), self.coef[chosen]
        if not self.settings.convex:  # damping makes each block convex, and moves no fixed point
            tile.flat[:: len(tile) + 1] -= min(0.0, np.linalg.eigvalsh(tile)[0])
        values = self.products[chosen] + self.intercept
        block = Block(tile, self.bounds[chosen], before.copy(), values)
        whole = len(chosen) == len(self.bounds)
        accuracy = min(max(self.settings.tol, _EPSILON) ** 0.5, 1.0) if whole else 1.0
        block.solve(float(self.coef.sum()), accuracy)
        self._set(chosen, block.coef)
        self.products += self.cache.combine(chosen, block.coef - before, control)
        self.intercept += block.shift
        self.rounds += 1

    def _set(self, chosen: Array | slice, coef: Array) -> None:
        chances = coef / self.bounds[chosen]
        self.coef[chosen], self.entropy[chosen] = (
            coef,
            entr(chances) - xlog1py(1 - chances, -chances),
        )

    def _recompute(self, control: Control) -> None:
        self.products[:] = 0.0
        rows, quiet = np.flatnonzero(self.coef), Control(control.threads)
        for first in range(0, len(rows), _BLOCK_ROWS):
            chosen = rows[first : first + _BLOCK_ROWS]
            self.products += self.cache.combine(chosen, self.coef[chosen], quiet)

    def _rounding(self, control: Control) -> float:
        """How far the objectives may be off, judged by computing a sample of Kc again."""
        sample = np.arange(0, len(self.coef), -(-len(self.coef) // _SAMPLE_ROWS))
        exact = self.cache.exact_products(sample, self.coef, Control(control.threads))
        error = math.sqrt(np.square(exact - self.products[sample]).mean())
        alphas = np.abs(self.coef)
        spread = 4 * error * math.sqrt(dot(alphas, alphas)) + error**2 * alphas.sum()
        return spread + abs(self.intercept * self.coef.sum())


def _shares(values: Array) -> Array:
    """Fractions of the total, none of which is zero."""
    values = np.maximum(values, 0.0)
    return values / (values.sum() or 1.0) + 1e-30
