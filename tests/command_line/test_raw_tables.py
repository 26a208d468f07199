"""Tables with text, blanks and columns that could be misread, from training to prediction."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from specimens import as_mixed, column_coder, rows

from widemargin import SVC, SVR
from widemargin.io import load_model, load_predictor, save_model

X, SIGNAL, Y = rows(90)
TABLE = as_mixed(X).drop(columns="note").assign(kind=np.where(Y == 7, "yes", "no"))
TABLE["grade"] = TABLE.grade.astype(int)
FEATURES = TABLE.drop(columns="kind")


@pytest.fixture(autouse=True)
def files(shell):
    write(TABLE)


def write(frame, name="table.csv", **options):
    frame.to_csv(name, index=False, **options)


def scores(shell, name="table.csv", options=""):
    return pd.read_csv(io.StringIO(shell(f"predict model {name} --scores {options}").out))["score"]


def test_the_model_is_scikit_learns_pipeline(shell):
    err = shell("train table.csv model --scale --categorical grade --tol 1e-8").err
    coder = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["length", "weight"]),
        (MissingIndicator(), ["length"]),
        (OneHotEncoder(), ["colour", "grade"]),
    )
    expected = make_pipeline(coder, SVC(tol=1e-8)).fit(FEATURES, TABLE.kind)
    expected = expected.decision_function(FEATURES)
    assert_allclose(scores(shell), expected, atol=1e-5)
    for load in (load_model, load_predictor):
        assert_allclose(
            load("model").decision_function(pd.read_csv("table.csv")), expected, atol=1e-5
        )
    blanks, median = TABLE.length.isna().sum(), TABLE.length.median()
    assert f"Column 'length': {blanks} blank(s) become the median, {median:g}" in err
    assert "Column 'colour': 6 categories ('green', " in err


def test_a_row_of_totals_is_no_row_of_data(shell):
    shell("train table.csv model")
    expected = scores(shell)
    totals = TABLE.sum(numeric_only=True).round(3).to_frame().T.assign(kind="Summe")
    write(pd.concat([TABLE, totals]), "summed.csv")
    assert "left out row 92, which holds the sums" in shell("train summed.csv model").err
    assert_allclose(scores(shell), expected)


@pytest.mark.parametrize("marker", ["NA", "NaN", "?", "n/a", "NULL", "#N/A", "unknown", "-999"])
def test_markers_are_blanks(marker, shell):
    shell("train table.csv model")
    expected = scores(shell)
    write(TABLE, "marked.csv", na_rep=marker)
    shell("train marked.csv model" + f" --missing={marker}" * (marker in ("unknown", "-999")))
    assert_allclose(scores(shell, "marked.csv"), expected, atol=1e-3)
    assert_allclose(
        load_predictor("model").decision_function(pd.read_csv("marked.csv")), expected, atol=1e-3
    )


def test_every_doubtful_column_is_refused_at_once(shell):
    n = np.arange(len(TABLE))
    doubtful = {
        "age": np.where(n == 3, "twelve", n % 40),
        "full name": [f"Person {i}" for i in n],
        "born": pd.Timestamp("2001-02-03") + pd.to_timedelta(n % 3, "D"),
        "seen": [f"{1 + i % 2} March 2020" for i in n],
        "share": [f"{i % 30}%" for i in n],
    }
    table = pd.DataFrame(doubtful).join(TABLE)
    write(table)
    table.to_parquet("table.parquet")
    assert "'born' holds dates" in shell.error("train table.parquet model")
    first, *details = shell.error("train table.csv model").splitlines()
    causes = [
        "'twelve' in row 5.*--missing twelve",
        "90 values in 90 cells",
        "'2001-02-03' in row 2",
    ]
    causes += ["dates.*'1 March 2020'", "unit.*'0%'"]
    for name, cause, detail in zip(doubtful, causes, details, strict=True):
        assert re.match(f"  Column '{name}' .*{cause}", detail)
    shell("train table.csv model " + re.search("--ignore '.*'", first)[0])
    shell("train table.csv model --missing twelve --categorical born,seen,share --ignore 2")


def test_a_name_with_a_comma_is_no_list(shell):
    write(TABLE.rename(columns={"grade": "length,weight"}))
    shell("train table.csv model --ignore length,weight")
    assert load_predictor("model").feature_names_in_.tolist() == ["length", "colour", "weight"]


def test_rare_and_unseen_categories_share_a_feature(shell):
    err = shell("train table.csv model --max-categories 3").err
    assert "6 categories" in err and "the 4 rarest share" in err
    write(TABLE[:3].assign(colour=["teal", "mauve", "GREEN"]), "new.csv")
    assert (
        "1 row(s) of categories unseen in training: 'mauve'."
        in shell("predict model new.csv -q").err
    )
    coder = load_model("model")[0]
    names = coder.get_feature_names_out()[-3:]
    chosen = coder.transform(pd.read_csv("new.csv"))[:, -3:].argmax(axis=1)
    assert names[chosen].tolist() == ["colour is rare", "colour is rare", "colour=green"]


def test_rows_without_a_label_are_counted(shell):
    shell("train table.csv model")
    expected = scores(shell)
    write(pd.concat([TABLE, TABLE[:3].assign(kind=["", "NA", "?"], weight="heavy")]), "more.csv")
    assert (
        "left out 3 row(s) without a label in column 'kind', from row 92"
        in shell("train more.csv model -q").err
    )
    assert_array_equal(scores(shell), expected)
    write(TABLE[:4].assign(kind=["", "NA", "maybe", "yes"]), "new.csv")
    out, err = shell("predict model new.csv")
    assert len(out.split()) == 4 and " of 2)" in err
    assert "2 row(s) have no label" in err and "no class 'maybe', so 1 row(s)" in err


def test_a_marker_can_be_a_class(shell):
    write(TABLE.assign(kind=np.where(Y == 7, "NA", "EU")))
    assert "name the target in --categorical" in shell("train table.csv model", 1).err
    shell("train table.csv model --categorical kind")
    assert " of 90)" in shell("predict model table.csv").err


def test_a_model_of_whole_columns_fills_later_blanks(shell):
    write(whole := TABLE[["grade", "weight", "kind"]])
    shell("train table.csv model")
    assert isinstance(load_model("model"), SVC)
    write(whole[:1].assign(weight=None), "new.csv")
    assert "1 blank(s) count as" in shell("predict model new.csv").err
    filled = whole[:1].drop(columns="kind").assign(weight=whole.weight.median())
    assert_allclose(
        scores(shell, "new.csv"), load_model("model").decision_function(filled), atol=1e-5
    )
    save_model(SVC().fit(whole[["grade", "weight"]], whole.kind), "model")
    assert "'weight' has 1 blank(s), from row 2" in shell.error("predict model new.csv")


def test_without_a_header_columns_stay_in_place(shell):
    write(TABLE, header=False)
    shell("train table.csv model --ignore 3")
    expected, blank = scores(shell), TABLE.length.isna()
    for part in (TABLE[blank], FEATURES[blank], FEATURES[blank].drop(columns="grade"), TABLE[:1]):
        write(part, "new.csv", header=False)
        assert_allclose(scores(shell, "new.csv"), expected[part.index], atol=1e-5)


def test_a_pipeline_from_python_predicts_a_file(shell):
    model = make_pipeline(column_coder(), SVR()).fit(FEATURES, SIGNAL)
    save_model(model, "model")
    assert_allclose(
        np.array(shell("predict model table.csv").out.split(), float), model.predict(FEATURES)
    )
    write(TABLE.assign(length="long", weight=None))
    assert re.search(
        "'length' must hold numbers.*\n.*'weight' has 90 blank",
        shell.error("predict model table.csv"),
    )


def test_weights(shell):
    weights = np.arange(len(X)) % 4
    write(pd.DataFrame(X, columns=[*"abcd"]).assign(kind=TABLE.kind, w=weights))
    shell("train table.csv model --weight w --gamma 0.3")
    expected = SVC(gamma=0.3).fit(X, TABLE.kind, weights).decision_function(X)
    assert_allclose(scores(shell), expected, atol=1e-6)
    assert "a weight must be a number of at least 0" in shell.error(
        "train table.csv model --weight b"
    )


def test_an_id_gets_a_note_and_can_be_kept_as_text(shell):
    write(TABLE.assign(id=np.arange(len(TABLE)) * 7))
    assert "'id' has a different whole number" in shell("train table.csv model --target kind").err
    shell("train table.csv model --target kind --ignore id --probability")
    ids = ["007", "=A1", 'a "b", c', "1e3", "NA", "two\nlines"]
    write(TABLE[:6].assign(**{"=id": ids}), "new.csv")
    line = "predict model new.csv --keep =id,colour --probability --scores"
    header, *found = csv.reader(io.StringIO(shell(line).out))
    assert header == ["=id", "colour", "prediction", "no", "yes", "score"]
    assert [row[0] for row in found] == ids
    shell(f"{line} -o out.csv")
    assert (
        Path("out.csv").read_text().startswith("'=id,") and "\n'=A1," in Path("out.csv").read_text()
    )


def test_scores_are_named_for_their_classes(shell):
    write(TABLE.assign(kind=Y))
    shell("train table.csv model")
    found = pd.read_csv(io.StringIO(shell("predict model table.csv --scores").out))
    assert [*found] == ["prediction", "score -2", "score 3", "score 7"]
    assert_allclose(found.iloc[:, 1:], load_model("model").decision_function(FEATURES))


def test_a_text_format_cannot_hold_a_coding(shell):
    write(TABLE.assign(kind=Y))
    assert "cannot hold the coding" in shell.error("train table.csv model --model-format libsvm")
