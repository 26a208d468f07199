"""widemargin svm-scale, which writes what LIBSVM's does, byte for byte.

Index 0 is the exception. LIBSVM's scales it but saves no range for it, so a test file gets another
scale. Here it is a feature like any other.
"""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin._cli.files import require_writable
from widemargin._cli.messages import listed, tell
from widemargin._core import Array, Rows
from widemargin._formats.spelling import as_number
from widemargin._formats.streams import excerpt, name_of, reading, writing
from widemargin._formats.svmlight import Style, read_lines, take_columns

_CHUNK_VALUES = 1 << 17


class Ranges(NamedTuple):
    """Column i goes from least[i] to most[i], and is scaled to go from lower to upper."""

    lower: float
    upper: float
    least: Array
    most: Array

    def apply(self, values: Array, columns: Array) -> Array:
        least, most = self.least[columns], self.most[columns]
        with np.errstate(all="ignore"):
            scaled = self.lower + (self.upper - self.lower) * (values - least) / (most - least)
        scaled = np.where(values == least, self.lower, np.where(values == most, self.upper, scaled))
        if not np.isfinite(scaled).all():
            raise ValueError("A value overflows when it is scaled.")
        return scaled


def run(options: Namespace) -> None:
    for lower, upper in [(options.lower, options.upper), options.targets or (0, 1)]:
        if not -np.inf < lower < upper < np.inf:
            raise ValueError(f"The lower limit, {lower:g}, must be less than the upper, {upper:g}.")
    if options.save:
        require_writable(options.save, options.data)
    file = sys.stdin.buffer if options.data == "-" else options.data
    with reading(file) as stream:
        rows, y, *_ = read_lines(stream, name_of(file), Style(first_index=0))
    if not len(y):
        raise ValueError(f"{name_of(file)}: there are no rows of data.")
    # Only the indices that occur get a column, since they may be huge.
    found = np.unique(rows.indices)

    y_ranges = None
    if options.targets:
        low, high = options.targets
        y_ranges = Ranges(low, high, y.min(keepdims=True), y.max(keepdims=True))
    if options.restore:
        indices, ranges, saved_y = _read_ranges(options.restore)
        y_ranges = saved_y or y_ranges
        if len(unseen := np.setdiff1d(found, indices)):
            shown = listed([*map(str, unseen)])
            tell(f"warning: {options.restore} has no range for feature(s) {shown}: they become 0.")
    else:
        X = take_columns(rows, found)
        ends = [end(axis=0).toarray().ravel() if len(found) else found for end in (X.min, X.max)]
        indices, ranges = found, Ranges(options.lower, options.upper, *ends)
    varies = ranges.least != ranges.most
    indices, ranges = (
        indices[varies],
        Ranges(*ranges[:2], ranges.least[varies], ranges.most[varies]),
    )
    if options.save:
        _write_ranges(options.save, indices, ranges, y_ranges)

    y = y_ranges.apply(y, np.zeros(len(y), int)) if y_ranges else y
    n_written = 0
    for first, block in _scaled(take_columns(rows, indices), ranges):
        sys.stdout.buffer.write(_lines(y[first : first + block.shape[0]], block, indices))
        n_written += block.nnz
    if n_written > rows.nnz:
        tell(
            f"warning: scaling makes {n_written:,} non-zero values of {rows.nnz:,}. If the "
            "features are sparse and not negative, -l 0 keeps them sparse."
        )


def _scaled(X: Rows, ranges: Ranges) -> Iterator[tuple[int, Rows]]:
    """Blocks of scaled rows, each with the number of its first."""
    n_rows, width = X.shape
    zeros = ranges.apply(np.zeros(width), np.arange(width))  # what an absent value becomes
    step = max(1, _CHUNK_VALUES // (1 + X.nnz // n_rows + np.count_nonzero(zeros)))
    zeros = sparse.csr_array(zeros[np.newaxis])
    for first in range(0, n_rows, step):
        block = X[first : first + step]
        filled, stored = zeros[np.zeros(block.shape[0], int)], block.copy()
        block.data, stored.data = ranges.apply(block.data, block.indices), np.ones(block.nnz)
        block = block + (filled - filled.multiply(stored))
        yield first, block.sorted_indices()


def _lines(y: Array, X: Rows, indices: Array) -> bytes:
    layout = b"".join(b"%.17g " + b"%d:%g " * count + b"\n" for count in np.diff(X.indptr).tolist())
    pairs = np.empty((X.nnz, 2), object)
    pairs[:, 0], pairs[:, 1] = indices[X.indices], X.data
    return layout % tuple(np.insert(pairs.ravel(), 2 * X.indptr[:-1], y).tolist())


def _write_ranges(path: str, indices: Array, ranges: Ranges, y: Ranges | None) -> None:
    with writing(path) as stream:
        if y:
            stream.write(b"y\n%.17g %.17g\n%.17g %.17g\n" % (*y[:2], y.least[0], y.most[0]))
        stream.write(b"x\n%.17g %.17g\n" % ranges[:2])
        lines = zip(indices, ranges.least, ranges.most, strict=True)
        stream.write(b"".join(b"%d %.17g %.17g\n" % line for line in lines))


def _read_ranges(path: str) -> tuple[Array, Ranges, Ranges | None]:
    """The indices, their ranges, and the target's if the file has it."""
    with reading(path) as stream:
        words = stream.read().removeprefix(b"\xef\xbb\xbf").split()
    of_y, words = (words[1:5], words[5:]) if words[:1] == [b"y"] else ([], words)
    try:
        if words[:1] != [b"x"] or len(words) % 3:
            raise ValueError("it needs a line x, the limits, and three numbers for each feature")
        y, limits, table = (_numbers(own) for own in (of_y, words[1:3], words[3:]))
        indices, least, most = table.reshape(-1, 3).T
        if (
            (indices % 1).any()
            or (np.diff(indices, prepend=-1) <= 0).any()
            or (indices > 2**53).any()
        ):
            raise ValueError("its indices must be whole numbers that increase")
    except ValueError as error:
        raise ValueError(f"{path} is not a file of ranges from svm-scale -s: {error}.") from None
    y_ranges = Ranges(y[0], y[1], y[2:3], y[3:]) if of_y else None
    return indices.astype(np.int64), Ranges(limits[0], limits[1], least, most), y_ranges


def _numbers(words: list[bytes]) -> Array:
    values = np.array([as_number(word.decode(errors="replace")) for word in words], float)
    if not np.isfinite(values).all():
        raise ValueError(f"{excerpt(words[np.isfinite(values).argmin()])} is not a finite number")
    return values
