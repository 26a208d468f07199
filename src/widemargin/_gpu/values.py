"""Kernel values on the card: weighted sums of them, tiles of them, and bounds on their rounding."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from widemargin._core import Array, KernelFormula, kernel_traits
from widemargin._gpu import tuning
from widemargin._gpu.card import Buffer, Card, Kernel, Program, struct
from widemargin._gpu.rows import CardRows

# The kernels of csrc/kernels.h that values.cu has, with their transforms there.
TRANSFORMS = {"linear": "POWER", "poly": "POWER", "rbf": "GAUSSIAN", "sigmoid": "SIGMOID"}
GPU_KERNELS = tuple(TRANSFORMS)
ROUNDOFF = 2.0**-53
PARTS_BYTES = 1024  # the most that a block of kernel sums leaves

# These three are squared norms of scaled RBF rows. Past the first, products lose so many digits
# that float64 sums squared differences instead. Past the second, float32 is too coarse to steer.
_FAR_FOR_FLOAT64, _FAR_FOR_FLOAT32 = 2e3, 2e4
_OUTLIER_NORM2 = 2e3
_FEW_OUTLIERS = 0.01
_FLOAT32_RANGE = 1e12  # of kernel values, either way from 1
_SPLIT_NORM2 = 2.0**26  # the largest of other kernels' split rows, well inside float16's range
# For split and exact values: the rows on a block's side, and its bytes of dynamic shared memory.
_SHAPES = {False: (128, 3 * 16384), True: (64, 0)}
_THREADS = 256
_TRANSFORM_WORK = 30  # in multiply-adds
_SPLIT_SPEEDUP = 8


def values_program(kernel: KernelFormula, set_size: int) -> Program:
    formula = (("TRANSFORM", TRANSFORMS[kernel.name]), ("DEGREE", _degree(kernel)))
    return Program(("values.cu",), (("SET", set_size), *formula))


def _degree(kernel: KernelFormula) -> int:
    return kernel.degree if kernel.name == "poly" else 1


@dataclass(eq=False)
class Lists:
    """A list of rows for each problem: rows[begin[p]:end[p]]. `sizes`, on the host, bound those."""

    rows: Buffer
    begin: Buffer
    end: Buffer
    sizes: Array

    @classmethod
    def at(cls, card: Card, rows: Buffer, starts: Array, sizes: Array) -> "Lists":
        return cls(
            rows, card.upload(starts, np.int32), card.upload(starts + sizes, np.int32), sizes
        )


class Side:
    """Rows with what values.cu needs to know of each."""

    def __init__(self, rows: CardRows, values: "KernelValues") -> None:
        self.rows, self._values = rows, values
        self.norms = values.scale2 * rows.norms

    def struct(self, lists: Lists, float64: bool) -> Array:
        """values.cu's List."""
        split, offsets = (None, self._offsets) if float64 else self._split
        return struct(self._matrix, split, offsets, lists.rows, lists.begin, lists.end)

    @cached_property
    def magnitudes(self) -> Buffer:
        """A g for each row, such that g g' bounds a kernel value and sizes its rounding error."""
        values = self._values
        if values.differences:
            return self.rows.card.upload(np.ones(len(self.norms)))
        base = self.norms + abs(values.constant)
        squares = base**values.degree if values.transform == "POWER" else 1 + base
        return self.rows.card.upload(np.sqrt(squares))

    @cached_property
    def _matrix(self) -> Array:
        return self.rows.matrix(centered=not self._values.differences)

    @cached_property
    def _offsets(self) -> Buffer:
        values = self._values
        if values.gaussian and not values.differences:
            return self.rows.card.upload(self.norms / 2)
        return self.rows.card.upload(np.full(len(self.norms), -values.constant / 2))

    @cached_property
    def _split(self) -> tuple[Buffer, Buffer]:
        values = self._values
        scales = np.full(len(self.norms), math.sqrt(values.scale2 / values.split_factor))
        if values.gaussian:
            # An outlier is pulled in to where float32 can hold it. It stays far from the other
            # rows, and float32 only steers: the check in float64 sees the row as it is.
            norms, far = self.norms.copy(), self.norms > _FAR_FOR_FLOAT32
            scales[far] *= np.sqrt(_OUTLIER_NORM2 / norms[far])
            norms[far] = _OUTLIER_NORM2
            offsets = norms / 2
        else:
            offsets = np.full(len(self.norms), -values.constant / 2 / values.split_factor)
        return self.rows.split(scales), self.rows.card.upload(offsets)


class KernelValues:
    """A kernel between left and right rows, which share a centre."""

    def __init__(
        self, kernel: KernelFormula, left: CardRows, right: CardRows, set_size: int
    ) -> None:
        self.card, self.features, self.set_size = left.card, left.features, set_size
        self.transform, traits = TRANSFORMS[kernel.name], kernel_traits(kernel)
        self.gaussian = self.transform == "GAUSSIAN"
        self.degree, self._program = _degree(kernel), values_program(kernel, set_size)
        gamma = kernel.gamma if traits.uses_gamma else 1.0
        self.scale2 = 2 * gamma / math.log(2) if self.gaussian else gamma
        self.constant = kernel.coef0 if traits.uses_gamma and not self.gaussian else 0.0
        self.left = Side(left, self)
        self.right = self.left if right is left else Side(right, self)
        # A row that is not finite spoils only its own values.
        sides = {self.left, self.right}
        largest = max(float(s.norms.max(initial=0, where=np.isfinite(s.norms))) for s in sides)
        self.differences = self.gaussian and largest > _FAR_FOR_FLOAT64
        self._largest_argument = largest + abs(self.constant)
        self.split_factor = 1.0 if self.gaussian else self._largest_argument / _SPLIT_NORM2
        exact = (1.0, self.scale2 / 2, 1) if self.differences else (self.scale2**0.5, 1.0, 0)
        self._formulas = {True: struct(*exact), False: struct(1.0, self.split_factor, 0)}

    def suits_float32(self) -> bool:
        if self.gaussian:
            return (self.left.norms > _FAR_FOR_FLOAT32).mean() <= _FEW_OUTLIERS
        digits = abs(math.log(self._largest_argument or 1e-300)) * max(self.degree, 1)
        return digits < math.log(_FLOAT32_RANGE)

    def subtract(
        self,
        left: Lists,
        right: Lists,
        weights: Buffer,
        totals: Buffer,
        float64: bool,
        go_on: Callable[[], bool] = lambda: True,
    ) -> float:
        """totals[i] -= the sum over j of K(left row i, right row j) weights[j], in each problem.

        A long sum takes several launches, and is abandoned if `go_on` says so between two. In
        float64 its error is at most the result times g[i] times the sum of g[j] abs(weights[j]),
        for the rows' magnitudes g.
        """
        longest, terms = int(left.sizes.max()), int(right.sizes.max())
        if longest == 0 or terms == 0:
            return 0.0
        edge, problems = _SHAPES[float64][0], len(left.sizes)
        work = edge * (self.features + _TRANSFORM_WORK) * float(right.sizes.sum())
        strips = int(tuning.LAUNCH_WORK * (1 if float64 else _SPLIT_SPEEDUP) / work) + 1
        splits = max(
            tuning.ENOUGH_BLOCKS * edge // min(int(left.sizes.sum()), strips * edge * problems),
            8 if self.features > tuning.MANY_FEATURES else 1,
            math.isqrt(terms) // 16 if float64 else 1,  # short sums round less
        )
        splits = min(splits, -(-terms // edge), max(tuning.MOST_BLOCKS // problems, 1))
        strips = min(strips, max(tuning.MOST_BLOCKS // (splits * problems), 1), -(-longest // edge))

        parts = self.card.empty(problems * strips * splits * edge)
        sides = self.left.struct(left, float64), self.right.struct(right, float64)
        add_up, finish = self._kernel("sums", float64), self._kernel("subtract_parts")
        for first in range(0, longest, strips * edge):
            if first:
                self.card.wait()
                if not go_on():
                    break
            arguments = (self._formulas[float64], first, splits, weights, parts)
            add_up((strips * splits, problems), _THREADS, *sides, *arguments)
            finish((strips, problems), edge, *sides, edge, first, splits, parts, totals)
        additions = 4 * -(-terms // (edge * splits)) + splits + 8
        return ROUNDOFF * (3 * max(self.degree, 1) * (self.features + 12) + additions)

    def fill_tiles(self, sets: Lists, tiles: Buffer, float64: bool) -> None:
        grid = ((self.set_size // _SHAPES[float64][0]) ** 2, len(sets.sizes))
        arguments = (self.left.struct(sets, float64), self._formulas[float64], tiles)
        self._kernel("tiles", float64)(grid, _THREADS, *arguments)

    def _kernel(self, name: str, float64: bool | None = None) -> Kernel:
        if float64 is None:
            return self.card.kernel(self._program, name)
        prefix = "exact_" if float64 else "split_"
        return self.card.kernel(self._program, prefix + name, _SHAPES[float64][1])
