"""Lines of labels and index:value pairs, as in data files and in text models."""

import re
from array import array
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
_INT64 = np.dtype(np.int64).char
_NOT_TEXT = "this is binary data or UTF-16, not ASCII or UTF-8 text"

# The message for each wm_text_fault.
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
    """The fields of wm_text_style in csrc/widemargin.h, and whether to read each line's qid."""

    first_index: int = 1
    last_index: int = LAST_INDEX
    min_labels: int = 1
    max_labels: int = 1
    separator: str = ","
    float64: bool = True
    queries: bool = False


class Hints(NamedTuple):
    """Advice to append to an error message, in the terms of the calling function or command."""

    many_labels: str = ""
    low_index: str = ""
    high_index: str = ""


class Lines(NamedTuple):
    X: Rows
    labels: Array  # those of row i are labels[label_starts[i] : label_starts[i + 1]]
    label_starts: Array
    queries: Array | None = None


def read_lines(
    stream: IO[bytes],
    name: str,
    style: Style,
    hints: Hints | None = None,
    first_line: int = 1,
    n_rows: int = LAST_INDEX,
) -> Lines:
    """X is as wide as its largest index needs. Reading stops soon after `n_rows` are exceeded."""
    reader = text.Reader(style)
    # An array.array grows in place, so reading needs little more memory than its result.
    label_starts, row_starts, queries = array(_INT64, [0]), array(_INT64, [0]), array(_INT64)
    labels, columns, values = array("d"), array("i"), array("d" if style.float64 else "f")
    width, line = 0, first_line
    for chunk in _whole_lines(stream, name):
        (fault, n_lines, offset), (label_ends, row_ends, *rest) = reader.read(chunk)
        line += n_lines
        if fault:
            cause = _describe(fault, chunk[offset : offset + 80], style, hints or Hints())
            raise ValueError(f"{name}, line {line}: {cause}.")
        width = max(width, int(rest[2].max(initial=-1)) + 1)
        if max(width, len(values) + len(chunk)) > _INT32_MAX and columns.typecode == "i":
            columns = array(_INT64, np.asarray(columns, np.int64).tobytes())
        parts = label_ends + len(labels), row_ends + len(values), *rest
        wholes: Any = label_starts, row_starts, queries, labels, columns, values
        for whole, part in zip(wholes, parts, strict=True):
            whole.frombytes(np.asarray(part, whole.typecode).view("B"))
        if len(row_starts) - 1 > n_rows:
            break
    csr = np.asarray(values), np.asarray(columns), np.asarray(row_starts, columns.typecode)
    X = sparse.csr_array(csr, shape=(len(row_starts) - 1, width))
    return Lines(X, *map(np.asarray, (labels, label_starts, queries)))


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


def take_columns(X: Rows, indices: Array) -> Rows:
    """The columns of these ascending indices, at a cost that does not depend on X's width."""
    kept = np.isin(X.indices, indices, kind="sort")
    starts = np.append(0, np.cumsum(kept))[X.indptr]
    parts = X.data[kept], np.searchsorted(indices, X.indices[kept]), starts
    return sparse.csr_array(parts, (X.shape[0], len(indices)))


def without_index_zero(X: Rows) -> Rows:
    """Drop column 0 of rows that were read as zero-based, but in which no index 0 occurs."""
    return sparse.csr_array((X.data, X.indices - 1, X.indptr), (X.shape[0], max(X.shape[1] - 1, 0)))


def _describe(fault: int, rest: bytes, style: Style, hints: Hints) -> str:
    if b"\0" in rest:
        return _NOT_TEXT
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
        if len(pending) * _CHUNK_BYTES > 2**20 and b"\0" in block:
            raise ValueError(f"{name}: {_NOT_TEXT}.")
        if len(pending) * _CHUNK_BYTES > _MAX_LINE_BYTES:
            raise ValueError(f"{name}: a line is longer than the limit of 256 MiB.")
    yield b"".join([*pending, b"\n"])
