"""Linear problems whose rows are on a cluster, in blocks.

The solver sends a request, every block answers, and the replies are summed (csrc/linear/cluster.c).
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import (
    LINEAR_REPORT,
    Array,
    Block,
    Control,
    LinearProblem,
    LinearSettings,
    Request,
    Rows,
    solve_linear_on,
)
from widemargin._model.rows import subtract_center
from widemargin._training.data import center_rows


class StateLost(Exception):
    """A worker died, with the state that its blocks had built up from earlier requests."""


def make_block(X: Rows, labels: Array, weights: Array, center: Array | None) -> tuple[Rows, Block]:
    """Dense rows are returned as they are. Sparse ones are stored without their empty columns."""
    n_features, columns = X.shape[1], None
    if sparse.issparse(X):
        X, center = X if center is None else subtract_center(X, center), None
        X, columns = _drop_empty_columns(X)
    norms = center_rows(X, center, Control(1)).norms
    return X, Block(labels, weights, norms, center, columns, n_features)


def _drop_empty_columns(X: Rows) -> tuple[Rows, Array]:
    stored = X.indices[: X.indptr[-1]]
    used = np.zeros(X.shape[1], bool)
    used[stored] = used[0] = True
    columns = np.flatnonzero(used)
    places = np.empty(X.shape[1], stored.dtype)
    places[columns] = np.arange(len(columns))
    parts = X.data[: len(stored)], places[stored], X.indptr
    return sparse.csr_array(parts, shape=(X.shape[0], len(columns))), columns


def solve_in_step(
    ask: Callable[[list[Request]], list[Array]],
    is_sparse: bool,
    settings: LinearSettings,
    problems: Sequence[LinearProblem],
    n_at_once: int,
    control: Control,
) -> Array:
    """Solve each problem in place, and return a LINEAR_REPORT for each.

    `n_at_once` solvers run, each in a thread. A round is one call of `ask` with a request from each
    of them, so that they share the trip to the workers and the pass over the rows.
    """
    events: SimpleQueue[tuple[Request, Future[Array]] | Future[Any]] = SimpleQueue()
    ended: Future[Any] = Future()
    progress = np.zeros(len(problems))

    def exchange(problem: int, request: Array, reply_length: int) -> Array:
        own = problems[problem]
        reply: Future[Array] = Future()
        events.put((Request(problem, int(own.positive), own.C, request, reply_length), reply))
        wait([reply, ended], return_when=FIRST_COMPLETED)
        return reply.result(timeout=0)  # raises, and so stops the solver, if the rounds have ended

    def solve(problem: int) -> tuple[Any, ...]:
        task, warm = problems[problem], problems[problem].warm
        turns_left = math.ceil((len(problems) - problem) / n_at_once)
        seconds = next(control.split([1] * turns_left)).seconds_left()
        own = Control(1, seconds, partial(progress.__setitem__, problem))
        while True:
            try:
                return solve_linear_on(
                    partial(exchange, problem), is_sparse, settings, task, warm, own
                )
            except StateLost:
                warm = True  # the model so far is here, and the blocks can start again from it

    pool = ThreadPoolExecutor(n_at_once, "widemargin-solver")
    solvers: list[Future[Any]] = []
    waiting: list[tuple[Request, Future[Array]]] = []
    try:
        for problem in range(len(problems)):
            solvers.append(pool.submit(solve, problem))
            solvers[-1].add_done_callback(events.put)
        unsolved = len(problems)
        while unsolved:
            event = events.get()
            if isinstance(event, Future):
                event.result()
                progress[solvers.index(event)] = 1
                unsolved -= 1
            else:
                waiting.append(event)
            if waiting and len(waiting) == min(n_at_once, unsolved):
                _run_round(ask, waiting)
                control.report(progress.mean())
    finally:
        ended.set_result(None)
        pool.shutdown(cancel_futures=True)
    return np.array([solver.result() for solver in solvers], LINEAR_REPORT)


def _run_round(
    ask: Callable[[list[Request]], list[Array]], waiting: list[tuple[Request, Future[Array]]]
) -> None:
    try:
        replies = ask([request for request, _ in waiting])
    except StateLost as error:
        while waiting:
            waiting.pop()[1].set_exception(error)
    else:
        while waiting:
            waiting.pop()[1].set_result(replies.pop())
