"""scikit-learn's own checks, for the estimators that it has no twin of."""

import pytest
from helpers import variant
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import (
    SVC,
    SVR,
    EigenFeatures,
    KernelLogisticRegression,
    NearestCentroid,
    NystroemSVC,
    NystroemSVR,
    PathSearchCV,
)

MODELS = [
    EigenFeatures(),
    KernelLogisticRegression(),
    NearestCentroid(),
    NystroemSVC(),
    NystroemSVR(),
    PathSearchCV(SVC(gamma=0.5), {"C": [1, 4]}, cv=2, n_jobs=1),
    PathSearchCV(SVR(), {"C": [1, 4]}, cv=2, n_jobs=1),
]


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(MODELS)
def test_estimator_check(estimator, check):
    if check.func.__name__.startswith("check_sample_weight_equivalence"):
        estimator = variant(estimator, tol=1e-12)
    check(estimator)
