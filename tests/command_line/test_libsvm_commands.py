"""svm-train and svm-predict, against LIBSVM's official package."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from specimens import rows

from widemargin.io import dump_svmlight

libsvm = pytest.importorskip("libsvm.svmutil")

X, SIGNAL, Y = rows(80)
NUMBER = re.compile(r"-?\d[\d.]*(?:e[-+]\d+)?")
TARGETS = {"three": Y, "two": (Y == 7) * 1, "signs": np.where(Y == 7, -1, 1), "real": SIGNAL}
CASES = [
    ("", "three"),
    ("-t 0 -c 0.05 -h 0 -m 10", "signs"),
    ("-t 1 -d 2 -r 1 -g 0.05 -w-2 3 -w7 0.5", "three"),
    ("-s 1 -n 0.3", "two"),
    ("-s 2 -n 0.2", "signs"),
    ("-s 3 -p 0.2 -c 2", "real"),
    ("-s 4 -g 0.5", "real"),
    ("-t 4", "three"),
]


@pytest.fixture
def capsys(capfd):
    return capfd  # LIBSVM prints from C


def write(options, target):
    if "-t 4" in options:
        numbered = np.column_stack([np.arange(1, len(X) + 1), np.exp(X @ X.T / 8)])
        dump_svmlight(numbered, TARGETS[target], "rows", zero_based=True)
    else:
        dump_svmlight(X, TARGETS[target], "rows")
    return libsvm.svm_read_problem("rows")


def assert_same_lines(ours, theirs, tolerance):
    ours, theirs = (re.sub(r"[.*]+\n|(?<=#iter = )\d+", "", text) for text in (ours, theirs))
    assert NUMBER.sub("#", ours) == NUMBER.sub("#", theirs)
    found, expected = (np.array(NUMBER.findall(text), float) for text in (ours, theirs))
    assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("options", "target"), CASES)
def test_result_lines_and_predictions_are_libsvms(options, target, shell, capfd):
    options += " -e 1e-8"
    y, x = write(options, target)
    model = libsvm.svm_train(y, x, options)
    training = capfd.readouterr().out
    expected = libsvm.svm_predict(y, x, model)[0]
    scores = capfd.readouterr().out

    assert_same_lines(shell(f"svm-train {options} rows").out, training, 1e-4)
    assert libsvm.svm_load_model("rows.model").get_svm_type() == model.get_svm_type()
    printed = shell("svm-predict rows rows.model out").out
    found = np.loadtxt("out")
    assert_allclose(found, libsvm.svm_predict(y, x, libsvm.svm_load_model("rows.model"), "-q")[0])
    if "-s 2" not in options:  # rounding decides where LIBSVM puts the rows on the boundary
        assert_same_lines(printed, scores, 1e-4)
        assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "target", "heading"),
    [("", "three", "labels 7 -2 3"), ("-s 2", "signs", "label normal outlier")],
)
def test_probabilities(options, target, heading, shell):
    y, x = write(options, target)
    shell(f"svm-train -q -b 1 {options} rows model")
    assert "disabled in prediction" in shell("svm-predict rows model out").out
    shell("svm-predict -b 1 rows model out")
    assert Path("out").read_text().splitlines()[0] == heading
    found = np.loadtxt("out", skiprows=1)
    labels, _, shares = libsvm.svm_predict(y, x, libsvm.svm_load_model("model"), "-q -b 1")
    assert_allclose(found, np.column_stack([labels, shares]), atol=5e-3)
    theirs = libsvm.svm_predict(y, x, libsvm.svm_train(y, x, f"-q -b 1 {options}"), "-q -b 1")[2]
    assert np.abs(found[:, 1:] - theirs).mean() < 0.04


def test_a_regressors_laplace_scale(shell):
    y, x = write("", "real")
    shell("svm-train -q -s 3 -b 1 rows model")
    scale = float(re.search(r"sigma=(\S+)", shell("svm-predict -b 1 rows model out").out)[1])
    assert scale == pytest.approx(libsvm.svm_train(y, x, "-q -s 3 -b 1").get_svr_probability(), 0.2)


@pytest.mark.parametrize(("options", "target"), [CASES[0], CASES[5], CASES[7]])
def test_leaving_one_out_scores_as_libsvm_does(options, target, shell, capfd):
    options = f"-q -e 1e-6 -v {len(X)} {options}"
    libsvm.svm_train(*write(options, target), options)
    theirs = capfd.readouterr().out
    assert_same_lines(shell(f"svm-train {options} rows").out, theirs, 1e-4)
    assert os.listdir() == ["rows"]


def test_flags_take_negative_numbers_and_unknown_labels_only_warn(shell):
    write("", "three")
    out, err = shell("svm-train -q -t 3 -r -1e-1 -w5 2 rows model")
    assert (out, err) == ("", "warning: class label 5 specified in weight is not found\n")
    assert "coef0 -0.1\n" in Path("model").read_text()


ODD = {
    "one label": ("", "7 1:1\n7 1:2\n"),
    "one label, with probabilities": ("-b 1", "7 1:1\n7 1:2\n"),
    "no features": ("", "1\n-1\n1\n"),
    "a hidden index 0": ("-t 0", "1 1:1\n-1 1:-1\n1 0:0.01 1:9\n-1 1:-9\n"),
    "padded values": ("", "+1   1:  0.50  2: -1.\n-1.0 1: .25\t+2:1E1 \r\n"),
    "huge indices": ("-g 1", "1 5:1 2000000000:1\n-1 7:1\n"),
    "a class of weight 0": ("-w3 0", "1 1:1\n2 1:2\n3 1:3\n1 1:1.2\n2 1:2.2\n"),
    "one class of any weight": ("-w1 0", "1 1:1\n2 1:2\n1 1:1.2\n2 1:2.2\n"),
    "flags that the kernel ignores": ("-t 0.0 -d -1 -g -1", "1 1:1\n-1 1:-1\n"),
    "too few rows for density marks": ("-s 2 -b 1 -n 0.9", "1 1:1\n1 1:2\n1 1:4\n"),
}


@pytest.mark.parametrize("name", ODD)
def test_what_libsvm_takes_is_taken(name, shell):
    options, text = ODD[name]
    Path("rows").write_text(text)
    pairs = [line.replace(":", " ").split() for line in text.splitlines()]
    y = [float(words[0]) for words in pairs]
    x = [dict(zip(map(int, words[1::2]), map(float, words[2::2]), strict=True)) for words in pairs]
    libsvm.svm_save_model("theirs", libsvm.svm_train(y, x, "-q " + options.replace(".0", "")))
    shell(f"svm-train {options} rows ours")
    found = []
    for model in ("ours", "theirs"):
        shell(f"svm-predict rows {model} out")
        found += [
            np.loadtxt("out"),
            libsvm.svm_predict(y, x, libsvm.svm_load_model(model), "-q")[0],
        ]
    assert_allclose(found[0], found[1])
    assert_allclose(found[2], found[3])
    if "-s 2" not in options:
        assert_allclose(found[0], found[2])


def test_nu_svc_whose_optimum_is_constant(shell):
    Path("rows").write_text("1 1:1\n-1 1:1\n1 1:2\n-1 1:2\n")
    assert "warning" in shell("svm-train -s 1 rows model").err
    assert "(2/4)" in shell("svm-predict rows model out").out


def test_index_zero_counts_although_no_support_vector_has_it(shell):
    y, _ = write("", "real")
    shell("svm-train -s 3 rows model")
    dump_svmlight(np.column_stack([X[:, 2], X[:, :3]]), y, "zero", zero_based=True)
    shell("svm-predict zero model out")
    expected = libsvm.svm_predict(*libsvm.svm_read_problem("zero"), libsvm.svm_load_model("model"))
    assert_allclose(np.loadtxt("out"), expected[0], atol=1e-9)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("svm-train rows", "use -s 3"),
        ("svm-train -s 3 -t 4 rows", "0:<its number"),
        ("svm-train -s 3 -v 1 rows", "at least 2 folds"),
        ("svm-predict -b 1 rows model out", "does not support probability"),
    ],
)
def test_errors(line, cause, shell):
    write("", "real")
    shell("svm-train -s 3 rows model")
    assert cause in shell.error(line)
