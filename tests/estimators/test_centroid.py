"""NearestCentroid predicts the nearest weighted mean."""

import numpy as np
import pytest
from datasets import STORAGE, sample, some_weights
from helpers import each_storage
from numpy.testing import assert_allclose, assert_array_equal
from oracle import dense
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.pipeline import make_pipeline

from widemargin import EigenFeatures, NearestCentroid


@each_storage(STORAGE)
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("n_rows", [80, 1200])
def test_it_is_the_linear_model_of_the_means(n_rows, n_classes, store):
    X, y = sample(NearestCentroid(), n_rows, n_classes=n_classes, density=0.6)
    X, weights = store(X), some_weights(n_rows)
    model, rows = NearestCentroid().fit(X, y, weights), dense(X).astype(float)
    means = np.array([np.average(rows[y == own], 0, weights[y == own]) for own in range(n_classes)])
    coef, intercept = 2 * means, -np.square(means).sum(axis=1)
    if n_classes == 2:
        coef, intercept = coef[1:] - coef[:1], intercept[1:] - intercept[:1]
    assert_allclose(model.centroids_, means, atol=1e-12)
    assert_allclose(model.coef_, coef, atol=1e-12)
    assert_allclose(model.intercept_, intercept, atol=1e-12)
    assert_array_equal(model.predict(X), cdist(rows, means).argmin(axis=1))


def test_predictions_follow_assigned_coefficients():
    X, y = sample(NearestCentroid())
    model = NearestCentroid().fit(X, y)
    model.coef_, model.intercept_ = np.eye(1, 4), 0.0
    assert_array_equal(model.predict(X), X[:, 0] > 0)


def test_eigenfeatures_let_it_separate_circles():
    X, y = make_circles(400, noise=0.05, factor=0.4, random_state=0)
    assert NearestCentroid().fit(X, y).score(X, y) < 0.6
    assert make_pipeline(EigenFeatures(), NearestCentroid()).fit(X, y).score(X, y) == 1
