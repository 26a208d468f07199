"""train --tune and evaluate, against scikit-learn's metrics."""

import re
from warnings import warn

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, cross_val_score
from specimens import rows

from widemargin.io import dump_svmlight, load_model

X, SIGNAL, Y = rows(90)
FRAME = pd.DataFrame(X, columns=[*"abcd"])


def write(y, features=FRAME, **more):
    features.assign(**more, y=y).to_csv("table.csv", index=False)


def numbers(text, title):
    line = re.search(f"^{title}  +(.*)", text, re.MULTILINE)[1]
    return [float(word) for word in re.sub(r"\(.*?\)|[%,]", "", line).split()]


@pytest.mark.parametrize(
    ("options", "scoring"),
    [
        ("--class-weight balanced", "balanced_accuracy"),
        ("--scoring roc_auc", "roc_auc"),
        ("--scoring f1", "f1"),
        ("--scoring neg_log_loss --probability", "neg_log_loss"),
    ],
)
def test_tuning_reports_the_chosen_score(options, scoring, shell):
    rare = SIGNAL > 0.8
    write(np.where(rare, "fraud", "ok"))
    out, err = shell(f"train table.csv model --tune --folds 3 --gamma 0.1 {options}")
    name, score = re.search(r"with (.+) (\S+?)%? over", out).groups()
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(load_model("model"), FRAME, rare, scoring=scoring, cv=folds).mean()
    assert name.replace(" ", "_") == scoring
    assert float(score) / (100 if "%" in out else 1) == pytest.approx(expected, abs=0.02)
    assert ("class 'fraud'" in err) == (scoring == "f1") and "constant" not in err


def test_a_model_that_only_predicts_the_common_class_is_called_out(shell):
    write(np.arange(90) % 10 == 0)
    err = shell("train table.csv model --tune --gamma 0.1").err
    assert "no better than a constant" in err and "that has accuracy 90%" in err
    assert "the best C is the smallest tried, on the grid's edge" in err


@pytest.mark.parametrize(("common", "n_folds"), [(Y[3:], 5), (0, 2)])
def test_tuning_takes_rare_classes(common, n_folds, shell):
    y = np.zeros(90, int)
    y[:3], y[3:] = [20, 20, 30], common
    write(y)
    out, err = shell("train table.csv model --tune --gamma 1 --class-weight balanced -q")
    assert f"over {n_folds} folds" in out and "2 class(es) have fewer rows" in err
    assert all(re.match("warning: (2 class|the best setting)", line) for line in err.splitlines())


def test_tuning_weighs_rows(shell):
    flipped = np.arange(90) % 3 == 0
    write((X[:, 0] > 0.2) ^ flipped, w=1 - flipped)
    out = shell("train table.csv model --tune --kernel linear --weight w").out
    assert float(re.search(r"accuracy (.+)%", out)[1]) > 90


def test_a_warning_of_several_lines_becomes_one(shell, monkeypatch):
    monkeypatch.setattr("widemargin._cli.info.run", lambda _: warn("a\n b", stacklevel=1))
    assert shell("info model").err == "warning: a b\n"


@pytest.mark.parametrize("y", [Y, np.where(Y == 7, "yes", "no")], ids=["three", "two"])
def test_evaluate_classes(y, shell):
    write(y)
    shell("train table.csv model --probability -C 0.3")
    write(y := np.concatenate([y[:80], y[:10]]))
    out, model = shell("evaluate model table.csv").out, load_model("model")
    found, shares = model.predict(FRAME), model.predict_proba(FRAME)
    counts, near = np.unique(y, return_counts=True)[1], {"abs": 1e-4}
    assert numbers(out, "Accuracy") == pytest.approx(
        [100 * np.mean(found == y), counts.max() / 0.9], **near
    )
    balanced = [100 * metrics.balanced_accuracy_score(y, found), 100 / len(counts)]
    assert numbers(out, "Balanced accuracy") == pytest.approx(balanced, **near)
    losses = [metrics.log_loss(y, own) for own in (shares, [counts / 90] * 90)]
    assert numbers(out, "Log loss") == pytest.approx(losses, **near)
    _, by_class, confusion = out.split("\n\n")
    expected = np.transpose(metrics.precision_recall_fscore_support(y, found))
    for i, label in enumerate(model.classes_):
        scores = shares[:, i] if len(counts) > 2 else (2 * i - 1) * model.decision_function(FRAME)
        area = metrics.roc_auc_score(y == label, scores)
        assert numbers(by_class, label) == pytest.approx([*np.roll(expected[i], 1), area], **near)
        assert numbers(confusion, label) == metrics.confusion_matrix(y, found)[i].tolist()


def test_evaluate_unknown_and_many_classes(shell):
    write(np.arange(90) % 40)
    shell("train table.csv model --type linear-svc")
    write(np.arange(90) % 41)
    out, err = shell("evaluate model table.csv")
    assert "Mistaken for" in out and "no class '40', so 2 row(s)" in err
    FRAME.to_csv("table.csv", index=False)
    assert "no targets" in shell.error("evaluate model table.csv")


def test_evaluate_values(shell):
    write(SIGNAL)
    shell("train table.csv model --type svr")
    out, found = shell("evaluate model table.csv").out, load_model("model").predict(FRAME)
    expected = [metrics.root_mean_squared_error(SIGNAL, found), SIGNAL.std()]
    assert numbers(out, "Root mean squared error") == pytest.approx(expected, 1e-5)
    assert numbers(out, r"R\^2") == pytest.approx([metrics.r2_score(SIGNAL, found), 0], 1e-5)


def test_evaluate_outliers(shell):
    dump_svmlight(X, y := np.where(np.abs(X).max(axis=1) > 2, -1, 1), "rows.svm")
    shell("train rows.svm model --type one-class --nu 0.2")
    area = metrics.roc_auc_score(y, load_model("model").decision_function(X))
    assert numbers(shell("evaluate model rows.svm").out, "AUC") == pytest.approx(
        [area, 0.5], abs=2e-3
    )
