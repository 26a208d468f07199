import re
import shlex
from typing import NamedTuple

import pytest
from threadpoolctl import threadpool_limits

from widemargin._cli import main


class Printed(NamedTuple):
    out: str
    err: str


class Shell:
    """Runs `widemargin` in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line, status=0):
        try:
            found = main(shlex.split(line))
        except SystemExit as stop:
            found = stop.code
        printed = Printed(*self._capsys.readouterr())
        assert found == status, printed.err
        return printed

    def error(self, line, status=1):
        """The message that a failing command ends with: one line, and any indented details."""
        out, err = self(line, status)
        found = re.fullmatch(
            r"(?:(?:Read|Skipped|The target|Column) .*\n)*(widemargin.*(\n  .*)*)\n", err
        )
        assert found and not out, err
        return found[1]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """LIBSVM starts threads for the smallest problem, and they crawl on a busy machine."""
    with threadpool_limits(1, "openmp"):
        yield


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)
