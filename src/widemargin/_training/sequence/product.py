"""Products of a gapped k-mer kernel matrix with vectors, in time linear in the sequences."""

from functools import cached_property
from math import comb

import numpy as np

from widemargin._core import Array, Control, WordModel, count_words
from widemargin._model.sequence.dna import Sequences
from widemargin._model.sequence.gapped import fill_table
from widemargin._model.sequence.kernel import SequenceKernel


class KernelProduct:
    """One thread's use of a table. K is defined by the stored similarities and scales."""

    def __init__(self, kernel: SequenceKernel, sequences: Sequences, scales: Array) -> None:
        self._kernel, self._sequences, self._scales = kernel, sequences, scales
        self._table = np.empty(4**kernel.word_length)

    def times(self, rows: Array, coef: Array, float64: bool, control: Control) -> Array:
        """K[rows][:, rows] @ coef."""
        size = np.abs(coef).max()  # taken out, so that nothing underflows float32
        if size == 0:
            return np.zeros(len(rows))
        kernel, scales = self._kernel, self._scales[rows]
        table = self._table if float64 else self._table.view(np.float32)[: len(self._table)]
        model = fill_table(kernel, self._sequences, rows, coef / size * scales, table, control)
        return model.sums(self._sequences, rows, control) * scales * size

    def bounded(self, rows: Array, coef: Array, control: Control) -> tuple[Array, float]:
        """The product in float64, and a bound on the rounding error of any of its entries.

        A sum of n terms errs by at most n u times their absolute sum, u being half of eps (Higham,
        2002, section 4.2). The other half covers terms of second order. In turn:

        - Counting adds `count` terms in a word's cell, each p(v) times a scaled coefficient.
        - The two transforms and the scaling take each cell through 4 l + 2 roundings. No entry of
          the convolution, even with all its terms made positive, exceeds the mean absolute
          eigenvalue, so that times the cells' summed errors bounds the error of every score.
        - A sequence then sums its words' scores, on two strands, with its weights and scale.
        """
        if not coef.any():
            return np.zeros(len(rows)), 0.0
        kernel, scales = self._kernel, self._scales[rows]
        words = self._sequences.lengths[rows] - kernel.word_length + 1
        mass = np.minimum(words * int(kernel.profile.max()), words + 2 * kernel.profile.sum())
        roundings = self._counts_met[rows] + (4 * kernel.word_length + 6) * mass
        letters = kernel.word_length
        multiplicities = [comb(letters, w) * 3**w / 4**letters for w in range(letters + 1)]
        of_score = (
            np.abs(kernel.eigenvalues) @ multiplicities * (np.abs(coef) * scales * roundings).sum()
        )
        product = self.times(rows, coef, True, control)
        largest_score = max(self._table.max(), -self._table.min()) * np.abs(coef).max()
        errors = 2 * mass * scales * (of_score + (words + 6) * largest_score)
        return product, float(np.finfo(float).eps * errors.max())

    @cached_property
    def _counts_met(self) -> Array:
        """For each sequence, the sum over its words of p(v) times at least their `count`."""
        rows = np.arange(len(self._sequences))
        count_words(self._kernel, self._sequences, rows, np.ones(len(rows)), self._table, None)
        return WordModel(self._kernel, self._table).sums(self._sequences, rows, None)
