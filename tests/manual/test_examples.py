import re
import runpy
import sys

import numpy as np
import pytest
from helpers import ROOT

from widemargin.io import dump_svmlight


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Runs one, and returns its variables, what it printed and the accuracies in that."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        variables = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
        printed = capsys.readouterr().out
        return variables, printed, [*map(float, re.findall(r"accuracy ([\d.]+)", printed))]

    pytest.importorskip("matplotlib").use("agg")
    monkeypatch.chdir(tmp_path)
    yield run
    pytest.importorskip("matplotlib.pyplot").close("all")


def test_the_outlier_narrows_the_hard_margin(example, tmp_path):
    variables, _, accuracies = example("margins")
    hard, soft, _ = variables["models"].values()
    assert hard.margin_ < soft.margin_ / 2
    assert accuracies[0] < min(accuracies[1:])
    assert (tmp_path / "margins.png").exists()


def test_only_lifted_circles_are_separated(example, tmp_path):
    line, *lifted = example("circles")[2]
    assert line < 0.7 and lifted == [1, 1, 1]
    assert (tmp_path / "circles.png").exists()


def test_splice_sites_are_found(example, tmp_path):
    variables, printed, (accuracy,) = example("splice_sites")
    assert accuracy > 0.93 and "AG at 28 and 29" in printed
    assert (tmp_path / "splice_sites.png").exists()

    sequences, y = variables["train"][:9], variables["y"][:9]
    marks = np.array([[*sequence] for sequence in sequences])[:, :, None] == [*"ACG"]
    dump_svmlight(marks.reshape(9, 180), y + 1, "dna")
    assert variables["read"]("dna")[0] == sequences
