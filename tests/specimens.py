"""Small fitted models of every kind, and the parts of a model file."""

import io
import json
import struct
import zlib

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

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
    SequenceSVC,
    SequenceSVR,
)
from widemargin.io import load_model, save_model

METHODS = ("predict", "decision_function", "predict_proba", "score_samples", "transform")
PREFIX = struct.Struct("<16sIIQQ")  # as docs/files.md has it


def rows(n=60, seed=0):
    """Four features with some zeros, a signal, and three classes in no particular order."""
    rng = np.random.RandomState(seed)  # the stream that never changes, as the fixtures need
    X = rng.randn(n, 4) * (rng.rand(n, 4) < 0.8)
    signal = X[:, 0] + 0.3 * rng.randn(n)
    return X, signal, np.where(signal > 0.4, 7, np.where(X[:, 1] > 0, -2, 3))


def as_frame(X):
    return pd.DataFrame(X, columns=["length", "Größe", "a, b", "$"])


def as_gram(X):
    return X @ rows()[0].T


def as_float32(X):
    return X.astype(np.float32)


def as_mixed(X):
    """Numbers with blanks, text with blanks and rare values, and numbers as categories."""
    colours = np.array(["red", "green", "blue", "grün", "teal", np.nan], object)
    colour = colours[np.digitize(X[:, 1], [-0.5, 0.1, 0.9, 1.3, 1.6])]
    columns = {"length": np.where(X[:, 3] > 1, np.nan, X[:, 0]), "colour": colour}
    return pd.DataFrame(columns | {"grade": X[:, 2].round(), "weight": X[:, 3], "note": "-"})


def as_dna(X):
    """Three letters for each feature, from its digits. A large value starts with an unknown one."""
    codes = np.floor(X[:, :, None] * [1, 4, 16]).astype(int) % 4
    codes[:, :, 0][X > 2] = 4
    return ["".join(row) for row in np.array([*"ACGTN"])[codes.reshape(len(X), -1)]]


def column_coder():
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=4)
    return make_column_transformer(
        (numbers, ["length"]), (categories, ["colour", "grade"]), ("passthrough", ["weight"])
    )


def words(y):
    return np.array(["=one", "007", "naïve\n"], object)[y % 3 + (y < 0)]


def binary(y):
    return y > 3


# The estimator, the form of its rows, and that of its labels.
SPECIMENS = {
    "svc": (SVC(C=3, probability=True, class_weight={7: 2.0}), np.asarray, np.asarray),
    "svc-binary": (SVC(kernel="poly", coef0=1.0, probability=True), as_float32, binary),
    "svc-ovo": (SVC(kernel="linear", decision_function_shape="ovo"), sparse.csr_array, np.asarray),
    "svc-ties": (SVC(break_ties=True, C=np.inf), as_frame, words),
    "svc-gram": (SVC(kernel="precomputed"), as_gram, np.asarray),
    "from-libsvm": (SVC(probability=True), np.asarray, np.asarray),
    "nu-svc": (NuSVC(nu=0.3), sparse.csr_array, lambda y: words(y).astype(str)),
    "svr": (SVR(kernel="sigmoid", gamma=0.1), np.asarray, None),
    "svc-tanimoto": (SVC(kernel="tanimoto"), lambda X: X > 0.3, np.asarray),
    "svr-laplacian": (SVR(kernel="laplacian"), sparse.csr_array, None),
    "svr-weights": (SVR(kernel="poly", degree=2, gamma=1e3, C=1e4), np.asarray, None),
    "svr-empty": (SVR(epsilon=50), np.asarray, None),
    "svr-quantiles": (SVR(C=1, gamma=1, quantile=[0.6, 0.4, 0.5]), np.asarray, None),
    "svr-targets": (SVR(), sparse.csr_array, lambda y: np.column_stack([y, y * y])),
    "linear-svr-quantiles": (LinearSVR(quantile=[0.1, 0.9], keep_duals=True), np.asarray, None),
    "nu-svr": (make_pipeline(MinMaxScaler((-1, 1), clip=True), NuSVR()), np.asarray, None),
    "one-class": (make_pipeline(RobustScaler(), OneClassSVM(nu=0.2)), as_frame, None),
    "linear": (make_pipeline(StandardScaler(), LinearSVC(probability=True)), as_frame, words),
    "logistic": (LinearSVC(loss="logistic", fit_intercept=False), np.asarray, binary),
    "duals": (LinearSVC(loss="hinge", keep_duals=True), np.asarray, np.float64),
    "linear-svr": (make_pipeline(MaxAbsScaler(), LinearSVR()), sparse.csr_array, None),
    "centroid": (NearestCentroid(), np.asarray, words),
    "kernel-logistic": (KernelLogisticRegression(), np.asarray, np.asarray),
    "nystroem": (NystroemSVC(n_components=9, probability=True, keep_duals=True), as_frame, words),
    "nystroem-svr": (NystroemSVR(n_components=5, n_landmarks=9), sparse.csr_array, None),
    "eigen": (EigenFeatures(n_components=3), as_float32, None),
    "eigen-first": (make_pipeline(EigenFeatures(n_components=9), LinearSVC()), np.asarray, binary),
    "columns": (make_pipeline(column_coder(), SVC(probability=True)), as_mixed, words),
    "sequence-svc": (SequenceSVC(word_length=5, informative=3, probability=True), as_dna, words),
    "sequence-svr": (SequenceSVR("weighted-degree", degree=4), as_dna, None),
}


def fitted(name):
    """The model, and rows that it has not seen."""
    model, form, labelling = SPECIMENS[name]
    X, signal, y = rows()
    target = labelling(y) if is_classifier(model) else (labelling or np.asarray)(signal)
    model = clone(model).fit(form(X), target)
    if name == "from-libsvm":  # it has sparse vectors, and an order of classes
        model = load_model(io.BytesIO(saved(model, "libsvm")))
    return model, form(2 * rows(25, seed=1)[0])


def outputs(model, X):
    return {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}


def assert_same(found, expected, tolerance=0.0):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if np.asarray(values).dtype.kind == "f":
            assert_allclose(found[name], values, rtol=tolerance, atol=tolerance)
        else:
            assert_array_equal(found[name], values)


def saved(model, format="widemargin"):
    save_model(model, stream := io.BytesIO(), format)
    return stream.getvalue()


def unpack(content):
    """The JSON document and the arrays' bytes."""
    end = PREFIX.size + PREFIX.unpack_from(content)[3]
    return json.loads(content[PREFIX.size : end]), bytearray(content[end:])


def pack(document, data, version=1):
    """A file with a right checksum, whatever it holds."""
    text, magic = json.dumps(document).encode(), b"\x89widemargin\r\n\x1a\n\0"
    text += b" " * (-len(text) % 8)
    prefix = PREFIX.pack(magic, version, zlib.crc32(text + data), len(text), len(data))
    return prefix + text + data
