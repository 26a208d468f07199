"""How the time of a hinge or L1 fit grows with C, on sparse text and on one-hot tables."""

from functools import partial

from . import cases, everyday_cases
from .cases import Case
from .checks import cell, sound, timed_fit
from .peers import US, estimator
from .results import Row, Rows, Section, Table, Target, times

VALUES_OF_C, MOST_SLOWDOWN = (1, 10, 100, 1000), 15
MODELS = {"hinge": {"loss": "hinge"}, "L1": {"penalty": "l1"}}
RECIPES, TABLES = ("sector", "wordnet nouns", "a9a dense"), ("splice", "mushroom")


def sweep(data: str, model: str) -> Row:
    X, y = everyday_cases.table(data) if data in TABLES else cases.Case(data, "", {}).load()
    models = (Case(data, "LinearSVC", MODELS[model] | {"C": C}) for C in VALUES_OF_C)
    return {"fits": [timed_fit(estimator(US, case), X, y) for case in models]}


def _report(rows: Rows) -> list[Table]:
    slowdowns = {
        name: max(fit["seconds"] for fit in row["fits"]) / row["fits"][0]["seconds"]
        for name, row in rows.items()
    }
    worst, converged = max(slowdowns.values()), all(sound(*row["fits"]) for row in rows.values())
    target = Target(
        "Hinge and L1 at C up to 1,000, over their time at C = 1",
        f"{MOST_SLOWDOWN}x at most, converged",
        f"{times(worst)} at worst{'' if converged else ', not all converged'}",
        worst <= MOST_SLOWDOWN and converged,
    )
    return [
        Table(
            "A large C",
            "`LinearSVC` with the hinge loss or the L1 penalty, and otherwise its defaults.",
            ["Case", *(f"C = {C}" for C in VALUES_OF_C), "Slowest over the first"],
            [[name, *map(cell, row["fits"]), times(slowdowns[name])] for name, row in rows.items()],
            [target],
        )
    ]


LARGE_C = Section(
    {
        f"{data}, {model}": partial(sweep, data, model)
        for data in (*RECIPES, *TABLES)
        for model in MODELS
    },
    _report,
)
