"""Where the path of an L1 model begins."""

from typing import Any

import numpy as np

from widemargin._core import Control, thread_count
from widemargin._estimators.inputs import as_rows, read_labels
from widemargin._estimators.linear import LINEAR_PARAMETERS
from widemargin._estimators.parameters import Parameter, check_parameters, one_of
from widemargin._training.data import prepare_rows
from widemargin._training.linear.classification import steepest_slope

# How fast each loss falls at a margin of zero.
_SLOPES = {"squared_hinge": 2.0, "log": 0.5, "logistic": 0.5}
_PARAMETERS = LINEAR_PARAMETERS | {"loss": Parameter(one_of(*_SLOPES), "")}


def l1_min_c(
    X: Any,
    y: Any,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
    penalize_intercept: bool = False,
) -> float:
    """The largest C at which ``LinearSVC(penalty="l1")`` penalises all of its weights to zero.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    loss : "squared_hinge", "logistic" or "log", default="squared_hinge"
        "log" is scikit-learn's name for "logistic".
    fit_intercept, intercept_scaling, penalize_intercept
        As they will be given to ``LinearSVC``. An intercept that is not penalised starts from the
        best constant model.
    """
    check_parameters("l1_min_c", _PARAMETERS, locals())
    X = as_rows(X, None)
    labels = read_labels(y, X.shape[0])
    control = Control(thread_count(None))
    free = fit_intercept and not penalize_intercept
    data = prepare_rows(X, np.ones(X.shape[0]), control, centered=free)
    bias = intercept_scaling if fit_intercept else 0.0
    slope = steepest_slope(data, labels, None if free else bias, control)
    if slope == 0:
        raise ValueError("Ill-posed l1_min_c: on these data, L1 gives zero weights at every C.")
    return 1 / (_SLOPES[loss] * slope)
