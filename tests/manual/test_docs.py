"""The manual's snippets run, and its links lead somewhere.

A page's `python` blocks, and the `widemargin` commands of its `sh` blocks, run in order in one
empty folder. In a worked job, the `text` blocks are what they print.
"""

import re
import shlex
import sys

import pytest
from helpers import ROOT, run_python

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
RUNNABLE = [page for page in PAGES if page.name != "other-tools.md"]  # `make ecosystem` runs that
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"\d+\.?\d*")


def program(page):
    steps = []
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            steps.append(text)
            continue
        for line in text.replace("\\\n", " ").splitlines():
            if line.startswith("widemargin "):
                command = f"{shlex.quote(sys.executable)} -m {line}"
                steps.append(
                    f"import subprocess; subprocess.run({command!r}, shell=True, check=True)"
                )
    return "\n".join(steps)


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
@pytest.mark.parametrize("page", list(filter(program, RUNNABLE)), ids=lambda page: page.name)
def test_snippets_run(page, tmp_path):
    printed = run_python(program(page), cwd=tmp_path, MPLBACKEND="agg").stdout
    if page.parent.name == "jobs":
        shown = "".join(re.findall(r"(?ms)^```text\n(.*?)^```$", page.read_text("utf-8")))
        assert NUMBER.sub("", printed) == NUMBER.sub("", shown)
        ours, theirs = ([*map(float, NUMBER.findall(text))] for text in (printed, shown))
        assert ours == pytest.approx(theirs, rel=0.03, abs=0.03)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", prose):
        assert (page.parent / target).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_are_short(page):
    assert len(page.read_text("utf-8").splitlines()) <= 260


def test_the_quickstart_matches_scikit_learns_accuracy():
    printed = run_python((ROOT / "examples" / "quickstart.py").read_text("utf-8")).stdout
    rows = [line.split() for line in printed.splitlines() if " ms " in line]
    assert [row[0] for row in rows] == ["SVC", "LinearSVC", "SVC"]
    for _, ours, theirs, *_, gap in rows:
        assert float(ours) == pytest.approx(float(theirs), abs=0.01)
        assert float(gap) < 0.01
