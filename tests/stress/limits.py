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

from widemargin import (
    SVC,
    EigenFeatures,
    KernelLogisticRegression,
    NearestCentroid,
    NystroemSVC,
    NystroemSVR,
)
from widemargin.io import load_svmlight

CPU_SECONDS = 5
FURTHER_CLASSIFIERS = [KernelLogisticRegression(), NystroemSVC()]
FURTHER = [*FURTHER_CLASSIFIERS, NystroemSVR(), EigenFeatures(n_components=2), NearestCentroid()]


class EndlessLine(io.RawIOBase):
    def readable(self):
        return True

    def readinto(self, buffer):
        buffer[:] = b"1" * len(buffer)
        return len(buffer)


def wide(n_features):
    return sparse.csr_array((np.ones(4), [0, 1, 2, n_features - 1], range(5)), (4, n_features))


def refusal_seconds(cause, action, *arguments):
    start = time.process_time()
    with pytest.raises(ValueError, match=cause), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        action(*arguments)
    return time.process_time() - start


def run(spare_mebibytes):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (spare_mebibytes << 20), hard))
    labels = np.arange(46_400)
    try:
        model = SVC().fit(wide(2**31), [0, 0, 1, 1])  # a kernel pays nothing for empty columns
        assert model.gamma_ == pytest.approx(1) and model.score(wide(2**31), [0, 0, 1, 1]) == 1
        seconds = {
            "46,400 classes": max(
                refusal_seconds("46,?400", variant(model).fit, labels[:, None], labels)
                for model in CLASSIFIERS + FURTHER_CLASSIFIERS
            ),
            "2^31 + 1 features": max(
                refusal_seconds("features", variant(model).fit, wide(2**31 + 1), [0, 0, 1, 1])
                for model in ESTIMATORS + FURTHER
            ),
            "an endless line": refusal_seconds("line is longer", load_svmlight, EndlessLine()),
        }
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
    assert max(seconds.values()) < CPU_SECONDS, seconds
    return ", ".join(f"{name} refused in {value:.3f} s" for name, value in seconds.items())
