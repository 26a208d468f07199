"""The contenders behind one interface. What a peer's own format needs is made off the clock."""

import importlib
import importlib.util
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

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
DISTRIBUTIONS = {
    SKLEARN: "scikit-learn",
    ONEDAL: "scikit-learn-intelex",
    LIBSVM: "libsvm-official",
    LIBLINEAR: "liblinear-multicore",
}


def installed(library: str) -> bool:
    return importlib.util.find_spec(MODULES[library].partition(".")[0]) is not None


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
        return np.array([self.api.libsvm.svm_predict(self.model, row) for row in self.rows.x[: self.rows.l]])


def kernel_contender(
    library: str, case: Case, X: Matrix, y: np.ndarray, rows: Matrix
) -> KernelContender | LibsvmContender | None:
    """None where the library lacks the formulation."""
    if library == ONEDAL and case.estimator == "OneClassSVM":
        return None
    if library == LIBSVM:
        return LibsvmContender(case, X, y, rows)
    return KernelContender(library, case, X, y, rows)


@dataclass(frozen=True)
class LinearSolver:
    """`fit(tol, max_iter)` gives a model, and whether the iteration limit stopped this solver."""

    library: str
    dual: bool
    fit: Callable[[float, int], tuple[Any, bool]]

    @property
    def name(self) -> str:
        return f"{self.library} {'dual' if self.dual else 'primal'}"


def linear_solvers(library: str, case: Case, X: Matrix, y: np.ndarray) -> list[LinearSolver]:
    """Each of the library's solvers for the case."""
    if case.params.get("penalty") == "l1":
        duals = [False]
    else:
        duals = [False, True] if "squared" in case.params.get("loss", "") else [True]
    if library == SKLEARN:
        return [_sklearn_solver(case, X, y, dual) for dual in duals]
    api = importlib.import_module(MODULES[LIBLINEAR])
    problem = api.problem(y, sparse.csr_matrix(X), bias=1)
    return [_liblinear_solver(api, case, problem, dual) for dual in duals]


def _sklearn_solver(case: Case, X: Matrix, y: np.ndarray, dual: bool) -> LinearSolver:
    def fit(tol: float, max_iter: int) -> tuple[Any, bool]:
        model = estimator(SKLEARN, case, dual=dual, tol=tol, max_iter=max_iter, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X, y)
        return model, model.n_iter_ >= max_iter

    return LinearSolver(SKLEARN, dual, fit)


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

    return LinearSolver(LIBLINEAR, dual, fit)
