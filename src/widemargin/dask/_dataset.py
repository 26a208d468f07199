"""The first pass over the blocks: each is checked on its worker, and summarised for the client."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

import widemargin
from widemargin._core import Array, Rows
from widemargin._estimators.inputs import as_rows, read_labels, read_targets, read_weights
from widemargin._model.rows import is_plain_array
from widemargin._training.data import choose_center
from widemargin._training.targets import Labels
from widemargin.dask._collections import Part
from widemargin.dask._runner import Call, LocalRunner

_QUANTILES = 257


@dataclass(frozen=True, eq=False)
class Summary:
    """What the client needs to know of one block."""

    number: int
    n_rows: int
    n_bytes: int
    header: Any  # none of its rows, but its columns, with their names if any
    sparse: bool
    in_place: bool  # the core reads X as the user gave it
    weight: float
    center: Array | None
    values: Array  # the classes, or quantiles of the targets
    totals: Array  # the weight of each class, or the rows that each quantile stands for


class Dataset:
    """The blocks that have rows, and what they add up to."""

    def __init__(self, runner: LocalRunner, parts: list[Part], *, classify: bool) -> None:
        version = widemargin.__version__
        calls = [Call((*part, number, classify, version)) for number, part in enumerate(parts)]
        self.runner, self._classify = runner, classify
        self.summaries: list[Summary] = list(
            filter(None, runner.fetch(runner.run(_summarize, calls)))
        )
        self.parts: list[Part] = [parts[summary.number] for summary in self.summaries]
        if not self.summaries:
            raise ValueError("X has no rows.")
        first = self.summaries[0]
        self.header, self.n_rows = first.header, sum(each.n_rows for each in self.summaries)
        for each in self.summaries:
            if each.header.shape != first.header.shape:
                raise ValueError(
                    f"Block {each.number} of X has {each.header.shape[1]} features, "
                    f"but block {first.number} has {first.header.shape[1]}."
                )
        if not any(each.weight for each in self.summaries):
            raise ValueError("Every sample_weight is zero.")

    def center(self) -> Array | None:
        weighted = [each for each in self.summaries if each.weight]
        centers = [each.center for each in weighted if each.center is not None]
        if len(centers) < len(weighted):
            return None
        return np.average(centers, axis=0, weights=[each.weight for each in weighted])

    def stand_in_targets(self) -> tuple[Labels | Array, Array]:
        """A few weighted targets that stand in, on the client, for those of all the rows.

        They are each block's classes with their total weights, or quantiles of all the targets.
        """
        values = np.concatenate([each.values for each in self.summaries])
        totals = np.concatenate([each.totals for each in self.summaries])
        if not self._classify:
            order = values.argsort()
            ranks = totals[order].cumsum()
            evenly = np.linspace(0, ranks[-1], 4 * _QUANTILES)
            return values[order[ranks.searchsorted(evenly)]], np.ones(len(evenly))
        if len({each.values.dtype.kind in "OSU" for each in self.summaries}) > 1:
            raise ValueError("y has text in some blocks and numbers in others.")
        labels = Labels(*np.unique(values, return_inverse=True, return_counts=True))
        labels.check_count(self.n_rows, one_vs_one=False)
        return labels, totals


@contextmanager
def in_block(number: int) -> Iterator[None]:
    """Errors count rows from the start of the block, so they must name it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In block {number}: {error}") from None


def check_aligned(X: Any, y: Any, sample_weight: Any) -> None:
    for name, column in (("y", y), ("sample_weight", sample_weight)):
        if np.ndim(column) == 0:
            continue
        if len(column) != X.shape[0]:
            fault = f"X has {X.shape[0]} rows, but {name} has {len(column)}"
        elif hasattr(X, "index") and not X.index.equals(getattr(column, "index", X.index)):
            fault = f"X and {name} have different indexes"
        else:
            continue
        raise ValueError(f"{fault}: they are misaligned. Select, shuffle and split them together.")


def _summarize(
    X: Any, y: Any, sample_weight: Any, number: int, classify: bool, version: str
) -> Summary | None:
    if version != widemargin.__version__:
        raise RuntimeError(
            f"The client has widemargin {version}, but a worker has {widemargin.__version__}."
        )
    n_rows = X.shape[0]
    with in_block(number):
        check_aligned(X, y, sample_weight)
        if n_rows == 0:
            return None
        rows = as_rows(X, 1)
        weights = read_weights(sample_weight, n_rows, partial=True)
        if classify:
            labels = read_labels(y, n_rows)
            values, totals = labels.classes, labels.totals(weights)
        else:
            values, totals = _quantiles(read_targets(y, n_rows)[weights > 0])
    header = X.iloc[:0].copy() if hasattr(X, "iloc") else np.empty((0, rows.shape[1]))
    center = choose_center(rows, weights) if weights.any() else None
    is_sparse, in_place = sparse.issparse(rows), is_plain_array(X)
    facts = _count_bytes(rows), header, is_sparse, in_place, weights.sum(), center
    return Summary(number, n_rows, *facts, values, totals)


def _quantiles(targets: Array) -> tuple[Array, Array]:
    if len(targets) <= _QUANTILES:
        values = targets
    else:
        values = np.sort(targets)[np.linspace(0, len(targets) - 1, _QUANTILES).astype(int)]
    return values, np.full(len(values), max(1, len(targets) / _QUANTILES))


def _count_bytes(X: Rows) -> int:
    return X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
