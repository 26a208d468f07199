"""scikit-learn's own conformance suite."""

import pytest
from helpers import ESTIMATORS, variant
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import SVC, LinearSVC, LinearSVR, NuSVC

VARIANTS = [
    SVC(kernel="precomputed"),
    SVC(kernel="linear"),
    LinearSVC(loss="hinge"),
    LinearSVC(loss="logistic"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(loss="squared_epsilon_insensitive"),
]


# Checks provoke warnings of all sorts on purpose, but a fit that does not converge is still ours.
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS + VARIANTS)
def test_estimator_check(estimator, check):
    name = check.func.__name__
    if name.startswith("check_sample_weight_equivalence"):
        estimator = variant(estimator, tol=1e-12, nu=0.3)
    if isinstance(estimator, NuSVC) and name == "check_class_weight_classifiers":
        # A class weight of 1000 against 0.0001 leaves no feasible nu.
        with pytest.raises(ValueError, match="infeasible"):
            check(estimator)
    else:
        check(estimator)
