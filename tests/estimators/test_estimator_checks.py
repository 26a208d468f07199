"""scikit-learn's own conformance suite."""

import pytest
from helpers import ESTIMATORS, variant
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import (
    SVC,
    SVR,
    EigenFeatures,
    KernelLogisticRegression,
    LinearSVC,
    LinearSVR,
    NearestCentroid,
    NuSVC,
    NystroemSVC,
    NystroemSVR,
    PathSearchCV,
)

VARIANTS = [
    SVC(kernel="precomputed"),
    SVC(kernel="linear"),
    SVC(kernel="tanimoto"),
    SVR(kernel="laplacian"),
    LinearSVC(loss="hinge"),
    LinearSVC(loss="logistic"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(loss="squared_epsilon_insensitive"),
    LinearSVR(quantile=0.4),
    SVR(quantile=0.6),
]
FURTHER = [
    EigenFeatures(),
    KernelLogisticRegression(),
    NearestCentroid(),
    NystroemSVC(),
    NystroemSVR(),
    PathSearchCV(SVC(gamma=0.5), {"C": [1, 4]}, cv=2, n_jobs=1),
    PathSearchCV(SVR(), {"C": [1, 4]}, cv=2, n_jobs=1),
]


# Checks provoke warnings of all sorts on purpose, but a fit that does not converge is still ours.
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS + VARIANTS + FURTHER)
def test_estimator_check(estimator, check):
    name = check.func.__name__
    if name.startswith("check_sample_weight_equivalence"):
        estimator = variant(estimator, tol=1e-12, nu=0.3)
    if isinstance(estimator, NuSVC) and name == "check_class_weight_classifiers":
        # A class weight of 1000 against 0.0001 leaves no feasible nu.
        with pytest.raises(ValueError, match="infeasible"):
            check(estimator)
    elif "tanimoto" in repr(estimator) and name == "check_class_weight_classifiers":
        with pytest.raises(ValueError, match="Negative"):  # this check ignores `positive_only`
            check(estimator)
    else:
        check(estimator)
