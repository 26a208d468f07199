"""`PathSearchCV` against `GridSearchCV`, over scikit-learn's `SVC` and over ours."""

from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import GridSearchCV

from .cases import Case
from .peers import SKLEARN, US, estimator, ours
from .results import Row, Rows, Section, Table, Target, duration, speed_target
from .timing import THREADS, best_time

CASE = Case("svmguide1 range", "SVC", {})
GRID = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
SCORE_MARGIN = 0.002
PATH, THEIRS = "`PathSearchCV`", "`GridSearchCV`, scikit-learn's `SVC`, two processes"
OURS = ("`GridSearchCV`, our `SVC`, two processes", "`GridSearchCV`, our `SVC`, two threads")


def race() -> Row:
    X, y = CASE.load()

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
    (row,) = rows.values()
    ratios = {name: search["seconds"] / row[PATH]["seconds"] for name, search in row.items()}
    apart = {
        name: float(abs(np.subtract(search["scores"], row[PATH]["scores"])).max())
        for name, search in row.items()
    }
    worst = max(apart.values())
    return [
        Table(
            "Search",
            "On svmguide1 range: C from 2^-5 to 2^15 by gamma from 2^-15 to 2^3, in steps of 4x, "
            "with five folds and a refit. Worker processes are started off the clock. The last "
            "column is the largest difference of a candidate's mean score from `PathSearchCV`'s.",
            ["Search", "Time", "Best score", "Difference"],
            [
                [name, duration(run["seconds"]), f"{max(run['scores']):.5f}", f"{apart[name]:.5f}"]
                for name, run in row.items()
            ],
            [
                speed_target(f"{PATH} against scikit-learn's search", [ratios[THEIRS]], mean=25),
                speed_target(
                    f"{PATH} against the faster `GridSearchCV` over our `SVC`",
                    [min(ratios[name] for name in OURS)],
                    mean=1.5,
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


SEARCH = Section({"svmguide1": race}, _report)
