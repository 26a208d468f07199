"""Rounds of two-level SMO. Each chooses a working set, fills its tile, solves it roughly, and takes
its moves off the residuals. The host only queues rounds, and no kernel value is cached."""

from collections.abc import Callable

import numpy as np

from widemargin._core import Array
from widemargin._gpu import tuning
from widemargin._gpu.card import Program, struct
from widemargin._gpu.values import KernelValues, Lists
from widemargin._gpu.variables import Variables

COUNTS = np.dtype([("updates", "i8"), ("limit", "i8"), ("rounds", "i8")])


def set_size(n_problems: int) -> int:
    return tuning.SET_SIZE if n_problems < tuning.MANY_PROBLEMS else tuning.SMALL_SET_SIZE


def smo_program(size: int, float64: bool) -> Program:
    real = "double" if float64 else "float"
    return Program(("smo.cu",), (("SET", size), ("SLOTS", tuning.SLOTS), ("REAL", real)))


class Rounds:
    """Each problem's working set and last moves, as smo.cu's Sets describes them.

    A problem stops at the `limit` in its `counts`, which a round that moves nothing lowers.
    """

    def __init__(self, values: KernelValues, n_problems: int, float64: bool) -> None:
        card, size = values.card, values.set_size
        self.values, self.size = values, size
        self.queued_moves = tuning.ROUNDS_QUEUED * size
        self.counts = np.zeros(n_problems, COUNTS)
        self._starts, sizes = np.arange(n_problems) * size, np.full(n_problems, size)
        begin = card.upload(self._starts, np.int32)
        self.sets, self.moved = (
            Lists(card.empty(sizes.sum(), np.int32), begin, card.empty(n_problems, np.int32), sizes)
            for _ in range(2)
        )
        self.chosen, self.moves = card.empty(sizes.sum(), np.int32), card.empty(sizes.sum())
        self._goals, self._counts = card.empty(n_problems), card.empty(3 * n_problems, np.int64)
        chosen = (self.chosen, self.sets.rows, self.sets.end)
        moved = (self.moved.rows, self.moves, self.moved.end)
        self._struct = struct(*chosen, *moved, self._goals, self._counts)
        self.use_precision(float64)

    def use_precision(self, float64: bool) -> None:
        card, program = self.values.card, smo_program(self.size, float64)
        self.float64 = float64
        self.tiles = card.empty(0)  # so that the card never holds both
        self.tiles = card.empty(len(self.counts) * self.size**2, "f8" if float64 else "f4")
        self._choose, self._improve = (card.kernel(program, name) for name in ("choose", "improve"))

    def play(
        self, variables: Variables, goals: Array, live: Array, go_on: Callable[[int], bool]
    ) -> None:
        """Some rounds of the live problems, each of which stops once it reaches its goal.

        `go_on` is told the most moves that a problem will have made by the next time it is asked.
        """
        self.sets.end.overwrite(self._starts + live * self.size)
        self.moved.end.overwrite(self._starts)
        self._goals.overwrite(goals)
        self._counts.overwrite(self.counts.view(np.int64))
        for played in range(1, tuning.ROUNDS_BETWEEN_REVIEWS + 1):
            self._queue_round(variables, played > 1)
            if played % tuning.ROUNDS_QUEUED == 0:
                stopped = (self.sets.end.download() == self._starts).all()
                if stopped or not go_on(played * self.size + self.queued_moves):
                    break
        self.counts = self._counts.download().view(COUNTS)

    def _queue_round(self, variables: Variables, follows: bool) -> None:
        n_problems, buckets = len(self.counts), self.size // tuning.SLOTS
        state, limits = (variables.struct, self._struct), (tuning.PATIENCE * self.size,)
        self._choose((buckets // 4, n_problems), 128, *state, follows)
        self.values.fill_tiles(self.sets, self.tiles, self.float64)
        self._improve((n_problems, 1), buckets, *state, self.tiles, tuning.REDUCTION, *limits)
        moves = (self.moved, self.moves)
        self.values.subtract(variables.lists, *moves, variables.residual, self.float64)
