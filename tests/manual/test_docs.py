"""The manual's snippets run, and its links lead somewhere.

A page's `python` blocks, and the `widemargin` commands of its `sh` blocks, run in order in one
empty folder.
"""

import re
import shlex
import sys
from importlib import import_module

import pytest
from datasets import sample
from helpers import ESTIMATORS, ROOT, run_python, variant

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
RUNNABLE = [page for page in PAGES if page.name != "other-tools.md"]  # `make ecosystem` runs that
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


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
    run_python(program(page), cwd=tmp_path, MPLBACKEND="agg")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", prose):
        assert (page.parent / target).exists()


def test_the_api_page_has_every_public_name():
    modules = [import_module(f"widemargin{name}") for name in ("", ".io", ".plot", ".dask")]
    names = {name for module in modules for name in module.__all__}
    for model in ESTIMATORS:
        fitted = variant(model).fit(*sample(model))
        names |= {*model.get_params(), *(name for name in vars(fitted) if name[0] != "_")}
    assert names <= set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text("utf-8")))


def test_the_quickstart_matches_scikit_learns_accuracy():
    printed = run_python((ROOT / "examples" / "quickstart.py").read_text("utf-8")).stdout
    rows = [line.split() for line in printed.splitlines()[-4:]]
    for ours, theirs in (rows[:2], rows[2:]):
        assert float(ours[2]) == pytest.approx(float(theirs[2]), abs=0.01)
        assert float(ours[3]) < 0.01
