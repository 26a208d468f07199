"""What every estimator shares.

An estimator validates its input, calls a training function (`_train`), and shows the `Fit` that
this returns as its fitted attributes (`_publish`).
"""

import math
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags

from widemargin._core import Array, Control, Outcome, thread_count
from widemargin._estimators.conversion import from_sklearn, to_sklearn
from widemargin._estimators.inputs import read_rows, read_targets, read_weights
from widemargin._estimators.parameters import SHARED, Parameter, check_parameters
from widemargin._model import Classifier, DecisionFunction
from widemargin._model.rows import count_rows
from widemargin._training.certificate import FitWarning, work_totals
from widemargin._training.fit import Fit
from widemargin._training.progress import show_progress

# Raise this when the pickled state changes, and teach __setstate__ to read the older ones.
PICKLE_VERSION = 2

FEATURE_ATTRIBUTES = {
    "n_features_in_, feature_names_in_": "The number of features, and their names if any."
}

Trainer = Callable[[Control], Fit[Any]]


class Versioned(BaseEstimator):
    """An estimator whose pickles carry the version of their format."""

    def __getstate__(self) -> dict[str, Any]:
        # Without the phase timers equal fits have equal pickles, which joblib's cache relies on.
        state = {key: value for key, value in super().__getstate__().items() if key != "_seconds"}
        return state | {"_pickle_version": PICKLE_VERSION}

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
    } | FEATURE_ATTRIBUTES

    verbose: int
    n_jobs: int | None
    max_time: float | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            C-ordered float32 or float64 arrays and CSR matrices are read in place.
        y : array-like of shape (n_samples,)
            ``SVR`` and ``LinearSVR`` also take shape (n_samples, n_targets).
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 counts a row twice, and a weight of 0 leaves it out.
        """
        self._check_parameters()
        before = self.__dict__.copy()
        self._forget("_origin")  # what a model file said about the model that this fit replaces
        try:
            with show_progress(type(self).__name__) if self.verbose else nullcontext() as show:
                fit = self._train(X, y, sample_weight, self._control(show))
                if show and not fit.records["outcome"].any():
                    show(1.0)
            self._publish(fit)
        except BaseException:
            self.__dict__ = before
            raise
        for warning in fit.warnings:
            warnings.warn(self._as_warning(warning), stacklevel=2)
        return self

    def as_sklearn(self) -> Any:
        """A copy of this fitted model as the class of the same name in ``sklearn.svm``.

        It is for tools that accept only scikit-learn's classes. It makes the same predictions, and
        has no certificate. A model that scikit-learn cannot hold raises ValueError with the reason.

        Examples
        --------
        >>> from widemargin import SVC
        >>> SVC(C=10).fit([[0], [1]], ["no", "yes"]).as_sklearn().predict([[0.9]]).tolist()
        ['yes']
        """
        return to_sklearn(self)

    @classmethod
    def from_sklearn(cls, model: Any) -> Self:
        """A copy of a fitted model of the class of the same name in ``sklearn.svm``.

        Nothing is fitted again, so it makes the same predictions, and has no certificate.

        Examples
        --------
        >>> import sklearn.svm
        >>> from widemargin import SVC
        >>> theirs = sklearn.svm.SVC().fit([[0], [1]], ["no", "yes"])
        >>> SVC.from_sklearn(theirs).predict([[0.9]]).tolist()
        ['yes']
        """
        return from_sklearn(cls, model)

    @abstractmethod
    def _train(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Fit[Any]:
        """Check the data and train. The only attributes that it sets are those that describe X."""

    @abstractmethod
    def _publish_function(self, model: Any) -> None:
        """Set the attributes that show the decision function, and that `_fitted_model` reads."""

    @abstractmethod
    def _fitted_model(self) -> DecisionFunction:
        """Raises NotFittedError if there is none."""

    def _read(self, X: Any) -> Any:
        """X as the fitted model takes it."""
        return read_rows(self, X, reset=False)

    def _read_training(self, X: Any) -> Any:
        """X as training takes it. This records the number and the names of its features."""
        return read_rows(self, X, reset=True)

    def _read_y(self, y: Any, n_rows: int) -> Any:
        return np.zeros(n_rows)  # for models that take no y

    def _read_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Array]:
        X = self._read_training(X)
        n_rows = count_rows(X)
        return X, self._read_y(y, n_rows), read_weights(sample_weight, n_rows)

    def _trainer(self, X: Any, y: Any, sample_weight: Any, control: Control) -> Trainer:
        """Do the part of `_train` that does not depend on C, and return a function for the rest.

        A search calls that function once for each C.
        """
        return partial(self._train, X, y, sample_weight)

    def _control(self, progress: Callable[[float], None] | None) -> Control:
        """Starts the clock of `max_time`."""
        return Control(thread_count(self.n_jobs), self.max_time or math.inf, progress)

    def _check_parameters(self) -> None:
        check_parameters(type(self).__name__, self._parameters, self.__dict__)

    def _publish(self, fit: Fit[Any]) -> None:
        self._publish_model(fit.model)
        if len(records := fit.records):
            self.objective_ = records["objective"].copy()
            self.duality_gap_ = records["gap"].copy()
            self.converged_ = records["outcome"] == Outcome.CONVERGED
            self._dual_objective = records["bound"].copy()
            # For tests and benchmarks: the solvers' counters, and the seconds of their phases.
            self._work, self._seconds = work_totals(records)
            self._work["rounds"] += fit.rounds

    def _publish_model(self, model: Classifier | DecisionFunction) -> None:
        """Show a model without a solver's reports, which is all that a model file may hold."""
        if isinstance(model, Classifier):
            self.classes_, self._present = model.classes, model.present
            self._sigmoids, self._order, model = model.sigmoids, model.order, model.function
        self._publish_function(model)

    def _as_warning(self, warning: FitWarning) -> Warning:
        if warning.kind.startswith("convergence"):
            return ConvergenceWarning(f"{type(self).__name__} {warning.text}")
        return UserWarning(warning.text)

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        tags.input_tags.positive_only = getattr(self, "kernel", None) == "tanimoto"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _not_fitted(self) -> NotFittedError:
        return NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet. Call 'fit' before using it."
        )


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> Array:
        """The fitted function's value at each row."""
        return self._fitted_model().decide(self._read(X), self.n_jobs)[:, 0]

    def _quantiles(self) -> Array:
        """The quantile of y that each output is to predict, or one for all outputs."""
        return np.array([0.5])

    def _read_y(self, y: Any, n_rows: int) -> Array:
        return read_targets(y, n_rows)
