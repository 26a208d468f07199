"""The scikit-learn classes: parameters, validation and fitted attributes."""

from widemargin._estimators.centroid import NearestCentroid
from widemargin._estimators.eigen_features import EigenFeatures
from widemargin._estimators.kernel_logistic import KernelLogisticRegression
from widemargin._estimators.l1_bound import l1_min_c
from widemargin._estimators.linear_svc import LinearSVC
from widemargin._estimators.linear_svr import LinearSVR
from widemargin._estimators.nystroem import NystroemSVC, NystroemSVR
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.patch import patch_sklearn, unpatch_sklearn
from widemargin._estimators.sequence import SequenceSVC, SequenceSVR
from widemargin._estimators.svc import SVC, NuSVC
from widemargin._estimators.svr import SVR, NuSVR

__all__ = [
    "SVC",
    "SVR",
    "EigenFeatures",
    "KernelLogisticRegression",
    "LinearSVC",
    "LinearSVR",
    "NearestCentroid",
    "NuSVC",
    "NuSVR",
    "NystroemSVC",
    "NystroemSVR",
    "OneClassSVM",
    "SequenceSVC",
    "SequenceSVR",
    "l1_min_c",
    "patch_sklearn",
    "unpatch_sklearn",
]
