"""Which variables the rounds work on: samples, leaps and shrinking.

Each problem is that of csrc/smo/solve.c, with the tube folded into each variable's target:

    minimise c'Kc / 2 - target'c,  with c between 0 and its signed bound,  and fixed sums of c.

A row may have two variables. The residual is target - Kc, and the violation is the largest residual
of a variable that can rise, less the least of one that can fall. Nothing here judges the result:
solve.py does, from residuals of its own.
"""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from widemargin._core import Array
from widemargin._gpu import tuning
from widemargin._gpu.card import Buffer
from widemargin._gpu.clock import Clock
from widemargin._gpu.rounds import Rounds
from widemargin._gpu.variables import NEVER, Partition, Variables

Goal = Callable[[Array], Array]  # from each problem's STATUS to the violation to reach

# Shrinking must set aside this much to pay. The second also limits the memory of all the levels.
_WORTH_KEEPING, _MOST_KEPT = 0.6, 0.7


class Descent:
    """Once the clock has stopped it, variables are still feasible but residuals are stale."""

    def __init__(self, rounds: Rounds, clock: Clock, shrinking: bool) -> None:
        self.rounds, self.clock, self.shrinking = rounds, clock, shrinking
        self.values = rounds.values
        n_problems = len(rounds.counts)
        self.work: Counter[str] = Counter()
        self.kernel_values = np.zeros(n_problems)

    def start(self, variables: Variables, sums: Array, portion: float, rough: Goal) -> None:
        """From zero to a feasible point, by way of a sample that is itself started in this way.

        A sample has this `portion` of the sums.
        """
        leaps = False
        if self._worth_shrinking(variables.sizes) and self.clock.go_on():
            sample = variables.sample(-(-variables.sizes // tuning.LEVEL_GROWTH))
            if _fraction(sample.kept.sizes, variables.sizes) <= _MOST_KEPT:
                self.start(sample.kept, sums * portion, portion, rough)
                leaps = self._favours_leap(self.descend(sample.kept, rough))
                self._restore(sample)
            del sample
        if leaps or sums.any():
            self._fill(variables, sums, leaps, rough)

    def descend(self, variables: Variables, goal_of: Goal) -> Array:
        """Bring each violation down to its goal, shrinking in nested levels. Returns the STATUS."""
        while True:
            status = variables.status()
            goals, violation = goal_of(status), status["violation"]
            counts = self.rounds.counts
            live = (goals < violation) & (violation < NEVER) & (counts["updates"] < counts["limit"])
            if not (live.any() and self.clock.go_on()):
                return status
            if not self._shrink(variables, status, goals, live):
                self._play(variables, goals, live)

    def _play(self, variables: Variables, goals: Array, live: Array) -> None:
        before = self.rounds.counts
        self.rounds.play(variables, goals, live, self.clock.go_on)
        updates = self.rounds.counts["updates"] - before["updates"]
        rounds = self.rounds.counts["rounds"] - before["rounds"]
        moves = np.minimum(2 * updates, rounds * self.rounds.size)
        self.kernel_values += 1.0 * moves * variables.sizes + rounds * self.rounds.size**2
        self.clock.note_moves(moves)

    def _shrink(self, variables: Variables, status: Array, goals: Array, live: Array) -> bool:
        """Work for a while on the variables nearest to violating, if that pays."""
        sizes = np.where(live, variables.sizes, 0)
        wanted = np.maximum(status["n_urgent"] * 1.5, sizes // tuning.LEVEL_GROWTH)
        wanted = np.minimum(np.maximum(wanted, 2 * self.rounds.size), sizes).astype(np.int64)
        if not self._worth_shrinking(sizes) or _fraction(wanted, sizes) > _WORTH_KEEPING:
            return False
        level = Partition(variables, wanted)
        if _fraction(level.kept.sizes, sizes) > _MOST_KEPT:  # many keys are equal
            return False
        aims = np.maximum(goals, tuning.LEVEL_REDUCTION * status["violation"])
        self.descend(level.kept, lambda _: aims)
        self._restore(level)
        return True

    def _favours_leap(self, sample: Array) -> bool:
        counts, expected = self.rounds.counts, tuning.LEVEL_GROWTH * sample["n_support"]
        return bool(
            sample["n_bounded"].sum() > tuning.MOSTLY_BOUNDED * sample["n_support"].sum()
            and (counts["updates"] < counts["limit"]).all()
            and self.clock.affords(expected)
        )

    def _fill(self, variables: Variables, sums: Array, leap: bool, rough: Goal) -> None:
        """Meet the sums. A leap puts every variable at the bound that the sample predicts for it.

        That spares the pair updates that would carry them there one by one. It also throws the
        residuals far off, so the variables nearest the sample's margin are solved first. Portnoy
        and Koenker (1997) did so for quantiles.
        """
        before = variables.copy(variables.value)
        variables.fill(sums, leap)
        self.clock.note_moves(self._apply(variables, before, variables))
        del before
        if leap:
            self.work["leaps"] += 1
            band = Partition(variables, -(-variables.sizes // tuning.LEVEL_GROWTH))
            goals = rough(variables.status())
            self.descend(band.kept, lambda _: goals)
            self._restore(band)

    def _restore(self, level: Partition) -> None:
        self._apply(level.kept, level.before, level.rest)
        level.put_back()
        self.work.update(["shrinks", "restores"])

    def _apply(self, moved: Variables, before: Buffer, to: Variables) -> Array:
        """Take the moves made since `before` off some residuals. Returns their counts."""
        moves = moved.moves_since(before, self.values.left.magnitudes)
        go_on = self.clock.go_on
        if go_on():
            float64 = self.rounds.float64
            self.values.subtract(to.lists, moves.rows, moves.steps, to.residual, float64, go_on)
            self.kernel_values += 1.0 * to.sizes * moves.rows.sizes
        return moves.rows.sizes

    def _worth_shrinking(self, sizes: Array) -> bool:
        """Whether a round's update of these variables takes longer than its subproblem."""
        many = sizes.max() > tuning.CHEAP_SETS * self.rounds.size
        cost = sizes.sum() * math.ceil(self.values.features / 16)
        return self.shrinking and many and cost > tuning.CHEAP_ROUND


def _fraction(part: Array, whole: Array) -> float:
    return part.sum() / whole.sum()
