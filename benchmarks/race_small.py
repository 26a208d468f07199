"""Fixed costs and building blocks, each against its own yardstick."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris, load_svmlight_file

from . import cases, data, synthetic
from .cases import Case
from .checks import cell, judge, sound, timed_fit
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
    from .micro import kernel_block  # the rest of the race loads without the package

    X = synthetic.dense(15_000, 784)[0].astype(np.float32)
    ours = best_time(kernel_block(X, 512))[0]
    product = partial(np.matmul, X[:512].copy(), X.T)
    return _compared(ours, "NumPy's float32 product alone", best_time(product)[0], 0.8)


def reader() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ijcnn1.t")
        path.write_bytes(data.svmlight_text(path.name))
        ours, (X, y) = best_time(partial(import_module("widemargin.io").load_svmlight, path))
        theirs, (their_X, their_y) = best_time(partial(load_svmlight_file, path))
    if (their_X != X).nnz or not np.array_equal(y, their_y):
        raise ValueError("The two readers disagree.")
    return _compared(ours, SKLEARN, theirs, 10)


def start_up() -> Row:
    X, y = cases.ONE_ROW.load()
    io, fitted = import_module("widemargin.io"), estimator(US, cases.ONE_ROW).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        model, rows = Path(folder, "model"), Path(folder, "rows.svm")
        io.save_model(fitted, model)
        io.dump_svmlight(X, y, rows)
        command = [sys.executable, "-m", US, "predict", str(model), str(rows)]
        seconds, output = best_time(partial(subprocess.check_output, command), budget=2)
    if not np.array_equal(np.array(output.split(), float), fitted.predict(X)):
        raise ValueError("The command's predictions are not the model's.")
    return _compared(seconds, "a half-second run", 0.5, 1)


WORK: dict[str, tuple[Callable[[], Row], str]] = {
    "one row": (one_row, "Predicting one row (svmguide1 range, C 2, gamma 2)"),
    "iris": (iris, "Fitting `SVC()` on iris"),
    "linear kernel": (linear_kernel, '`SVC(kernel="linear")` on a9a, C 1'),
    "blocks": (blocks, "An RBF block of 512 by 15,000 rows at 784 features"),
    "reader": (reader, "Reading ijcnn1's test part, uncompressed"),
    "start-up": (start_up, "`widemargin predict` on svmguide1, start-up included"),
}


def _report(rows: Rows) -> list[Table]:
    lines, targets = [], []
    for name, row in rows.items():
        work, ratio = WORK[name][1], row["theirs"] / row[US]["seconds"]
        lines.append([work, cell(row[US]), row["yardstick"], duration(row["theirs"]), times(ratio)])
        goal = f"{row['goal']:.2g}x the speed of {row['yardstick']}"
        targets.append(Target(work, goal, times(ratio), ratio >= row["goal"] and sound(row[US])))
    header = ["Work", US, "Yardstick", "Its time", "Relative speed"]
    text = "Our block's time includes its distances and exponentials."
    return [Table("Fixed costs and building blocks", text, header, lines, targets)]


SMALL = Section({name: measure for name, (measure, _) in WORK.items()}, _report)
