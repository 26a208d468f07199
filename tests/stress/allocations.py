"""Each allocation of the core fails in turn. Needs native/preload.c in LD_PRELOAD."""

import ctypes
import gc
import itertools
from pathlib import Path

from datasets import DENSE_AND_CSR, sample
from helpers import ALL_MODELS, variant
from numpy.testing import assert_array_equal
from oracle import outputs
from oracle.kernel import gram

from widemargin import SVC, KernelLogisticRegression, NearestCentroid, NystroemSVC
from widemargin._core import native


def watch_the_core(process):
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, access, *_ = line.split()
        if "x" in access and line.endswith(str(Path(native.__file__).resolve())):
            for name, address in zip(("start", "end"), span.split("-"), strict=True):
                ctypes.c_size_t.in_dll(process, f"watched_{name}").value = int(address, 16)


def run(n_rows):
    process = ctypes.CDLL(None)
    grants, live = (ctypes.c_long.in_dll(process, f"ledger_{name}") for name in ("grants", "live"))
    watch_the_core(process)
    gc.disable()  # what an error leaves must go at once, not at some later collection
    refusals = 0
    models = [*ALL_MODELS, SVC(kernel=gram), SVC(probability=True)]
    models += [KernelLogisticRegression(), NystroemSVC(n_components=10), NearestCentroid()]
    for model, store in zip(models, itertools.cycle(DENSE_AND_CSR.values())):
        X, y = sample(model, n=n_rows, n_classes=3, noise=0.2)
        X = store(X)
        expected = outputs(variant(model).fit(X, y), X)
        for number in itertools.count():
            grants.value = number
            try:
                assert_array_equal(outputs(variant(model).fit(X, y), X), expected)
            except MemoryError as error:
                assert grants.value < 0 and str(error)
                refusals += 1
            refused, grants.value = grants.value < 0, -1
            assert live.value == 0, f"{model} leaks when allocation {number} fails"
            if not refused:
                break
    assert refusals > len(models)
    return f"{refusals} refused allocations raised MemoryError and leaked nothing"
