"""What every estimator shares: the frame of a fit, its certificate, and pickling."""

import math
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from widemargin._core import Array, Control, Outcome, thread_count
from widemargin._estimators.inputs import read_rows
from widemargin._estimators.parameters import SHARED, Parameter, check_parameters
from widemargin._model import DecisionFunction
from widemargin._training.certificate import shortfall, work_totals
from widemargin._training.progress import show_progress

# Raise this when the pickled state changes, and teach __setstate__ to read the older ones.
PICKLE_VERSION = 1

Stage = Callable[[Control], list[Warning]]


class Versioned(BaseEstimator):
    """Its pickles carry a version."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_pickle_version": PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_pickle_version")
        if version > PICKLE_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was pickled by a newer widemargin, in version "
                f"{version} of the format. This one reads up to {PICKLE_VERSION}: upgrade it."
            )
        super().__setstate__(state)


class Estimator(Versioned, metaclass=ABCMeta):
    _parameters: ClassVar[dict[str, Parameter]] = SHARED
    _attributes: ClassVar[dict[str, str]] = {
        "objective_": "The primal objective of each binary problem.",
        "duality_gap_": "(primal - dual) / abs(primal) of each; NaN for an indefinite kernel.",
        "converged_": "Whether each met ``tol``.",
        "n_features_in_, feature_names_in_": "The number of features, and their names if any.",
    }

    verbose: int
    n_jobs: int | None
    max_time: float | None
    warm_start: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            C-ordered float32 or float64 arrays and CSR matrices are read in place.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 counts a row twice, and a weight of 0 leaves it out.
        """
        self._check_parameters()
        control = Control(thread_count(self.n_jobs), self.max_time or math.inf)
        before = self.__dict__.copy()
        self._forget("_order", "_origin")  # what a model file said of the model that is replaced
        try:
            if self.verbose:
                with show_progress(type(self).__name__) as control.progress:
                    concerns = self._fit(X, y, sample_weight, control)
                    if self.converged_.all():
                        control.progress(1.0)
            else:
                concerns = self._fit(X, y, sample_weight, control)
        except BaseException:
            self.__dict__ = before
            raise
        for concern in concerns:
            warnings.warn(concern, stacklevel=2)
        return self

    @abstractmethod
    def _fit(self, X: Any, y: Any, sample_weight: Any, control: Control) -> list[Warning]:
        """Set the fitted attributes, and return what the user should be warned of."""

    @abstractmethod
    def _fitted_model(self) -> DecisionFunction:
        """Raises NotFittedError if there is none."""

    def _read(self, X: Any) -> Any:
        """X as the fitted model takes it."""
        return read_rows(self, X, reset=False)

    def _stage(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Stage:
        """Do the part of `_fit` that C has no say in. What it returns does the rest, for any C."""
        return partial(self._fit, X, y, sample_weight)

    def _check_parameters(self) -> None:
        check_parameters(type(self).__name__, self._parameters, self.__dict__)

    def _keep_certificate(self, records: Array, hard_margin: bool = False) -> list[Warning]:
        self.objective_ = records["objective"].copy()
        self.duality_gap_ = records["gap"].copy()
        self.converged_ = records["outcome"] == Outcome.CONVERGED
        self._dual_objective = records["bound"].copy()
        self._work = {
            name: int(n) for name, n in work_totals(records).items() if "_seconds" not in name
        }
        problem = shortfall(records, hard_margin)
        return [ConvergenceWarning(f"{type(self).__name__} {problem}")] if problem else []

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def _not_fitted(self) -> NotFittedError:
        return NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet. Call 'fit' before using it."
        )
