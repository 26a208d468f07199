from itertools import islice

import pytest
from fuzz import TARGETS, trials


@pytest.mark.parametrize("target", TARGETS)
def test_mutated_files_are_refused_or_usable(target):
    assert set(islice(trials(target, seed=0), 20 if target == "tables" else 500)) == {True, False}
