"""Products with a Gram matrix that is never held whole."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from widemargin._core import Array, Control, Matrix, Source

_CHUNK_VALUES = 1 << 20


class KernelCache:
    """The kernel among some rows of a source. It keeps the rows that are asked for most often."""

    def __init__(self, source: Source, rows: Array, cache_bytes: float, float64: bool) -> None:
        self.source, self.rows, self._bytes = source, rows, cache_bytes
        self.n_values = 0  # computed so far
        self._uses = np.zeros(len(rows), np.int64)
        self.reset(float64)

    def reset(self, float64: bool) -> None:
        """Empty the cache, and go on in this precision."""
        n_rows, dtype = len(self.rows), np.dtype(np.float64 if float64 else np.float32)
        n_slots = int(min(n_rows, self._bytes / dtype.itemsize / n_rows))
        self.float64 = float64
        self._values = np.zeros((n_slots, n_rows), dtype)
        self._owners, self._slots = np.full(n_slots, -1), np.full(n_rows, -1)

    def tile(self, chosen: Array, control: Control) -> Array:
        """The Gram matrix of a few rows, in float64."""
        self.n_values += len(chosen) ** 2
        return self.source.block(self.rows[chosen], self.rows[chosen], control)

    def combine(self, chosen: Array, factors: Array, control: Control) -> Array:
        """The sum of the chosen rows of the Gram matrix, each times its factor."""
        self._uses[chosen] += 1
        held = self._slots[chosen] >= 0
        total = np.zeros(len(self.rows))
        if held.any():
            by_slot = np.bincount(self._slots[chosen[held]], factors[held], len(self._owners))
            total = Matrix(self._values).combine_rows(by_slot, control)
        missing, factors = chosen[~held], factors[~held]
        if len(missing):
            kept, slots = self._admit(missing)
            for columns, block in self._blocks(missing, self._values.dtype, control):
                total[columns] += Matrix(block).combine_rows(factors, control)
                self._values[slots, columns] = block[kept]
        return total

    def exact_products(self, chosen: Array, vector: Array, control: Control) -> Array:
        """The chosen entries of the Gram matrix times a vector, in float64."""
        blocks = self._blocks(chosen, np.dtype(np.float64), control)
        return sum(
            (np.einsum("ij,j", block, vector[columns]) for columns, block in blocks), np.zeros(1)
        )

    def _blocks(
        self, chosen: Array, dtype: np.dtype[Any], control: Control
    ) -> Iterator[tuple[slice, Array]]:
        step, left = max(64, _CHUNK_VALUES // len(chosen)), self.rows[chosen]
        self.n_values += len(chosen) * len(self.rows)
        for first in range(0, len(self.rows), step):
            columns = slice(first, first + step)
            yield columns, self.source.block(left, self.rows[columns], control, dtype)

    def _admit(self, missing: Array) -> tuple[Array, Array]:
        """Which of the missing rows displace less used ones, and into which slots."""
        standing = np.where(self._owners < 0, 0, self._uses[self._owners])
        slots = standing.argsort(kind="stable")[: len(missing)]
        kept = (-self._uses[missing]).argsort(kind="stable")[: len(slots)]
        better = self._uses[missing[kept]] > standing[slots]
        kept, slots = kept[better], slots[better]
        displaced = self._owners[slots]
        self._slots[displaced[displaced >= 0]] = -1
        self._owners[slots], self._slots[missing[kept]] = missing[kept], slots
        return kept, slots
