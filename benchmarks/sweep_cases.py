"""Seeded fits of every shape, each with neighbours that differ from it in one small way."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

from .data import Data

KERNEL_MODELS = ["SVC", "SVC", "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
LINEAR_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "squared": ("LinearSVC", {}),
    "hinge": ("LinearSVC", {"loss": "hinge"}),
    "L1": ("LinearSVC", {"penalty": "l1"}),
    "logistic": ("LinearSVC", {"loss": "logistic"}),
    "Crammer-Singer": ("LinearSVC", {"multi_class": "crammer_singer"}),
    "LinearSVR": ("LinearSVR", {"epsilon": 0.1}),
    "squared SVR": ("LinearSVR", {"epsilon": 0.1, "loss": "squared_epsilon_insensitive"}),
}
OTHER_MODELS = ["NystroemSVC", "NystroemSVR", "KernelLogisticRegression", "NearestCentroid"]
MOST_STORED = 2e7
STORED_IN_A_SPARSE_ROW = 40
COMPONENTS = 200


@dataclass(frozen=True)
class Point:
    model: str
    rows: int
    features: int
    classes: int  # 0 for a regression or a one-class model
    kernel: str
    C: float
    nu: float
    noise: float  # the fraction of targets that are drawn at random
    csr: bool
    dtype: str
    probability: bool
    seed: int

    @property
    def estimator(self) -> tuple[str, dict[str, Any]]:
        """The class's name, and the parameters that it has in common with scikit-learn's."""
        if self.model == "NearestCentroid":
            return self.model, {}
        name, params = LINEAR_MODELS.get(self.model, (self.model, {}))
        params = params | ({} if name in ("NuSVC", "OneClassSVM") else {"C": self.C})
        params |= {"nu": self.nu} if name.startswith(("Nu", "One")) else {}
        params |= {"kernel": self.kernel} if name in KERNEL_MODELS else {}
        return name, params | ({"probability": True} if self.probability else {})

    @property
    def stored(self) -> int:
        return min(self.features, STORED_IN_A_SPARSE_ROW) if self.csr else self.features

    def is_affordable(self, seconds: float) -> bool:
        """Whether the shape alone leaves a good solver a chance to finish in that time."""
        if self.rows * self.stored > MOST_STORED or self.rows < 2 * self.classes:
            return False
        if self.model in KERNEL_MODELS or self.model == "KernelLogisticRegression":
            steps = self.rows**2 * (self.stored + 10) + 3e4 * self.classes**2
            return steps * (5 if self.probability else 1) < 2e10 * seconds
        width = COMPONENTS if self.model.startswith("Nystroem") else self.stored
        return (self.rows * (width + 10) + self.features) * max(self.classes, 1) < 1e7 * seconds

    def __str__(self) -> str:
        name, params = self.estimator
        settings = ", ".join(f"{key}={value!r}" for key, value in params.items())
        storage = f"{'CSR' if self.csr else 'dense'} {self.dtype}"
        classes = f", {self.classes} classes" if self.classes else ""
        shape = f"{self.rows} x {self.features} {storage}{classes}, noise {self.noise:g}"
        return f"{name}({settings}) on {shape}"


def draw(seed: int, seconds: float) -> list[Point]:
    """A case, then two of its neighbours. Only those that may fit in `seconds` are drawn."""
    rng = np.random.default_rng(seed)

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    def log_uniform(low: int, high: int) -> int:
        return round(low * (high / low) ** rng.random())

    model = pick(*KERNEL_MODELS, *KERNEL_MODELS, *LINEAR_MODELS, *OTHER_MODELS)
    classifies = not model.endswith(("SVR", "SVM"))
    calibrates = model in ("SVC", "NuSVC", "squared")
    while True:
        classes = pick(2, 2, log_uniform(3, 12), log_uniform(3, 1000))
        case = Point(
            model,
            rows=log_uniform(20, 100_000),
            features=log_uniform(2, pick(300, 100_000)),
            classes=max(classes, 3) if model == "Crammer-Singer" else classes * classifies,
            kernel=pick("rbf", "rbf", "rbf", "linear", "poly", "sigmoid"),
            C=10.0 ** int(rng.integers(-3, 5)),
            nu=pick(0.05, 0.2, 0.5),
            noise=pick(0, 0.1, 0.1, 1),
            csr=pick(False, False, True),
            dtype=pick("float64", "float64", "float32", "int8"),
            probability=calibrates and pick(False, False, True),
            seed=seed,
        )
        if case.is_affordable(seconds):
            break
    changes: list[dict[str, Any]] = [
        {"rows": max(case.rows // 2, 2 * case.classes)},
        {"features": max(case.features // 2, 2)},
        {"classes": min(case.classes, max(case.classes // 2, 3))},
        {"C": case.C / 10},
        {"csr": (not case.csr and case.features <= STORED_IN_A_SPARSE_ROW) or case.csr},
        {"dtype": "float32" if case.dtype == "float64" else "float64"},
    ]
    near = [point for change in changes if str(point := replace(case, **change)) != str(case)]
    return [case, *(near[i] for i in rng.permutation(len(near))[:2])]


def data(case: Point) -> Data:
    """Targets follow a plane and a curve. Values are multiples of 1/16, whatever the type."""
    rng = np.random.default_rng(case.seed)
    X = np.round(16 * rng.standard_normal((case.rows, case.stored), np.float32)).clip(-127, 127)
    if case.dtype != "int8" or case.model not in KERNEL_MODELS or case.kernel == "linear":
        X = np.round(X / 16) if case.dtype == "int8" else X / 16  # gamma="scale" undoes a scale
    X = X.astype(case.dtype)
    if case.csr:
        band = case.features // case.stored  # each stored value has a band of columns to itself
        columns = band * (np.arange(case.stored) + rng.random(X.shape) ** 3)
        starts = case.stored * np.arange(case.rows + 1, dtype=np.int32)  # as scikit-learn needs
        X = sparse.csr_matrix(
            (X.ravel(), columns.astype(np.int32).ravel(), starts), (case.rows, case.features)
        )
    first, second = (s / s.std() for s in (X @ rng.standard_normal((case.features, 2))).T)
    signal = np.arctan2(first, second) if case.classes > 2 else first + 0.3 * second**2
    signal = np.where(rng.random(case.rows) < case.noise, rng.permutation(signal), signal)
    return X, signal.argsort().argsort() * case.classes // case.rows if case.classes else signal


def our_model(case: Point) -> Any:
    name, params = case.estimator
    model = getattr(import_module("widemargin"), name)(**params)
    extra = {"n_jobs": 1, "n_components": COMPONENTS}
    extra["penalize_intercept"] = case.model in LINEAR_MODELS and case.model != "logistic"
    return model.set_params(**{key: extra[key] for key in extra.keys() & model.get_params()})


def peer_model(case: Point) -> Any:
    """scikit-learn's way to the same model, or None."""
    name, params = case.estimator
    if case.model == "logistic":
        return LogisticRegression(C=case.C) if case.classes == 2 else None
    if name.startswith("Nystroem"):
        linear = svm.LinearSVR if name.endswith("SVR") else svm.LinearSVC
        ours = our_model(case).get_params()
        shared = {key: ours[key] for key in ("C", "loss", "epsilon") if key in ours}
        return make_pipeline(Nystroem(n_components=COMPONENTS), linear(**shared))
    if name == "LinearSVC" and params.pop("probability", False):
        return CalibratedClassifierCV(svm.LinearSVC(**params), ensemble=False)
    if name == "NearestCentroid":
        return NearestCentroid()
    return getattr(svm, name)(**params) if hasattr(svm, name) else None
