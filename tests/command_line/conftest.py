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
        """The one line that a failing command ends with."""
        out, err = self(line, status)
        *notes, last = err.splitlines()
        assert (out, last[:10]) == ("", "widemargin")
        assert all(note.startswith(("Read ", "Skipped ")) for note in notes)
        return last


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """LIBSVM starts threads for the smallest problem, and they crawl on a busy machine."""
    with threadpool_limits(1, "openmp"):
        yield


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)
