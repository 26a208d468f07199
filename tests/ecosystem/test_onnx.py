"""`save_model(format="onnx")`, against onnxruntime."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import run_python
from numpy.testing import assert_array_equal
from runtime import run, session
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from specimens import SPECIMENS, assert_same, fitted, outputs, rows, saved, words

import widemargin
from widemargin import SVC, SVR, KernelLogisticRegression, LinearSVC, OneClassSVM
from widemargin._cli import main
from widemargin._core import KERNEL_NAMES
from widemargin._formats.onnx import graph
from widemargin.io import load_model, save_model

X, SIGNAL, Y = rows()
NEW = 2 * rows(300, seed=1)[0]
FIVE = np.where(np.arange(60) % 3 == 0, np.arange(60) % 2 + 10, Y)


def assert_exports(model, X, tolerance=1e-9):
    names = {"predict": "value" if is_regressor(model) else "label", "transform": "features"}
    names |= {"decision_function": "decision_values", "predict_proba": "probabilities"}
    expected = {names[key]: value for key, value in outputs(model, X).items() if key in names}
    found = run(saved(model, "onnx"), X)
    assert [x.shape for x in map(found.get, expected)] == [x.shape for x in expected.values()]
    assert_same(found, expected, tolerance)


def fit(model, X, y=Y, **options):
    return clone(model).fit(X, y if is_classifier(model) else SIGNAL, **options)


@pytest.mark.parametrize("name", [name for name in SPECIMENS if "sequence" not in name])
def test_every_kind_of_model(name):
    model, X = fitted(name)
    assert_exports(model, X, 1e-5 if getattr(X, "dtype", None) == np.float32 else 1e-9)
    assert_exports(model, X[:1], 1e-5)


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
@pytest.mark.parametrize(
    "name", ["SVC", "NuSVR", "OneClassSVM", "NystroemSVC", "KernelLogisticRegression"]
)
@pytest.mark.filterwarnings("ignore::UserWarning")  # what a fit says does not matter to its export
def test_every_kernel(name, kernel):
    model = getattr(widemargin, name)(kernel=kernel, gamma=0.07, coef0=0.3)
    form = np.abs if kernel == "tanimoto" else np.asarray
    assert_exports(fit(model, form(X), FIVE), form(NEW), 1e-7)


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_wide_sparse_vectors_stay_sparse(kernel):
    def spread(X):
        """Four common columns, and three rare ones in each row."""
        rng, size = np.random.RandomState(len(X)), 3 * len(X)
        where = np.arange(size) // 3, rng.randint(200, size=size) * 200
        rare = sparse.csr_array((rng.rand(size), where), (len(X), 40_000))
        return sparse.hstack([sparse.csr_array(abs(X)), rare], format="csr")

    model = SVC(kernel=kernel, gamma=0.1, C=3).fit(spread(X), FIVE)
    assert_exports(model, sparse.vstack([spread(NEW[:20]), 0 * spread(X[:1])], format="csr"))
    assert len(saved(model, "onnx")) < (4e6 if kernel == "linear" else 1e5)


@pytest.mark.parametrize(
    "labels",
    [["b", "naïve\n", ""], ["007", "7", "7.0"], [True, False], [2.0, -1.0], [2**62 + 1, 2**62, 0]],
    ids=repr,
)
def test_labels_keep_their_type_and_spelling(labels):
    model = SVC().fit(X, np.array(labels)[np.unique(Y, return_inverse=True)[1] % len(labels)])
    content = saved(model, "onnx")
    assert repr(run(content, NEW)["label"].tolist()) == repr(model.predict(NEW).tolist())
    notes = session(content).get_modelmeta().custom_metadata_map
    assert json.loads(notes["classes"]) == sorted(labels)


def test_tied_votes():
    model = SVC(C=100, probability=True).fit(X, FIVE)
    content = saved(model, "libsvm").replace(b"label -2 3 7 10 11", b"label 10 -2 11 7 3")
    from_file = load_model(io.BytesIO(content))
    by_order = model.predict(NEW)
    for each in (model, from_file):
        assert_exports(each, NEW)
        assert_exports(each.set_params(break_ties=True), NEW)
    assert (by_order != model.predict(NEW)).any()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("format", ["widemargin", "libsvm", "liblinear"])
@pytest.mark.parametrize("reverse", [False, True])
def test_decision_values_of_exactly_zero(n_classes, format, reverse):
    corners, y = np.eye(n_classes), np.arange(n_classes)
    model = (
        LinearSVC(fit_intercept=False) if format == "liblinear" else SVC(kernel="linear", C=0.25)
    )
    content = saved(model.fit(corners, y), format)
    if reverse and format != "widemargin":
        line = content[content.index(b"label") :].split(b"\n")[0]
        content = content.replace(line, b" ".join([b"label", *line.split()[:0:-1]]))
    model = load_model(io.BytesIO(content))
    probes = np.vstack([np.zeros(n_classes), corners])
    assert not model.signed_distance(probes)[0].any()
    assert_exports(model, probes)


def test_a_row_on_the_boundary_is_an_inlier():
    assert_exports(OneClassSVM().fit(np.ones((4, 2))), np.array([[1.0, 1.0], [1.0, 2.0]]))


@pytest.mark.parametrize(
    "model",
    [SVC(probability=True), LinearSVC(probability=True), KernelLogisticRegression()],
    ids=repr,
)
@pytest.mark.parametrize("absent", [-2, 7, 11])
def test_a_class_without_weight(model, absent):
    assert_exports(fit(model, X, FIVE, sample_weight=absent != FIVE), NEW)


def test_many_classes():
    rng = np.random.RandomState(0)
    y = np.arange(240) % 30
    rows = rng.randn(30, 4)[y] * 3 + rng.randn(240, 4) / 5
    assert_exports(SVC(probability=True).fit(rows, y), NEW[:40])


@pytest.mark.parametrize(
    "model",
    [
        SVC(probability=True, gamma=0.3),
        SVR(gamma=0.3),
        SVC(kernel="linear"),
        LinearSVC(),
        make_pipeline(StandardScaler(), SVC()),
    ],
    ids=repr,
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_offset_features(model, form):
    offset = np.array([1.7e9, 0, -1e6, 0])
    form = np.asarray if hasattr(model, "steps") else form
    assert_exports(fit(model, form(X + offset)), form(NEW + offset), 1e-5)


def test_groups_of_rows_far_from_each_other():
    def apart(X):
        return X + 1e8 * (np.arange(len(X)) % 2)[:, np.newaxis]

    assert_exports(SVC(gamma=0.5).fit(apart(X), Y), apart(NEW))


def test_a_fit_in_float32_agrees_to_its_rounding():
    assert_exports(fit(SVR(precision="float32"), X), NEW, 1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("model", [SVC(), make_pipeline(MinMaxScaler(clip=True), SVR())], ids=repr)
def test_a_row_that_is_not_finite_fails_the_run(model, bad):
    with pytest.raises(Exception, match="a row holds NaN or infinity"):
        run(saved(fit(model, X), "onnx"), np.vstack([NEW, [0, bad, 0, 0]]))


def table(X):
    colour = np.array(["red", "grün", "blue", np.nan], object)[np.digitize(X[:, 1], [-0.5, 0.3, 1])]
    columns = {"label": np.where(X[:, 3] > 1, -999, X[:, 0]), "a b": colour, "flag": X[:, 2] > 0}
    return pd.DataFrame(columns | {"grade": np.where(X[:, 0] > 1, np.nan, X[:, 2].round() + 0.0)})


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3),
        make_pipeline(
            SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
        ),
    ],
    ids=["plain", "capped", "imputed"],
)
def test_columns(encoder):
    coder = make_column_transformer(
        (SimpleImputer(missing_values=-999, add_indicator=True), ["label"]),
        (clone(encoder), ["a b"]),
        (clone(encoder), ["grade"]),
        (OneHotEncoder(drop="if_binary"), ["flag"]),
    )
    model = make_pipeline(coder, SVC()).fit(table(X), words(Y))
    new = table(NEW).replace("blue", "mauve")
    found = run(saved(model, "onnx"), new)
    found["predict"] = found.pop("label_")  # a column has the usual name
    found["decision_function"] = found.pop("decision_values")
    assert_same(found, outputs(model, new), 1e-9)


def test_a_category_that_the_model_would_refuse_fails_the_run():
    model = make_pipeline(OneHotEncoder(), SVC()).fit(table(X)[["a b"]], Y)
    assert_exports(model, table(NEW)[["a b"]])
    with pytest.raises(Exception, match="column a b has an unseen category"):
        run(saved(model, "onnx"), table(NEW).replace("blue", "mauve"))


def test_columns_that_are_all_numbers_come_as_one_matrix():
    model = make_pipeline(SimpleImputer(), SVR()).fit(np.where(X, X, np.nan), SIGNAL)
    assert [entry.shape for entry in session(saved(model, "onnx")).get_inputs()] == [["rows", 4]]
    assert_exports(model, np.where(NEW, NEW, np.nan))


@pytest.mark.parametrize("options", [[], ["--type", "linear-svc", "--categorical", "grade"]])
def test_the_command_line_exports_what_it_would_save(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(X).rename(columns={"label": "size"}).assign(y=words(Y)).to_csv("rows.csv", index=False)
    options = [*options, "--scale", "--probability", "--missing", "-999", "-q"]
    assert main(["train", "rows.csv", "plain", *options]) == 0
    assert main(["train", "rows.csv", "model.onnx", "--model-format", "onnx", *options]) == 0
    new = table(NEW).rename(columns={"label": "size"})
    new.loc[:3, "a b"] = ["mauve", "RED", " blue", "N/A"]
    expected = outputs(load_model("plain"), new).values()
    found = run((tmp_path / "model.onnx").read_bytes(), new)
    assert_same(found, dict(zip(found, expected, strict=True)), 1e-9)


def test_refusals_leave_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.onnx"
    save_model(fit(SVC(), X), path, "onnx")
    before = path.read_bytes()
    with pytest.raises(ValueError, match="callable kernel"):
        save_model(fit(SVC(kernel=lambda A, B: A @ B.T), X), path, "onnx")
    monkeypatch.setattr(graph, "_MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="more than 2 GB"):
        save_model(fit(SVC(), X), path, "onnx")
    assert_array_equal([file.read_bytes() for file in tmp_path.iterdir()], [before])
    with pytest.raises(ValueError, match="an ONNX export"):
        load_model(path)


def test_without_the_extra(tmp_path):
    done = run_python(
        r"""
        import os, sys
        sys.modules["onnx"] = None
        import pytest
        from widemargin import SVC, io
        with pytest.raises(ImportError, match=r"pip install 'widemargin\[onnx\]'"):
            io.save_model(SVC().fit([[0], [1]], [0, 1]), "model.onnx", "onnx")
        with pytest.raises(ImportError, match=r"pip install 'widemargin\[onnx\]'"):
            import widemargin.onnx
        from widemargin._cli import main
        assert main(["train", "absent.csv", "model.onnx", "--model-format", "onnx"]) == 1
        assert not os.listdir()
        """,
        cwd=tmp_path,
    )
    assert "widemargin[onnx]" in done.stderr


def test_a_polynomial_that_keeps_its_own_weights():
    X, signal, _ = rows()
    model = SVR(kernel="poly", degree=2, gamma=1e3, coef0=1e3, C=1e4).fit(X, signal)
    assert model._model.coef is not None
    assert_exports(model, X, 1e-9)
