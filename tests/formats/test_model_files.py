"""Our own format. Run as a script, with PYTHONPATH=tests, it adds the fixtures that are missing."""

import io
import json
import os
import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from helpers import run_python
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from specimens import SPECIMENS, assert_same, fitted, outputs, pack, rows, saved, unpack

from widemargin import SVC, LinearSVC, PathSearchCV
from widemargin._formats import schema
from widemargin._formats.container import VERSION
from widemargin.io import load_model, load_predictor, save_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models"
both_loaders = pytest.mark.parametrize("load", [load_model, load_predictor])


def steps(model):
    return [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_loaded_model_is_the_saved_one(name):
    model, X = fitted(name)
    content = saved(model)
    loaded = load_model(io.BytesIO(content))
    assert_same(outputs(loaded, X), outputs(model, X))
    assert_same(outputs(load_predictor(io.BytesIO(content)), X), outputs(model, X))
    assert_same(outputs(pickle.loads(pickle.dumps(loaded)), X), outputs(model, X))
    assert saved(loaded) == content
    for ours, original in zip(steps(loaded), steps(model), strict=True):
        if isinstance(original, ColumnTransformer):  # it comes back as a ColumnCoder
            continue
        assert (type(ours), ours.get_params()) == (type(original), original.get_params())
        for key in dir(original):
            if key.endswith("_") and key[0] != "_" and hasattr(original, key):
                found, expected = getattr(ours, key), getattr(original, key)
                assert sparse.issparse(found) == sparse.issparse(expected), key
                if sparse.issparse(found):
                    found, expected = found.toarray(), expected.toarray()
                assert_array_equal(found, expected, key, strict=key != "solver_")


@pytest.mark.parametrize("name", ["svc", "duals"])
def test_a_loaded_model_can_be_fitted_again(name):
    model, (X, _, y) = fitted(name)[0], rows()
    again = load_model(io.BytesIO(saved(model))).set_params(warm_start=True).fit(X, y)
    assert_same(outputs(again, X), outputs(model, X), 0.02)


def test_what_is_saved_is_what_predicts():
    (X, _, y), model = rows(), fitted("svc")[0].set_params(kernel="poly", gamma=9.0)
    assert_same(outputs(load_model(io.BytesIO(saved(model))), X), outputs(model, X))
    linear = LinearSVC().fit(X, y)
    linear.coef_, linear.intercept_ = np.eye(3, 4, dtype=int), 1
    for own in (linear, linear.sparsify()):
        assert_array_equal(
            load_predictor(io.BytesIO(saved(own))).decision_function(X), X[:, :3] + 1
        )


@pytest.mark.parametrize("Search", [GridSearchCV, PathSearchCV])
def test_a_search_saves_its_best_estimator(Search, tmp_path):
    X, _, y = rows()
    pipeline = Pipeline([("scale", StandardScaler()), ("none", "passthrough"), ("svc", SVC())])
    search = Search(pipeline, {"svc__C": np.array([0.01, 10])}, cv=2).fit(X, y)
    save_model(search, path := tmp_path / "model.xz")
    loaded = load_model(path)
    assert ([*loaded.named_steps], loaded[-1].C) == (["scale", "svc"], 10)
    assert_same(outputs(loaded, X), outputs(search, X))


@both_loaders
def test_rows_are_checked(load):
    model, X = fitted("linear")
    loaded = load(io.BytesIO(saved(model)))
    for wrong, cause in [
        (X[X.columns[::-1]], "same order"),
        (X.rename(columns={"length": "width"}), "width"),
        (X.assign(length=np.nan), "NaN|'length' of X: row 0 is blank"),
        (X.assign(length=np.inf), "infinit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            loaded.predict(wrong)
    with pytest.raises(ValueError, match="3 features"):
        load(io.BytesIO(saved(fitted("svc")[0]))).predict([[1, 2, 3]])


def test_a_predictor_takes_any_rows_and_leaves_them_alone():
    model, X = fitted("nu-svr")
    predictor, before = load_predictor(io.BytesIO(saved(model))), X.copy()
    for form in (np.asarray, np.asfortranarray, np.ndarray.tolist, sparse.coo_array):
        assert_array_equal(predictor.predict(form(X)), model.predict(X))
    assert_array_equal(X, before)
    with pytest.raises(ValueError, match=r"Column 0 of X: row .* is blank"):
        predictor.predict(pd.DataFrame(X).astype("Float64").mask(X > 0))


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize(
    "scaler",
    [
        StandardScaler(),
        StandardScaler(with_mean=False),
        StandardScaler(with_mean=False, with_std=False),
        MinMaxScaler(),
        MaxAbsScaler(),
        RobustScaler(unit_variance=True),
        RobustScaler(with_centering=False),
    ],
    ids=str,
)
def test_a_predictor_scales_as_scikit_learn_does(scaler, form):
    X, _, y = rows()
    model = make_pipeline(clone(scaler), SVC()).fit(X, y)
    expected = model.decision_function(np.float32(X) if form is np.float32 else X)
    found = load_predictor(io.BytesIO(saved(model))).decision_function(form(X))
    assert_allclose(found, expected, rtol=0, atol=1e-5 if form is np.float32 else 1e-12)


def test_the_schema_leaves_out_no_part_of_a_model():
    inherited_but_unused = {
        schema.SequenceModel: ("center", "float64", "coef"),
        schema.SequenceKernel: ("gamma", "coef0", "function"),
        schema.Sequences: ("names",),
    }
    for cls, keys in schema._KEYS.items():
        names = getattr(cls, "_fields", None) or [field.name for field in fields(cls)]
        unused = inherited_but_unused.get(cls, ())
        assert {*keys, *unused, "function", "device"} == {*names, "function", "device"}


def test_a_predictor_needs_no_scikit_learn():
    path = FIXTURES / "version-1" / "linear.model"
    run_python(f"""
        import sys
        from widemargin.io import load_predictor
        load_predictor({str(path)!r}).predict_proba([[1, 2, 3, 4]])
        assert not {{"sklearn", "duckdb", "pandas", "matplotlib"}} & set(sys.modules)
    """)


def dot(left, right):
    return left @ right.T


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SVC(kernel=dot), "callable kernel 'dot'"),
        (make_pipeline(PCA(), SVC()), "PCA \\(the step 'pca'\\)"),
        (sklearn.svm.SVC(), "sklearn.*SVC cannot be saved"),
        (StandardScaler(), "must end in"),
        (GridSearchCV(SVC(), {"C": [1]}, refit=False), "refit=True"),
    ],
)
def test_what_cannot_be_saved_is_named_and_leaves_the_file(model, cause, tmp_path):
    (path := tmp_path / "model").write_text("old")
    X, _, y = rows()
    with pytest.raises(ValueError, match=cause):
        save_model(model.fit(X, y), path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["model"])


def test_an_unfitted_model_or_an_unknown_format_is_refused():
    with pytest.raises(NotFittedError):
        saved(SVC())
    with pytest.raises(ValueError, match="format must be one of"):
        saved(fitted("svr")[0], "pmml")


def test_any_cut_or_flipped_byte_is_noticed():
    content = saved(fitted("logistic")[0])
    for place in range(len(content)):
        with pytest.raises(ValueError, match=r"truncated|empty"):
            load_predictor(io.BytesIO(content[:place]))
        flipped = bytearray(content)
        flipped[place] ^= 4
        with pytest.raises(ValueError):
            load_predictor(io.BytesIO(flipped))


@both_loaders
def test_other_files_are_named(load, tmp_path):
    model = fitted("svc")[0]
    content, path = saved(model), tmp_path / "some.model"
    for other, cause in [
        (pack(*unpack(content), version=VERSION + 1), "upgrade widemargin"),
        (content + b"\n", "past its end"),
        (content.replace(b"\r\n", b"\n"), "copied as text"),
        (pickle.dumps(model), "pickle"),
        (b"1 1:0.5\n", "not a widemargin, LIBSVM or LIBLINEAR model"),
    ]:
        path.write_bytes(other)
        with pytest.raises(ValueError, match=rf"some\.model: .*{cause}"):
            load(path)


@both_loaders
@pytest.mark.parametrize(
    ("name", "place", "value", "cause"),
    [
        ("svc", "estimator", "Popen", "no estimator 'Popen'"),
        ("svc", "estimator", "LinearSVC", "wrong kind"),
        ("svc", "n_features", 5, "vectors has shape"),
        ("svc", "attributes __class__", 1, "wrong name"),
        ("svc", "model classes", None, "classes must be"),
        ("svc", "model classes 0", 9, "sorted"),
        ("svc", "model function", {}, "missing"),
        ("svc", "model function kernel name", "callable", "kernel is unknown"),
        ("svc", "model function kernel degree", -1, "degree"),
        ("svc", "model function n_support 0", 10**6, "does not count"),
        ("svc", "model function dual_coef 0", np.nan, "NaN"),
        ("svc", "model function vectors offset", 10**9, "outside the file"),
        ("from-libsvm", "model function vectors indices 0", 4, "out of range"),
        ("from-libsvm", "model order 0", 5, "each class once"),
        ("from-libsvm", "model function vectors indptr 1", -1, "out of order"),
        ("svc-gram", "model function support 0", 60, "past the training rows"),
    ],
)
def test_an_inconsistent_file_is_refused(load, name, place, value, cause):
    document, data = unpack(saved(fitted(name)[0]))
    *path, last = place.split()
    node = document["steps"][-1]
    for key in path:
        node = node[key]
    if last.isdigit():
        np.frombuffer(data, node["dtype"], int(last) + 1, node["offset"])[-1] = value
    else:
        node[last] = value
    with pytest.raises(ValueError, match=f"cannot be loaded: .*{cause}"):
        load(io.BytesIO(pack(document, data)))


@both_loaders
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_files_of_every_version_still_predict(load, version):
    paths = sorted((FIXTURES / f"version-{version}").glob("*.model"))
    assert paths and {path.stem for path in FIXTURES.rglob("*.model")} == SPECIMENS.keys()
    for path in paths:
        X = SPECIMENS[path.stem][1](2 * rows(25, seed=1)[0])[:4]
        expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
        assert_same(outputs(load(path), X), expected, 1e-5)


if __name__ == "__main__":
    (folder := FIXTURES / f"version-{VERSION}").mkdir(parents=True, exist_ok=True)
    for name in SPECIMENS:
        if not any(FIXTURES.rglob(f"{name}.model")):
            model, X = fitted(name)
            save_model(model, path := folder / f"{name}.model")
            results = {key: values.tolist() for key, values in outputs(model, X[:4]).items()}
            path.with_suffix(".json").write_text(json.dumps(results) + "\n", "utf-8")
