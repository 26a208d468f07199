"""The GPU against the CPU on 1, 2 and all cores, and the first fit on a new machine.

python -m benchmarks.race_gpu [CASE ...]

Fits start from host arrays, in a warm process. It fails if the GPU misses a recorded optimum.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from joblib import cpu_count
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC

from . import synthetic
from .cases import KERNEL
from .data import Data, load
from .modes import scaled
from .objectives import ACCURACY, relative_error
from .timing import best_time, isolated


def fashion(rows: int) -> Data:
    """Standardised Fashion-MNIST. Past 60,000 rows, the images return shifted by up to 2 pixels."""
    images, labels = load("fashion")
    copies = -(-rows // len(images))
    padded = np.pad(images.reshape(-1, 28, 28), ((0, 0), (2, 2), (2, 2)))
    shifts = sorted(np.ndindex(5, 5), key=lambda s: (s[0] - 2) ** 2 + (s[1] - 2) ** 2)[:copies]
    X = np.concatenate([padded[:, i : i + 28, j : j + 28] for i, j in shifts])
    X = X[:rows].reshape(rows, -1).astype(np.float32)
    mean, deviation = X[::copies].mean(axis=0, dtype=float), X[::copies].std(axis=0, dtype=float)
    X -= mean.astype(np.float32)
    X /= np.where(deviation > 0, deviation, 1).astype(np.float32)
    return X, np.resize(labels, rows)


STORED = {case.recipe.split()[0]: case for case in KERNEL if case.estimator == "SVC"}
# Each case's data, parameters and recorded optimum of LIBSVM's dual.
CASES: dict[str, tuple[Callable[[], Data], dict[str, float], float | None]] = {
    name: (STORED[name].load, STORED[name].params, STORED[name].recorded)
    for name in ("a9a", "ijcnn1", "cod-rna", "letter")
} | {
    name: (partial(make, scaled(rows)), {"C": C, "gamma": gamma}, recorded)
    for name, make, rows, C, gamma, recorded in [
        ("fashion-6e4", fashion, 60_000, 10, 1 / 784, -92300.515),
        ("noisy-5e5", synthetic.noisy, 500_000, 1, 1 / 18, -232879.18),
        ("cover-5e5", synthetic.cover, 500_000, 10, 1, -464774.71),
        ("fashion-1e6", fashion, 1_000_000, 10, 1 / 784, -1653562.6),
        ("noisy-5e6", synthetic.noisy, 5_000_000, 1, 1 / 18, -2301049.2),
    ]
}


def first_fit() -> float:
    """From importing CuPy to the fitted model."""
    X, y = synthetic.curved(20_000, 10)
    start = time.perf_counter()
    SVC(device="cuda").fit(X, y)
    return time.perf_counter() - start


def race(name: str, cores: list[int], patience: float) -> bool:
    """Prints the case's row of the table, and says whether the GPU's model is right."""
    make, params, recorded = CASES[name]
    X, y = make()
    seconds, model = best_time(partial(SVC(device="cuda").set_params(**params).fit, X, y), 3)
    objective, rows = -model._dual_objective.sum(), X[:10_000]
    predicting, _ = best_time(partial(model.predict, rows))
    on_gpu = model.set_params(decision_function_shape="ovo").decision_function(rows[:200])
    on_cpu = model.set_params(device="cpu").decision_function(rows[:200])
    reached = recorded is None or abs(relative_error(objective, recorded)) <= ACCURACY
    right = reached and model.converged_.all() and np.allclose(on_gpu, on_cpu, atol=1e-6)
    cells = [name, f"{objective:.8g}" + ("" if right else " WRONG")]
    cells += [f"{predicting:.3g}", f"{seconds:.3g}"]
    finished = True
    for count in cores:
        if finished:  # or else fewer cores would not finish either
            model = SVC(n_jobs=count, max_time=patience).set_params(**params)
            seconds, _ = best_time(partial(model.fit, X, y))
            finished = model.converged_.all()
        cells.append(f"{seconds:.3g}" if finished else f"over {patience:g}")
    print("|", " | ".join(cells), "|", flush=True)
    return bool(right)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.race_gpu", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"(default: {', '.join(CASES)})")
    parser.add_argument("--patience", type=float, default=60, help="seconds for a fit on the CPU")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = (isolated(first_fit, CUPY_CACHE_DIR=folder) for _ in range(2))
    print(f"A first fit takes {cold:.2f} s on a new machine, and {warm:.2f} s in a new process.\n")
    first_fit()
    cores = sorted({cpu_count(), 2, 1}, reverse=True)
    heads = ["Case", "Objective", "Predict 10,000", "GPU", *(f"CPU, {count}" for count in cores)]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    verdicts = [race(name, cores, options.patience) for name in options.cases or CASES]
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()
