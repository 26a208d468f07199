"""Saved pipelines that code columns, against scikit-learn's transformers themselves."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import run_python
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline as chain
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from specimens import as_mixed, column_coder, fitted, rows, saved

from widemargin import SVR
from widemargin.io import load_model, load_predictor, save_model

X, SIGNAL, _ = rows()
TRAIN, TEST = as_mixed(X), as_mixed(2 * rows(40, seed=1)[0])
TEST.loc[0, "colour"] = "mauve"
TEXT, NUMBERS = ["colour", "grade"], ["length", "weight"]


def one_hot(**settings):
    return OneHotEncoder(**{"handle_unknown": "ignore"} | settings)


def text(*steps):
    return by_column((chain(*steps), TEXT), ("passthrough", ["weight"]))


CODERS = {
    "rare": column_coder(),
    "capped": text(one_hot(max_categories=3, handle_unknown="infrequent_if_exist")),
    "rare, unseen ignored": text(one_hot(min_frequency=5)),
    "drop first": text(one_hot(drop="first")),
    "drop with rare": text(one_hot(drop="first", min_frequency=12)),
    "given categories": by_column((one_hot(categories=[["teal", "red"]]), ["colour"])),
    "most frequent": text(SimpleImputer(strategy="most_frequent"), one_hot()),
    "constant": by_column(
        (chain(SimpleImputer(strategy="constant", fill_value="?"), one_hot()), ["colour"])
    ),
    "scaled categories": text(one_hot(sparse_output=False), StandardScaler()),
    "sparse": by_column((chain(one_hot(), MaxAbsScaler()), TEXT), sparse_threshold=1),
    "zero is missing": by_column((SimpleImputer(missing_values=0, add_indicator=True), ["weight"])),
    "indicator": by_column((MissingIndicator(features="all"), NUMBERS), ("passthrough", [2])),
    "remainder": by_column(
        (one_hot(), ["colour", "note"]), remainder=chain(SimpleImputer(), MinMaxScaler(clip=True))
    ),
    "passed remainder": by_column(
        (SimpleImputer(), [0]), ("drop", [1, 4]), remainder="passthrough"
    ),
    "selector": by_column((SimpleImputer(), make_column_selector(dtype_include="number"))),
    "slice of names": by_column(("passthrough", slice("grade", "weight")), (one_hot(), [])),
    "mask": by_column((one_hot(), [False, True, False, False, True])),
    "encoder alone": one_hot(),
    "then a scaler": chain(column_coder(), MaxAbsScaler()),
}


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("name", CODERS)
def test_saved_columns_are_coded_as_scikit_learn_codes_them(name):
    model = chain(clone(CODERS[name]), SVR(gamma=0.2)).fit(TRAIN, SIGNAL)
    content, expected = saved(model), model[:-1].transform(TEST)
    loaded = load_model(io.BytesIO(content))
    found = loaded[:-1].transform(TEST)
    assert sparse.issparse(found) == sparse.issparse(expected)
    assert_array_equal(*(sparse.csr_array(own, dtype=float).toarray() for own in (found, expected)))
    assert_allclose(load_predictor(io.BytesIO(content)).predict(TEST), model.predict(TEST), 1e-12)
    assert saved(loaded) == content
    assert_allclose(clone(loaded).fit(TRAIN, SIGNAL).predict(TEST), model.predict(TEST), 1e-12)


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_an_imputer_of_a_matrix():
    holes = np.where(X > 1, np.nan, X) * [1, 1, np.nan, 1]
    for keep in (False, True):
        model = chain(SimpleImputer(add_indicator=True, keep_empty_features=keep), SVR())
        expected = model.fit(holes, SIGNAL).predict(holes)
        assert_array_equal(load_predictor(io.BytesIO(saved(model))).predict(holes), expected)


def test_frames_and_records_predict_alike():
    model, frame = fitted("columns")
    predictor, expected = load_predictor(io.BytesIO(saved(model))), model.predict_proba(frame)
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    for form in (
        records,
        frame.to_dict("list"),
        frame.iloc[:, ::-1].drop(columns="note").assign(id=1),
        frame.convert_dtypes(),
        frame.astype({"colour": "category"}),
        frame.to_numpy(),
        frame.to_records(index=False),
        pl.DataFrame(records),
        pl.DataFrame(records).to_arrow(),
    ):
        assert_array_equal(predictor.predict_proba(form), expected)
    assert_allclose(predictor.predict_proba(records[0]), expected[:1])


def test_records_serve_a_model_of_plain_numbers_too():
    model, frame = fitted("linear")
    predictor = load_predictor(io.BytesIO(saved(model)))
    assert_array_equal(predictor.predict(frame.to_dict("records")), model.predict(frame))


def test_bad_records_name_the_column():
    model = chain(text(OneHotEncoder()), SVR()).fit(TRAIN, SIGNAL)
    predictor, record = load_predictor(io.BytesIO(saved(model))), TRAIN.to_dict("records")[0]
    for wrong, cause in [
        (record | {"colour": "mauve"}, "'colour' of X: the model has no category 'mauve'"),
        (record | {"weight": "heavy"}, "'weight' of X: 'heavy' is not a number"),
        (record | {"weight": None}, "'weight' of X: row 0 is blank"),
        ([record, {"grade": 1}], r"Record 1 lacks 2 of the model's columns: \['colour', 'weight'"),
        (TRAIN.drop(columns="grade"), r"X lacks 1 of the model's columns: \['grade'\]"),
    ]:
        with pytest.raises(ValueError, match=cause):
            predictor.predict(wrong)


@pytest.mark.parametrize(
    ("coder", "cause"),
    [
        (by_column((OrdinalEncoder(), ["grade"])), "OrdinalEncoder"),
        (by_column((FunctionTransformer(np.abs), ["grade"])), "FunctionTransformer"),
        (by_column((chain(StandardScaler(), SimpleImputer()), ["length"])), "SimpleImputer at"),
        (ColumnTransformer([("a", "passthrough", [2])], transformer_weights={"a": 2}), "weights"),
    ],
)
def test_what_a_coding_cannot_hold_is_named(coder, cause):
    with pytest.raises(ValueError, match=f"cannot hold .*{cause}"):
        saved(chain(coder, SVR()).fit(TRAIN, SIGNAL))


def test_records_are_served_without_scikit_learn_or_pandas(tmp_path):
    model, frame = fitted("columns")
    save_model(model, path := tmp_path / "model")
    record = {"length": None, "colour": "red", "grade": 1, "weight": 0.5, "note": "-"}
    expected = model.predict(pd.DataFrame([record]).astype(frame.dtypes)).tolist()
    run_python(f"""
        import sys
        from widemargin.io import load_predictor
        assert load_predictor({str(path)!r}).predict({record!r}).tolist() == {expected!r}
        assert not {{"sklearn", "duckdb", "pandas"}} & set(sys.modules)
    """)
