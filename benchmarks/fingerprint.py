"""Prints a hash of each fit's numbers, and its work counts, for every formulation, storage and
precision. Two checkouts that print the same lines on one machine compute the same bits."""

import argparse
import hashlib
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.metrics.pairwise import rbf_kernel

import widemargin as wm

Fit = tuple[str, Any, Any, np.ndarray]

ATTRIBUTES = [
    "dual_coef_",
    "coef_",
    "intercept_",
    "support_",
    "objective_",
    "duality_gap_",
    "n_iter_",
    "margin_",
]
COUNTS = ("kernel_values", "epochs", "newton_steps")
STORAGES = {
    "dense64": np.asarray,
    "dense32": np.float32,
    "csr64": sparse.csr_array,
    "csr32": lambda X: sparse.csr_array(np.float32(X)),
}
KERNEL_MODELS = [wm.SVC(C=5), wm.NuSVC(nu=0.3), wm.SVR(), wm.NuSVR(), wm.OneClassSVM(nu=0.2)]
LINEAR_MODELS = [
    *(wm.LinearSVC(loss=loss) for loss in ("hinge", "squared_hinge", "logistic")),
    *(wm.LinearSVC(penalty="l1", loss=loss) for loss in ("squared_hinge", "logistic")),
    wm.LinearSVC(multi_class="crammer_singer"),
    wm.LinearSVR(epsilon=0.1),
    wm.LinearSVR(loss="squared_epsilon_insensitive"),
]


def rows(n: int, d: int, density: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Rows of about unit length, and a noisy signal."""
    rng = np.random.default_rng([n, d])
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density) / np.sqrt(d * density)
    signal = X @ rng.normal(size=d)
    return X, signal + 0.3 * signal**2 + 0.3 * rng.normal(size=n)


def varied(model: Any, **settings: Any) -> Any:
    return clone(model).set_params(**settings)


def kernel_fits() -> Iterator[Fit]:
    shapes: dict[str, Any] = {
        "few": (150, 5),
        "narrow": (2500, 6),
        "wide": (1200, 250),
        "text": (1200, 900, 0.02),
    }
    for (shape, size), model in product(shapes.items(), KERNEL_MODELS):
        X, signal = rows(*size)
        for storage, store in STORAGES.items():
            yield f"{shape} {storage}", model, store(X), signal
        for precision in ("float32", "float64"):
            yield shape, varied(model, precision=precision), X, signal
        yield shape, varied(model, cache_size=1), X, signal
    X, signal = rows(1500, 6)
    for model in KERNEL_MODELS:
        for settings in ({"tol": 1e-6}, {"shrinking": False}, {"warm_start": True}):
            yield "narrow", varied(model, **settings), X, signal
        for kernel in ("linear", "poly", "sigmoid"):
            yield "narrow", varied(model, kernel=kernel, gamma=0.5, coef0=0.5), X, signal
        yield "narrow", varied(model, gamma=60), X, signal
        yield "duplicates", model, np.round(2 * X), np.round(signal)
        yield "gram", varied(model, kernel="precomputed"), rbf_kernel(X[:1100]), signal[:1100]
        yield "callable", varied(model, kernel=rbf_kernel), X[:700], signal[:700]
    yield "narrow", wm.SVC(probability=True, class_weight="balanced"), X, signal
    yield "separable", wm.SVC(C=np.inf), X, X[:, 0]


def linear_fits() -> Iterator[Fit]:
    shapes: dict[str, Any] = {"few": (150, 5), "tall": (20_000, 12), "text": (2000, 3000, 0.01)}
    for (shape, size), model in product(shapes.items(), LINEAR_MODELS):
        X, signal = rows(*size)
        for storage, store in STORAGES.items():
            if shape != "text" or "csr" in storage:
                yield f"{shape} {storage}", model, store(X), signal
    X, signal = rows(3000, 30)
    for model in LINEAR_MODELS:
        for name in ("penalize_intercept", "warm_start", "keep_duals"):
            yield "tall", varied(model, **{name: True}), X, signal
        if getattr(model, "penalty", "l2") == "l2":
            yield "tall", varied(model, dual=True), X, signal
            yield "tall", varied(model, dual=False, fit_intercept=False), X, signal
    yield "tall", wm.LinearSVC(probability=True, class_weight="balanced"), X, signal
    yield "separable", wm.LinearSVC(C=np.inf), X[:200], np.sign(X[:200, 0])


def other_fits() -> Iterator[Fit]:
    X, signal = rows(1200, 70)
    models = [wm.NystroemSVC(probability=True), wm.NystroemSVR(), wm.KernelLogisticRegression()]
    for model, (storage, store) in product([*models, wm.NearestCentroid()], STORAGES.items()):
        yield storage, model, store(X), signal


def search_fits() -> Iterator[Fit]:
    X, signal = rows(1100, 70)
    kernel_models = [wm.SVC(gamma=0.5), wm.SVC(), wm.SVR(gamma=0.5), wm.NuSVR(gamma=0.5)]
    for model in [*kernel_models, wm.LinearSVC(), wm.LinearSVR(), wm.NystroemSVC()]:
        yield "path", wm.PathSearchCV(model, {"C": [0.1, 1, 4]}, cv=3, n_jobs=1), X, signal


def dask_fits() -> Iterator[Fit]:
    import dask.array as da

    from widemargin.dask import LinearSVC, LinearSVR, NystroemSVC

    for name, store in (("dense", np.asarray), ("csr", sparse.csr_matrix)):
        X, signal = rows(1500, 20) if name == "dense" else rows(1500, 2000, 0.01)
        blocks = da.from_array(X, (500, -1)).map_blocks(store)
        for model in (LinearSVC(), LinearSVC(loss="hinge"), LinearSVR(), NystroemSVC()):
            yield name, model, blocks, signal


def fingerprint(model: Any, X: Any, signal: np.ndarray) -> str:
    model = clone(model)
    classes = np.digitize(signal, np.quantile(signal, [0.4, 0.75]))
    y = classes if is_classifier(model) else signal
    try:
        for _ in range(1 + getattr(model, "warm_start", False)):
            model.fit(X, y)
    except ValueError as error:
        return f"refused: {error}"
    arrays: list[Any] = [getattr(model, name, 0) for name in ATTRIBUTES]
    arrays += [
        getattr(model, name)(X[:500])
        for name in ("predict", "decision_function", "predict_proba")
        if hasattr(model, name)
    ]
    arrays.append(getattr(model, "cv_results_", {}).get("mean_test_score", 0))
    dense = (array.toarray() if sparse.issparse(array) else array for array in arrays)
    digest = hashlib.sha256(b"".join(np.asarray(array, float).tobytes() for array in dense))
    work = getattr(model, "_work", {})
    counts = " ".join(f"{name}={work[name]:.0f}" for name in COUNTS if work.get(name))
    return f"{digest.hexdigest()[:12]} {counts}"


GROUPS = {
    "kernel": kernel_fits,
    "linear": linear_fits,
    "other": other_fits,
    "search": search_fits,
    "dask": dask_fits,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.fingerprint", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; by default all")
    warnings.simplefilter("ignore")
    for group in parser.parse_args().groups or GROUPS:
        for data, model, X, signal in GROUPS[group]():
            name = "".join(repr(model).split()).split("<")[0]  # a function's address varies
            print(f"{group} {data} {name}: {fingerprint(model, X, signal)}", flush=True)


if __name__ == "__main__":
    main()
