"""The scikit-learn classes: parameters, validation and fitted attributes."""

from widemargin._estimators.l1_bound import l1_min_c
from widemargin._estimators.linear_svc import LinearSVC
from widemargin._estimators.linear_svr import LinearSVR
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.svc import SVC, NuSVC
from widemargin._estimators.svr import SVR, NuSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM", "l1_min_c"]
