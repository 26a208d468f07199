"""The long runs of `stress`, at a small size."""

import platform
import shutil
import subprocess

import pytest
from helpers import TESTS, run_python
from stress import concurrency, random_problems
from stress.problems import FAMILIES

needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")


def run_alone(name, size, **environment):
    run_python(f"from stress import {name}; {name}.run({size})", **environment)


@pytest.mark.parametrize("family", FAMILIES)
def test_random_problems_are_never_wrong_and_mostly_certified(family):
    """The rest reach the small `max_iter` that they are given, or have no solution."""
    verdicts = {seed: random_problems.judge_seed(seed, family)[0] for seed in range(20)}
    assert not {seed: found for seed, found in verdicts.items() if found.outcome == "wrong"}
    assert sum(found.outcome == "certified" for found in verdicts.values()) >= 12


@pytest.mark.parametrize(
    "seed", [6686, 10585, 16356], ids=["w = 0 by rounding", "one-sided rounding", "linear gap"]
)
def test_rare_random_problems(seed):
    verdict, *_ = random_problems.judge_seed(seed, "degenerate")
    assert verdict.outcome in ("certified", "warned"), verdict


def test_a_rescued_model_at_a_huge_cost_reports_its_objective_or_warns():
    verdict, *_ = random_problems.judge_seed(506735, "mixed")
    assert verdict.outcome in ("certified", "warned"), verdict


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


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(201732, id="Newton steps alone must not go on for ever"),
        pytest.param(205980, id="kernel values that differ only by rounding"),
        pytest.param(206613, id="an objective that rounds to 0"),
        pytest.param(208627, id="a one-class offset lowered by more than tol"),
        pytest.param(213245, id="an outlier whose distance alone survives rounding"),
        pytest.param(215207, id="balancing must keep the coefficients within their bounds"),
        pytest.param(100586, id="a polynomial whose dual_coef_ cannot hold w"),
        pytest.param(411267, id="a squared distance that rounds below 0"),
    ],
)
def test_problems_that_were_once_wrong(seed):
    assert random_problems.judge_seed(seed)[0].outcome != "wrong"
