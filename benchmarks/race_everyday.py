"""A fit and a prediction on a small table, against the faster of scikit-learn and oneDAL."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from .cases import Case
from .checks import cell, sound
from .data import Data
from .everyday_cases import EVERYDAY, HELD_OUT, split
from .peers import ONEDAL, SKLEARN, US, entered, estimator
from .results import Row, Rows, Section, Table, speed_target, speedup
from .timing import best_time

PEERS = (ONEDAL, SKLEARN)


def fit_and_predict(model: Any, train: Data, test: Data) -> np.ndarray:
    return model.fit(*train).predict(test[0])


def race(case: Case) -> Row:
    train, test = split(case.recipe)
    fits = {}
    for library in (US, *(peer for peer in PEERS if entered(peer, case))):
        model = estimator(library, case)
        with warnings.catch_warnings(action="ignore"):
            seconds, labels = best_time(partial(fit_and_predict, model, train, test))
        fits[library] = {
            "seconds": seconds,
            "accuracy": float(np.mean(labels == test[1])),
            "converged": bool(np.all(getattr(model, "converged_", True))),
        }
    return {"shape": train[0].shape, "params": case.params, "fits": fits}


def _report(title: str, text: str, rows: Rows) -> list[Table]:
    ratios, lines = {}, []
    for name, row in rows.items():
        fits = row["fits"]
        fastest = min(fits[peer]["seconds"] for peer in PEERS if peer in fits)
        ratios[name] = fastest / fits[US]["seconds"]
        lines.append(
            [
                name,
                ", ".join(f"{key} {value}" for key, value in row["params"].items()),
                "{:,} x {:,}".format(*row["shape"]),
                *(cell(fits[who]) if who in fits else "-" for who in (US, *PEERS)),
                speedup(ratios[name]),
                f"{fits[US]['accuracy']:.3f}, {fits[SKLEARN]['accuracy']:.3f}",
            ]
        )
    header = ["Case", "Parameters", "Shape", US, *PEERS, "Speed-up", "Accuracy, and scikit-learn's"]
    converged = sound(*(row["fits"][US] for row in rows.values()))
    target = speed_target(title, ratios.values(), mean=12, least=2, sound=converged)
    return [Table(title, text, header, lines, [target], ratios if title == "Everyday fits" else {})]


def _section(cases: list[Case], title: str, text: str) -> Section:
    return Section(
        {case.name: partial(race, case) for case in cases}, partial(_report, title, text)
    )


SEEN = _section(
    EVERYDAY,
    "Everyday fits",
    "A fit on four fifths of a shuffled table, plus the prediction of the rest, with everyone's "
    "default settings. Numeric columns are standardised and the others one-hot coded. *wide* is "
    "Gaussian, with 0.3 added to 50 columns of every other row.",
)
UNSEEN = _section(
    HELD_OUT, "Held-out tables", "As the everyday fits, on tables that no tuning has used."
)
