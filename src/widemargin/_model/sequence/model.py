"""The decision function of DNA sequences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from widemargin._core import Array, Control, score_classes, thread_count
from widemargin._model.expansion import KernelModel
from widemargin._model.sequence.degree import DegreeSums
from widemargin._model.sequence.dna import Sequences, read_sequence, read_sequences
from widemargin._model.sequence.gapped import GappedSums
from widemargin._model.sequence.kernel import SequenceKernel


@dataclass(frozen=True, eq=False)
class SequenceModel(KernelModel):
    """A kernel model whose vectors are sequences. `SequenceMethods` says what it offers."""

    kernel: SequenceKernel
    vectors: Sequences

    def read(self, X: Any) -> Sequences:
        """Raises ValueError for a sequence that has no decision value."""
        sequences = read_sequences(X)
        self.kernel.check(sequences, self._usual_length)
        return sequences

    def decide(
        self, X: Any, n_jobs: int | None, finish: Callable[[Array], Array] | None = None
    ) -> Array:
        """In one chunk, since the tables that a call builds serve any number of sequences."""
        values = self._with_intercepts(self._sums.of_sequences(X, Control(thread_count(n_jobs))))
        return values if finish is None else finish(values)

    def mutation_effects(self, sequence: Any, n_jobs: int | None) -> Array:
        one = self.read(read_sequence(sequence))
        effects = self._sums.mutation_effects(one, Control(thread_count(n_jobs)))
        if len(self.intercept) == 1:
            return effects[..., 0]
        values = self.decide(one, n_jobs)
        mutated = self._by_class(values + effects.reshape(-1, values.size))
        return (mutated - self._by_class(values)).reshape(len(effects), 4, -1)

    def scan(self, sequence: Any, window: Any, step: Any, n_jobs: int | None) -> Array:
        bases, kernel, length = read_sequence(sequence).bases, self.kernel, self._usual_length
        window = length if window is None else window
        for name, value in ("window", window), ("step", step):
            if not (isinstance(value, int | np.integer) and value > 0):
                raise ValueError(f"{name} must be a positive integer; got {value!r}.")
        if kernel.is_gapped and window < kernel.word_length:
            raise ValueError(f"window is {window}, below the word_length of {kernel.word_length}.")
        if not kernel.is_gapped and length not in (None, window):
            raise ValueError(f"window is {window}, but this weighted-degree model reads {length}.")
        if len(bases) < window:
            raise ValueError(f"The sequence has {len(bases)} bases, fewer than a window, {window}.")
        control, step = Control(thread_count(n_jobs)), min(int(step), len(bases))
        sums = self._sums.of_windows(bases, int(window), step, control)
        return self._by_class(self._with_intercepts(sums))

    def word_scores(self, words: Any, n_jobs: int | None) -> Array:
        if not self.kernel.is_gapped:
            raise ValueError(
                "word_scores needs a gapped k-mer kernel: the weighted degree scores a word by its "
                "place. Use mutation_effects."
            )
        words = self.read(words)
        if (long := words.lengths > self.kernel.word_length).any():
            raise ValueError(
                f"{words.describe(int(long.argmax()))} is longer than a word, which has "
                f"{self.kernel.word_length} bases. Use decision_function for sequences."
            )
        return self._by_class(self.decide(words, n_jobs))

    def _with_intercepts(self, sums: list[Array]) -> Array:
        """In place if there is one sum, since a chromosome's values fill gigabytes."""
        values = sums[0][:, np.newaxis] if len(sums) == 1 else np.column_stack(sums)
        values += self.intercept
        return values

    def _by_class(self, values: Array) -> Array:
        n_classes = len(self.n_support)
        return score_classes(values, n_classes) if n_classes > 2 else values[:, 0]

    @cached_property
    def _usual_length(self) -> int | None:
        """The median length of the support vectors, if there are any."""
        lengths = np.sort(self.vectors.lengths)
        return int(lengths[len(lengths) // 2]) if len(lengths) else None

    @cached_property
    def _sums(self) -> GappedSums | DegreeSums:
        coef = self.coefficients()
        spans = map(slice, coef.indptr[:-1], coef.indptr[1:])
        terms = [(coef.indices[span].astype(np.int64), coef.data[span]) for span in spans]
        return (GappedSums if self.kernel.is_gapped else DegreeSums)(
            self.kernel, self.vectors, terms
        )
