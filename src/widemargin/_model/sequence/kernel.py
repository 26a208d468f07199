"""The kernels of DNA sequences. docs/sequences.md states their formulas."""

from dataclasses import dataclass

import numpy as np

from widemargin._core import LONGEST_DEGREE_WINDOW, LONGEST_WORD, UNKNOWN_BASE, Array
from widemargin._model.kernel import Kernel
from widemargin._model.sequence import formulas
from widemargin._model.sequence.dna import Sequences

GAPPED_KERNELS = ("gkm", "gkm-counts", "gkm-full", "gkm-centered")
WEIGHTED_DEGREE = "weighted-degree"
SEQUENCE_KERNELS = (*GAPPED_KERNELS, WEIGHTED_DEGREE)


@dataclass(frozen=True)
class SequenceKernel(Kernel):
    """The weighted degree reads only `degree`, and the gapped k-mer kernels only the rest."""

    word_length: int = 11
    informative: int = 7
    max_mismatches: int = 3
    reverse_complement: bool = True
    # The weight of the middle word in "gkm-centered", and the bases over which it halves.
    peak: int = 50
    half_life: float = 50.0

    def __post_init__(self) -> None:
        if self.name not in SEQUENCE_KERNELS:
            raise ValueError(f"{self.name!r} is not a kernel of sequences.")
        limits = {"degree": (1, LONGEST_WORD)}
        if self.is_gapped:
            limits = {
                "word_length": (2, LONGEST_WORD),
                "informative": (1, self.word_length),
                "max_mismatches": (0, self.word_length),
                "peak": (1, 255),
            }
        for name, (least, most) in limits.items():
            if type(value := getattr(self, name)) is not int or not least <= value <= most:
                why = ", the word_length" if name in ("informative", "max_mismatches") else ""
                raise ValueError(f"{name} must be from {least} to {most}{why}; got {value}.")
        if not isinstance(self.reverse_complement, bool):
            raise ValueError(f"reverse_complement must be a bool; got {self.reverse_complement!r}.")
        if not 0 < self.half_life <= 1e4:
            raise ValueError(f"The half-life must be in (0, 10000]; got {self.half_life}.")

    @property
    def is_gapped(self) -> bool:
        return self.name != WEIGHTED_DEGREE

    @property
    def similarity(self) -> Array:
        """That of two words at each number of mismatches that counts."""
        return self._spectrum[0]

    @property
    def eigenvalues(self) -> Array:
        return self._spectrum[1]

    @property
    def _spectrum(self) -> tuple[Array, Array]:
        return formulas.spectrum(self.name, self.word_length, self.informative, self.max_mismatches)

    @property
    def profile(self) -> Array:
        """The weight of a word at each distance from the middle one. The last one repeats."""
        return formulas.profile(self.peak if self.name == "gkm-centered" else 1, self.half_life)

    def check(self, sequences: Sequences, length: int | None = None) -> None:
        """Raise ValueError for a sequence that has no kernel value. `length` is that of a
        fitted model's sequences, which the weighted degree needs."""
        lengths, needed = sequences.lengths, self.word_length if self.is_gapped else 1
        if not self.is_gapped:
            _check_equal_lengths(sequences, length)
        if (short := lengths < needed).any():
            row = int(short.argmax())
            why = f"has {lengths[row]} bases, fewer than the word_length of {needed}"
            raise ValueError(f"{sequences.describe(row)} {why if lengths[row] else 'is empty'}.")
        for row in _rows_with_unknown_bases(sequences).tolist():
            bases = sequences.bases[sequences.offsets[row] : sequences.offsets[row + 1]]
            if bytes(needed) not in (bases == UNKNOWN_BASE).tobytes():
                what = f"{needed} bases in a row" if needed > 1 else "base"
                raise ValueError(f"{sequences.describe(row)} has no {what} of A, C, G or T.")


def _check_equal_lengths(sequences: Sequences, length: int | None) -> None:
    lengths, whose = sequences.lengths, "the model's have"
    if length is None:
        sizes, counts = np.unique(lengths, return_counts=True)
        length, whose = int(sizes[counts.argmax()]), "others have"
    if (odd := lengths != length).any():
        row = int(odd.argmax())
        raise ValueError(
            f"{sequences.describe(row)} has {lengths[row]} bases, but {whose} {length}. "
            "The weighted-degree kernel needs equal lengths."
        )
    if length > LONGEST_DEGREE_WINDOW:
        raise ValueError(
            f"{sequences.describe(0)} has {length:,} bases, and the limit of the weighted-degree "
            f"kernel is {LONGEST_DEGREE_WINDOW:,}."
        )


def _rows_with_unknown_bases(sequences: Sequences) -> Array:
    largest = np.maximum.reduceat(sequences.bases, sequences.offsets[:-1])
    return np.flatnonzero(largest == UNKNOWN_BASE)
