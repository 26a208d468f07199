"""Support vector machines on a C core: a drop-in for ``sklearn.svm``."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from widemargin._core import show_config
    from widemargin._estimators import (
        SVC,
        SVR,
        EigenFeatures,
        KernelLogisticRegression,
        LinearSVC,
        LinearSVR,
        NearestCentroid,
        NuSVC,
        NuSVR,
        NystroemSVC,
        NystroemSVR,
        OneClassSVM,
        SequenceSVC,
        SequenceSVR,
        l1_min_c,
        patch_sklearn,
        unpatch_sklearn,
    )
    from widemargin._search import PathSearchCV

__version__ = "0.2.0"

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
    "PathSearchCV",
    "SequenceSVC",
    "SequenceSVR",
    "l1_min_c",
    "patch_sklearn",
    "show_config",
    "unpatch_sklearn",
]


def __getattr__(name: str) -> object:
    # Importing scikit-learn takes a second, which a program that only predicts need not pay.
    if name not in __all__:
        raise AttributeError(f"module 'widemargin' has no attribute {name!r}")
    home = {"show_config": "_core", "PathSearchCV": "_search"}.get(name, "_estimators")
    globals()[name] = value = getattr(_import_module(f"widemargin.{home}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__all__", "__version__"]  # Sphinx heeds __all__ only if it is listed
