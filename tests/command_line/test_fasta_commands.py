"""`train --negatives`, and the other commands on the models that it makes."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from widemargin import SequenceSVC, SequenceSVR
from widemargin.io import load_model, save_model

LETTERS = np.random.default_rng(0).choice([*"ACGT"], (60, 30))
LETTERS[:30, 10:17] = [*"GATAAGC"]
X, Y = [*map("".join, LETTERS)], np.repeat([1, -1], 30)
TRAIN = "train pos.fa model --negatives neg.fa"
SHORT = "--word-length 6 --informative 4 --max-mismatches 2"


def write(path, sequences, prefix="peak, "):
    Path(path).write_text("".join(f">{prefix}{i}\n{x}\n" for i, x in enumerate(sequences)))


@pytest.fixture(autouse=True)
def files(shell):
    write("pos.fa", X[:30])
    write("neg.fa", X[30:], "background ")


def table(printed):
    return pd.read_csv(io.StringIO(printed.out))


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("", {}),
        (
            f"{SHORT} --model-format lsgkm",
            {"word_length": 6, "informative": 4, "max_mismatches": 2},
        ),
        (
            "--kernel gkm-counts --no-reverse-complement",
            {"kernel": "gkm-counts", "reverse_complement": False},
        ),
        (
            "--kernel weighted-degree --degree 5 -C 3",
            {"kernel": "weighted-degree", "degree": 5, "C": 3},
        ),
    ],
)
def test_train_and_predict_do_as_the_estimator(options, parameters, shell):
    assert "Read 30 positives and 30 negatives." in shell(f"{TRAIN} {options}").err
    found, model = table(shell("predict model pos.fa")), SequenceSVC(**parameters).fit(X, Y)
    assert [*found] == ["name", "label", "score"]
    assert found["name"].tolist() == [f"peak, {i}" for i in range(30)]
    assert found["label"].tolist() == model.predict(X[:30]).tolist()
    assert_allclose(found["score"], model.decision_function(X[:30]), atol=1e-5)
    assert parameters.get("kernel", "gkm") in shell("info model").out


def test_tuning_probabilities_and_scores(shell):
    shell(f"{TRAIN} {SHORT} --tune --folds 3 --probability")
    found = table(shell("predict model neg.fa --probability"))
    assert_allclose(found.iloc[:, 2:4], load_model("model").predict_proba(X[30:]), atol=1e-5)
    assert "AUC" in shell("evaluate model pos.fa --negatives neg.fa").out
    assert "--negatives" in shell.error("evaluate model pos.fa")


def test_a_regressor_predicts_too(shell):
    save_model(model := SequenceSVR("weighted-degree").fit(X, Y), "model")
    assert_allclose(table(shell("predict model pos.fa"))["prediction"], model.predict(X[:30]), 1e-5)


@pytest.mark.parametrize(
    ("bad", "options", "cause"),
    [
        ("MEEPQSDPSVEPPLSQ", "", "neg.fa: Sequence 'odd 2' is not DNA"),
        ("ACGT", "", "Sequence 'odd 2' has 4 bases"),
        ("ACGT" * 9, "--kernel weighted-degree", "Sequence 'odd 2' has 36 bases"),
    ],
)
def test_a_bad_sequence_is_named(bad, options, cause, shell):
    shell(f"{TRAIN} {options}")
    before = Path("model").read_bytes()
    write("neg.fa", [*X[30:32], bad], "odd ")
    assert cause in shell.error(f"{TRAIN} {options}")
    assert cause in shell.error("predict model neg.fa")
    assert Path("model").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train pos.fa model", "--negatives"),
        ("train pos.fa model --kernel gkm", "--negatives"),
        ("train pos.fa neg.fa --negatives neg.fa", "neg.fa"),
        ("train pos.fa model --negatives missing.fa", "missing.fa"),
        (f"{TRAIN} --gamma 1", "--gamma does not apply to sequences"),
        (f"{TRAIN} --scale", "--scale does not apply"),
        (f"{TRAIN} --kernel rbf", "weighted-degree"),
        (f"{TRAIN} --type svr", "--type svc"),
        (f"{TRAIN} --model-format onnx", "lsgkm"),
        (f"{TRAIN} --model-format lsgkm --kernel weighted-degree", "gapped k-mer"),
    ],
)
def test_mistakes(line, cause, shell):
    before = Path("neg.fa").read_text()
    assert cause in shell.error(line)
    assert not Path("model").exists() and Path("neg.fa").read_text() == before
