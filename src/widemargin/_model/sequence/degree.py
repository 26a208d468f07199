"""Sums of the weighted-degree kernel."""

import numpy as np

from widemargin._core import Array, Control, degree_sums
from widemargin._model.sequence.dna import Sequences
from widemargin._model.sequence.kernel import SequenceKernel

_MUTANT_BASES = 1 << 24  # in one batch of mutated sequences


class DegreeSums:
    """As `GappedSums`."""

    def __init__(
        self, kernel: SequenceKernel, vectors: Sequences, terms: list[tuple[Array, Array]]
    ) -> None:
        self._degree, self._terms = kernel.degree, terms
        self._vectors = vectors.bases.reshape(len(vectors), int(vectors.lengths.max(initial=0)))

    def of_sequences(self, X: Sequences, control: Control) -> list[Array]:
        length = int(X.offsets[1])
        return self.of_windows(X.bases, length, length, control)

    def of_windows(self, bases: Array, window: int, step: int, control: Control) -> list[Array]:
        terms = ((self._vectors[rows].ravel(), coef) for rows, coef in self._terms)
        return [degree_sums(self._degree, *own, bases, window, step, control) for own in terms]

    def mutation_effects(self, sequence: Sequences, control: Control) -> Array:
        length, batches = len(sequence.bases), []
        size = max(1, _MUTANT_BASES // length)
        for first in range(0, 4 * length, size):
            places, bases = np.divmod(np.arange(first, min(first + size, 4 * length)), 4)
            mutants = np.tile(sequence.bases, (len(places) + 1, 1))  # the last one stays as it is
            mutants[np.arange(len(places)), places] = bases
            values = np.column_stack(self.of_windows(mutants.ravel(), length, length, control))
            batches.append(values[:-1] - values[-1])
        return np.concatenate(batches).reshape(length, 4, -1)
