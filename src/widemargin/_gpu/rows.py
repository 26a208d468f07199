"""Rows on the card."""

from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Rows
from widemargin._gpu import tuning
from widemargin._gpu.arrays import GpuArray
from widemargin._gpu.card import Buffer, Card, Program, open_card, struct

ROWS_PROGRAM = Program(("rows.cu",))
_WARPS = 8  # in a block of rows.cu
_MOST_ROWS = 2**30
_STORED_AT_A_TIME = 1 << 22


def row_bytes(X: Rows, n_rows: int | None = None) -> int:
    """What so many rows of X add to the card: a dense copy, its split form, and norms."""
    n_rows, features = X.shape[0] if n_rows is None else n_rows, X.shape[1]
    copied = 0 if isinstance(X, GpuArray) else features * X.dtype.itemsize
    staging = 12 * min(X.nnz, _STORED_AT_A_TIME + features) if sparse.issparse(X) else 0
    return n_rows * (copied + 4 * _padded(features) + 40) + 16 * features + staging


def describe(X: Rows) -> str:
    made_dense = ", made dense," if sparse.issparse(X) else ""
    return f"{X.shape[0]:,} rows of {X.shape[1]:,} features{made_dense}"


class CardRows:
    """Dense rows in their own precision, and a centre that kernels take off as they read them."""

    def __init__(self, card: Card, X: Rows, center: Array | None) -> None:
        self.card = card
        self.n_rows, self.features = X.shape
        if self.n_rows > _MOST_ROWS:
            raise ValueError(f"X has {self.n_rows:,} rows, and the limit on a GPU is 2^30.")
        self._float64 = X.dtype == np.float64
        self._origin = card.zeros(self.features)
        self._center = self._origin if center is None else card.upload(center)
        if sparse.issparse(X):
            self._values = card.zeros(self.n_rows * self.features, X.dtype)
            self._densify(X)
        elif isinstance(X, GpuArray):
            self._values = card.hold(X.array)
        else:
            self._values = card.upload(X, X.dtype)

    def matrix(self, centered: bool = True, first_row: int = 0) -> Array:
        """common.h's Matrix."""
        skipped = first_row * self.features * (8 if self._float64 else 4)
        center = self._center if centered else self._origin
        return struct(self._values.address + skipped, int(self._float64), self.features, center)

    @cached_property
    def norms(self) -> Array:
        """On the host: the squared norm of each centred row."""
        norms = self.card.empty(self.n_rows)
        self._launch("measure", self.matrix(), self.n_rows, norms)
        return norms.download()

    def split(self, scales: Array) -> Buffer:
        """Each centred row, times its scale, in the form that tensor cores read."""
        split = self.card.empty(2 * self.n_rows * _padded(self.features), np.uint16)
        self._launch("split_rows", self.matrix(), self.n_rows, self.card.upload(scales), split)
        return split

    def combine(self, weights: Array) -> Array:
        """On the host: the sum of the centred rows, each times its weight."""
        card, blocks = self.card, -(-self.features // 256)
        strips = min(self.n_rows, max(tuning.ENOUGH_BLOCKS // blocks, 1))
        sums = card.empty(strips * self.features)
        arguments = (self.matrix(), self.n_rows, card.upload(weights), sums)
        card.kernel(ROWS_PROGRAM, "combine_rows")((blocks, strips), 256, *arguments)
        return sums.download().reshape(strips, -1).sum(axis=0)

    def _densify(self, X: Rows) -> None:
        card, first = self.card, 0
        while first < self.n_rows:
            start = int(X.indptr[first])
            reach = min(start + _STORED_AT_A_TIME, int(X.indptr[-1]))
            last = max(int(X.indptr.searchsorted(reach, "right")) - 1, first + 1)
            stored = slice(start, X.indptr[last])
            self._launch(
                "densify",
                self.matrix(first_row=first),
                last - first,
                card.upload(X.indptr[first : last + 1] - start, np.int64),
                card.upload(X.indices[stored], np.int32),
                card.upload(X.data[stored], X.dtype),
            )
            first = last

    def _launch(self, name: str, matrix: Array, n_rows: int, *rest: Buffer) -> None:
        grid = (-(-n_rows // _WARPS), 1)
        self.card.kernel(ROWS_PROGRAM, name)(grid, 32 * _WARPS, matrix, n_rows, *rest)


class GpuMatrix:
    """For rows on a card, what training asks of the C core's Matrix."""

    def __init__(self, X: GpuArray, center: Array | None) -> None:
        self._X, self._center = X, center

    def row_norms(self, control: Control | None) -> Array:
        with open_card(self._X.device) as card:
            return CardRows(card, self._X, self._center).norms

    def combine_rows(self, weights: Array, control: Control | None) -> Array:
        with open_card(self._X.device) as card:
            return CardRows(card, self._X, self._center).combine(weights)


def _padded(features: int) -> int:
    return -(-features // 16) * 16
