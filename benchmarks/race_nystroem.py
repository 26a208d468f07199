"""`NystroemSVC` against scikit-learn's pipeline."""

from functools import partial

from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from . import data
from .cases import Case
from .checks import ACCURACY_MARGIN, cell, sound, timed_fit
from .peers import US, estimator
from .results import Row, Rows, Section, Table, speed_target
from .timing import best_time

FEATURES = {"gamma": 2, "n_components": 1000, "random_state": 0}
CASE = Case("ijcnn1", "NystroemSVC", {"C": 32, **FEATURES})
DEFAULT, SQUARED = "`NystroemSVC`", '`NystroemSVC(loss="squared_hinge")`'
PIPELINE = "scikit-learn's `Nystroem`, then `LinearSVC`"


def race() -> Row:
    (X, y), test = CASE.load(), data.load("ijcnn1.t")
    models = {DEFAULT: estimator(US, CASE), SQUARED: estimator(US, CASE, loss="squared_hinge")}
    fits = {name: timed_fit(model, X, y) for name, model in models.items()}
    models[PIPELINE] = make_pipeline(Nystroem(**FEATURES), LinearSVC(C=CASE.params["C"]))
    fits[PIPELINE] = {"seconds": best_time(partial(models[PIPELINE].fit, X, y))[0]}
    return {name: fit | {"accuracy": models[name].score(*test)} for name, fit in fits.items()}


def _report(rows: Rows) -> list[Table]:
    (fits,) = rows.values()
    theirs = fits[PIPELINE]
    return [
        Table(
            "Approximate kernels",
            "On ijcnn1, with C 32, gamma 2 and 1,000 components. Our default loss is the hinge; "
            "scikit-learn's is its square.",
            ["Model", "Fit", "Test accuracy"],
            [[name, cell(fit), f"{fit['accuracy']:.4f}"] for name, fit in fits.items()],
            [
                speed_target(
                    f"{name} against scikit-learn's pipeline",
                    [theirs["seconds"] / fit["seconds"]],
                    mean=5,
                    sound=sound(fit) and fit["accuracy"] >= theirs["accuracy"] - ACCURACY_MARGIN,
                )
                for name, fit in fits.items()
                if name != PIPELINE
            ],
        )
    ]


NYSTROEM = Section({"ijcnn1": race}, _report)
