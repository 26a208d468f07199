"""Looks for cliffs: fits that scikit-learn does faster, or that take ten times a neighbour's time.

Everything runs on one thread and is timed in CPU seconds, so a busy machine disturbs it little.
A time is that of a fit plus the prediction of a fifth of the rows. Linux or macOS.
"""

import argparse
import math
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from .cases import Case
from .data import Data
from .objectives import ACCURACY, linear_objective
from .results import duration
from .sweep_cases import LINEAR_MODELS, Point, data, draw, our_model, peer_model

STEEP = 10
NOTICEABLE = 0.02  # seconds, below which a neighbour's ratio is noise


class Run(NamedTuple):
    seconds: float = math.inf  # infinite if it ran out of time or refused the case
    fit_seconds: float = math.inf
    converged: bool = False
    objective: float = 0.0  # of a linear model. Kernel models stop by LIBSVM's own rule
    error: str = ""


def _fit(model: Any, case: Point, given: Data, limit: float, results: Connection) -> None:
    X, y = given
    rows, times = X[: max(len(y) // 5, 1)], list[tuple[float, float]]()
    with warnings.catch_warnings(record=True, action="always") as caught:
        while not times or (len(times) < 4 and sum(total for total, _ in times) < 0.2):
            signal.setitimer(signal.ITIMER_PROF, limit)  # whose signal ends this process
            start = time.thread_time()  # with a timer set, the process's clock moves in ticks
            try:
                model.fit(X, y)
                fitted = time.thread_time()
                model.predict(rows)
            except ValueError as error:
                return results.send(Run(error=str(error)))
            times.append((time.thread_time() - start, fitted - start))
    signal.setitimer(signal.ITIMER_PROF, 0)
    converged = not any(each.category.__name__ == "ConvergenceWarning" for each in caught)
    objective = 0.0
    if case.model in LINEAR_MODELS and not case.probability:
        problem = Case("", *case.estimator)
        if case.model != "logistic" or case.classes == 2:
            objective = linear_objective(problem, model, X, y, problem.penalized)
    results.send(Run(*min(times), converged, objective))


def run(model: Any, case: Point, given: Data, limit: float) -> Run:
    """Fits in a child process, which is ended if a fit takes more than `limit` CPU seconds."""
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_fit, args=(model, case, given, limit, sender))
    child.start()
    child.join()
    if receiver.poll():
        return receiver.recv()
    return Run(error="" if child.exitcode == -signal.SIGPROF else f"exit code {child.exitcode}")


def describe(ours: Run, limit: float) -> str:
    if math.isinf(ours.seconds):
        return ours.error[:80] or f"over {duration(limit)}"
    text = f"{duration(ours.seconds)} (fit {duration(ours.fit_seconds)})"
    return text if ours.converged else text + ", not converged"


def cliffs(seed: int, limit: float, factor: float) -> Iterator[str]:
    first = None
    for case in draw(seed, limit):
        given = data(case)
        ours = run(our_model(case), case, given, limit)
        if ours.error.startswith("exit code"):
            yield f"crashed: {case}: {ours.error}"
        if first is None and (peer := peer_model(case)) is not None:
            # The peer gets no more time than it needs to win, plus that of a first, cold call.
            theirs = run(peer, case, given, min(ours.seconds * factor + 0.03, limit))
            if theirs.error and not ours.error:
                print(f"seed {seed}, scikit-learn refuses {case}: {theirs.error[:80]}", flush=True)
            as_good = theirs.converged and not theirs.objective
            as_good |= 0 < theirs.objective <= (ours.objective or math.inf) * (1 + ACCURACY)
            if as_good and theirs.seconds < ours.seconds * factor:
                yield f"peer: {case}: {describe(ours, limit)} against {describe(theirs, limit)}"
        if first is None:
            first = case, ours
            continue
        (fast_case, fast), (slow_case, slow) = sorted(
            [first, (case, ours)], key=lambda pair: pair[1].seconds
        )
        if not slow.error and min(slow.seconds, limit) > max(STEEP * fast.seconds, NOTICEABLE):
            yield (
                f"neighbour: {slow_case}: {describe(slow, limit)}, "
                f"but {fast_case}: {describe(fast, limit)}"
            )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    add = parser.add_argument
    add("count", type=int, nargs="?", default=1000, help="of seeds (default: 1000)")
    add("first", type=int, nargs="?", default=0, help="the first seed")
    add("--seconds", type=float, default=10, help="for one fit; it also limits the shapes drawn")
    add("--factor", type=float, default=1, help="list cases with less than this speed-up")
    options = parser.parse_args()
    our_model(draw(0, 1)[0])  # loads the package once, for all the children
    found = 0
    with threadpool_limits(1):
        for seed in range(options.first, options.first + options.count):
            for cliff in cliffs(seed, options.seconds, options.factor):
                found += 1
                print(f"seed {seed}, {cliff}", flush=True)
    print(f"{found} cliffs in {options.count} seeds")
    sys.exit(found > 0)


if __name__ == "__main__":
    main()
