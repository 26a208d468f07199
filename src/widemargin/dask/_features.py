"""Landmarks drawn from all the blocks, and each block's rows as eigenfunctions."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Rows, thread_count
from widemargin._estimators.inputs import as_rows, read_weights
from widemargin._model import Kernel, KernelModel
from widemargin._training.data import prepare_rows
from widemargin._training.eigen import choose_landmarks, least_keys, map_rows, sampling_keys
from widemargin._training.kernel.gamma import entry_deviation, entry_mean
from widemargin.dask._collections import Part
from widemargin.dask._dataset import Dataset, in_block
from widemargin.dask._runner import Call


def draw_landmarks(dataset: Dataset, count: int, seed: int) -> Array:
    """The rows that a local fit would draw. Each block offers those with its least keys."""
    calls = [
        Call((part.sample_weight, summary.n_rows, first, count, seed))
        for part, summary, first in zip(
            dataset.parts, dataset.summaries, _first_rows(dataset), strict=True
        )
    ]
    rows, keys = np.hstack(dataset.runner.fetch(dataset.runner.run(_least_of_block, calls)))
    return rows[choose_landmarks(keys, count)].astype(np.int64)


def fetch_rows(dataset: Dataset, rows: Array) -> Rows:
    firsts = _first_rows(dataset)
    by_block = np.split(rows, rows.searchsorted(firsts[1:]))
    calls = [
        Call((part.X, own - first))
        for part, own, first in zip(dataset.parts, by_block, firsts, strict=True)
        if len(own)
    ]
    pieces = dataset.runner.fetch(dataset.runner.run(_take, calls))
    if any(map(sparse.issparse, pieces)):
        return sparse.vstack([sparse.csr_array(piece) for piece in pieces], format="csr")
    return np.vstack(pieces)


def entry_spread(dataset: Dataset, kernel: Kernel) -> float:
    """That of all entries of X together, as `gamma_for_spread` takes it, with each row weighted."""
    pairs = [pair for pair in zip(dataset.parts, dataset.summaries, strict=True) if pair[1].weight]
    calls = [Call((part.X, part.sample_weight, summary.number, kernel)) for part, summary in pairs]
    means, variances = np.transpose(dataset.runner.fetch(dataset.runner.run(_moments, calls)))
    weights = [summary.weight for _, summary in pairs]
    mean = np.average(means, weights=weights)
    if kernel.traits.l1 and kernel.traits.uses_gamma:
        calls = [Call((part.X, part.sample_weight, float(mean))) for part, _ in pairs]
        deviations = dataset.runner.fetch(dataset.runner.run(_deviation, calls))
        return float(np.average(deviations, weights=weights))
    variance = float(np.average(variances + (means - mean) ** 2, weights=weights))
    return variance if variance > 1e-30 * mean**2 else 0.0


def map_parts(dataset: Dataset, function: KernelModel, dtype: type) -> list[Part]:
    """The parts, with features in place of X."""
    runner, shared = dataset.runner, dataset.runner.keep(function)
    holders = runner.holders([part.X for part in dataset.parts])
    loads = Counter(holders)
    calls = [
        Call((part.X, summary.number, shared, dtype, worker.threads // loads[worker]), worker)
        for part, summary, worker in zip(dataset.parts, dataset.summaries, holders, strict=True)
    ]
    features = runner.run(_features, calls)
    return [part._replace(X=X) for part, X in zip(dataset.parts, features, strict=True)]


def _first_rows(dataset: Dataset) -> list[int]:
    return np.cumsum([0] + [summary.n_rows for summary in dataset.summaries[:-1]]).tolist()


# ---- On the workers ----


def _least_of_block(sample_weight: Any, n_rows: int, first: int, count: int, seed: int) -> Array:
    keys = sampling_keys(read_weights(sample_weight, n_rows, partial=True), seed, first)
    rows = least_keys(keys, count)
    return np.array([first + rows, keys[rows]])


def _take(X: Any, rows: Array) -> Rows:
    return as_rows(X, 1)[rows]


def _moments(X: Any, sample_weight: Any, number: int, kernel: Kernel) -> tuple[float, float]:
    X, control = as_rows(X, 1), Control(1)
    weights = read_weights(sample_weight, X.shape[0])
    with in_block(number):
        variance = prepare_rows(X, weights, control, centered=True).entry_variance(weights, control)
        kernel.check(X)
    return entry_mean(X, weights), variance


def _deviation(X: Any, sample_weight: Any, mean: float) -> float:
    X = as_rows(X, 1)
    return entry_deviation(X, read_weights(sample_weight, X.shape[0]), mean)


def _features(X: Any, number: int, function: KernelModel, dtype: type, threads: int) -> Array:
    with in_block(number):
        return map_rows(function, as_rows(X, 1), dtype, thread_count(max(1, threads)))
