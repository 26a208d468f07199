"""Our own fits: timed, then held to the optimum, for a fast wrong answer wins nothing."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .data import Matrix
from .objectives import ACCURACY, relative_error
from .results import Row, Target, duration
from .timing import best_time

ACCURACY_MARGIN = 0.001  # test accuracies this near count as the same


def timed_fit(
    model: Any, X: Matrix, y: np.ndarray, objective: Callable[[Any], float] | None = None
) -> Row:
    """Fits in place. A warning counts as a failure to converge."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        seconds, _ = best_time(lambda: model.fit(X, y))
    fit = {"seconds": seconds, "converged": bool(np.all(model.converged_)) and not caught}
    return fit | ({"objective": objective(model)} if objective else {})


def judge(fit: Row, optimum: float) -> Row:
    return fit | {"error": relative_error(fit["objective"], optimum)}


def sound(*fits: Row) -> bool:
    return all(fit.get("converged", True) and fit.get("error", 0) <= ACCURACY for fit in fits)


def cell(fit: Row) -> str:
    """A fit's time, with whatever is wrong with it."""
    text = duration(fit["seconds"])
    if not fit.get("error", 0) <= ACCURACY:
        text += f" (off by {fit['error']:.1e})"
    return text if fit.get("converged", True) else text + " (not converged)"


def recorded_target(work: str, pairs: list[tuple[Row, float | None]]) -> Target:
    """Our fits against optima that were found without widemargin."""
    errors = [abs(relative_error(fit["objective"], known)) for fit, known in pairs if known]
    worst = float(np.max(errors))
    met = worst <= ACCURACY and sound(*(fit for fit, _ in pairs))
    return Target(work, f"within {ACCURACY:.0e}, with no warning", f"{worst:.1e} at worst", met)


def optimum_cell(recorded: float | None, optimum: float) -> str:
    """The run's optimum, and the recorded one if they disagree, as on another copy of the data."""
    if recorded is None or abs(relative_error(optimum, recorded)) <= ACCURACY:
        return f"{optimum:.7g}"
    return f"{optimum:.7g} (**recorded: {recorded}**)"
