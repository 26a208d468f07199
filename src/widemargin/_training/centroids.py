"""The nearest class mean, as a linear model.

norm(x - c)^2 is least for the centroid c with the largest 2 c.x - norm(c)^2.
"""

import numpy as np

from widemargin._core import Control, Rows
from widemargin._model import LinearModel
from widemargin._training.certificate import NO_RECORDS
from widemargin._training.classes import Classes
from widemargin._training.data import prepare_rows
from widemargin._training.fit import Fit
from widemargin._training.one_vs_rest import score_absent_classes

# Scores lose their digits if the centre's squared norm is over this many times the rows' variance.
_FAR = 1e8


def fit_centroids(X: Rows, classes: Classes, control: Control) -> Fit[LinearModel]:
    """A class without weight has a centroid of NaN."""
    labels, weights = classes.labels, classes.weights
    data = prepare_rows(X, weights, control, centered=True)
    totals = labels.totals(weights)
    center = 0.0 if data.center is None else data.center
    means = np.full((len(totals), X.shape[1]), np.nan)
    for own in np.flatnonzero(totals):
        fractions = np.where(labels.codes == own, weights, 0.0) / totals[own]
        means[own] = data.matrix.combine_rows(fractions, control)

    # The means are measured from the centre, so that data far from the origin do not cancel. With
    # more than two classes that adds a common term to the scores, so it is kept only if needed.
    if len(totals) > 2 and np.square(center).sum() <= _FAR * data.norms.mean():
        means, center = means + center, 0.0
    coef, intercept = 2 * means, -np.einsum("ij,ij->i", means, means)
    if len(totals) == 2:
        coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
    model = LinearModel(coef, intercept - (coef * center).sum(axis=1))
    score_absent_classes(model.coef, model.intercept, classes.present)
    return classes.classifier(Fit(model, NO_RECORDS, centroids=means + center), False, None)
