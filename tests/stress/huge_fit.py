"""A linear fit on a great many stored values. Past 2^31 of them it needs 9 GB of memory."""

import ctypes
import mmap
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

from widemargin import LinearSVC

COLUMNS = 1024
BLOCK_ROWS = 256
LAST_LABELS = np.arange(BLOCK_ROWS) % 2


def repeated(block, times, last):
    """`times` blocks in a row, of which the last is different."""
    values = np.empty((times, block.size), block.dtype)
    values[:-1], values[-1] = block.ravel(), last.ravel()
    return values.ravel()


def run(n_values):
    """The rows are one block many times over, then a last one that alone uses the last column.

    So a small weighted problem has the same optimum, and an offset that wraps would miss it.
    """
    rng = np.random.default_rng(0)
    times = -(-n_values // (BLOCK_ROWS * COLUMNS))
    block, last = rng.normal(size=(2, BLOCK_ROWS, COLUMNS)).astype(np.float32) / 32
    block[:, -1], last[:, -1] = 0, 2 * LAST_LABELS - 1
    y = np.tile(LAST_LABELS, times)
    model = LinearSVC(C=1 / times, tol=1e-3)
    small = LinearSVC(C=1 / times, tol=1e-10).fit(
        np.r_[block, last], y[: 2 * BLOCK_ROWS], sample_weight=np.repeat([times - 1, 1], BLOCK_ROWS)
    )
    values, seconds = repeated(block, times, last), []
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + (2 << 30), limits[1]))  # no room for a copy
    for X in (values.reshape(len(y), COLUMNS), as_csr(values)):
        start = time.perf_counter()
        model.fit(X, y)
        seconds.append(time.perf_counter() - start)
        assert -1e-9 <= model.objective_[0] / small.objective_[0] - 1 <= 1.1e-3
        np.testing.assert_allclose(model.coef_[0, -1], small.coef_[0, -1], rtol=0.1)
        tail = model.decision_function(X)[-BLOCK_ROWS:]
        np.testing.assert_allclose(tail, last @ model.coef_[0] + model.intercept_, atol=1e-9)
    resource.setrlimit(resource.RLIMIT_DATA, limits)
    return f"{len(values):,} values fitted in {seconds[0]:.1f} s dense, {seconds[1]:.1f} s as CSR"


def as_csr(values):
    """Every row is full, so the 64-bit column indices are one small file mapped over and over."""
    n_rows = len(values) // COLUMNS
    X = sparse.csr_array((n_rows, COLUMNS), dtype=values.dtype)
    X.data, X.indptr = values, np.arange(n_rows + 1, dtype=np.int64) * COLUMNS
    X.indices = cyclic(np.arange(1 << 20, dtype=np.int64) % COLUMNS, len(values))
    return X


def cyclic(pattern, length):
    """A read-only array that repeats the pattern, and takes only the pattern's memory."""
    map_fixed, copies = 0x10, -(-length // len(pattern))
    space = mmap.mmap(-1, copies * pattern.nbytes, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    array = np.frombuffer(space, pattern.dtype)
    map_file = ctypes.CDLL(None).mmap
    map_file.argtypes = [ctypes.c_size_t] * 2 + [ctypes.c_int] * 3 + [ctypes.c_long]
    map_file.restype = ctypes.c_size_t
    with tempfile.TemporaryFile() as file:
        pattern.tofile(file)
        for address in array.ctypes.data + pattern.nbytes * np.arange(copies):
            settings = mmap.PROT_READ, mmap.MAP_SHARED | map_fixed, file.fileno(), 0
            assert map_file(int(address), pattern.nbytes, *settings) == address
    return array[:length]
