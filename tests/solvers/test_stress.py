"""The long runs of `stress`, at a small size."""

import platform
import shutil
import subprocess

import pytest
from helpers import TESTS, run_python
from stress import concurrency, random_problems

needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")


def run_alone(name, size, **environment):
    run_python(f"from stress import {name}; {name}.run({size})", **environment)


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_harsh_random_problems(first):
    assert "certified" in random_problems.run(50, first)


@pytest.mark.parametrize("seed", [6686, 10585], ids=["w = 0 by rounding", "one-sided rounding"])
def test_rare_random_problems(seed):
    assert random_problems.run(1, seed) == "1 certified"


def test_threads_predict_while_others_fit():
    concurrency.run(6, rounds=1)


@needs_glibc
def test_memory_stays_flat():
    run_alone("flat_memory", 120)


@needs_glibc
def test_many_stored_values():
    run_alone("huge_fit", 2**22)


@needs_glibc
def test_limits_are_refused_under_a_memory_cap():
    run_alone("limits", 512)


@needs_glibc
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_each_failed_allocation_is_a_memory_error(tmp_path):
    library = tmp_path / "preload.so"
    sources = [TESTS / "native" / name for name in ("preload.c", "ledger.c")]
    subprocess.run(["cc", "-shared", "-fPIC", *sources, "-o", library], check=True)
    run_alone("allocations", 40, LD_PRELOAD=str(library))
