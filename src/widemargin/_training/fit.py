"""The result of training."""

from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from widemargin._core import Array, Rows
from widemargin._model import Classifier, DecisionFunction, LinearModel
from widemargin._training.certificate import FitWarning

Function = TypeVar("Function", bound=DecisionFunction, covariant=True)


@dataclass(frozen=True, eq=False)
class Fit(Generic[Function]):
    """What every training function returns, and an estimator shows as its fitted attributes."""

    model: Classifier | Function
    records: Array  # a RECORD for each problem; none if no solver ran
    warnings: tuple[FitWarning, ...] = ()

    # What only some kinds of model have.
    class_weights: Array | None = None  # the factor of each class
    duals: Rows | None = None  # linear solver: sparse signed alphas, a row for each output
    eigenvalues: Array | None = None  # Nystroem: of the landmarks' Gram matrix
    linear: LinearModel | None = None  # Nystroem: the same model, over the eigenfunctions
    centroids: Array | None = None  # the mean of each class
    rounds: int = 0  # of requests to a cluster

    @property
    def function(self) -> Function:
        """The decision function, without the classes."""
        model = self.model
        return cast(Function, model.function if isinstance(model, Classifier) else model)
