"""liblinear-train and liblinear-predict, against LIBLINEAR's official package."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import rows

from widemargin.io import dump_svmlight

liblinear = pytest.importorskip("liblinear.liblinearutil")

X, SIGNAL, Y = rows(80)
X[~X.any(axis=1)] = 0.5  # LIBLINEAR leaves an empty row out of some objectives
TARGETS = {"three": Y, "two": (Y == 7) * 1, "signs": np.where(Y == 7, -1, 1), "real": SIGNAL}
CASES = [
    ("", "three"),
    ("-s 0 -B 2 -w7 3", "three"),
    ("-s 2 -B 1 -R -c 0.3", "signs"),
    ("-s 3 -B 0 -w0 0.5 -w1 2 -c 0.1", "two"),
    ("-s 4 -c 0.1 -w3 2", "three"),
    ("-s 4 -c 0.1", "two"),
    ("-s 5 -B 1 -c 0.05", "three"),
    ("-s 6 -c 0.2", "signs"),
    ("-s 7", "two"),
    ("-s 11 -B 1", "real"),
    ("-s 12 -p 0.3", "real"),
    ("-s 13 -c 0.1", "real"),
    ("-s 21 -n 0.3", "signs"),
]


@pytest.fixture
def capsys(capfd):
    return capfd  # LIBLINEAR prints from C


def write(target, shift=0):
    dump_svmlight(X + shift, TARGETS[target], "rows")
    return liblinear.svm_read_problem("rows")


def parts(path):
    header, weights = Path(path).read_text().split("\nw\n")
    return header.split("\nrho")[0], np.loadtxt(weights.splitlines())


@pytest.mark.parametrize(("options", "target"), CASES)
def test_models_result_lines_and_predictions_are_liblinears(options, target, shell, capfd):
    options += " -e 1e-9"
    y, x = write(target, shift=2 * ("-s 21" in options))
    liblinear.save_model("theirs", liblinear.train(y, x, options))
    theirs = capfd.readouterr().out
    ours = shell(f"liblinear-train {options} rows").out
    assert parts("rows.model")[0] == parts("theirs")[0]
    assert_allclose(parts("rows.model")[1], parts("theirs")[1], atol=2e-3)
    for pattern in (
        r"Objective value = (\S+)",
        r"nSV = (\S+)",
        r"features = (\d+)/(\d+)",
        "rho = (.*)",
    ):
        tolerance = 0.05 if "nSV" in pattern else 1e-4  # it counts the duals of an inexact solution
        if expected := re.findall(pattern, theirs):
            assert_allclose(
                np.array(re.findall(pattern, ours), float), np.array(expected, float), tolerance
            )

    expected = liblinear.predict(y, x, liblinear.load_model("rows.model"))[0]
    scores = capfd.readouterr().out.replace(" (classification)", "")
    assert shell("liblinear-predict rows rows.model out").out == scores
    assert_allclose(np.loadtxt("out"), expected, atol=1e-12)


def test_probabilities(shell):
    y, x = write("three")
    shell("liblinear-train -q -s 0 rows model")
    shell("liblinear-predict -b 1 rows model out")
    labels, _, shares = liblinear.predict(y, x, liblinear.load_model("model"), "-q -b 1")
    assert Path("out").read_text().startswith("labels 7 -2 3\n")
    assert_allclose(np.loadtxt("out", skiprows=1), np.column_stack([labels, shares]), atol=1e-6)
    shell("liblinear-train -q rows model")
    assert "does not support probability" in shell.error("liblinear-predict -b 1 rows model out")


@pytest.mark.parametrize(("options", "target"), [("-s 2", "three"), ("-s 11", "real")])
def test_leaving_one_out_scores_as_liblinear_does(options, target, shell, capfd):
    options = f"-q -e 1e-9 -v {len(X)} {options}"
    liblinear.train(*write(target), options)
    expected = re.findall(r"(.*) = ([\d.]+)", capfd.readouterr().out)
    found = re.findall(r"(.*) = ([\d.]+)", shell(f"liblinear-train {options} rows").out)
    assert [line for line, _ in found] == [line for line, _ in expected] and found
    assert_allclose([float(v) for _, v in found], [float(v) for _, v in expected], 1e-4)


def test_the_search_names_its_best_line(shell):
    write("three")
    _, *lines, best = shell("liblinear-train -C -s 0 rows").out.splitlines()
    trials = np.array(
        [re.fullmatch("log2c= *(.*)\trate=(.*)", own).groups() for own in lines], float
    )
    assert_array_equal(trials[:, 0], np.arange(trials[0, 0], 11))
    power, rate = trials[trials[:, 1].argmax()]
    assert best == f"Best C = {2**power:g}  CV accuracy = {rate:g}%"
    write("real")
    out = shell("liblinear-train -C -s 11 -q -c 1024 -p 0.3 -v 2 rows").out
    assert float(re.search(r"Best C = \S+ Best p = \S+  CV MSE = (\S+)", out)[1]) < 0.15
    assert os.listdir() == ["rows"]


def test_data_of_one_label(shell):
    Path("rows").write_text("7 1:1\n7 1:2 2:1\n")
    y, x = liblinear.svm_read_problem("rows")
    liblinear.save_model("theirs", liblinear.train(y, x, "-q"))
    shell("liblinear-train rows ours")
    for model in ("ours", "theirs"):
        shell(f"liblinear-predict rows {model} out")
        assert liblinear.predict(y, x, liblinear.load_model(model), "-q")[0] == [7, 7]
        assert Path("out").read_text() == "7\n7\n"
