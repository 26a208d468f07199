"""Input past a limit is refused at once, by a process that has little memory to spare."""

import io
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from helpers import CLASSIFIERS, ESTIMATORS, variant
from scipy import sparse

from widemargin.io import load_svmlight

CPU_SECONDS = 5


class EndlessLine(io.RawIOBase):
    def readable(self):
        return True

    def readinto(self, buffer):
        buffer[:] = b"1" * len(buffer)
        return len(buffer)


def refusal_seconds(cause, action, *arguments):
    start = time.process_time()
    with pytest.raises(ValueError, match=cause), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        action(*arguments)
    return time.process_time() - start


def run(spare_gibibytes):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (spare_gibibytes << 30), hard))
    labels = np.arange(46_400)
    wide = sparse.csr_array((np.ones(4), [0, 1, 2, 2**40 - 1], range(5)), (4, 2**40))
    try:
        seconds = {
            "46,400 classes": max(
                refusal_seconds("46,?400", variant(model).fit, labels[:, None], labels)
                for model in CLASSIFIERS
            ),
            "2^40 features": max(
                refusal_seconds("features", variant(model).fit, wide, [0, 0, 1, 1])
                for model in ESTIMATORS
            ),
            "an endless line": refusal_seconds("line is longer", load_svmlight, EndlessLine()),
        }
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
    assert max(seconds.values()) < CPU_SECONDS, seconds
    return ", ".join(f"{name} refused in {value:.3f} s" for name, value in seconds.items())
