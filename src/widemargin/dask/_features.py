"""Landmarks drawn from all the blocks, and each block's rows as eigenfunctions."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Control, Rows, thread_count
from widemargin._estimators.inputs import as_rows, read_weights
from widemargin._model import KernelModel
from widemargin._training.data import prepare_rows
from widemargin._training.eigen import draw_turns, first_in_turn, map_rows
from widemargin.dask._collections import Part
from widemargin.dask._runner import Call
from widemargin.dask._survey import Survey, in_block


def draw_landmarks(survey: Survey, count: int, seed: int) -> Array:
    """The rows that `choose_landmarks` would draw if they were all in one place."""
    calls = [
        Call((part.sample_weight, summary.n_rows, first, count, seed))
        for part, summary, first in zip(
            survey.parts, survey.summaries, _firsts(survey), strict=True
        )
    ]
    rows, turns = np.hstack(survey.runner.fetch(survey.runner.run(_first_of_block, calls)))
    return rows[first_in_turn(turns, count)].astype(np.int64)


def fetch_rows(survey: Survey, rows: Array) -> Rows:
    firsts = _firsts(survey)
    by_block = np.split(rows, rows.searchsorted(firsts[1:]))
    calls = [
        Call((part.X, own - first))
        for part, own, first in zip(survey.parts, by_block, firsts, strict=True)
        if len(own)
    ]
    pieces = survey.runner.fetch(survey.runner.run(_take, calls))
    if any(map(sparse.issparse, pieces)):
        return sparse.vstack([sparse.csr_array(piece) for piece in pieces], format="csr")
    return np.vstack(pieces)


def entry_variance(survey: Survey) -> float:
    """The variance of all entries of X together, with each row weighted."""
    pairs = [pair for pair in zip(survey.parts, survey.summaries, strict=True) if pair[1].weight]
    calls = [Call((part.X, part.sample_weight, summary.number)) for part, summary in pairs]
    means, variances = np.transpose(survey.runner.fetch(survey.runner.run(_moments, calls)))
    weights = [summary.weight for _, summary in pairs]
    mean = np.average(means, weights=weights)
    variance = float(np.average(variances + (means - mean) ** 2, weights=weights))
    return variance if variance > 1e-30 * mean**2 else 0.0


def map_parts(survey: Survey, function: KernelModel, dtype: type) -> list[Part]:
    """The parts, with features in place of X."""
    runner, shared = survey.runner, survey.runner.keep(function)
    holders = runner.holders([part.X for part in survey.parts])
    loads = Counter(holders)
    calls = [
        Call((part.X, summary.number, shared, dtype, worker.threads // loads[worker]), worker)
        for part, summary, worker in zip(survey.parts, survey.summaries, holders, strict=True)
    ]
    features = runner.run(_features, calls)
    return [part._replace(X=X) for part, X in zip(survey.parts, features, strict=True)]


def _firsts(survey: Survey) -> list[int]:
    return np.cumsum([0] + [summary.n_rows for summary in survey.summaries[:-1]]).tolist()


# ---- On the workers ----


def _first_of_block(sample_weight: Any, n_rows: int, first: int, count: int, seed: int) -> Array:
    turns = draw_turns(read_weights(sample_weight, n_rows, partial=True), seed, first)
    rows = first_in_turn(turns, count)
    return np.array([first + rows, turns[rows]])


def _take(X: Any, rows: Array) -> Rows:
    return as_rows(X, 1)[rows]


def _moments(X: Any, sample_weight: Any, number: int) -> tuple[float, float]:
    X, control = as_rows(X, 1), Control(1)
    weights = read_weights(sample_weight, X.shape[0])
    with in_block(number):
        variance = prepare_rows(X, weights, control, centered=True).entry_variance(weights, control)
    return np.average(np.ravel(X.mean(axis=1, dtype=np.float64)), weights=weights), variance


def _features(X: Any, number: int, function: KernelModel, dtype: type, threads: int) -> Array:
    with in_block(number):
        return map_rows(function, as_rows(X, 1), dtype, thread_count(max(1, threads)))
