"""Fixed costs and building blocks, each against its own yardstick."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.datasets import load_iris

from . import cases, synthetic
from .cases import Case
from .checks import cell, judge, sound, timed_fit
from .micro import kernel_block
from .objectives import linear_objective
from .peers import SKLEARN, US, estimator
from .results import Row, Rows, Section, Table, Target, duration, times
from .timing import best_time, time_per_call


def _compared(ours: float, yardstick: str, theirs: float, goal: float) -> Row:
    return {US: {"seconds": ours}, "yardstick": yardstick, "theirs": theirs, "goal": goal}


def one_row() -> Row:
    X, y = cases.ONE_ROW.load()
    ours, theirs = (
        time_per_call(partial(estimator(library, cases.ONE_ROW).fit(X, y).predict, X[:1]), 500)
        for library in (US, SKLEARN)
    )
    return _compared(ours, SKLEARN, theirs, 10)


def iris() -> Row:
    X, y = load_iris(return_X_y=True)
    ours, theirs = (
        time_per_call(partial(estimator(library, Case("iris", "SVC", {})).fit, X, y), 50)
        for library in (US, SKLEARN)
    )
    return _compared(ours, SKLEARN, theirs, 1)


def linear_kernel() -> Row:
    """Both solve one problem, so each is held to the better objective."""
    hinge = Case("a9a", "LinearSVC", {"C": 1, "loss": "hinge"})
    X, y = hinge.load()
    objective = partial(linear_objective, hinge, X=X, y=y, penalized=False)
    kernel, linear = (
        timed_fit(estimator(US, case), X, y, objective)
        for case in (Case("a9a", "SVC", {"C": 1, "kernel": "linear"}), hinge)
    )
    row = _compared(kernel["seconds"], 'our `LinearSVC(loss="hinge")`', linear["seconds"], 1 / 3)
    return row | {US: judge(kernel, min(kernel["objective"], linear["objective"]))}


def blocks() -> Row:
    X = synthetic.dense(15_000, 784)[0].astype(np.float32)
    ours = best_time(kernel_block(X, 512))[0]
    product = partial(np.matmul, X[:512].copy(), X.T, out=np.empty((512, len(X)), np.float32))
    return _compared(ours, "NumPy's float32 product alone", best_time(product)[0], 0.8)


WORK: dict[str, tuple[Callable[[], Row], str]] = {
    "one row": (one_row, "Predicting one row (svmguide1 range, C 2, gamma 2)"),
    "iris": (iris, "Fitting `SVC()` on iris"),
    "linear kernel": (linear_kernel, '`SVC(kernel="linear")` on a9a, C 1'),
    "blocks": (blocks, "An RBF block of 512 by 15,000 rows at 784 features"),
}


def _report(rows: Rows) -> list[Table]:
    lines, targets = [], []
    for name, row in rows.items():
        work, ratio = WORK[name][1], row["theirs"] / row[US]["seconds"]
        lines.append([work, cell(row[US]), row["yardstick"], duration(row["theirs"]), times(ratio)])
        goal = f"{row['goal']:.2g}x {row['yardstick']}"
        targets.append(Target(work, goal, times(ratio), ratio >= row["goal"] and sound(row[US])))
    header = ["Work", US, "Yardstick", "Its time", "Relative speed"]
    text = "The block's time includes distances and exponentials, but not packing the rows."
    return [Table("Fixed costs and building blocks", text, header, lines, targets)]


SMALL = Section({name: measure for name, (measure, _) in WORK.items()}, _report)
