"""Sums of a gapped k-mer kernel: the two ways to find them, and what each costs.

Words are either compared pair by pair, or counted into a table of all 4^word_length words that a
transform turns into their scores. Both are exact, so the choice changes only the rounding.
"""

import math
from collections.abc import Iterator

import numpy as np

from widemargin._core import Array, Control, WordModel, convolve_words, count_words, gapped_norms
from widemargin._model.sequence.dna import Sequences
from widemargin._model.sequence.kernel import SequenceKernel

_MOST_TABLE_LETTERS = 14  # which take 2 GiB
# Costs are in comparisons of two words, as measured on x86-64 with AVX2.
_LOOKUP_COST = 15
_BUTTERFLY_COST = 0.8  # for one letter of one entry of a table, there and back
_CALL_COST = 1e5  # of the Python around a table's use
_KEPT_TABLE_BYTES = 2**28  # a model keeps tables up to this size, and always its first
# A model that is asked for one sequence will be asked for more, so it plans for this many bases.
_LEAST_BASES = 20_000


def table_cost(kernel: SequenceKernel, n_words: float) -> float:
    """That of making a table of so many words and looking them up. Infinite if it is too large."""
    letters = kernel.word_length
    if letters > _MOST_TABLE_LETTERS:
        return math.inf
    return _CALL_COST + _BUTTERFLY_COST * letters * 4**letters + 3 * _LOOKUP_COST * n_words


def comparison_cost(kernel: SequenceKernel, n_words: float, n_others: float) -> float:
    return (1 + kernel.reverse_complement) * float(n_words) * n_others


def fill_table(
    kernel: SequenceKernel,
    sequences: Sequences,
    rows: Array,
    coef: Array,
    table: Array,
    control: Control | None,
) -> WordModel:
    """Set the table to each word's sum of coef * R(word, row)."""
    count_words(kernel, sequences, rows, coef, table, control)
    convolve_words(kernel, table, control)
    return WordModel(kernel, table)


def find_norms(kernel: SequenceKernel, sequences: Sequences, control: Control | None) -> Array:
    """R(x, x) for each sequence. A very long one gets a table, so that its time is linear too."""
    lengths, norms = sequences.lengths.astype(float), np.empty(len(sequences))
    long = lengths**2 > table_cost(kernel, lengths)  # type: ignore[arg-type]
    norms[~long] = gapped_norms(kernel, sequences, np.flatnonzero(~long), control)
    table = np.empty(4**kernel.word_length if long.any() else 0)
    for row in np.flatnonzero(long)[:, np.newaxis]:
        model = fill_table(kernel, sequences, row, np.ones(1), table, control)
        norms[row] = model.sums(sequences, row, control)
    if not (positive := norms > 0).all():
        raise ValueError(
            f"{sequences.describe(int(positive.argmin()))} has no positive kernel value with "
            f'itself. Lower max_mismatches, or use kernel="gkm".'
        )
    return norms


class GappedSums:
    """A model's sums without their intercepts. `terms` has each one's vectors and coefficients."""

    def __init__(
        self, kernel: SequenceKernel, vectors: Sequences, terms: list[tuple[Array, Array]]
    ) -> None:
        self._kernel, self._vectors, self._terms = kernel, vectors, terms
        self._scales: Array | None = None
        self._tables: dict[int, WordModel] = {}

    def of_sequences(self, X: Sequences, control: Control) -> list[Array]:
        rows, roots = np.arange(len(X)), np.sqrt(find_norms(self._kernel, X, control))
        return [own.sums(X, rows, control) / roots for own in self._scorers(len(X.bases), control)]

    def of_windows(self, bases: Array, window: int, step: int, control: Control) -> list[Array]:
        scorers = self._scorers(len(bases) * min(1.0, window / step), control)
        return [own.scan(bases, window, step, control) for own in scorers]

    def mutation_effects(self, sequence: Sequences, control: Control) -> Array:
        norm, effects = find_norms(self._kernel, sequence, control), []
        for own in self._scorers(4 * self._kernel.word_length * len(sequence.bases), control):
            total = own.sums(sequence, np.zeros(1, np.int64), control)
            sums, norms = own.mutations(sequence.bases, control)
            effects.append((total + sums) / np.sqrt(norm + norms) - total / np.sqrt(norm))
        return np.stack(effects, axis=-1)

    def _scorers(self, n_words: float, control: Control) -> Iterator[WordModel]:
        """For each sum, the cheaper way to score so many words."""
        kernel, vectors, n_words = self._kernel, self._vectors, max(n_words, _LEAST_BASES)
        if self._scales is None:
            self._scales = find_norms(kernel, vectors, control) ** -0.5
        for number, (rows, coef) in enumerate(self._terms):
            n_own = int((vectors.offsets[rows + 1] - vectors.offsets[rows]).sum())
            if comparison_cost(kernel, n_words, n_own) < table_cost(kernel, (n_words + n_own) / 2):
                yield WordModel(kernel, None, vectors[rows], coef * self._scales[rows])
            elif number in self._tables:
                yield self._tables[number]
            else:
                table = np.empty(4**kernel.word_length)
                own = fill_table(kernel, vectors, rows, coef * self._scales[rows], table, control)
                if number == 0 or (len(self._tables) + 1) * table.nbytes <= _KEPT_TABLE_BYTES:
                    self._tables[number] = own
                yield own
