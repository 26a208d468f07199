"""What is known of each solved problem, and what to tell the user about it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from widemargin._core import WORK_NAMES, Array, Outcome

# The report on one problem, from any solver. All zeros means that there was nothing to solve.
RECORD = np.dtype(
    [
        ("outcome", "i8"),
        ("objective", "f8"),
        ("bound", "f8"),  # the dual value, below the optimum
        ("gap", "f8"),
        ("iterations", "i8"),
        ("intercept", "f8"),
        ("norm2", "f8"),  # of w
        ("flat", "i8"),  # the optimum is w = 0
        ("weights", "i8"),  # if not 0, the model's w is this one of FeatureSpace.keep_weights
        ("float64", "i8"),  # kernel values ended in float64
        ("method", "i8"),  # the linear solver's Method
        ("work", "f8", len(WORK_NAMES)),  # counters, and the seconds of each phase
    ]
)
NO_RECORDS = np.zeros(0, RECORD)

# Convex hulls this close, as a fraction of the data's radius, count as touching.
TOUCHING = 1e-6
# A kernel fit has not converged if rounding may have moved its objective by this fraction.
LOST_IN_ROUNDING = 0.01

ADVICE = {
    Outcome.OUT_OF_ITERATIONS: "it reached max_iter. Raise max_iter, or scale the features",
    Outcome.OUT_OF_TIME: "it reached max_time. Raise max_time, or scale the features",
    Outcome.STALLED: "it stopped making progress. Scale the features, lower C or raise tol",
    Outcome.ROUNDING_LIMIT: "rounding error exceeds tol. Scale the features, lower C or raise tol",
}


class FitWarning(NamedTuple):
    """A warning as data. A search reports each `kind` once, however many of its fits gave it.

    A kind that starts with "convergence" becomes a ConvergenceWarning, whose text follows the
    estimator's name.
    """

    kind: str
    text: str


def certify(records: Array, primal: Array, dual: Array, rounding: Array | float = 0.0) -> None:
    """Store the two objectives and their relative gap, which is 1 where the primal is infinite."""
    records["objective"], records["bound"] = primal, dual
    with np.errstate(all="ignore"):
        gap = (np.abs(primal - dual) + rounding) / np.abs(primal)
    gap[(primal == 0) & (dual == 0) & (rounding == 0)] = 0.0
    gap[np.isinf(primal)] = 1.0
    gap[np.isinf(dual)] = np.inf  # there was no time for a certificate
    records["gap"] = gap


def work_totals(records: Array) -> tuple[dict[str, int], dict[str, float]]:
    """The solvers' counters, and the seconds of their phases, summed over the problems."""
    totals = dict(zip(WORK_NAMES, records["work"].sum(axis=0).tolist(), strict=True))
    seconds = {name: totals.pop(name) for name in WORK_NAMES if name.endswith("_seconds")}
    return {name: int(count) for name, count in totals.items()}, seconds


def is_flat(
    objective: Array, constant: Array, distance: Array, radius: Callable[[], float]
) -> Array:
    """Whether the optimum is w = 0.

    It is if the objective is no better than that of the best `constant` model, and the `distance`
    between the two classes' means, weighted by their alphas, is tiny beside the data's radius.
    """
    useless = objective >= constant * (1 - 1e-9)
    return useless & (distance <= 1e-3 * radius()) if useless.any() else useless


def inseparable(subject: str) -> ValueError:
    return ValueError(
        f"The data are not separable: for {subject}, the convex hulls lie within {TOUCHING:g} of "
        "the data's radius of each other, so there is no hard margin. Use a finite C."
    )


def convergence_warnings(records: Array, hard_margin: bool = False) -> tuple[FitWarning, ...]:
    """Why the fit did not converge and what to try; or nothing, if it did."""
    if not records["outcome"].any():
        return ()
    failed = records[records["outcome"] != Outcome.CONVERGED]
    worst = failed[np.nan_to_num(failed["gap"]).argmax()]
    outcome = worst["outcome"]
    where = f" on {len(failed)} of {len(records)} problems" if len(records) > 1 else ""
    message = f"did not converge{where} (duality gap {worst['gap']:.3g}): {ADVICE[outcome]}."
    if outcome == Outcome.ROUNDING_LIMIT and not worst["float64"]:
        message += ' precision="float64" rounds less.'
    if worst["weights"]:
        message += " That is the gap of the predictions, and dual_coef_ may not reproduce them."
    if hard_margin:
        with np.errstate(all="ignore"):
            least, most = (2 * worst["objective"]) ** -0.5, (2 * worst["bound"]) ** -0.5
        most = np.inf if np.isnan(worst["gap"]) else most
        verdict = "The classes are separated" if least > 0 else "Separability is undecided"
        message += f" {verdict}: the widest margin lies between {least:.3g} and {most:.3g}."
    elif np.isinf(worst["objective"]) and worst["gap"] == 1:
        message += " C=inf puts every row inside the tube, which may be impossible."
    return (FitWarning("convergence", message),)
