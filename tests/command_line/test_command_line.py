import csv
import io
import os
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import run_python
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from specimens import rows

import widemargin
from widemargin._cli.arguments import TYPES
from widemargin._cli.libsvm_arguments import PROGRAMS
from widemargin.io import dump_svmlight, load_model, save_model

X, SIGNAL, Y = rows()
LABELS = np.select([Y == 7, Y == 3], ["=1+1", "007"], "a, b")
TABLE = pd.DataFrame(X * [1, 100, 1, 0.01], columns=list("abcd")).assign(kind=LABELS)


@pytest.fixture(autouse=True)
def files(shell):
    TABLE.to_csv("table.csv", index=False)
    dump_svmlight(X, Y, "rows.svm")
    dump_svmlight(X, SIGNAL, "signal.svm")


def first_cells(text):
    return [row[0] for row in csv.reader(io.StringIO(text))]


@pytest.mark.parametrize("kind", TYPES)
def test_each_type_predicts_as_its_estimator(kind, shell):
    data, y = ("signal.svm", SIGNAL) if kind.endswith("svr") else ("rows.svm", Y)
    estimator = getattr(widemargin, TYPES[kind])()
    assert shell(f"train {data} model --type {kind}").out == ""
    out, err = shell(f"predict model {data}")
    assert_allclose(np.array(out.split(), float), estimator.fit(X, y).predict(X), atol=0.01)
    assert ("R^2" if y is SIGNAL else "Outliers" if kind == "one-class" else "Accuracy") in err
    assert TYPES[kind] in shell("info model").out


def test_a_table_keeps_its_scaling_names_and_labels(shell):
    shell("train table.csv model --target kind --scale -C 3")
    features = TABLE[list("abcd")]
    expected = make_pipeline(StandardScaler(), widemargin.SVC(C=3)).fit(features, LABELS)
    expected = expected.predict(features).tolist()
    assert load_model("model").predict(features).tolist() == expected
    out, err = shell("predict model table.csv")
    assert first_cells(out) == expected
    assert f"({np.count_nonzero(expected == LABELS)} of 60)" in err
    for fact in ("StandardScaler, then SVC", "C=3", "'a', 'b'", "'007'", "'kind'", "duality gap"):
        assert fact in shell("info model").out

    TABLE[list("dbca")].rename(columns=str.upper).assign(note="x").to_csv("moved.tsv", sep="\t")
    features.to_csv("bare.csv", index=False, header=False)
    TABLE.to_csv("whole.csv", index=False, header=False)
    TABLE.assign(kind="").to_csv("open.csv", index=False)
    for name in ("moved.tsv", "bare.csv", "whole.csv", "open.csv"):
        assert shell(f"predict model {name}").out == out
    TABLE.drop(columns="c").to_csv("short.csv", index=False)
    assert "lacks the column(s) 'c'" in shell.error("predict model short.csv")


@pytest.mark.parametrize(
    "options",
    ["--probability", "--type nu-svc", "--type linear-svc", "--type nystroem-svc --gamma 0.5"],
)
def test_tuning_prints_what_it_saves(options, shell):
    out = shell(f"train table.csv model --scale --tune --folds 3 {options}").out
    chosen, model = dict(re.findall(r"(\w+)=([^,]+)", out)), load_model("model")[-1]
    assert chosen and not any(f"--{key}" in options for key in chosen)
    assert {key: f"{getattr(model, key):g}" for key in chosen} == chosen
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    scaled = StandardScaler().fit_transform(TABLE[list("abcd")])
    score = 100 * cross_val_score(model, scaled, LABELS, cv=folds).mean()
    assert float(re.search(r"accuracy (.+)%", out)[1]) == pytest.approx(score, abs=2)


def test_odd_scales_get_advice_which_helps(shell):
    TABLE.assign(b=X[:, 1] * 1e4, kind=SIGNAL * 1e5).to_csv("prices.csv", index=False)
    err = shell("train prices.csv model --type svr").err
    assert "Try --scale" in err and "Try --tune" in err
    assert "Try --" not in shell("train prices.csv model --type svr --scale --tune --folds 2").err
    assert float(shell("predict model prices.csv").err.split("R^2:")[1]) > 0.8


def test_probabilities_and_labels_that_look_like_formulas(shell):
    shell("train table.csv model --scale --probability -q")
    assert shell("predict model table.csv --probability -o out.csv -q") == ("", "")
    result = pd.read_csv("out.csv", dtype={"prediction": str})
    assert [*result] == ["prediction", "007", "'=1+1", "a, b"]
    assert_allclose(result.iloc[:, 1:], load_model("model").predict_proba(TABLE[list("abcd")]))


def test_labels_that_differ_only_in_spelling_get_a_warning(shell):
    TABLE.assign(kind=np.where(Y == 7, "Yes", "yes")).to_csv("table.csv", index=False)
    assert "'Yes' and 'yes' are separate classes" in shell("train table.csv model").err


def test_whole_numbers_in_any_spelling_suit_the_text_formats(shell):
    np.savetxt("numbers.csv", np.column_stack([X, Y]), delimiter=",")
    for options in ("--model-format libsvm", "--model-format liblinear --type linear-svc"):
        shell(f"train numbers.csv model {options}")
        assert load_model("model").classes_.tolist() == [-2, 3, 7]
        assert "no class" not in shell("predict model numbers.csv").err


def test_the_index_base_is_the_models(shell):
    hidden = X * [0, 1, 1, 1]  # no line of its file has the first index
    dump_svmlight(X, Y, "zero.svm", zero_based=True)
    dump_svmlight(hidden, Y, "hidden.svm", zero_based=True)
    for format in ("widemargin", "libsvm"):
        shell(f"train zero.svm model --model-format {format}")
        assert "indexed from 0" in shell("info model").out
        found = np.array(shell("predict model hidden.svm").out.split(), int)
        assert_array_equal(found, widemargin.SVC().fit(X, Y).predict(hidden))
    shell("train rows.svm model")
    assert re.search("line 1: the index in '0:.*train again", shell.error("predict model zero.svm"))


@pytest.mark.parametrize("kind", ["svr", "linear-svr"])
def test_features_that_training_never_saw_count_as_zeros_there(kind, shell):
    wide = np.hstack([X, X[:, :2]])
    dump_svmlight(wide, SIGNAL, "wide.svm")
    shell(f"train signal.svm model --type {kind} --tol 1e-9" + " --gamma 0.2" * (kind == "svr"))
    out, err = shell("predict model wide.svm")
    expected = load_model("model").fit(np.pad(X, [(0, 0), (0, 2)]), SIGNAL).predict(wide)
    assert_allclose(np.array(out.split(), float), expected, atol=1e-4)
    assert "past the model's 4 features" in err


def test_standard_input_and_models_saved_from_python(shell, monkeypatch):
    save_model(model := widemargin.LinearSVC().fit(X, Y), "model")
    for content in (
        Path("rows.svm").read_text(),
        pd.DataFrame(X).to_csv(index=False, header=False),
    ):
        stream = io.BufferedReader(io.BytesIO(content.encode()))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
        assert_array_equal(np.array(shell("predict model -").out.split(), int), model.predict(X))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train absent.csv model", "absent.csv: No such file"),
        ("train rows.svm nowhere/model", "no folder nowhere"),
        ("train rows.svm rows.svm", "is an input"),
        ("train model rows.svm", "model"),
        ("train rows.svm table.csv", "name of a table"),
        ("train rows.svm -", "not standard output"),
        ("train table.csv model --format parquet", "end of file 'table.csv'."),
        ("predict model rows.svm -o out.parquet", "written as text"),
        ("train rows.svm model -C -1", "'C'"),
        ("train rows.svm model --nu 0.1", "--nu does not apply to --type svc"),
        ("train rows.svm model --target kind", "no columns to name"),
        ("train rows.svm model --type nu-svc --nu 1", "infeasible"),
        ("train signal.svm model", "--type svr"),
        ("train table.csv model --type svr", "row 2, column 'kind'"),
        ("train table.csv model --model-format libsvm", "the label '=1+1'"),
        ("train rows.svm model --scale --model-format libsvm", "scaling"),
        ("train rows.svm model --model-format liblinear", "--type svc"),
        ("train rows.svm model --tune --type one-class", "needs targets"),
        ("train signal.svm model --type svr --tune --folds 50", "too few for --folds 50"),
        ("train rows.svm model --scoring f1", "is for --tune"),
        ("train rows.svm model --tune --scoring auc_roc", "no scorer 'auc_roc'. Try"),
        ("train rows.svm model --tune --scoring f1", "does not suit these targets"),
        ("train rows.svm model --tune --scoring neg_log_loss", "--probability"),
        ("predict model rows.svm --keep id", "no columns to name"),
        ("train rows.svm model --tune -C 1 --gamma 1", "nothing to choose"),
        ("predict rows.svm model", "not a widemargin, LIBSVM or LIBLINEAR model"),
        ("predict model rows.svm --probability", "no probabilities"),
        ("predict model rows.svm -o model", "is an input"),
        ("predict model table.csv --target a", "'kind'"),
        ("info table.csv", "not a widemargin"),
    ],
)
def test_errors_are_one_line_and_change_nothing(line, cause, shell):
    shell("train rows.svm model")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert cause in shell.error(line)
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.parametrize(
    "line", ["", "fit", "train rows.svm", "train a b -C x", "svm-train -s 9 a"]
)
def test_usage_errors_are_one_line(line, shell):
    assert "--help" in shell.error(line, status=2)


@pytest.mark.parametrize("command", ["", "train", "predict", "evaluate", "info", *PROGRAMS])
def test_help_has_examples(command, shell):
    assert f"examples:\n  widemargin {command}" in shell(f"{command} --help").out


def test_an_interrupted_fit_leaves_the_model(shell, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    Path("model").write_text("old")
    monkeypatch.setattr(widemargin.SVC, "fit", interrupt)
    assert shell.error("train rows.svm model", status=130) == "widemargin: interrupted"
    assert Path("model").read_text() == "old"


def test_long_fits_show_progress_and_short_falls_are_reported(shell):
    dump_svmlight(*rows(7000)[::2], "long.svm")
    err = shell("train long.svm model --max-iter 20").err
    assert "of the way to convergence" in err
    assert "warning: SVC did not converge" in err
    assert "Converged:       no" in shell("info model").out


def test_long_predictions_show_progress(shell, monkeypatch):
    shell("train rows.svm model")
    expected = shell("predict model rows.svm").out
    monkeypatch.setattr("widemargin._cli.predict._CHUNK_ROWS", 7)
    monkeypatch.setattr("widemargin._cli.predict._BAR_DELAY", 0)
    out, err = shell("predict model rows.svm")
    assert out == expected and "60/60" in err


def test_predicting_imports_nothing_slow(shell):
    shell("train rows.svm model --scale")
    run_python("""
        import sys, scipy.sparse  # which in old releases brings scipy.linalg
        slow = {"sklearn", "duckdb", "pandas", "tqdm", "scipy.linalg"} - set(sys.modules)
        from widemargin._cli import main
        assert main(["predict", "model", "rows.svm"]) == 0
        assert not slow & set(sys.modules)
    """)


def test_true_and_false_are_scored_however_a_format_spells_them(shell):
    table = TABLE.assign(kind=Y == 7)
    table.to_csv("table.csv", index=False)
    table.assign(kind=np.where(Y == 7, "TRUE", "FALSE")).to_csv("sheet.csv", index=False)
    shell("train table.csv model")
    assert shell("predict model sheet.csv").err == shell("predict model table.csv").err


def test_a_dash_is_standard_output(shell):
    shell("train rows.svm model")
    assert shell("predict model rows.svm -o -").out == shell("predict model rows.svm").out


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz"])
def test_compressed_data_under_another_name_are_called_so(suffix, shell):
    dump_svmlight(X, Y, f"rows.{suffix}")
    os.rename(f"rows.{suffix}", "packed")
    assert "packed is compressed" in shell.error("train packed model")


@pytest.mark.parametrize("option", ["--gamma", "--delimiter", "--encoding"])
def test_a_bad_value_is_told_what_it_is_not(option, shell):
    assert "'what' is not " in shell.error(f"train table.csv model {option} what", 2)
