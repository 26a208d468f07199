"""svm-scale: by its formula, and against LIBSVM's own program if that is installed."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import MinMaxScaler
from specimens import rows

from widemargin.io import dump_svmlight, load_svmlight

X, SIGNAL, _ = rows()
X = np.column_stack([X, np.abs(X[:, 0]), np.full(len(X), 7), 0 * X[:, 0], X[:, 1] + 1e6])
TEST = np.column_stack([3 * X[:9, :5], X[:9, :4]])


@pytest.fixture(autouse=True)
def files(shell, monkeypatch):
    monkeypatch.setattr("widemargin._cli.svm_scale._CHUNK_VALUES", 100)
    dump_svmlight(X, SIGNAL, "train")
    dump_svmlight(TEST, SIGNAL[:9], "test")


def test_features_and_targets_span_their_limits(shell):
    scaler, varies = MinMaxScaler((-2, 3)).fit(X), X.std(axis=0) > 0
    for line, own in (("-l -2 -u 3 -y -1 1 -s ranges train", X), ("-r ranges test", TEST)):
        out, err = shell(f"svm-scale {line}")
        found, y = load_svmlight(io.StringIO(out), 8)
        assert_allclose(found.toarray(), scaler.transform(own[:, :8]) * varies, 1e-5, 1e-9)
        assert_allclose(y, (2 * (SIGNAL - SIGNAL.min()) / np.ptp(SIGNAL) - 1)[: len(y)])
    assert "no range for feature(s) 6, 7, 9" in err


def test_sparse_rows_stay_sparse_whatever_their_indices(shell):
    Path("wide").write_text("1 3:2 9000000000:4\n-1 3:1\n+2\n")
    assert shell("svm-scale -l 0 wide") == ("1 3:1 9000000000:1 \n-1 3:0.5 \n2 \n", "")
    assert "-l 0 keeps them sparse" in shell("svm-scale wide").err


def test_index_zero_keeps_its_range(shell):
    Path("zero").write_text("1 0:2 1:1\n-1 0:4 1:3\n")
    assert shell("svm-scale -s ranges zero").out == "1 0:-1 1:-1 \n-1 0:1 1:1 \n"
    Path("zero").write_text("1 0:5 1:2\n")
    assert shell("svm-scale -r ranges zero").out == "1 0:2 \n"


@pytest.mark.skipif(not shutil.which("svm-scale"), reason="needs LIBSVM's svm-scale")
@pytest.mark.parametrize("options", ["train", "-l 0 train", "-y 0 5 -l -3 -u -1 train"])
def test_the_bytes_are_libsvms(options, shell):
    def theirs(line):
        return subprocess.run(line.split(), capture_output=True, text=True, check=True).stdout

    assert shell(f"svm-scale -s ours {options}").out == theirs(f"svm-scale -s theirs {options}")
    assert Path("ours").read_text() == Path("theirs").read_text()
    assert shell("svm-scale -r theirs test").out == theirs("svm-scale -r ours test")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-l 1 -u 0 train", "must be less"),
        ("-y 1 1 train", "must be less"),
        ("-r train test", "not a file of ranges"),
        ("-s train train", "is an input"),
    ],
)
def test_errors(options, cause, shell):
    assert cause in shell.error(f"svm-scale {options}")
