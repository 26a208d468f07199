"""The least C at which an L1 model has any weights."""

from typing import Any

import numpy as np

from widemargin._core import Control, thread_count
from widemargin._estimators.inputs import as_rows, read_classes
from widemargin._estimators.linear import LINEAR_PARAMETERS
from widemargin._estimators.parameters import Parameter, check_parameters, one_of
from widemargin._training.data import prepare_rows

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

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import LinearSVC, l1_min_c
    >>> X, y = load_iris(return_X_y=True)
    >>> least = l1_min_c(X, y)
    >>> print(LinearSVC(penalty="l1", C=2 * least).fit(X, y).coef_.any())
    True
    """
    check_parameters("l1_min_c", _PARAMETERS, locals())
    X = as_rows(X, None)
    labels = read_classes(y, X.shape[0])
    control = Control(thread_count(None))
    free = fit_intercept and not penalize_intercept
    data = prepare_rows(X, np.ones(X.shape[0]), control, centered=free)
    # At w = 0, a weight stays zero while C times the loss's slope along its feature is at most 1.
    slope, n_classes = 0.0, len(labels.classes)
    for positive in range(n_classes == 2, n_classes):
        residuals = np.where(labels.codes == positive, 1.0, -1.0)
        if free:
            residuals -= residuals.mean()
        elif fit_intercept:
            slope = max(slope, float(abs(residuals.sum()) * intercept_scaling))
        slope = max(slope, float(np.abs(data.matrix.combine_rows(residuals, control)).max()))
    if slope == 0:
        raise ValueError("Ill-posed l1_min_c: on these data, L1 gives zero weights at every C.")
    return 1 / (_SLOPES[loss] * slope)
