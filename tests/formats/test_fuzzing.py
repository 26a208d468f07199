from itertools import islice

import pytest
from fuzz import TARGETS, trials


@pytest.mark.parametrize("target", TARGETS)
def test_mutated_files_are_refused_or_usable(target):
    count = 20 if "tables" in target or "Parquet" in target else 300  # DuckDB is slow to start
    assert set(islice(trials(target, seed=0), count)) == {True, False}
