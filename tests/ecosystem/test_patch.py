"""patch_sklearn, and `widemargin run`."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn.svm
from specimens import rows

import widemargin
from widemargin import patch_sklearn, unpatch_sklearn
from widemargin._cli import main

ORIGINALS = {name: getattr(sklearn.svm, name) for name in sklearn.svm.__all__}


@pytest.fixture
def patched():
    patch_sklearn()
    yield
    unpatch_sklearn()


def test_every_name_is_replaced_and_comes_back(patched):
    patch_sklearn()
    assert all(getattr(sklearn.svm, name) is getattr(widemargin, name) for name in ORIGINALS)
    unpatch_sklearn()
    unpatch_sklearn()
    assert all(getattr(sklearn.svm, name) is ORIGINALS[name] for name in ORIGINALS)


def test_scikit_learns_own_models_still_convert_and_pickle(patched):
    X, _, y = rows()
    theirs = pickle.loads(pickle.dumps(sklearn.svm.SVC().fit(X, y).as_sklearn()))
    assert type(theirs) is ORIGINALS["SVC"]
    assert type(sklearn.svm.SVC.from_sklearn(theirs)) is widemargin.SVC


PROGRAM = """\
import atexit, os, pickle, sys, warnings
import neighbour
from sklearn import svm

class Own:
    pass

print(__name__, os.path.isabs(__file__), sys.argv, sys.path[0])
print(type(pickle.loads(pickle.dumps(Own()))))
print(svm.SVC.__module__, file=sys.stderr)
warnings.warn("as Python shows it")
atexit.register(print, "at exit")
if "fail" in sys.argv:
    raise ValueError("the program's own")
sys.exit(3)
"""


def python(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(widemargin.__file__).parents[1])}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("folder", "arguments", "status"),
    [
        (".", ["my work/program.py", "--help", "--", "-m", "a b", ""], 3),
        ("my work", ["-m", "program", "-h", "fail"], 1),
    ],
)
def test_a_program_runs_as_under_python(tmp_path, folder, arguments, status):
    (tmp_path / "my work").mkdir()
    (tmp_path / "my work" / "program.py").write_text(PROGRAM)
    (tmp_path / "my work" / "neighbour.py").touch()
    plain = python(tmp_path / folder, *arguments)
    done = python(tmp_path / folder, "-m", "widemargin", "run", *arguments)
    assert done.returncode == plain.returncode == status
    assert done.stdout == plain.stdout
    ours, theirs = done.stderr.splitlines(), plain.stderr.splitlines()
    assert (ours[0], theirs[0]) == ("widemargin", "sklearn.svm._classes")
    assert (ours[1], ours[-1]) == (theirs[1], theirs[-1])


@pytest.mark.parametrize("arguments", [["absent.py"], ["-m", "absent.module"]])
def test_a_missing_program(arguments, patched, monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "argv", sys.argv.copy())
    assert main(["run", *arguments]) == 2
    assert arguments[-1] in capsys.readouterr().err
