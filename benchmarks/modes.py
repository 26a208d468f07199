"""Switches of a run. They travel in the environment, for each case has a process of its own."""

import os

SKIP_SLOW, TRIAL = "WIDEMARGIN_RACE_SKIP_SLOW", "WIDEMARGIN_RACE_TRIAL"


def is_on(mode: str) -> bool:
    return bool(os.environ.get(mode))


def scaled(rows: int) -> int:
    """A trial, which only shows that the race runs, takes a fiftieth of the rows."""
    return min(rows, max(rows // 50, 500)) if is_on(TRIAL) else rows
