"""The contenders behind one interface. What a peer's own format needs is made off the clock."""

import importlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from .cases import Case
from .data import Matrix
from .timing import THREADS

US, SKLEARN, ONEDAL, LIBSVM, LIBLINEAR = (
    "widemargin",
    "scikit-learn",
    "oneDAL",
    "LIBSVM",
    "LIBLINEAR",
)
MODULES = {
    US: "widemargin",
    SKLEARN: "sklearn.svm",
    ONEDAL: "sklearnex.svm",
    LIBSVM: "libsvm.svm",
    LIBLINEAR: "liblinear.liblinear",
}
METHODS = {False: "primal", True: "dual"}
DISTRIBUTIONS = {
    SKLEARN: "scikit-learn",
    ONEDAL: "scikit-learn-intelex",
    LIBSVM: "libsvm-official",
    LIBLINEAR: "liblinear-multicore",
}


def installed(library: str) -> bool:
    """By distribution, for the single-core LIBLINEAR has the same module name."""
    return any(metadata.distributions(name=DISTRIBUTIONS[library]))


def entered(library: str, case: Case) -> bool:
    """Whether a peer is installed and has the formulation."""
    lacking = library == ONEDAL and case.estimator in ("OneClassSVM", "LinearSVC")
    return installed(library) and not lacking


def ours(name: str) -> Any:
    return getattr(importlib.import_module(US), name)


def estimator(library: str, case: Case, **settings: Any) -> Any:
    """An unfitted estimator of a library with scikit-learn's interface."""
    if library in (US, ONEDAL):
        settings = {"n_jobs": THREADS, **settings}
    cls = getattr(importlib.import_module(MODULES[library]), case.estimator)
    return cls(**case.params, **settings)


class KernelContender:
    """Fits and predicts through scikit-learn's interface, at its `tol` and `cache_size`."""

    def __init__(self, library: str, case: Case, X: Matrix, y: np.ndarray, rows: Matrix) -> None:
        self.model = estimator(library, case, tol=1e-3, cache_size=200)
        self.X, self.y, self.rows = X, y, rows

    def fit(self) -> Any:
        return self.model.fit(self.X, self.y)

    def predict(self) -> np.ndarray:
        return self.model.predict(self.rows)


class LibsvmContender:
    """The same through LIBSVM's C functions."""

    TYPES = ("SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR")

    def __init__(self, case: Case, X: Matrix, y: np.ndarray, rows: Matrix) -> None:
        self.api = importlib.import_module(MODULES[LIBSVM])
        flags = {"C": "-c", "gamma": "-g", "nu": "-n", "epsilon": "-p"}
        options = " ".join(f"{flags[name]} {value}" for name, value in case.params.items())
        kind = self.TYPES.index(case.estimator)
        self.options = self.api.svm_parameter(f"-q -s {kind} -e 0.001 -m 200 {options}")
        self.problem = self.api.svm_problem(y, sparse.csr_matrix(X))
        self.rows = self.api.svm_problem(np.zeros(rows.shape[0]), sparse.csr_matrix(rows))

    def fit(self) -> Any:
        self.model = model = self.api.toPyModel(
            self.api.libsvm.svm_train(self.problem, self.options)
        )
        coef = [model.sv_coef[row] for row in range(model.nr_class - 1)]
        return SimpleNamespace(
            support_=np.ctypeslib.as_array(model.sv_indices, (model.l,)) - 1,
            dual_coef_=np.array([np.ctypeslib.as_array(row, (model.l,)) for row in coef]),
            classes_=np.array(model.get_labels()),
        )

    def predict(self) -> np.ndarray:
        rows = self.rows.x[: self.rows.l]
        return np.array([self.api.libsvm.svm_predict(self.model, row) for row in rows])


def kernel_contender(
    library: str, case: Case, X: Matrix, y: np.ndarray, rows: Matrix
) -> KernelContender | LibsvmContender:
    if library == LIBSVM:
        return LibsvmContender(case, X, y, rows)
    return KernelContender(library, case, X, y, rows)


@dataclass(frozen=True)
class LinearSolver:
    """`fit(tol, max_iter)` gives a model, and whether the iteration limit stopped this solver."""

    library: str
    method: str
    fit: Callable[[float, int], tuple[Any, bool]]

    @property
    def name(self) -> str:
        return f"{self.library} {self.method}"


def linear_solvers(library: str, case: Case, X: Matrix, y: np.ndarray) -> list[LinearSolver]:
    """Each of the library's solvers for the case."""
    l1 = case.params.get("penalty") == "l1"
    if case.params.get("loss") == "logistic":
        logistic = partial(LogisticRegression, C=case.params["C"], l1_ratio=int(l1))
        methods = ["liblinear"] if l1 else ["newton-cholesky", "lbfgs", "newton-cg"]
        return [_sklearn_solver(partial(logistic, solver=name), name, X, y) for name in methods]
    squared = "squared" in case.params.get("loss", "")
    duals = [False] if l1 else [False, True] if squared else [True]
    if library == SKLEARN:
        make = partial(estimator, SKLEARN, case)
        return [_sklearn_solver(partial(make, dual=dual), METHODS[dual], X, y) for dual in duals]
    api = importlib.import_module(MODULES[LIBLINEAR])
    problem = api.problem(y, sparse.csr_matrix(X), bias=1)
    return [_liblinear_solver(api, case, problem, dual) for dual in duals]


def _sklearn_solver(
    make: Callable[..., Any], method: str, X: Matrix, y: np.ndarray
) -> LinearSolver:
    def fit(tol: float, max_iter: int) -> tuple[Any, bool]:
        model = make(tol=tol, max_iter=max_iter, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X, y)
        return model, np.max(model.n_iter_) >= max_iter

    return LinearSolver(SKLEARN, method, fit)


def _liblinear_solver(api: Any, case: Case, problem: Any, dual: bool) -> LinearSolver:
    kind = 3 if case.params["loss"] == "hinge" else 1 if dual else 2

    def fit(tol: float, max_iter: int) -> tuple[Any, bool]:
        """LIBLINEAR's iteration limit is fixed, and only its log says that it was reached."""
        options = api.parameter(f"-s {kind} -c {case.params['C']} -e {tol} -m {THREADS}")
        log: list[bytes] = []
        listener = api.PRINT_STRING_FUN(log.append)
        api.liblinear.set_print_string_function(listener)
        model = api.toPyModel(api.liblinear.train(problem, options))
        api.liblinear.set_print_string_function(api.ctypes_print_null)
        weights = np.ctypeslib.as_array(model.w, (problem.n,))
        weights = weights * (1 if model.label[0] > model.label[1] else -1)
        fitted = SimpleNamespace(coef_=weights[:-1], intercept_=weights[-1:])
        return fitted, b"reaching max number of iterations" in b"".join(log)

    return LinearSolver(LIBLINEAR, METHODS[dual], fit)
