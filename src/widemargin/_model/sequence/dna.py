"""DNA sequences in the form that the core reads."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._core import UNKNOWN_BASE, Array

BASES = "ACGT"
# IUPAC's codes for a choice of bases, and the X with which repeats are masked.
_AMBIGUOUS = "NRYSWKMBDHVX"
_NOT_DNA = UNKNOWN_BASE + 1
_CODE_OF = {**dict.fromkeys(_AMBIGUOUS, UNKNOWN_BASE), "A": 0, "C": 1, "G": 2, "T": 3, "U": 3}
_ENCODING = bytes(_CODE_OF.get(chr(byte).upper(), _NOT_DNA) for byte in range(256))
_DECODING = (BASES + "N").encode().ljust(256)


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence i is bases[offsets[i]:offsets[i + 1]]: 0 to 3 for ACGT, or UNKNOWN_BASE."""

    bases: Array
    offsets: Array
    names: Sequence[str] | None = None  # for messages

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def size(self) -> int:
        return len(self.bases)

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def __getitem__(self, rows: Array | slice) -> "Sequences":
        starts, ends, bases = self.offsets[:-1][rows], self.offsets[1:][rows], self.bases.data
        parts = [
            bases[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        return Sequences(np.frombuffer(b"".join(parts), np.uint8), _offsets(ends - starts))

    def strings(self) -> list[str]:
        """In capitals, with N for each unknown base."""
        text, offsets = self.bases.tobytes().translate(_DECODING).decode(), self.offsets.tolist()
        return [text[offsets[row] : offsets[row + 1]] for row in range(len(self))]

    def describe(self, row: int) -> str:
        """The start of a sentence about one of them."""
        start = self[row : row + 1].strings()[0]
        return _describe(row, start, self.names)


def read_sequences(
    X: Any, names: Sequence[str] | None = None, allow_none: bool = False
) -> Sequences:
    """A list, array or column of strings in either case. Raises ValueError unless they are DNA."""
    if isinstance(X, Sequences):
        return X
    texts = _strings(X)
    if not (texts or allow_none):
        raise ValueError("Found 0 sequences, while a minimum of 1 is required.")
    codes = _encode("".join(texts))
    offsets = _offsets(np.fromiter(map(len, texts), np.int64, len(texts)))
    if (place := codes.find(_NOT_DNA)) >= 0:
        row = int(offsets.searchsorted(place, "right")) - 1
        place -= int(offsets[row])
        raise ValueError(
            f"{_describe(row, texts[row], names)} is not DNA: it has {texts[row][place]!r} at "
            f"index {place}. The letters are ACGT, U for T, and {_AMBIGUOUS} for an unknown base."
        )
    return Sequences(np.frombuffer(codes, np.uint8), offsets, names)


def read_sequence(sequence: Any) -> Sequences:
    if _text(sequence) is None:
        raise ValueError(f"Expected one DNA sequence as a string; got {type(sequence).__name__}.")
    return read_sequences([sequence])


def joined(first: Sequences, second: Sequences) -> Sequences:
    """Both of them, which have names."""
    lengths, names = np.append(first.lengths, second.lengths), [*first.names, *second.names]  # type: ignore[misc]
    return Sequences(np.append(first.bases, second.bases), _offsets(lengths), names)


def is_dna(text: str) -> bool:
    return _NOT_DNA not in _encode(text)


def _encode(text: str) -> bytes:
    # Any other character becomes one question mark, so that places stay as they are.
    return text.encode("ascii", "replace").translate(_ENCODING)


def _strings(X: Any) -> list[str]:
    if _text(X) is not None:
        raise ValueError("Expected a list of DNA sequences; got one string. Put it in a list.")
    shape = getattr(X, "shape", None)
    if shape is not None:
        if len(shape) == 0 or tuple(shape[1:]) not in ((), (1,)):
            raise ValueError(f"Expected one column of DNA sequences; got shape {tuple(shape)}.")
        X = np.asarray(X).ravel().tolist()
    if not isinstance(X, Iterable) or isinstance(X, Mapping | Set):
        raise ValueError(f"Expected a list of DNA sequences; got {type(X).__name__}.")
    items = [item[0] if type(item) is list and len(item) == 1 else item for item in X]
    texts = [item if type(item) is str else _text(item) for item in items]
    if None in texts:
        row = texts.index(None)
        raise ValueError(f"Sequence {row} is not a string of DNA: got {items[row]!r:.40}.")
    return texts  # type: ignore[return-value]


def _text(item: Any) -> str | None:
    """The letters of a string, of bytes, or of an object that has them, as Biopython's Seq does."""
    if isinstance(item, str):
        return item
    return bytes(item).decode("latin-1") if hasattr(item, "__bytes__") else None


def _describe(row: int, text: str, names: Sequence[str] | None) -> str:
    if names is not None:
        return f"Sequence {names[row]!r}"
    return f"Sequence {row} ({text if len(text) <= 15 else text[:12] + '...'!r})"


def _offsets(lengths: Array) -> Array:
    return np.concatenate([np.zeros(1, np.int64), lengths.cumsum()])
