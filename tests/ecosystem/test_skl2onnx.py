"""`import widemargin.onnx`, against onnxruntime."""

import doctest

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from runtime import run
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from specimens import rows, words

import widemargin.dask
import widemargin.onnx
from widemargin import (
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
    PathSearchCV,
)

X, SIGNAL, Y = rows()
NEW = 2 * rows(100, seed=1)[0]


def fit(model, X=X, y=Y):
    return clone(model).fit(X, y if is_classifier(model) else SIGNAL)


def convert(model, X, **options):
    return to_onnx(model, X[:1] if X is not None else None, **options).SerializeToString()


def assert_matches(content, model, X, tolerance):
    first, *rest = run(content, X).values()
    if not rest:
        return assert_allclose(first[:, 0], model.predict(X), atol=tolerance)
    assert_array_equal(first.ravel(), model.predict(X))
    [found] = rest
    if isinstance(found, list):  # skl2onnx's default: a dictionary for each row
        found = np.array([[row[label] for label in model.classes_] for row in found])
    expected = (getattr(model, "predict_proba", None) or model.decision_function)(X)
    assert_allclose(found[:, -1] if expected.ndim == 1 else found, expected, atol=tolerance)


MODELS = [SVC(), SVC(probability=True, kernel="poly"), NuSVC(nu=0.3), SVR(), NuSVR(), OneClassSVM()]
MODELS += [LinearSVC(), LinearSVC(loss="logistic"), LinearSVR(), NearestCentroid()]
MODELS += [KernelLogisticRegression(), NystroemSVC(n_components=9), NystroemSVR(n_components=9)]
MODELS += [widemargin.dask.LinearSVC(), make_pipeline(EigenFeatures(n_components=9), SVC())]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: "".join(repr(model).split()))
@pytest.mark.parametrize(("dtype", "y"), [(np.float32, words(Y)), (np.float64, Y > 3)], ids="ab")
def test_every_estimator_ends_a_pipeline(model, dtype, y):
    model = fit(make_pipeline(StandardScaler(), PCA(3), model), y=y)
    options = {"zipmap": False} if is_classifier(model) and dtype is np.float64 else None
    content = convert(model, X.astype(dtype), options=options)
    assert_matches(content, model, NEW, 1e-4 if dtype is np.float32 else 1e-9)


@pytest.mark.parametrize(
    ("name", "parameters", "options"),
    [
        ("SVC", {"probability": False}, None),
        ("SVC", {}, {"zipmap": False, "output_class_labels": True}),
        ("SVC", {"probability": True}, None),
        ("SVC", {"probability": True}, {"zipmap": False}),
        ("SVC", {"probability": True}, {"zipmap": "columns"}),
        ("LinearSVC", {}, None),
        ("LinearSVC", {}, {"nocl": True}),
        ("SVR", {}, None),
        ("OneClassSVM", {}, None),
    ],
)
@pytest.mark.parametrize("y", [1 * (Y > 3), words(Y)], ids=["two", "three"])
@pytest.mark.filterwarnings("ignore:.*prob.* was deprecated:FutureWarning")
def test_the_outputs_are_those_of_scikit_learns_class(name, parameters, options, y):
    def layout(module):
        model = fit(getattr(module, name)(**parameters), y=y)
        found = run(convert(model, X.astype(np.float32), options=options), NEW)
        if name == "SVC" and len(model.classes_) == 2 and not hasattr(model, "predict_proba"):
            found["probabilities"] = found["probabilities"][:, :1]  # theirs adds its negative
            assert_allclose(found["probabilities"][:, 0], model.decision_function(NEW), atol=1e-4)
        return [(key, np.shape(value), np.asarray(value).dtype) for key, value in found.items()]

    assert layout(widemargin) == layout(sklearn.svm)


@pytest.mark.parametrize("model", [LinearSVC(), SVC(probability=True)], ids=repr)
def test_tf_idf(model):
    rng = np.random.RandomState(0)
    topics = rng.randint(3, size=400)
    numbers = [[*rng.randint(5, size=3) + 5 * t, *rng.randint(20_000, size=15)] for t in topics]
    texts = np.array([" ".join(f"word{number}" for number in row) for row in numbers])
    # The default locale, en_US.UTF-8, is not installed everywhere.
    options = {"tfidfvectorizer__locale": "C", "zipmap": False}
    model = make_pipeline(TfidfVectorizer(), model).fit(
        texts[:350], np.array(["a", "b", "c"])[topics[:350]]
    )
    content = convert(
        model, None, initial_types=[("text", StringTensorType([None]))], options=options
    )
    assert_matches(content, model, texts[350:], 1e-5)
    assert len(content) < 1e6


def test_a_column_transformer():
    def table(X):
        colour = np.array(["red", "green", "blue"], object)[np.digitize(X[:, 1], [-0.5, 0.5])]
        return pd.DataFrame({"length": X[:, 0], "colour": pd.Series(colour, dtype=object)})

    coder = make_column_transformer((StandardScaler(), ["length"]), (OneHotEncoder(), ["colour"]))
    model = make_pipeline(coder, SVC(probability=True)).fit(table(X), words(Y))
    content = convert(model, table(X).astype({"length": np.float32}))
    assert_matches(content, model, table(NEW), 1e-5)


@pytest.mark.parametrize(
    "model",
    [
        PathSearchCV(SVC(probability=True), {"C": [1, 10]}),
        PathSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1, 10]}),
        make_pipeline(StandardScaler(), PathSearchCV(SVR(), {"C": [1, 10]})),
        StackingClassifier([("a", SVC()), ("b", LinearSVC())], cv=2),
        GridSearchCV(SVC(), {"C": [1, 10]}),
        CalibratedClassifierCV(SVC(), ensemble=False),
        CalibratedClassifierCV(LinearSVC()),
        OneVsRestClassifier(SVC()),
        OneVsRestClassifier(LinearSVC()),
    ],
    ids=lambda model: "".join(repr(model).split())[:50],
)
@pytest.mark.parametrize("y", [1 * (Y > 3), Y], ids=["two", "three"])
def test_searches_and_ensembles(model, y):
    model = fit(model, y=y)
    options = {"raw_scores": True} if isinstance(model, OneVsRestClassifier) else None
    assert_matches(convert(model, X.astype(np.float32), options=options), model, NEW, 1e-4)


@pytest.mark.parametrize("opset", [12, 13, 17])
def test_older_opsets(opset):
    model = fit(SVC(probability=True))
    assert_matches(convert(model, X.astype(np.float32), target_opset=opset), model, NEW, 1e-5)


@pytest.mark.parametrize(
    "model",
    [SVC(), SVR(), OneClassSVM(), SVC(kernel="linear"), LinearSVC(), LinearSVR()]
    + [make_pipeline(scaler, SVC()) for scaler in (StandardScaler(), MinMaxScaler())],
    ids=lambda model: "".join(repr(model).split()),
)
def test_features_too_far_from_the_origin_for_float32(model):
    near, far = fit(model, X + 100), fit(model, X + 1e6)
    assert_matches(convert(near, X.astype(np.float32)), near, NEW + 100, 1e-3)
    with pytest.warns(UserWarning, match="too far from the origin for float32"):
        convert(far, X.astype(np.float32))
    if "MinMax" not in repr(model):  # skl2onnx rounds that scaler's constants to float32
        assert_matches(convert(far, X), far, NEW + 1e6, 1e-6)


def test_the_modules_example_runs():
    failed, attempted = doctest.testmod(widemargin.onnx, verbose=False)
    assert attempted and not failed


def test_refusals():
    with pytest.raises(ValueError, match="callable kernel"):
        convert(fit(SVC(kernel=lambda A, B: A @ B.T)), X)
    with pytest.raises(ValueError, match="target_opset of at least 12"):
        convert(fit(SVC()), X, target_opset=11)
