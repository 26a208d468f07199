"""These estimators take what SVC takes, and refuse what it refuses in the same words."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from datasets import DENSE_AND_CSR, column, csr, sample
from helpers import each_model, each_storage, variant
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel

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

KERNEL_CLASSIFIERS = [NystroemSVC(n_components=20, tol=1e-10), KernelLogisticRegression()]
CLASSIFIERS = [*KERNEL_CLASSIFIERS, NearestCentroid()]
KERNEL_MODELS = [
    *KERNEL_CLASSIFIERS,
    NystroemSVR(n_components=20, tol=1e-10),
    EigenFeatures(n_components=20),
]
SEARCH = PathSearchCV(SVC(gamma=0.3), {"C": [1, 2]}, cv=2)
MODELS = [*KERNEL_MODELS, NearestCentroid()]


def answers(model, X):
    names = ("transform", "decision_function", "predict")
    return next(getattr(model, name) for name in names if hasattr(model, name))(X)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "integers": lambda X: X.astype(int),
    "csr": lambda X: csr(X, np.int64),
    "coo": sparse.coo_matrix,
    "pandas": lambda X: pd.DataFrame(X, columns=list("abcd")),
    "polars": lambda X: pl.DataFrame(X, schema=list("abcd")),
}


@each_storage(FORMS)
@each_model([*MODELS, SEARCH])
def test_any_form_of_rows(model, store):
    X, y = sample(model)
    X, y = X.round(), y if is_regressor(model) else (y > 0).astype(int)
    expected = answers(variant(model).fit(X, y), X)
    assert_allclose(answers(variant(model).fit(store(X), y), store(X)), expected, atol=1e-4)


@each_model(KERNEL_MODELS)
def test_built_in_precomputed_and_callable_kernels_agree(model):
    X, y = sample(model)
    K, words = rbf_kernel(X, gamma=0.3), [str(row) for row in range(80)]

    def look_up(A, B):
        return K[np.ix_(list(map(int, A)), list(map(int, B)))]

    expected = answers(variant(model, gamma=0.3).fit(X[:60], y[:60]), X)
    given = variant(model, kernel="precomputed").fit(K[:60, :60], y[:60])
    assert_allclose(answers(given, K[:, :60]), expected, atol=1e-4)
    called = variant(model, kernel=look_up).fit(words[:60], y[:60])
    assert_allclose(answers(called, words), expected, atol=1e-4)


@each_storage(DENSE_AND_CSR)
@pytest.mark.parametrize("n_rows", [80, 1100])
@each_model([*MODELS, NystroemSVC(kernel="linear", tol=1e-10)])
def test_an_offset_changes_nothing(model, n_rows, store):
    X, y = sample(model, n_rows, n_classes=3)
    far, model = store(X + 1e8), variant(model, gamma=0.3)
    near, moved = variant(model).fit(X, y), variant(model).fit(far, y)
    if isinstance(model, NearestCentroid):
        assert_array_equal(moved.predict(far), near.predict(X))
    else:
        assert_allclose(answers(moved, far), answers(near, X), atol=0.05)


@each_model(CLASSIFIERS)
def test_a_class_without_weight_is_never_predicted(model):
    X, y = column(0, 1, 10, 11, 20, 21), [0, 0, 1, 1, 2, 2]
    model = variant(model).fit(X, y, [0, 0, 1, 1, 1, 1])
    assert model.predict(X).tolist() == [1, 1, 1, 1, 2, 2]
    if hasattr(model, "predict_proba"):
        assert not model.predict_proba(X)[:, 0].any()


def spoiled(value):
    def spoil(X, y):
        X[5, 1] = value
        return X, y

    return spoil


def corrupt(X, y):
    X = csr(X)
    X.indices[3] = 99
    return X, y


BAD_ROWS = {
    "nan": spoiled(np.nan),
    "infinity": spoiled(np.inf),
    "huge": spoiled(1e200),
    "corrupt": corrupt,
    "empty": lambda X, y: (X[:0], y[:0]),
    "flat": lambda X, y: (X[:, 0], y),
}
BAD_TARGETS = {
    "short": lambda X, y: (X, y[1:]),
    "missing": lambda X, y: (X, None),
    "nan-target": lambda X, y: (X, np.where(np.arange(80) == 3, np.nan, y)),
    "negative-weight": lambda X, y: (X, y, -np.ones(80)),
    "no-weight": lambda X, y: (X, y, np.zeros(80)),
}
BAD_LABELS = {
    "one-class": lambda X, y: (X, 0 * y),
    "continuous": lambda X, y: (X, X[:, 0]),
}


def complaint(model, spoil):
    """The message of a failed fit, which must leave the model unfitted."""
    X, y, *weights = spoil(*sample(model))
    model = variant(model)
    with pytest.raises(ValueError) as caught:
        model.fit(X, y, **dict(zip(["sample_weight"], weights, strict=False)))
    with pytest.raises(NotFittedError):
        answers(model, [[0.0] * 4])
    return str(caught.value).splitlines()[0].partition(" required by")[0]


@each_model([*MODELS, SEARCH])
def test_bad_data_raise_what_the_exact_models_raise(model):
    faults, twin = BAD_ROWS, SVR() if is_regressor(model) else SVC()
    if not isinstance(model, EigenFeatures):
        faults = faults | BAD_TARGETS | ({} if is_regressor(model) else BAD_LABELS)
    for name, spoil in faults.items():
        assert complaint(model, spoil) == complaint(twin, spoil), name


@each_model(MODELS)
def test_bad_rows_to_predict(model):
    X, y = sample(model)
    model = variant(model).fit(X, y)
    with pytest.raises(ValueError, match="3 features"):
        answers(model, X[:, :3])
    with pytest.raises(ValueError, match="NaN in row 5"):
        answers(model, spoiled(np.nan)(X, y)[0])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (EigenFeatures(n_components=0), "'n_components' parameter of EigenFeatures"),
        (NystroemSVR(n_landmarks=2.5), "'n_landmarks' parameter of NystroemSVR"),
        (NystroemSVC(loss="huber"), "'loss' parameter of NystroemSVC"),
        (NystroemSVC(penalty="l1"), "Unsupported set of arguments"),
        (KernelLogisticRegression(C=np.inf), "'C' parameter of KernelLogisticRegression"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*sample(model))


@each_model(MODELS)
def test_pickles_name_no_private_class(model):
    X, y = sample(model)
    model = variant(model, warm_start=True).fit(X, y)
    stored = pickle.dumps(model)
    assert b"widemargin._" not in stored
    assert_array_equal(answers(pickle.loads(stored), X), answers(model, X))
