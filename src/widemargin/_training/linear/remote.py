"""Linear problems whose rows are elsewhere: the blocks' side, and the solver's.

The solver asks, every block answers, and the answers add up (csrc/linear/cluster.c).
"""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin._core import (
    LINEAR_REPORT,
    Array,
    Block,
    Control,
    LinearSettings,
    Request,
    Rows,
    solve_linear_on,
)
from widemargin._model.rows import subtract_center
from widemargin._training.data import center_rows
from widemargin._training.linear.tasks import as_records


class BlocksForgot(Exception):
    """What the blocks remembered of the earlier requests is gone."""


def make_block(X: Rows, labels: Array, weights: Array, center: Array | None) -> tuple[Rows, Block]:
    """Dense rows are returned as they are. Sparse ones lose the columns that they do not use."""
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


class RemoteTask(NamedTuple):
    """As LinearProblem, but the blocks hold the labels and weights."""

    positive: int
    C: tuple[float, float]
    coef: Array
    warm: bool


def solve_in_step(
    ask: Callable[[list[Request]], list[Array]],
    is_sparse: bool,
    settings: LinearSettings,
    tasks: Sequence[RemoteTask],
    width: int,
    control: Control,
) -> Array:
    """Solve each task in place, and return a RECORD for each.

    `width` solvers run at once, each in a thread. One call of `ask` takes a question from each of
    them, so they share the round trips and the reading of the rows.
    """
    events: SimpleQueue[tuple[Request, Future[Array]] | Future[Any]] = SimpleQueue()
    ended: Future[Any] = Future()
    progress = np.zeros(len(tasks))

    def exchange(problem: int, request: Array, reply_length: int) -> Array:
        task = tasks[problem]
        reply: Future[Array] = Future()
        events.put((Request(problem, task.positive, task.C, request, reply_length), reply))
        wait([reply, ended], return_when=FIRST_COMPLETED)
        return reply.result(timeout=0)  # raises, and so stops the solver, if the rounds have ended

    def solve(problem: int) -> tuple[Any, ...]:
        coef, warm = tasks[problem].coef, tasks[problem].warm
        seconds = control.seconds_left() / -((problem - len(tasks)) // width)
        own = Control(1, seconds, partial(progress.__setitem__, problem))
        while True:
            try:
                return solve_linear_on(
                    partial(exchange, problem), is_sparse, settings, coef, warm, own
                )
            except BlocksForgot:
                warm = True  # the model so far is here, and the blocks can start again from it

    pool = ThreadPoolExecutor(width, "widemargin-solver")
    solvers: list[Future[Any]] = []
    waiting: list[tuple[Request, Future[Array]]] = []
    try:
        for problem in range(len(tasks)):
            solvers.append(pool.submit(solve, problem))
            solvers[-1].add_done_callback(events.put)
        unsolved = len(tasks)
        while unsolved:
            event = events.get()
            if isinstance(event, Future):
                event.result()
                progress[solvers.index(event)] = 1
                unsolved -= 1
            else:
                waiting.append(event)
            if waiting and len(waiting) == min(width, unsolved):
                _hold_round(ask, waiting)
                control.report(progress.mean())
    finally:
        ended.set_result(None)
        pool.shutdown(cancel_futures=True)
    return as_records(np.array([solver.result() for solver in solvers], LINEAR_REPORT))


def _hold_round(
    ask: Callable[[list[Request]], list[Array]], waiting: list[tuple[Request, Future[Array]]]
) -> None:
    try:
        replies = ask([question for question, _ in waiting])
    except BlocksForgot as error:
        while waiting:
            waiting.pop()[1].set_exception(error)
    else:
        while waiting:
            waiting.pop()[1].set_result(replies.pop())
