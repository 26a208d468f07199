"""`PathSearchCV` against `GridSearchCV`, over scikit-learn's `SVC` and over ours."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import GridSearchCV

from .cases import Case
from .data import Data
from .everyday_cases import table
from .peers import SKLEARN, US, estimator, ours
from .results import Row, Rows, Section, Table, Target, duration, speed_target
from .timing import THREADS, best_time

CASE = Case("svmguide1 range", "SVC", {})
GRID = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
SCORE_MARGIN = 0.002
PATH, THEIRS = "`PathSearchCV`", "`GridSearchCV`, scikit-learn's `SVC`, two processes"
OURS = ("`GridSearchCV`, our `SVC`, two processes", "`GridSearchCV`, our `SVC`, two threads")


def race(load: Callable[[], Data]) -> Row:
    X, y = load()

    def timed(search: Any) -> Row:
        seconds, _ = best_time(partial(search.fit, X, y))
        return {"seconds": seconds, "scores": search.cv_results_["mean_test_score"].tolist()}

    grid = partial(GridSearchCV, param_grid=GRID, cv=5)
    row = {
        PATH: timed(ours("PathSearchCV")(estimator(US, CASE), GRID, cv=5, n_jobs=THREADS)),
        OURS[1]: timed(grid(estimator(US, CASE))),
    }
    try:
        with parallel_config("loky", inner_max_num_threads=1):
            Parallel(THREADS)(delayed(estimator)(US, CASE) for _ in range(100))  # starts workers
            row[OURS[0]] = timed(grid(estimator(US, CASE, n_jobs=1), n_jobs=THREADS))
            row[THEIRS] = timed(grid(estimator(SKLEARN, CASE), n_jobs=THREADS))
    finally:
        get_reusable_executor().shutdown()  # or this process waits for them when it ends
    return row


def _report(rows: Rows) -> list[Table]:
    lines, over_theirs, over_ours, worst = [], [], [], 0.0
    for case, row in rows.items():
        path = row[PATH]
        over_theirs.append(row[THEIRS]["seconds"] / path["seconds"])
        over_ours.append(min(row[name]["seconds"] for name in OURS) / path["seconds"])
        for name, run in row.items():
            apart = float(abs(np.subtract(run["scores"], path["scores"])).max())
            worst = max(worst, apart)
            best = max(run["scores"])
            lines.append([case, name, duration(run["seconds"]), f"{best:.5f}", f"{apart:.5f}"])
    return [
        Table(
            "Search",
            "C from 2^-5 to 2^15 by gamma from 2^-15 to 2^3, in steps of 4x, with five folds and a "
            "refit. Worker processes are started off the clock. The last column is the largest "
            "difference of a candidate's mean score from `PathSearchCV`'s.",
            ["Case", "Search", "Time", "Best score", "Difference"],
            lines,
            [
                speed_target(f"{PATH} against scikit-learn's search", over_theirs, least=25),
                speed_target(
                    f"{PATH} against the faster `GridSearchCV` over our `SVC`", over_ours, mean=1.5
                ),
                Target(
                    f"Mean scores of {PATH} against theirs",
                    f"within {SCORE_MARGIN}",
                    f"{worst:.5f}",
                    worst <= SCORE_MARGIN,
                ),
            ],
        )
    ]


SEARCH = Section(
    {CASE.recipe: partial(race, CASE.load)}
    | {name: partial(race, partial(table, name)) for name in ("vowel", "german")},
    _report,
)
