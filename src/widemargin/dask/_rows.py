"""Training rows that stay on their workers, and the rounds in which the solver asks them.

A round is one task for each group of blocks: (blocks, states, requests) -> (states, replies).
Only the requests and the summed replies travel.
"""

import copy
import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from dask.sizeof import sizeof

from widemargin._core import (
    Array,
    Block,
    Control,
    LinearProblem,
    LinearSettings,
    Request,
    Rows,
    answer_linear,
    thread_count,
)
from widemargin._estimators.inputs import as_rows, read_labels, read_targets, read_weights
from widemargin._training.linear.remote import StateLost, make_block, solve_in_step
from widemargin._training.targets import Labels, center_and_spread
from widemargin.dask._dataset import Dataset, in_block
from widemargin.dask._runner import Call, Held, Worker

# A task loads all its blocks at once, so they may take only 1/8 of its thread's part of the memory.
_GROUPS_IN_MEMORY = 8
_FAN_IN = 8  # of the tree that adds up the workers' replies
_MOST_RESTARTS = 10
# Memory for the problems that are solved at once: on the client, or a worker without a limit.
_PROBLEM_BYTES = 200e6
_STATE_BYTES = 128  # for a row and a problem
_LARGEST_HESSIAN = 1280  # roughly, the most coefficients for which the solver holds a matrix
_MOST_PROBLEMS = 128


class _Group(NamedTuple):
    worker: Worker
    threads: int
    members: list[int]


class ClusterRows:
    """The linear solver's `RemoteRows`. `y` is the dataset's stand-in for its targets."""

    def __init__(self, dataset: Dataset, y: Labels | Array, centered: bool) -> None:
        # The workers prepare their targets as the training functions do the stand-ins.
        classes = y.classes if isinstance(y, Labels) else None
        shift = center_and_spread(y)[0] if centered and not isinstance(y, Labels) else 0.0
        self.center = dataset.center() if centered else None
        self.n_features: int = dataset.header.shape[1]
        self.rounds = self.restarts = 0
        self._runner, self._summaries = dataset.runner, dataset.summaries
        holders = self._runner.holders([part.X for part in dataset.parts])
        self._groups = list(_group(holders, [summary.n_bytes for summary in self._summaries]))
        calls = [
            Call((*part, summary.number, summary.in_place, self.center, classes, shift), worker)
            for part, summary, worker in zip(dataset.parts, self._summaries, holders, strict=True)
        ]
        self._prepared = self._runner.run(_prepare, calls)
        self._originals = [
            part.X if summary.in_place else None
            for part, summary in zip(dataset.parts, self._summaries, strict=True)
        ]
        dataset.parts.clear()  # so that Dask may drop the blocks that have been converted
        self._answers: list[Held] = [None] * len(self._groups)

    def radius(self) -> float:
        calls = [Call((prepared,)) for prepared in self._prepared]
        return max(self._runner.fetch(self._runner.run(_radius, calls)))

    def solve(
        self, settings: LinearSettings, problems: Sequence[LinearProblem], control: Control
    ) -> Array:
        """Solve each problem in place, and return a LINEAR_REPORT for each."""
        is_sparse = all(summary.sparse for summary in self._summaries)
        ask = partial(self._ask, settings)
        return solve_in_step(ask, is_sparse, settings, problems, self._n_at_once(), control)

    def _n_at_once(self) -> int:
        """How many problems to solve at once."""
        size, workers = self.n_features + 1, {group.worker for group in self._groups}
        on_client = 8 * size * (12 + 4 * size * (size <= _LARGEST_HESSIAN))
        on_workers = _STATE_BYTES * sum(summary.n_rows for summary in self._summaries)
        budget = sum(w.memory / 4 if w.memory < math.inf else _PROBLEM_BYTES for w in workers)
        return int(np.clip(min(_PROBLEM_BYTES / on_client, budget / on_workers), 1, _MOST_PROBLEMS))

    def _ask(self, settings: LinearSettings, requests: list[Request]) -> list[Array]:
        self.rounds += 1
        try:
            shared = self._runner.broadcast(
                _Round(settings, requests), sum(each.message.nbytes for each in requests)
            )
            calls = [
                Call((self._blocks(group), last, shared, group.threads), group.worker)
                for group, last in zip(self._groups, self._answers, strict=True)
            ]
            self._answers = self._runner.run(_answer, calls)
            return self._add_up_replies()
        except (CancelledError, StateLost) as error:
            # Dask replays the rounds of a lost worker's blocks, unless their requests were too
            # large to keep, or it runs a task twice on the same states.
            self.restarts += 1
            if self.restarts > _MOST_RESTARTS:
                raise RuntimeError("The cluster keeps losing blocks of the data.") from error
            self._answers = [None] * len(self._groups)
            raise StateLost from None

    def _blocks(self, group: _Group) -> list[list[Held]]:
        return [[self._originals[member], self._prepared[member]] for member in group.members]

    def _add_up_replies(self) -> list[Array]:
        by_worker = defaultdict(list)
        for group, answer in zip(self._groups, self._answers, strict=True):
            by_worker[group.worker].append(answer)
        calls = [Call((answers,), worker) for worker, answers in by_worker.items()]
        sums = self._runner.run(_add_answers, calls)
        while len(sums) > _FAN_IN / 2:
            calls = [Call((sums[at : at + _FAN_IN],)) for at in range(0, len(sums), _FAN_IN)]
            sums = self._runner.run(_add, calls)
        return _add(self._runner.fetch(sums))


def _group(holders: list[Worker], sizes: list[int]) -> Iterator[_Group]:
    """A worker's blocks in as few tasks as use all its threads and fit its memory."""
    by_worker = defaultdict(list)
    for member, worker in enumerate(holders):
        by_worker[worker].append(member)
    for worker, members in by_worker.items():
        waves = sum(sizes[member] for member in members) * _GROUPS_IN_MEMORY / worker.memory
        count = min(len(members), worker.threads * max(1, math.ceil(waves)))
        for first in range(count):
            yield _Group(worker, max(1, worker.threads // count), members[first::count])


# ---- On the workers ----


@dataclass(frozen=True, eq=False)
class _Prepared:
    X: Rows | None  # None if the user's block is read in place: Dask would count its memory twice
    block: Block

    def __sizeof__(self) -> int:
        return sizeof([self.X, *vars(self.block).values()])


@dataclass(frozen=True, eq=False)
class _Round:
    settings: LinearSettings
    requests: list[Request]

    def __sizeof__(self) -> int:
        return sum(request.message.nbytes for request in self.requests)


_States: TypeAlias = dict[tuple[int, int], Array]  # by block and problem


@dataclass(eq=False)
class _Answer:
    """The next round takes the states and writes to them, since a copy costs more than a round.

    Dask may meanwhile spill or send this answer. It then gets whole states, or none.
    """

    states: _States | None
    replies: list[Array]
    _lock: ClassVar = threading.Lock()

    def take_states(self) -> _States:
        with self._lock:
            states, self.states = self.states, None
        if states is None:
            raise StateLost
        return states

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return _Answer, (copy.deepcopy(self.states), self.replies)

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in [*(self.states or {}).values(), *self.replies])


def _prepare(
    X: Any,
    y: Any,
    sample_weight: Any,
    number: int,
    in_place: bool,
    center: Array | None,
    classes: Array | None,
    shift: float,
) -> _Prepared:
    n_rows = X.shape[0]
    if classes is None:
        labels = read_targets(y, n_rows) - shift
    else:
        own = read_labels(y, n_rows)
        labels = classes.searchsorted(own.classes).astype(np.float64)[own.codes]
    weights = read_weights(sample_weight, n_rows, partial=True)
    with in_block(number):
        rows, block = make_block(as_rows(X, 1), labels, weights, center)
    return _Prepared(None if in_place else rows, block)


def _radius(prepared: _Prepared) -> float:
    return prepared.block.norms.max() ** 0.5


def _answer(blocks: list[list[Any]], last: _Answer | None, asked: _Round, threads: int) -> _Answer:
    control = Control(thread_count(threads))
    known = last.take_states() if last else {}
    states, replies = {}, [np.zeros(request.reply_length) for request in asked.requests]
    for place, (original, prepared) in enumerate(blocks):
        X = as_rows(original, 1) if prepared.X is None else prepared.X
        for request, reply in zip(asked.requests, replies, strict=True):
            key = place, request.problem
            state = known.get(key, np.empty(0))
            states[key] = answer_linear(
                X, prepared.block, asked.settings, request, state, reply, control
            )
    return _Answer(states, replies)


def _add_answers(answers: list[_Answer]) -> list[Array]:
    return _add([answer.replies for answer in answers])


def _add(replies: list[list[Array]]) -> list[Array]:
    return [sum(rest, first) for first, *rest in zip(*replies, strict=True)]
