"""Loads the C core, and with it OpenMP, which reads its settings once, as it loads."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int
from importlib import import_module

from threadpoolctl import ThreadpoolController

# Any of these makes OpenMP pin the main thread to one CPU. Job scripts on clusters often set them.
_BINDS_THREADS = sys.platform == "linux" and bool(
    {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"} & os.environ.keys()
)


@contextmanager
def unpinned() -> Iterator[None]:
    """Meanwhile, give this thread back the CPUs that it had before any OpenMP pinned it.

    Each library may bring its own copy of OpenMP. Whichever loaded first saw all of the CPUs, and
    lists them as its places. Later copies, and anyone who counts CPUs, would see only one.
    """
    if not _BINDS_THREADS:
        yield
        return
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, pinned.union(_cpus_of_places()))
    try:
        yield
    finally:
        os.sched_setaffinity(0, pinned)


def _cpus_of_places() -> Iterator[int]:
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        for place in range(library.dynlib.omp_get_num_places()):
            cpus = (c_int * library.dynlib.omp_get_place_num_procs(place))()
            library.dynlib.omp_get_place_proc_ids(place, cpus)
            yield from cpus


# LLVM's OpenMP aborts if it meets a second copy of itself, such as PyTorch's. scikit-learn sets
# this too, but `load_predictor` does not import it.
if sys.platform == "darwin":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")

# By default libgomp's threads spin for milliseconds between regions. When two of them share a core,
# every call then takes that much longer.
_sets_spin = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
if _sets_spin:
    os.environ["GOMP_SPINCOUNT"] = "5000"
try:
    with unpinned():
        import_module("widemargin._core.native")
finally:
    if _sets_spin:
        del os.environ["GOMP_SPINCOUNT"]
