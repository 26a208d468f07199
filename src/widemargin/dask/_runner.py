"""Where tasks run: on the current Client's cluster, or else on Dask's local scheduler."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import dask
import distributed

from widemargin._core import thread_count

# A task's result, wherever it is kept. As an argument of another task, it stands for the value.
Held: TypeAlias = Any

# Larger values are scattered, because the scheduler keeps a task's arguments until the fit ends.
_LARGEST_ARGUMENT = 1 << 16


class Worker(NamedTuple):
    address: str
    threads: int
    memory: float


class Call(NamedTuple):
    arguments: tuple[Any, ...]
    worker: Worker | None = None  # where it should run, as long as that worker lives


class LocalRunner:
    """Results are plain values, in this process."""

    def __init__(self, n_jobs: int | None) -> None:
        self._worker = Worker("", thread_count(n_jobs), math.inf)

    def hold(self, blocks: Sequence[Any]) -> list[Held]:
        """Compute delayed blocks, and keep them."""
        return list(dask.compute(*blocks, optimize_graph=False))

    def run(self, function: Callable[..., Any], calls: Iterable[Call]) -> list[Held]:
        return self.hold([dask.delayed(partial(function, *call.arguments))() for call in calls])

    def fetch(self, results: list[Held]) -> list[Any]:
        return results

    def keep(self, value: Any) -> Held:
        """A value for many tasks."""
        return self.run(copy.copy, [Call((value,))])[0]

    def broadcast(self, value: Any, n_bytes: int) -> Held:
        """A value for one round's tasks. Dask cannot recompute a large one if its worker dies."""
        return value

    def holders(self, results: list[Held]) -> list[Worker]:
        return [self._worker] * len(results)


class ClusterRunner(LocalRunner):
    """Results are futures."""

    def __init__(self, client: Any, n_jobs: int | None) -> None:
        self._client, self._n_jobs = client, n_jobs

    def hold(self, blocks: Sequence[Any]) -> list[Held]:
        held = self._client.persist(list(blocks), optimize_graph=False)
        return [distributed.Future(block.key, self._client) for block in held]

    def run(self, function: Callable[..., Any], calls: Iterable[Call]) -> list[Held]:
        # Pure tasks would have their arguments hashed.
        submit = partial(self._client.submit, function, pure=False)
        return [
            submit(*arguments, workers=[worker.address], allow_other_workers=True)
            if worker
            else submit(*arguments)
            for arguments, worker in calls
        ]

    def fetch(self, results: list[Held]) -> list[Any]:
        return self._client.gather(results)

    def broadcast(self, value: Any, n_bytes: int) -> Held:
        if n_bytes > _LARGEST_ARGUMENT:
            with suppress(OSError):  # the worker that it was going to has died
                return self._client.scatter([value], hash=False)[0]
        return value

    def holders(self, results: list[Held]) -> list[Worker]:
        while True:
            distributed.wait(results)
            self.fetch([result for result in results if result.status == "error"])  # raises
            places = self._client.who_has(results)
            living = self._client.scheduler_info(n_workers=-1)["workers"]
            addresses = [min(places[result.key], default="") for result in results]
            if living.keys() >= set(addresses):  # or else one has just been lost
                return [self._describe(address, living[address]) for address in addresses]

    def _describe(self, address: str, facts: dict[str, Any]) -> Worker:
        allowed, wanted = facts["nthreads"], self._n_jobs or -1
        threads = min(wanted, allowed) if wanted > 0 else max(1, allowed + 1 + wanted)
        return Worker(address, threads, facts["memory_limit"] or math.inf)


def current_runner(n_jobs: int | None) -> LocalRunner:
    try:
        return ClusterRunner(distributed.get_client(), n_jobs)
    except ValueError:
        return LocalRunner(n_jobs)
