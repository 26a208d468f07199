"""Fits on a Dask cluster of two worker processes, against the local fit."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait

import widemargin.dask

from . import cases
from .cases import Case
from .checks import cell, judge, sound, timed_fit
from .data import Data, Matrix
from .footprint import resident
from .growth import MB
from .modes import scaled
from .peers import US, estimator
from .results import Row, Rows, Section, Table, Target, times
from .synthetic import many_classes
from .timing import THREADS

BLOCKS = (2, 16, 128)
CASES = [case for case in cases.LINEAR if case.recipe.startswith(("fashion", "wordnet"))]
CASES += [Case("fashion pixels", "LinearSVC", {"C": 0.1, "loss": "hinge"}, variant="ten classes")]
TALL = Case("2,000,000 x 100 Gaussian", "LinearSVC", {"loss": "hinge"}, variant="20 classes")
# Only a long fit can repay the round trips.
LONG_SECONDS, SLOWDOWN, CLIENT_MEMORY = 10, 2, 500 * MB
WORKER_MEMORY, BIG_ROWS, BIG_FEATURES, BIG_BLOCKS = 600 * MB, 1_280_000, 256, 128
BIG = "more than memory"


@contextmanager
def _cluster(memory_limit: int | str = "auto") -> Iterator[Any]:
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options = {"threads_per_worker": 1, "memory_limit": memory_limit, "silence_logs": "ERROR"}
    with LocalCluster(n_workers=THREADS, **options, **quiet) as cluster, Client(cluster) as client:
        widemargin.dask.LinearSVC().fit(da.eye(4, chunks=1), np.arange(4) % 2)  # for the imports
        yield client


def _deal(client: Any, whole: Matrix, n_blocks: int) -> Any:
    workers, ends = (
        list(client.nthreads()),
        np.linspace(0, whole.shape[0], n_blocks + 1).astype(int),
    )
    blocks = []
    for number, (first, end) in enumerate(pairwise(ends)):
        block = whole[first:end]
        (held,) = client.scatter([block], workers=workers[number % len(workers)], hash=False)
        blocks.append(da.from_delayed(dask.delayed(held), block.shape, meta=whole[:0]))
    return da.concatenate(blocks).persist()


def _loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def _fit_once(model: Any, X: Any, y: Any) -> Row:
    wait([X, y])
    before, start = _loopback_bytes(), time.perf_counter()
    model.fit(X, y)
    return {
        "seconds": time.perf_counter() - start,
        "bytes": _loopback_bytes() - before,
        "rounds": model._work["rounds"],
        "solver": str(model.solver_[0]),
        "objective": float(model.objective_.sum()),
        "converged": bool(model.converged_.all()),
    }


def race(case: Case, load: Callable[[], Data]) -> Row:
    X, y = load()
    local = timed_fit(estimator(US, case), X, y, lambda model: model.objective_.sum())
    model = widemargin.dask.LinearSVC(**case.params)
    with _cluster() as client:
        fits = [_fit_once(model, _deal(client, X, n), _deal(client, y, n)) for n in BLOCKS]
    return {"local": local, "fits": [judge(fit, local["objective"]) for fit in fits]}


def _tall() -> Data:
    return many_classes(scaled(2_000_000), 100, 20)


def beyond_memory() -> Row:
    random, chunk = da.random.default_rng(0), scaled(BIG_ROWS) // BIG_BLOCKS
    X = random.standard_normal((scaled(BIG_ROWS), BIG_FEATURES), chunks=(chunk, -1))
    y = X[:, :16].sum(axis=1) + 2 * random.standard_normal(len(X), chunks=chunk) > 0
    with _cluster(WORKER_MEMORY) as client:
        workers = client.nthreads().keys()
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        fit = _fit_once(widemargin.dask.LinearSVC(), X, y)
        lost = len(workers - client.nthreads().keys())
    return fit | {"input": X.nbytes, "client": resident("VmHWM"), "lost": lost}


def _report(rows: Rows) -> list[Table]:
    races = {name: row for name, row in rows.items() if name != BIG}
    tables = [_race_table(races)] if races else []
    return [*tables, _big_table(rows[BIG])] if BIG in rows else tables


def _race_table(rows: Rows) -> Table:
    lines, targets = [], []
    for name, row in rows.items():
        ratios = [fit["seconds"] / row["local"]["seconds"] for fit in row["fits"]]
        for n_blocks, fit, ratio in zip(BLOCKS, row["fits"], ratios, strict=True):
            work = [fit["solver"], str(fit["rounds"]), f"{fit['bytes'] / MB:.0f} MB"]
            lines.append([name, cell(row["local"]), str(n_blocks), *work, cell(fit), times(ratio)])
        met = ratios[0] <= SLOWDOWN and sound(row["local"], *row["fits"])
        goal = f"within {SLOWDOWN}x of the local fit"
        if row["local"]["seconds"] >= LONG_SECONDS:
            targets.append(Target(f"Two Dask workers: {name}", goal, times(ratios[0]), met))
    return Table(
        "Clusters",
        "Two single-threaded worker processes share the two CPUs with the scheduler and the "
        "client, and hold the blocks before the clock starts. The local fit has two threads. Moved "
        "is all traffic on the loopback interface, where what the scheduler relays counts twice.",
        ["Case", "Local", "Blocks", "Solver", "Rounds", "Moved", "Fit", "Over local"],
        lines,
        targets,
    )


def _big_table(row: Row) -> Table:
    limit = THREADS * WORKER_MEMORY
    sizes = [f"{size / MB:.0f} MB" for size in (row["input"], limit, row["client"], row["bytes"])]
    met = row["input"] >= 2 * limit and row["client"] < CLIENT_MEMORY and sound(row)
    return Table(
        "More data than the workers' memory",
        f"`LinearSVC()` on {BIG_FEATURES} Gaussian features, which the workers make on the clock "
        "and spill to disk. The client's peak includes the scheduler.",
        ["Data", "Workers' limit", "Client's peak", "Moved", "Rounds", "Workers lost", "Fit"],
        [[*sizes, str(row["rounds"]), str(row["lost"]), cell(row)]],
        [
            Target(
                "Twice the workers' memory",
                f"the client under {CLIENT_MEMORY // MB} MB",
                sizes[2],
                met,
            )
        ],
    )


CLUSTER = Section(
    {case.name: partial(race, case, case.load) for case in CASES}
    | {TALL.name: partial(race, TALL, _tall), BIG: beyond_memory},
    _report,
)
