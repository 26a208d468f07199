"""Dask arrays and frames as blocks of rows."""

import math
from collections.abc import Callable
from itertools import islice, pairwise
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
    wholes = {"X": _with_whole_rows(X), "y": _as_collection(y)}
    if sample_weight is not None and np.ndim(sample_weight) > 0:
        wholes["sample_weight"] = _as_collection(sample_weight)
    blocks = {name: _blocks(whole) for name, whole in wholes.items()}
    # In one graph, so that what the three have in common is computed once.
    computed = iter(runner.hold([block for own in blocks.values() for block in own]))
    held = {name: list(islice(computed, len(own))) for name, own in blocks.items()}
    for name in list(wholes)[1:]:
        if not _pairs_up(wholes[name], wholes["X"]):
            held[name] = _cut_like(runner, name, held[name], held["X"])
    weights = held.get("sample_weight", [sample_weight] * len(held["X"]))
    return list(map(Part, held["X"], held["y"], weights))


def map_rows(function: Callable[..., Array], model: Any, X: Any, example: Array) -> Any:
    """The lazy array of function(block, number, model, example[:0]), with rows like `example`."""
    model = dask.delayed(model, traverse=False)  # once in the graph, not once for each block
    X, meta = _with_whole_rows(X), example[:0]
    task = dask.delayed(function)
    results = (task(block, number, model, meta) for number, block in enumerate(_blocks(X)))
    return da.concatenate(
        [
            da.from_delayed(result, (size, *meta.shape[1:]), meta=meta)
            for result, size in zip(results, _sizes(X), strict=True)
        ]
    )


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
    # Optimising a frame would merge its Parquet files, by a factor that depends on the columns
    # read, and could shuffle X and y apart.
    return whole.to_delayed(optimize_graph=False)


def _sizes(whole: Any) -> tuple[Any, ...]:
    return whole.chunks[0] if isinstance(whole, da.Array) else (math.nan,) * whole.npartitions


def _is_known(whole: Any) -> bool:
    return not math.isnan(sum(_sizes(whole)))


def _pairs_up(column: Any, X: Any) -> bool:
    """Whether their blocks may hold the same rows. Unknown lengths are compared on the workers."""
    if _is_known(column) and _is_known(X):
        return _sizes(column) == _sizes(X)
    return column.npartitions == X.npartitions and not _is_known(column)


def _cut_like(runner: LocalRunner, name: str, column: list[Held], X: list[Held]) -> list[Held]:
    """The column's rows, in blocks as long as those of X."""
    shapes = runner.fetch(runner.run(np.shape, [Call((block,)) for block in (*X, *column)]))
    sizes = [shape[0] for shape in shapes]
    wanted, own = np.cumsum([0, *sizes[: len(X)]]), np.cumsum([0, *sizes[len(X) :]])
    if wanted[-1] != own[-1]:
        raise ValueError(f"X has {wanted[-1]} rows, but {name} has {own[-1]}.")
    calls = []
    for start, stop in pairwise(wanted.tolist()):
        first = int(own[:-1].searchsorted(start, "right")) - 1
        end = max(first + 1, int(own.searchsorted(stop)))
        calls.append(Call((column[first:end], start - int(own[first]), stop - start)))
    return runner.run(_join, calls)


def _join(blocks: list[Any], skipped: int, n_rows: int) -> Array:
    head, *rest = map(np.asarray, blocks)
    return np.concatenate([head[skipped : skipped + n_rows], *rest])[:n_rows]
