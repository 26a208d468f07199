"""Linear models, and the further formulations, against LIBLINEAR and scikit-learn."""

from dataclasses import asdict
from functools import partial
from statistics import geometric_mean

import numpy as np

from . import cases, leaders, race_kernel
from .cases import Case
from .checks import cell, judge, optimum_cell, recorded_target, sound, timed_fit
from .ladder import LAST_LIMIT, Attempt, climb_all
from .objectives import linear_objective, relative_error
from .peers import LIBLINEAR, SKLEARN, US, entered, estimator, linear_solvers
from .results import Row, Rows, Section, Table, Target, duration, speed_target, speedup, times
from .timing import best_time

CASES = {case.name: case for case in cases.LINEAR + cases.FORMULATIONS}
CERTIFIED = {"tol": 1e-7, "max_iter": LAST_LIMIT}


def race(case: Case) -> Row:
    """Our defaults against each peer's best setting. A tight solve of ours gives the optimum."""
    X, y = case.load()
    binary = case in cases.LINEAR
    model = partial(estimator, US, case, penalize_intercept=case.penalized)
    objective = partial(linear_objective, case, X=X, y=y, penalized=case.penalized)
    optimum = objective(model(**CERTIFIED).fit(X, y))

    libraries = [lib for lib in (LIBLINEAR, SKLEARN) if entered(lib, case)] if binary else [SKLEARN]
    attempts = climb_all(
        [solver for library in libraries for solver in linear_solvers(library, case, X, y)],
        lambda fitted: relative_error(objective(fitted), optimum),
        leaders.linear_starts(case),
    )
    optimum *= 1 + min(0, *(attempt.error for attempt in attempts))  # in case a peer did better

    fits = {US: judge(timed_fit(model(), X, y, objective), optimum)}
    if binary and _fastest(attempts, dual=True):
        descent = model(dual=True, max_iter=LAST_LIMIT)
        fits["dual"] = judge(timed_fit(descent, X, y, objective), optimum)
    if binary:
        free = partial(objective, penalized=False)
        free_optimum = free(estimator(US, case, **CERTIFIED).fit(X, y))
        fits["free"] = judge(timed_fit(estimator(US, case), X, y, free), free_optimum)
    return {"optimum": optimum, "fits": fits, "peers": [asdict(a) for a in attempts]}


def race_nu_svr(case: Case) -> Row:
    row = race_kernel.race(case, (SKLEARN,))
    fit = row["fits"].pop(SKLEARN)
    return row | {"peers": [asdict(Attempt(SKLEARN, True, 1e-3, fit["seconds"], fit["error"]))]}


def _fastest(attempts: list[Attempt], dual: bool = False) -> Attempt | None:
    arrived = [a for a in attempts if a.arrived and ((a.dual and not a.limited) or not dual)]
    return min(arrived, key=lambda attempt: attempt.seconds, default=None)


def _compare(rows: Rows, ours: str) -> tuple[list[list[str]], dict[str, float], bool]:
    """Table rows, speed-ups, and whether all our fits were sound."""
    lines, ratios = [], {}
    rows = {name: row for name, row in rows.items() if ours in row["fits"]}
    for name, row in rows.items():
        case, fit = CASES[name], row["fits"][ours]
        attempts = [Attempt(**attempt) for attempt in row["peers"]]
        peer = _fastest(attempts, dual=ours == "dual")
        if peer:
            ratios[name] = peer.seconds / fit["seconds"]
            clock, outcome = duration(peer.seconds), speedup(ratios[name])
        else:
            peer = min(attempts, key=lambda attempt: attempt.error)
            clock, outcome = cell(asdict(peer)), "no peer arrives"
        optimum = optimum_cell(case.recorded, row["optimum"])
        solver = f"{peer.solver}, tol {peer.tol:.0e}"
        lines.append([name, case.settings, optimum, cell(fit), clock, solver, outcome])
    return lines, ratios, sound(*(row["fits"][ours] for row in rows.values()))


HEADER = ["Case", "Parameters", "Optimum", US, "Fastest peer", "Its setting", "Speed-up"]


def _report_binary(rows: Rows) -> list[Table]:
    lines, ratios, all_sound = _compare(rows, US)
    dual_lines, dual_ratios, dual_sound = _compare(rows, "dual")
    free = [row["fits"]["free"] for row in rows.values()]
    recorded = [(row["fits"][US], CASES[name].recorded) for name, row in rows.items()]
    recorded += [(row["fits"]["free"], CASES[name].recorded_free) for name, row in rows.items()]
    cost = geometric_mean(
        row["fits"]["free"]["seconds"] / row["fits"][US]["seconds"] for row in rows.values()
    )
    return [
        Table(
            "Linear fit",
            "Peers solve only the problem whose intercept is penalised, so the race is on that: "
            "`LinearSVC(penalize_intercept=True)` at its default `tol`. The optimum comes from a "
            "solve of ours at `tol=1e-7`, or from a peer if one does better. Each peer solver's "
            "tolerance falls by half-decades until it arrives, and only that last fit is on its "
            "clock. The last column is our default, the free intercept, against its own optimum.",
            [*HEADER, "Free intercept"],
            [[*line, cell(fit)] for line, fit in zip(lines, free, strict=True)],
            [
                speed_target("Linear fit", ratios.values(), mean=10, least=2, sound=all_sound),
                Target(
                    "Time of the free intercept over the penalised",
                    "1x at most",
                    times(cost),
                    cost <= 1 and sound(*free),
                ),
                recorded_target("Linear objectives against the recorded optima", recorded),
            ],
            ratios,
        ),
        Table(
            "Dual coordinate descent alone",
            "`dual=True` against LIBLINEAR's dual solvers, in its own package or scikit-learn's, "
            f"where one converges. scikit-learn's and ours may take {LAST_LIMIT:,} epochs.",
            HEADER,
            dual_lines,
            [speed_target("`dual=True`", dual_ratios.values(), mean=2, sound=dual_sound)],
        ),
    ]


def _report_formulations(rows: Rows) -> list[Table]:
    lines, ratios, all_sound = _compare(rows, US)
    work = "L1, Crammer-Singer, `LinearSVR`, `NuSVR` and logistic against scikit-learn"
    return [
        Table(
            "Further formulations",
            "Against scikit-learn at an equal objective, by the methods of the tables above. "
            "The logistic peer is `LogisticRegression`; under L2, the intercept is free.",
            HEADER,
            lines,
            [speed_target(work, ratios.values(), least=1, sound=all_sound)],
        )
    ]


def race_multiclass(case: Case) -> Row:
    X, y = case.load()
    ours, theirs = estimator(US, case), estimator(SKLEARN, case, random_state=0)
    return {
        US: timed_fit(ours, X, y),
        SKLEARN: best_time(lambda: theirs.fit(X, y))[0],
        "classes": len(ours.classes_),
        "agreement": float(np.mean(ours.predict(X) == theirs.predict(X))),
    }


def _report_multiclass(rows: Rows) -> list[Table]:
    ratios = {name: row[SKLEARN] / row[US]["seconds"] for name, row in rows.items()}
    all_sound = sound(*(row[US] for row in rows.values()))
    work = "`LinearSVC()` on many classes against scikit-learn"
    return [
        Table(
            "Many classes",
            "`LinearSVC()` with each library's defaults, so only our intercept is free, and only "
            "we use the second thread. Agreement is between predictions of the training rows.",
            ["Case", "Classes", US, SKLEARN, "Speed-up", "Agreement"],
            [
                [
                    name,
                    str(row["classes"]),
                    cell(row[US]),
                    duration(row[SKLEARN]),
                    speedup(ratios[name]),
                    f"{row['agreement']:.2%}",
                ]
                for name, row in rows.items()
            ],
            [speed_target(work, ratios.values(), least=6, sound=all_sound)],
        )
    ]


LINEAR = Section({case.name: partial(race, case) for case in cases.LINEAR}, _report_binary)
MULTICLASS = Section(
    {case.name: partial(race_multiclass, case) for case in cases.MULTICLASS}, _report_multiclass
)
FORMULATIONS = Section(
    {
        case.name: partial(race_nu_svr if case.estimator == "NuSVR" else race, case)
        for case in cases.FORMULATIONS
    },
    _report_formulations,
)
