"""Each class against the rest: for linear models, here or on a cluster, and logistic regression."""

from typing import Any

import numpy as np

from widemargin._core import Array
from widemargin._training.classes import Classes


class OneVsRest:
    """The model has an output for each class, or just one for two classes.

    With more than two, a class's factor applies only where it is the positive class, as in
    LIBLINEAR.
    """

    def __init__(self, classes: Classes) -> None:
        self._factors, self._binary = classes.factors, len(classes.factors) == 2
        self.present = np.ones(1, bool) if self._binary else classes.present  # for each output
        # The outputs that have a problem to solve.
        self.outputs = (self.present & (not classes.lone)).nonzero()[0]

    def sides(self, output: Any, C: float) -> tuple[Any, tuple[Any, Any]]:
        """An output's positive class, and (C of the other rows, C of that class's rows).

        `output` may be an array of outputs.
        """
        positive, rest = output + self._binary, self._factors[0] if self._binary else 1.0
        return positive, (C * rest, C * self._factors[positive])

    def logistic_sigmoids(self) -> Array:
        """Slope 1 and offset 0, for the logistic loss, whose decision values are log-odds."""
        return np.outer([1.0, 0.0], np.ones(len(self.present)))


def score_absent_classes(coef: Array, intercept: Array, present: Array) -> None:
    """In place, make sure that a class without weight never wins.

    It scores 1 below the others' mean. If one class has all the weight, the model is a constant.
    """
    if np.count_nonzero(present) == 1:
        coef[:], intercept[:] = 0.0, np.where(present, 1.0, -1.0)[-len(intercept) :]
    elif not present.all():
        coef[~present] = coef[present].mean(axis=0)
        intercept[~present] = intercept[present].mean() - 1
