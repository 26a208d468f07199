"""The everyday fits: the time of a fit and a prediction, and the work counts."""

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from .cases import Case
from .everyday_cases import EVERYDAY, split
from .peers import US, estimator
from .race_everyday import fit_and_predict


@pytest.mark.parametrize("case", EVERYDAY, ids=lambda case: case.name)
def test_everyday(benchmark: BenchmarkFixture, case: Case) -> None:
    model = estimator(US, case)
    benchmark(fit_and_predict, model, *split(case.recipe))
    assert model.converged_.all()
    benchmark.extra_info["work"] = model._work
