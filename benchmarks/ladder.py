"""A linear peer's time: that of its loosest tolerance that comes near enough to the optimum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .objectives import ACCURACY
from .peers import SKLEARN, LinearSolver
from .timing import best_time

TOLERANCES = [float(f"{step}e{-power}") for power in range(9) for step in (3, 1)]
FIRST_LIMIT, LAST_LIMIT = 1000, 100_000  # scikit-learn's max_iter
HOPELESS = 0.1  # a solver this far off at the first limit is not given the last
PATIENCE = 60.0  # seconds for one fit


@dataclass(frozen=True)
class Attempt:
    solver: str
    dual: bool
    tol: float
    seconds: float
    error: float
    limited: bool = False  # by iterations; the dual solver of LIBLINEAR then turns to the primal

    @property
    def arrived(self) -> bool:
        return self.error <= ACCURACY


def climb(
    solver: LinearSolver, error_of: Callable[[Any], float], rival: float, start: float
) -> Attempt:
    """Tightens `tol` until the solver arrives, runs out, or is slower than `rival` seconds."""
    max_iter = FIRST_LIMIT
    for tol in (tol for tol in TOLERANCES if tol <= start):
        seconds, (model, limited) = best_time(partial(solver.fit, tol, max_iter), budget=0)
        error = error_of(model)
        if limited and solver.library == SKLEARN and ACCURACY < error < HOPELESS:
            max_iter = LAST_LIMIT
            seconds, (model, limited) = best_time(partial(solver.fit, tol, max_iter), budget=0)
            error = error_of(model)
        if error <= ACCURACY or limited or seconds > min(rival, PATIENCE):
            break
    if error <= ACCURACY and seconds < 1:
        seconds = min(seconds, best_time(partial(solver.fit, tol, max_iter))[0])
    return Attempt(solver.name, solver.method == "dual", tol, seconds, error, bool(limited))


def climb_all(
    solvers: list[LinearSolver], error_of: Callable[[Any], float], starts: dict[str, float]
) -> list[Attempt]:
    """Each solver's last attempt. One is given up at twice the time of a rival of its own kind.

    If `starts` names any of the solvers, only those run, each from the tolerance given.
    """
    attempts: list[Attempt] = []
    for solver in [solver for solver in solvers if solver.name in starts] or solvers:
        dual = solver.method == "dual"
        rivals = [a.seconds for a in attempts if a.arrived and a.dual == dual and not a.limited]
        rival = 2 * min(rivals, default=PATIENCE)
        attempts.append(climb(solver, error_of, rival, starts.get(solver.name, TOLERANCES[0])))
    return attempts
