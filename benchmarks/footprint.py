"""The time and peak memory of one fit, in a process that holds little but its input. Linux only."""

import re
import tempfile
import time
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from scipy import sparse

from .cases import Case
from .data import Data, Matrix
from .peers import US, estimator
from .results import Row
from .timing import best_time, isolated


def footprint(case: Case, data: Data, repeat: bool = True) -> Row:
    """Memory freed while preparing data would be reused unseen, hence the file and the process."""
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(data, Path(folder, "data"))
        return isolated(partial(_fit, case, Path(folder, "data"), repeat))


def _fit(case: Case, path: Path, repeat: bool) -> Row:
    X, y = joblib.load(path)
    model = estimator(US, case)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = resident("VmRSS"), time.perf_counter()
    model.fit(X, y)
    seconds, peak = time.perf_counter() - start, resident("VmHWM")
    if repeat and seconds < 1:
        seconds = min(seconds, best_time(partial(model.fit, X, y))[0])
    return {
        "rows": X.shape[0],
        "features": X.shape[1],
        "input": _size(X),
        "memory": peak - before,
        "peak": peak,
        "seconds": seconds,
        "converged": bool(np.all(model.converged_)),
        "gap": float(np.max(model.duality_gap_)),
        "vectors": len(getattr(model, "support_", ())),
    }


def _size(X: Matrix) -> int:
    return sum(map(_size, (X.data, X.indices, X.indptr))) if sparse.issparse(X) else X.nbytes


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
