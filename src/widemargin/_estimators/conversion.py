"""Fitted models to and from their counterparts in `sklearn.svm`.

scikit-learn has no public way to make or read a whole fitted SVM, so this file, and no other, uses
its private names. `make ecosystem` tests it on each supported version.
"""

import copy
import inspect
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.svm import _classes as originals  # `patch_sklearn` leaves these alone
from sklearn.utils.validation import check_is_fitted

from widemargin._core import Array
from widemargin._estimators.inputs import as_public_sparse
from widemargin._model import Classifier, Kernel, KernelModel
from widemargin._model.rows import checked_csr, take_rows

SHARED_CLASSES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR")
_KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed", "callable")
# Fitted attributes that mean the same on both sides, and that the model does not determine.
_DESCRIPTIVE = ("n_features_in_", "feature_names_in_", "n_iter_")
_DESCRIPTIVE_FOR_KERNELS = ("class_weight_", "shape_fit_", "fit_status_")
_INT_MAX = 2**31 - 1
_CHECKED_ROWS = 32


def to_sklearn(estimator: Any) -> Any:
    cls, model = _counterpart(type(estimator)), estimator._fitted_model()
    given, known = estimator.get_params(deep=False), inspect.signature(cls).parameters
    parameters = {name: copy.deepcopy(given[name]) for name in known if name in given}
    if given.get("quantile") is not None:
        _refuse(estimator, "it fits no quantiles")
    if not hasattr(estimator, "classes_") and len(model.intercept) > 1:
        _refuse(estimator, "it fits one target")
    parameters.pop("probability", None)  # deprecated there, so a refit warns even of False
    if hasattr(estimator, "predict_proba"):
        if given.get("loss") == "logistic":
            _refuse(estimator, "it has no logistic loss")
        if "probability" not in known:
            _refuse(estimator, "it has no probabilities. Call set_params(probability=False) first")
        parameters["probability"] = True

    other = cls(**parameters)
    if hasattr(estimator, "classes_"):
        other.classes_ = np.array(estimator.classes_)
    if isinstance(model, KernelModel):
        _copy_attributes(estimator, other, _DESCRIPTIVE + _DESCRIPTIVE_FOR_KERNELS)
        _set_kernel_model(other, model, estimator)
        _check_decisions(other, model, estimator)
    else:
        _copy_attributes(estimator, other, (*_DESCRIPTIVE, "coef_", "intercept_"))
        other.max_iter = _INT_MAX if other.max_iter < 0 else other.max_iter
    return other


def from_sklearn(cls: Any, other: Any) -> Any:
    expected = _counterpart(cls)
    if not isinstance(other, expected):
        raise TypeError(
            f"{cls.__name__}.from_sklearn takes scikit-learn's {expected.__name__}, "
            f"not {type(other).__module__}.{type(other).__name__}."
        )
    check_is_fitted(other)
    given, known = other.get_params(deep=False), inspect.signature(cls).parameters
    estimator = cls(**{name: copy.deepcopy(given[name]) for name in known if name in given})
    if isinstance(other, (originals.LinearSVC, originals.LinearSVR)):
        _copy_attributes(other, estimator, (*_DESCRIPTIVE, "classes_", "coef_", "intercept_"))
        estimator.penalize_intercept = True  # so that a refit solves the same problem
        return estimator

    _copy_attributes(other, estimator, _DESCRIPTIVE + _DESCRIPTIVE_FOR_KERNELS)
    model: Any = _get_kernel_model(other)
    if hasattr(other, "classes_"):
        if len(other.classes_) != len(model.n_support):
            raise ValueError(
                f"This {expected.__name__} cannot be converted: a class had no weight in its fit, "
                "so its predictions are not numbered as its classes_ are."
            )
        estimator.probability = hasattr(other, "predict_proba")
        offsets = other._probB * (1 if len(other.classes_) == 2 else -1)
        sigmoids = np.array([-other._probA, offsets]) if len(offsets) else None
        model = Classifier(model, other.classes_.copy(), True, sigmoids=sigmoids)
    estimator._sparse = other._sparse
    estimator._publish_model(model)
    return estimator


def _counterpart(cls: type) -> Any:
    for base in cls.__mro__:
        if base.__module__ == "widemargin" and base.__name__ in SHARED_CLASSES:
            return getattr(originals, base.__name__)
    raise ValueError(
        f"{cls.__name__} has no counterpart in sklearn.svm. "
        f"These have: {', '.join(SHARED_CLASSES)}."
    )


def _refuse(estimator: Any, reason: str) -> NoReturn:
    name = _counterpart(type(estimator)).__name__
    raise ValueError(f"scikit-learn's {name} cannot hold this model: {reason}.")


def _copy_attributes(source: Any, target: Any, names: tuple[str, ...]) -> None:
    for name in names:
        if hasattr(source, name):  # a model from a LIBSVM or LIBLINEAR file lacks some
            setattr(target, name, copy.deepcopy(getattr(source, name)))


def _set_kernel_model(other: Any, model: KernelModel, estimator: Any) -> None:
    kernel, n_vectors = model.kernel, len(model.support)
    if kernel.name not in _KERNELS:
        _refuse(estimator, f"it has no {kernel.name} kernel")
    # Parameters may have been set since the fit, and scikit-learn would predict with them.
    other.kernel = kernel.function or kernel.name
    if kernel.name in ("poly", "sigmoid"):
        other.degree, other.coef0 = kernel.degree, kernel.coef0
    other._gamma, other._effective_probability = kernel.gamma, other.probability is True
    other._sparse = sparse.issparse(estimator.support_vectors_)
    vars(other).setdefault("fit_status_", 0)
    n_rows = int(model.support.max(initial=0)) + 1
    vars(other).setdefault("shape_fit_", (n_rows, getattr(other, "n_features_in_", 0)))
    other.support_ = model.support.astype(np.int32)
    other.support_vectors_ = _vectors_for_libsvm(estimator.support_vectors_, other._sparse)
    if kernel.function is not None:
        if n_vectors == 0:
            _refuse(estimator, "it needs training rows for a callable kernel, and none were kept")
        # It calls the kernel on all training rows, and reads only the support vectors' columns.
        places = np.zeros(other.shape_fit_[0], np.int64)
        places[model.support] = np.arange(n_vectors)
        other._BaseLibSVM__Xfit = copy.deepcopy(take_rows(model.vectors, places))

    # The private coefficients have LIBSVM's signs, which for two classes are the opposite.
    sign = -1.0 if len(model.n_support) == 2 else 1.0
    store = _with_stored_zeros if other._sparse else np.ascontiguousarray
    other.dual_coef_ = store(model.dual_coef.copy())
    other._dual_coef_ = store(sign * model.dual_coef)
    other.intercept_, other._intercept_ = model.intercept.copy(), sign * model.intercept
    other._n_support = np.resize(model.n_support, max(2, len(model.n_support))).astype(np.int32)
    other._probA = other._probB = np.empty(0)
    if hasattr(estimator, "classes_"):
        _set_classes(other, estimator._classifier(), estimator)
    elif hasattr(estimator, "offset_"):
        other.offset_ = np.array(estimator.offset_)
        # LIBSVM calls a decision value of exactly 0 an outlier, and we call it an inlier.
        other._intercept_ = np.nextafter(model.intercept, np.inf)


def _set_classes(other: Any, classifier: Classifier, estimator: Any) -> None:
    n_classes, order = len(classifier.classes), classifier.order
    vars(other).setdefault("class_weight_", np.ones(n_classes))
    if n_classes > 2 and order is not None and (np.diff(order) < 0).any() and not other.break_ties:
        _refuse(
            estimator,
            "it gives tied votes to the least label, and this model gives them to the first in "
            "its LIBSVM file. Call set_params(break_ties=True) first",
        )
    if other._effective_probability:
        if classifier.present is not None and not classifier.present.all():
            _refuse(estimator, "it cannot give a class of zero weight a probability of 0")
        other._probA, other._probB = estimator.probA_, estimator.probB_


def _vectors_for_libsvm(vectors: Any, keep_sparse: bool) -> Any:
    if not keep_sparse:
        dense = vectors.toarray() if sparse.issparse(vectors) else vectors
        return np.array(dense, np.float64, order="C")
    vectors = as_public_sparse(vectors.astype(np.float64)).sorted_indices()
    vectors.indices, vectors.indptr = (
        a.astype(np.int32) for a in (vectors.indices, vectors.indptr)
    )
    return vectors


def _with_stored_zeros(table: Array) -> Any:
    """LIBSVM reads a sparse model's coefficients as a full table, from the matrix's data."""
    matrix = as_public_sparse(np.ones(table.shape))
    matrix.data = table.ravel()
    return matrix


def _check_decisions(other: Any, model: KernelModel, estimator: Any) -> None:
    """Refuse a model that LIBSVM, which does not centre the rows, would evaluate badly."""
    if not model.kernel.reads_features or len(model.support) == 0:
        return
    step = -(-len(model.support) // _CHECKED_ROWS)
    expected = model.decide(model.vectors[::step].copy(), 1)
    unnamed = copy.copy(other)
    vars(unnamed).pop("feature_names_in_", None)
    found = unnamed._decision_function(other.support_vectors_[::step]).reshape(expected.shape)
    error = np.abs(found - expected).max()
    if not error <= 1e-4 * np.abs(expected).max() + 1e-12 * np.abs(model.intercept).max():
        _refuse(
            estimator,
            f"rounding there moves decision values by {error:.2g}, as the features are so far "
            "from the origin. Centre them, and fit again",
        )


def _get_kernel_model(other: Any) -> KernelModel:
    support, vectors = other.support_.astype(np.int64), other.support_vectors_.copy()
    if callable(other.kernel):
        kernel = Kernel("callable", function=other.kernel)
        rows = other._BaseLibSVM__Xfit
        vectors = take_rows(rows.tocsr() if sparse.issparse(rows) else rows, support)
    else:
        kernel = Kernel(other.kernel, float(other._gamma), float(other.coef0), int(other.degree))
        vectors = None if other.kernel == "precomputed" else vectors
    if sparse.issparse(vectors):
        vectors = checked_csr(sparse.csr_array(vectors), 1)
    coef = other.dual_coef_.toarray() if other._sparse else other.dual_coef_.copy()
    counts = other.n_support_ if hasattr(other, "classes_") else [len(support)]
    intercept = other.intercept_.copy()
    if isinstance(other, originals.OneClassSVM):
        intercept = np.nextafter(other._intercept_, -np.inf)  # as in _set_kernel_model
    return KernelModel(kernel, vectors, support, np.array(counts, np.int64), coef, intercept)
