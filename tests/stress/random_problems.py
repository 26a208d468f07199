"""Random problems end certified, warned or refused, and the oracle finds none of them wrong.

python -m stress.random_problems COUNT [FIRST_SEED] [--family NAME] [--jobs N] [--device cuda]
"""

import argparse
import re
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import oracle
from oracle.hulls import least_hull_distance
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from stress.problems import FAMILIES, family_of, hazardous_problem
from widemargin._gpu import GPU_KERNELS

# What a message must say to be clear. The first match names the cause.
REFUSALS = {
    "infeasible nu": r"nu is infeasible",
    "not separable": r"separa",
    "magnitude": r"magnitude",
    "one class": r"1 class|weight of zero",
}
WARNINGS = {
    "max_iter": r"reached max_iter",
    "rounding": r"rounding",
    "no progress": r"progress",
    "one class": r"Only one class",
    "w = 0": r"w = 0|constant",
}
# Hulls farther apart than this, over a typical row's length, are ten times too far to be touching.
APART = 2e-5


class Verdict(NamedTuple):
    outcome: str  # certified, warned, refused or wrong
    cause: str = ""
    figures: str = ""


def cause_of(message, causes):
    return next((name for name, words in causes.items() if re.search(words, str(message))), None)


def judge(model, X, y, weights):
    """Fits the model, and tells how that ended."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", UserWarning)
        try:
            model.fit(X, y, sample_weight=weights)
            said, causes = [warning.message for warning in caught], WARNINGS
        except ValueError as error:
            said, causes = [error], REFUSALS
    named = [cause_of(message, causes) for message in said]
    if None in named:
        return Verdict("wrong", "obscure message", str(said[named.index(None)]))
    collapsed = "w = 0" in named and type(model).__name__ == "NuSVC"
    if collapsed and model.kernel == "linear":
        distance = least_hull_distance(model, X, y, weights)
        if distance > APART:
            return Verdict("wrong", "false w = 0", f"the hulls are {distance:.3g} apart")
    if causes is REFUSALS:
        return Verdict("refused", named[0])

    if not np.isfinite(oracle.outputs(model, X)).all():
        return Verdict("wrong", "outputs not finite")
    if any(isinstance(message, ConvergenceWarning) for message in said) == model.converged_.all():
        return Verdict("wrong", "warning", f"converged_ is {model.converged_}, with {said}")
    # Without a margin a NuSVC has no multipliers to publish, and one class poses no problem.
    if not collapsed and "one class" not in named:
        faults = oracle.find_faults(model, X, oracle.certify(model, X, y, weights))
        if faults:
            return Verdict("wrong", " and ".join(faults), "; ".join(faults.values()))
    return Verdict("warned", named[0]) if said else Verdict("certified")


def judge_seed(seed, family=None, device="cpu"):
    """The verdict on a seed's problem, a line that describes it, and the CPU seconds taken."""
    family, start = family or family_of(seed), time.process_time()
    model, X, y, weights = hazardous_problem(seed, family)
    if hasattr(model, "device") and model.kernel in GPU_KERNELS:
        model.set_params(device=device)
    try:
        verdict = judge(model, X, y, weights)
    except Exception as error:
        verdict = Verdict("wrong", "exception", f"{error!r:.300}")
    subject = f"seed {seed}, {family}, {X.shape}, {' '.join(repr(model).split())}"
    return verdict, subject, time.process_time() - start


def tally(verdicts):
    """A line for each outcome, with the counts of its causes."""
    lines = []
    for outcome in ("certified", "warned", "refused", "wrong"):
        causes = Counter(verdict.cause for verdict in verdicts if verdict.outcome == outcome)
        listed = ", ".join(f"{n} {cause}" for cause, n in causes.most_common() if cause)
        lines.append(f"{causes.total()} {outcome}" + (f" ({listed})" if listed else ""))
    return "\n".join(lines)


def run(count, first=0, family=None, jobs=1, device="cpu"):
    """Prints each wrong model as it is found, and fails at the end if there was one."""
    verdicts, seconds = [], 0.0
    with ProcessPoolExecutor(jobs, initializer=threadpool_limits, initargs=(1, "blas")) as pool:
        each = partial(pool.map, chunksize=20) if jobs > 1 else map
        seeds = range(first, first + count)
        judge_one = partial(judge_seed, family=family, device=device)
        for verdict, subject, spent in each(judge_one, seeds):
            verdicts.append(verdict)
            seconds += spent
            if verdict.outcome == "wrong":
                print(f"{verdict.cause}: {verdict.figures}\n    {subject}", flush=True)
    figures = f"{count} problems in {seconds:.0f} CPU seconds\n{tally(verdicts)}"
    if any(verdict.outcome == "wrong" for verdict in verdicts):
        raise SystemExit(figures)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m stress.random_problems")
    parser.add_argument("count", type=int)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("--family", choices=FAMILIES, help="(default: each in turn)")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--device", default="cpu", help="for the models that can use it")
    print(run(**vars(parser.parse_args())))
