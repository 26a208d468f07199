"""The clock, the number of threads that everyone gets, and fresh processes to measure in."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import TypeVar
from unittest.mock import patch

from .modes import TRIAL, is_on

T = TypeVar("T")
THREADS = 2


def best_time(work: Callable[[], T], budget: float = 1.0) -> tuple[float, T]:
    """The best of as many runs as start within `budget` seconds (1 to 20), and the last result."""
    if is_on(TRIAL):
        budget = 0
    else:
        time.sleep(0.1)  # the last library's idle threads spin for a while
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 20):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_per_call(work: Callable[[], object], calls: int) -> float:
    """For work too short to time alone: the mean over the best batch of `calls`."""
    return best_time(lambda: [work() for _ in range(calls)])[0] / calls


def isolated(work: Callable[[], T], **environment: str) -> T:
    """Runs `work` in a fresh interpreter, which reads the given environment variables."""
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work).result()
