"""The problems that are raced: a data set, its preparation, an estimator and its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.preprocessing import minmax_scale, scale

from .data import Data, Matrix, load

STEPS: dict[str, Callable[[Matrix, np.ndarray], Data]] = {
    "range": lambda X, y: (minmax_scale(X, (-1, 1)), y),
    "standard": lambda X, y: (scale(X.astype(float)), y),
    "pixels": lambda X, y: (X / 255, y),
    "float32": lambda X, y: (X.astype(np.float32), y),
    "dense": lambda X, y: (X.toarray(), y),
    "10k": lambda X, y: (X[:10_000], y[:10_000]),
    "15k": lambda X, y: (X[:15_000], y[:15_000]),
    "tops": lambda X, y: (X, np.where(np.isin(y, (0, 2, 4)), 1.0, -1.0)),
    "nouns": lambda X, y: (X, np.where((y >= 3) & (y <= 28), 1.0, -1.0)),
    "class1": lambda X, y: (X, np.where(y == 1, 1.0, -1.0)),
    "class2": lambda X, y: (X, np.where(y == 2, 1.0, -1.0)),
    "y/1e5": lambda X, y: (X, y / 1e5),
}


@dataclass(frozen=True)
class Case:
    """`recipe` is a data set's name, then STEPS. `recorded` is a known optimum, never a result."""

    recipe: str
    estimator: str
    params: dict[str, Any]
    recorded: float | None = None
    variant: str = ""
    recorded_free: float | None = None  # for a linear model, `recorded` has the intercept penalised

    @property
    def name(self) -> str:
        return f"{self.recipe}, {self.variant or self.estimator}"

    @property
    def settings(self) -> str:
        numbers = {key: value for key, value in self.params.items() if not isinstance(value, str)}
        return ", ".join(f"{key} {value:g}" for key, value in numbers.items())

    @property
    def penalized(self) -> bool:
        """Whether the peers penalise a linear intercept: all do but L2 logistic regression."""
        return self.params.get("loss") != "logistic" or self.params.get("penalty") == "l1"

    def load(self) -> Data:
        source, *steps = self.recipe.split()
        X, y = load(source)
        for step in steps:
            X, y = STEPS[step](X, y)
        return X, y


KERNEL = [
    Case("a9a", "SVC", {"C": 32, "gamma": 2**-7}, -343141.8),
    Case("w8a", "SVC", {"C": 10, "gamma": 0.05}, -9521.053),
    Case("ijcnn1", "SVC", {"C": 32, "gamma": 2}, -33139.94),
    Case("cod-rna range", "SVC", {"C": 32, "gamma": 1}, -200539.9),
    Case("letter range", "SVC", {"C": 16, "gamma": 4}, -22902.29),
    Case("shuttle range", "SVC", {"C": 2048, "gamma": 8}, -77581.75),
    Case("fashion 10k pixels", "SVC", {"C": 10, "gamma": 0.01}, -20244.11),
    Case("fashion 15k pixels tops", "SVC", {"C": 10, "gamma": 0.01}, -15003.88),
    Case("fashion 15k pixels tops float32", "SVC", {"C": 10, "gamma": 0.01}, -15003.88),
    Case("wordnet 10k nouns", "SVC", {"C": 4, "gamma": 0.5}, -4139.584),
    Case("cal_housing standard y/1e5", "SVR", {"C": 10, "gamma": 0.25, "epsilon": 0.1}, -50736.72),
    Case("ijcnn1", "NuSVC", {"nu": 0.1, "gamma": 1}, 871.8553),
    Case("shuttle standard", "OneClassSVM", {"nu": 0.05, "gamma": 0.1}, 373270.6),
]

LINEAR = [
    Case(recipe, "LinearSVC", {"C": C, "loss": loss}, penalized, loss, free)
    for recipe, C, *optima in [
        ("wordnet nouns", 1, (16766.116, 16766.078), (12518.694, 12518.670)),
        ("a9a", 1, (11433.700, 11433.387), (13742.373, 13742.303)),
        ("fashion pixels tops", 0.1, (1427.5785, 1427.1512), (1739.0139, 1738.8898)),
        ("shuttle standard class1", 1, (4007.2610, 4006.1007), (5887.6427, 5887.3998)),
        ("spam", 1, (680.00584, 679.49777), (910.50597, 910.35582)),
        ("cod-rna", 1, (10669.979, 10640.237), (14123.609, 14110.509)),
    ]
    for loss, (penalized, free) in zip(("hinge", "squared_hinge"), optima, strict=True)
]

MULTICLASS = [Case("sector", "LinearSVC", {}), Case("wordnet", "LinearSVC", {})]

HOUSING = "cal_housing standard y/1e5"
FORMULATIONS = [
    Case("a9a", "LinearSVC", {"C": 1, "penalty": "l1"}, variant="L1"),
    Case(
        "letter range",
        "LinearSVC",
        {"C": 1, "multi_class": "crammer_singer"},
        variant="Crammer-Singer",
    ),
    Case(HOUSING, "LinearSVR", {"C": 1, "epsilon": 0.1}),
    Case(
        HOUSING,
        "LinearSVR",
        {"C": 1, "epsilon": 0.1, "loss": "squared_epsilon_insensitive"},
        variant="LinearSVR squared",
    ),
    Case(HOUSING, "NuSVR", {"C": 10, "gamma": 0.25, "nu": 0.5}),
    Case("ijcnn1", "LinearSVC", {"C": 1, "loss": "logistic"}, variant="logistic"),
    Case(
        "ijcnn1", "LinearSVC", {"C": 1, "loss": "logistic", "penalty": "l1"}, variant="L1 logistic"
    ),
]

# Dense and sparse, in both precisions, with one problem and with many.
MEMORY = [
    *(
        case
        for case in KERNEL
        if case.recipe.startswith(("ijcnn1", "letter", "fashion 15k", "word"))
    ),
    *(case for case in LINEAR if case.recipe.startswith(("wordnet", "fashion"))),
    Case("fashion pixels tops float32", "LinearSVC", {"C": 0.1}),
]

FASHION = Case("fashion", "SVC", {"C": 10, "gamma": 1 / 784})
HARD = Case("covtype-part class2", "SVC", {"C": 32, "gamma": 32})
ONE_ROW = Case("svmguide1 range", "SVC", {"C": 2, "gamma": 2})
