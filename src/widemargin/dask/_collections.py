"""Dask arrays and frames as blocks of rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from widemargin._core import Array
from widemargin.dask._runner import Call, Held, LocalRunner


class Part(NamedTuple):
    """A block of X, with its blocks of y and of the weights, as the user gave them."""

    X: Held
    y: Held
    sample_weight: Held


def hold_parts(runner: LocalRunner, X: Any, y: Any, sample_weight: Any) -> list[Part]:
    """Compute X, y and the weights, cut at the same rows, and keep them on the workers."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    X = _with_whole_rows(X)
    columns = {"y": y}
    if sample_weight is not None and np.ndim(sample_weight) > 0:
        columns["sample_weight"] = sample_weight
    columns = {name: _as_collection(column) for name, column in columns.items()}
    if not all(_pairs_up(column, X) for column in columns.values()):
        X = X if _is_known(X) else X.persist()
        sizes = _count_sizes(runner, X)
        columns = {name: _cut(runner, name, column, sizes) for name, column in columns.items()}
    # In one graph, so that what the three have in common is computed once.
    held = runner.hold([block for whole in (X, *columns.values()) for block in _blocks(whole)])
    n = X.npartitions
    weights = held[2 * n :] or [sample_weight] * n
    return list(map(Part, held[:n], held[n : 2 * n], weights))


def map_rows(function: Callable[..., Array], model: Any, X: Any, example: Array) -> Any:
    """The lazy array of function(block, number, model, example[:0]), with rows like `example`."""
    model = dask.delayed(model, traverse=False)  # once in the graph, not once for each block
    X, meta = _with_whole_rows(X), example[:0]
    blocks = [
        dask.delayed(function)(block, number, model, meta)
        for number, block in enumerate(_blocks(X))
    ]
    return _stack(blocks, _sizes(X), meta)


def _with_whole_rows(X: Any) -> Any:
    if getattr(X, "ndim", None) != 2:
        raise ValueError(
            "X must be a two-dimensional Dask array or frame; "
            f"got {type(X).__name__} of {getattr(X, 'ndim', 'unknown')} dimensions."
        )
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def _as_collection(column: Any) -> Any:
    if not dask.is_dask_collection(column):
        column = da.from_array(np.asarray(column), chunks=-1, name=False)
    if column.ndim == 0:
        raise ValueError("y must have a value for each row of X; got a single value.")
    return _with_whole_rows(column) if column.ndim == 2 else column


def _blocks(whole: Any) -> list[Any]:
    if isinstance(whole, da.Array):
        return list(whole.to_delayed(optimize_graph=False).ravel())
    return whole.to_delayed()


def _sizes(whole: Any) -> tuple[Any, ...]:
    return whole.chunks[0] if isinstance(whole, da.Array) else (math.nan,) * whole.npartitions


def _is_known(whole: Any) -> bool:
    return not math.isnan(sum(_sizes(whole)))


def _pairs_up(column: Any, X: Any) -> bool:
    """Whether their blocks may hold the same rows. Unknown lengths are compared on the workers."""
    if _is_known(column) and _is_known(X):
        return _sizes(column) == _sizes(X)
    return column.npartitions == X.npartitions and not _is_known(column)


def _count_sizes(runner: LocalRunner, whole: Any) -> tuple[int, ...]:
    if _is_known(whole):
        return _sizes(whole)
    calls = [Call((block,)) for block in runner.hold(_blocks(whole))]
    return tuple(shape[0] for shape in runner.fetch(runner.run(np.shape, calls)))


def _cut(runner: LocalRunner, name: str, column: Any, sizes: tuple[int, ...]) -> Any:
    column = column if _is_known(column) else column.persist()
    own = _count_sizes(runner, column)
    if sum(own) != sum(sizes):
        raise ValueError(f"X has {sum(sizes)} rows, but {name} has {sum(own)}.")
    if own == sizes:
        return column
    blocks = [dask.delayed(np.asarray)(block) for block in _blocks(column)]
    return _stack(blocks, own, np.empty((0, *column.shape[1:]))).rechunk({0: sizes})


def _stack(blocks: list[Any], sizes: tuple[Any, ...], meta: Array) -> Any:
    return da.concatenate(
        [
            da.from_delayed(block, (size, *meta.shape[1:]), meta=meta)
            for block, size in zip(blocks, sizes, strict=True)
        ]
    )
