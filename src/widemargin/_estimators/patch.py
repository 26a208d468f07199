"""Our estimators under scikit-learn's names, for programs whose imports cannot be changed."""

from typing import Any

import sklearn.svm

import widemargin
from widemargin._estimators.conversion import SHARED_CLASSES

_replaced: dict[str, Any] = {}


def patch_sklearn() -> None:
    """Put widemargin's estimators and ``l1_min_c`` in ``sklearn.svm``, in this process.

    A module that has already run ``from sklearn.svm import SVC`` keeps scikit-learn's class, so
    call this before importing it. A second call changes nothing.

    Examples
    --------
    >>> import widemargin
    >>> widemargin.patch_sklearn()
    >>> from sklearn.svm import SVC
    >>> SVC is widemargin.SVC
    True
    >>> widemargin.unpatch_sklearn()
    """
    for name in (*SHARED_CLASSES, "l1_min_c"):
        _replaced.setdefault(name, getattr(sklearn.svm, name))
        setattr(sklearn.svm, name, getattr(widemargin, name))


def unpatch_sklearn() -> None:
    """Undo ``patch_sklearn``. Names that were imported meanwhile stay widemargin's.

    Examples
    --------
    >>> import sklearn.svm
    >>> import widemargin
    >>> widemargin.patch_sklearn()
    >>> widemargin.unpatch_sklearn()
    >>> sklearn.svm.SVC is widemargin.SVC
    False
    """
    while _replaced:
        setattr(sklearn.svm, *_replaced.popitem())
