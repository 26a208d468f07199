"""Lines of labels and index:value pairs, as in data files and in text models."""

import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows, text
from widemargin._formats.streams import excerpt

LAST_INDEX = 2**63 - 2
_CHUNK_BYTES = 1 << 18
_CHUNK_VALUES = 1 << 16
_MAX_LINE_BYTES = 1 << 28
_INT32_MAX = 2**31 - 1

# In the order of wm_text_fault.
_FAULTS = (
    "",
    "the label {word} is not a finite number",
    "expected {style.min_labels} label(s), and found {word}",
    "{word} is past the {style.max_labels} label(s) that a line may have{hints.many_labels}",
    "the query id in {word} is not a 64-bit integer",
    "expected qid:, and found {word}",
    "expected index:value, and found {word}",
    "the index in {word} is below the first, {style.first_index}{hints.low_index}",
    "the index in {word} is past the last, {style.last_index}{hints.high_index}",
    "indices must increase along a line, but the one in {word} does not",
    "the value in {word} is not a finite number",
    "the value in {word} is too large for float{bits}",
)


class Style(NamedTuple):
    """wm_text_style, and whether every line has a query id that is wanted."""

    first_index: int = 1
    last_index: int = LAST_INDEX
    min_labels: int = 1
    max_labels: int = 1
    separator: str = ","
    float64: bool = True
    queries: bool = False


class Hints(NamedTuple):
    """What the caller's user can do about a fault: the end of its message."""

    many_labels: str = ""
    low_index: str = ""
    high_index: str = ""


class Lines(NamedTuple):
    X: Rows
    labels: Array  # those of row i are labels[label_starts[i] : label_starts[i + 1]]
    label_starts: Array
    queries: Array | None = None


def read_lines(
    stream: IO[bytes], name: str, style: Style, hints: Hints | None = None, first_line: int = 1
) -> Lines:
    """X is as wide as its largest index needs."""
    reader = text.Reader(style)
    label_starts, row_starts = _Growing(np.int64, [0]), _Growing(np.int64, [0])
    queries, labels, columns = _Growing(np.int64), _Growing(np.float64), _Growing(np.int32)
    values = _Growing(np.float64 if style.float64 else np.float32)
    width, line = 0, first_line
    for chunk in _whole_lines(stream, name):
        (fault, n_lines, offset), rows = reader.read(chunk)
        line += n_lines
        if fault:
            cause = _describe(fault, chunk[offset : offset + 80], style, hints or Hints())
            raise ValueError(f"{name}, line {line}: {cause}.")
        width = max(width, int(rows[4].max(initial=-1)) + 1)
        if width > _INT32_MAX and columns.dtype == np.int32:
            columns = _Growing(np.int64, columns.array())
        label_starts.extend(rows[0] + len(labels))
        row_starts.extend(rows[1] + len(values))
        for grown, part in zip((queries, labels, columns, values), rows[2:], strict=True):
            grown.extend(part)
    index_type = columns.dtype if len(values) <= _INT32_MAX else np.dtype(np.int64)
    indices, indptr = (a.array().astype(index_type, copy=False) for a in (columns, row_starts))
    X = sparse.csr_array((values.array(), indices, indptr), shape=(len(indptr) - 1, width))
    return Lines(
        X, labels.array(), label_starts.array(), queries.array() if style.queries else None
    )


def write_lines(stream: IO[bytes], lines: Lines, style: Style) -> None:
    """X is dense, or CSR with sorted indices. All numbers are finite."""
    X, labels, starts, queries = lines
    n_rows = X.shape[0]
    step = max(1, _CHUNK_VALUES * n_rows // max(1, X.size + len(labels) + n_rows))
    for first in range(0, n_rows, step):
        last = min(first + step, n_rows)
        block = sparse.csr_array(X[first:last])
        chunk = text.write(
            style,
            np.asarray(starts[first + 1 : last + 1] - starts[first], np.int64),
            block.indptr[1:].astype(np.int64),
            None if queries is None else queries[first:last].astype(np.int64),
            labels[starts[first] : starts[last]].astype(np.float64),
            block.indices.astype(np.int64),
            block.data.astype(np.float64),
        )
        stream.write(chunk)


def with_width(X: Rows, width: int) -> Rows:
    """CSR rows padded with zeros."""
    return sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], width))


def without_index_zero(X: Rows) -> Rows:
    """Rows that were read as counting from 0, and turned out to count from 1."""
    return sparse.csr_array((X.data, X.indices - 1, X.indptr), (X.shape[0], max(X.shape[1] - 1, 0)))


def _describe(fault: int, rest: bytes, style: Style, hints: Hints) -> str:
    if b"\0" in rest:
        return "this is binary data or UTF-16, not ASCII or UTF-8 text"
    word = re.split(rb"[ \t\r\n]", rest, maxsplit=1)[0]
    shown = excerpt(word) if word else "the end of the line"
    bits = 64 if style.float64 else 32
    return _FAULTS[fault].format(word=shown, style=style, hints=hints, bits=bits)


def _whole_lines(stream: IO[bytes], name: str) -> Iterator[bytes]:
    pending: list[Any] = []
    while block := stream.read(_CHUNK_BYTES):
        # A final CR waits for the next block, which may hold its LF.
        cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if cut:
            yield b"".join([*pending, memoryview(block)[:cut]])
            pending.clear()
        pending.append(block[cut:])
        if len(pending) * _CHUNK_BYTES > _MAX_LINE_BYTES:
            raise ValueError(f"{name}: a line is longer than the limit of 256 MiB.")
    yield b"".join([*pending, b"\n"])


class _Growing:
    """An array that grows in place, so that reading needs little more memory than its result."""

    def __init__(self, dtype: Any, start: Any = ()) -> None:
        self.dtype = np.dtype(dtype)
        self._bytes = bytearray()
        self.extend(start)

    def __len__(self) -> int:
        return len(self._bytes) // self.dtype.itemsize

    def extend(self, items: Any) -> None:
        self._bytes += np.asarray(items, self.dtype).data

    def array(self) -> Array:
        return np.frombuffer(self._bytes, self.dtype)
