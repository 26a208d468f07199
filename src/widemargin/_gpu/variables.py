"""The variables of a batch of problems on the card, and the passes of variables.cu over them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._core import Array
from widemargin._gpu import tuning
from widemargin._gpu.card import Buffer, Card, Program, struct
from widemargin._gpu.values import Lists

NEVER = 1e300
PASSES, CERTIFYING = "variables.cu", "certificate.cu"
STATUS = np.dtype(
    [("violation", "f8"), ("up_max", "f8", 2), ("low_min", "f8", 2)]
    + [(name, "f8") for name in ("norm2", "size", "linear", "n_support", "n_bounded", "n_urgent")]
)


def block_program(file: str) -> Program:
    """One of the files whose kernels give a block to each problem."""
    return Program(("block.h", file), (("THREADS", tuning.THREADS),))


@dataclass(eq=False)
class Moves:
    rows: Lists
    steps: Buffer
    loads: Array  # each problem's sum of abs(step) times the magnitude of its row


class Variables:
    """Problem p has sizes[p] of them, from starts[p] on. Those two are on the host."""

    def __init__(
        self, card: Card, arrays: tuple[Buffer, ...], starts: Array, sizes: Array, n_sums: int
    ) -> None:
        self.card, self.starts, self.sizes, self.n_sums = card, starts, sizes, n_sums
        self._arrays = arrays
        self.rows, self.bound, self.target, self.value, self.residual, self.keys = arrays
        self.lists = self.lists_of(self.rows, sizes)
        self.struct = struct(*arrays[:-1], self.lists.begin, self.lists.end, n_sums)

    @classmethod
    def allocate(cls, card: Card, sizes: Array, n_sums: int) -> "Variables":
        arrays = tuple(card.empty(sizes.sum(), dtype) for dtype in (np.int32, *[np.float64] * 5))
        return cls(card, arrays, sizes.cumsum() - sizes, sizes, n_sums)

    def lists_of(self, rows: Buffer, sizes: Array) -> Lists:
        return Lists.at(self.card, rows, self.starts, sizes)

    def cut(self, skipped: Array | int, sizes: Array) -> "Variables":
        """Some of each problem's variables, in place."""
        return Variables(self.card, self._arrays, self.starts + skipped, sizes, self.n_sums)

    def scratch(self, dtype: Any = np.float64) -> Buffer:
        """Room for a number beside each variable."""
        return self.card.empty((self.starts + self.sizes).max(), dtype)

    def launch(self, name: str, *arguments: Any, file: str = PASSES) -> None:
        kernel = self.card.kernel(block_program(file), name)
        kernel((len(self.sizes), 1), tuning.THREADS, self.struct, *arguments)

    def ask(self, name: str, dtype: np.dtype[Any], *arguments: Any, file: str = PASSES) -> Array:
        """Launch a kernel whose last argument takes a struct of doubles for each problem."""
        answers = self.card.empty(len(self.sizes) * dtype.itemsize // 8)
        self.launch(name, *arguments, answers, file=file)
        return answers.download().view(dtype)

    def status(self) -> Array:
        """A STATUS for each problem. It also sets the keys for shrinking."""
        return self.ask("find_status", STATUS, self.keys)

    def copy(self, source: Buffer | None, to: Buffer | None = None) -> Buffer:
        """Copy a number for each variable, or zeros for None."""
        to = to or self.scratch()
        self.launch("copy_values", source, to)
        return to

    def moves_since(self, before: Buffer, magnitudes: Buffer) -> Moves:
        rows, steps = self.scratch(np.int32), self.scratch()
        fields = np.dtype([("count", "f8"), ("load", "f8")])
        found = self.ask("list_moves", fields, before, magnitudes, rows, steps)
        return Moves(self.lists_of(rows, found["count"].astype(np.int64)), steps, found["load"])

    def sample(self, wanted: Array) -> "Partition":
        self.launch("random_keys", self.keys)
        return Partition(self, wanted)

    def fill(self, sums: Array, leap: bool) -> None:
        """Move variables to their bounds until sums[p][g] is met, and set the keys for a leap."""
        self.launch("fill", self.card.upload(sums), leap, self.keys, self.scratch())


class Partition:
    """A copy of some variables, in which about wanted[p] of least key come first."""

    def __init__(self, variables: Variables, wanted: Array) -> None:
        card, sizes = variables.card, np.where(wanted > 0, variables.sizes, 0)
        self._source = variables
        self.whole = whole = Variables.allocate(card, sizes, variables.n_sums)
        self._origins, self.before = whole.scratch(np.int32), whole.scratch()
        arguments = (card.upload(wanted, np.int32), whole.struct, self._origins, self.before)
        kept = variables.ask("partition", np.dtype("f8"), variables.keys, *arguments)
        kept = kept.astype(np.int64)
        self.kept, self.rest = whole.cut(0, kept), whole.cut(kept, sizes - kept)

    def put_back(self) -> None:
        self.whole.launch("put_back", self._origins, self._source.struct)
