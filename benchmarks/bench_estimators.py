"""Every estimator on seeded data: its time, and the work counts that no noise can move."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from .cases import Case
from .data import Data, Matrix
from .peers import US, estimator
from .synthetic import curved, dense, text


def classes(data: Callable[[], Data], count: int) -> Data:
    X, _ = data()
    score = X @ np.random.default_rng(1).standard_normal((X.shape[1], count))
    return X, score.argmax(axis=1)


def regression(data: Callable[[], Data]) -> Data:
    X, y = data()
    return X, X[:, 0] + 0.2 * y


def unscaled(data: Callable[[], Data]) -> Data:
    X, y = data()
    return X * np.geomspace(1, 1000, X.shape[1]), y


NARROW, WIDE = partial(curved, 10_000, 10), partial(dense, 3000, 400)
TALL, TEXT = partial(dense, 30_000, 50), partial(text, 30_000, 30_000)
FITS: dict[str, tuple[str, dict[str, Any], Callable[[], Data]]] = {
    "svc-tiny": ("SVC", {}, partial(curved, 150, 4)),
    "svc-narrow": ("SVC", {"C": 10}, NARROW),
    "svc-small-cache": ("SVC", {"C": 10, "cache_size": 5}, NARROW),
    "svc-float64": ("SVC", {"C": 10, "precision": "float64"}, NARROW),
    "svc-poly": ("SVC", {"kernel": "poly", "coef0": 1}, NARROW),
    "svc-wide": ("SVC", {}, WIDE),
    "svc-sparse": ("SVC", {}, partial(text, 3000, 30_000)),
    "svc-classes": ("SVC", {}, partial(classes, NARROW, 10)),
    "nu-svc": ("NuSVC", {"nu": 0.2}, NARROW),
    "svr": ("SVR", {}, partial(regression, NARROW)),
    "nu-svr": ("NuSVR", {"nu": 0.2}, partial(regression, NARROW)),
    "one-class": ("OneClassSVM", {"nu": 0.1}, NARROW),
    "linear-dense": ("LinearSVC", {}, TALL),
    "linear-dense-hinge": ("LinearSVC", {"loss": "hinge"}, TALL),
    "linear-unscaled-hinge": ("LinearSVC", {"loss": "hinge"}, partial(unscaled, TALL)),
    "linear-sparse-dual": ("LinearSVC", {"dual": True}, TEXT),
    "linear-sparse-primal": ("LinearSVC", {"dual": False}, TEXT),
    "linear-classes": ("LinearSVC", {}, partial(classes, TEXT, 8)),
    "linear-l1": ("LinearSVC", {"penalty": "l1"}, TALL),
    "crammer-singer": ("LinearSVC", {"multi_class": "crammer_singer"}, partial(classes, NARROW, 5)),
    "linear-logistic": ("LinearSVC", {"loss": "logistic"}, TALL),
    "kernel-logistic": ("KernelLogisticRegression", {}, partial(curved, 3000, 10)),
    "nystroem": ("NystroemSVC", {"n_components": 200}, NARROW),
    "linear-svr": ("LinearSVR", {"epsilon": 0.1}, partial(regression, TALL)),
}


def prepare(name: str) -> tuple[Any, Matrix, np.ndarray]:
    cls, params, data = FITS[name]
    return estimator(US, Case(name, cls, params)), *data()


@pytest.mark.parametrize("name", FITS)
def test_fit(benchmark: BenchmarkFixture, name: str) -> None:
    model, X, y = prepare(name)
    benchmark(model.fit, X, y)
    assert np.all(model.converged_)
    benchmark.extra_info["work"] = {kind: int(np.sum(n)) for kind, n in model._work.items()}


@pytest.mark.parametrize("rows", [1, 3000])
@pytest.mark.parametrize(
    "name", ["svc-narrow", "svc-wide", "svc-sparse", "svc-classes", "linear-classes"]
)
def test_predict(benchmark: BenchmarkFixture, name: str, rows: int) -> None:
    model, X, y = prepare(name)
    labels = benchmark(model.fit(X, y).predict, X[:rows])
    assert np.array_equal(labels, model.predict(X)[:rows])
