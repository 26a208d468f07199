"""The micro-kernels, under each instruction set that this CPU runs.

They use one thread, since waking a second takes as long as they do, and varies far more.
"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.extmath import row_norms

from widemargin._core import native

from .data import Matrix
from .micro import kernel_block, matrix_passes
from .synthetic import dense, text

SHAPES = {
    "narrow": partial(dense, 20_000, 10),
    "wide": partial(dense, 2000, 784),
    "sparse": partial(text, 20_000, 30_000),
}
pytestmark = [
    pytest.mark.parametrize("shape", SHAPES),
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
    pytest.mark.benchmark(max_time=0.05),
]


@pytest.fixture(autouse=True, params=native.available_isas())
def isa(request: pytest.FixtureRequest) -> Iterator[None]:
    usual = native.isa_name()
    native.select_isa(request.param)
    yield
    native.select_isa(usual)


@cache
def rows(shape: str, dtype: str) -> Matrix:
    return SHAPES[shape]()[0].astype(dtype)


def test_kernel_block(benchmark: BenchmarkFixture, shape: str, dtype: str) -> None:
    X = rows(shape, dtype)
    block = benchmark(kernel_block(X, 256, threads=1))
    np.testing.assert_allclose(block[:4], rbf_kernel(X[:4], X, gamma=1), atol=1e-5)


@pytest.mark.parametrize("name", ["norms", "multiply", "combine"])
def test_matrix_pass(benchmark: BenchmarkFixture, shape: str, dtype: str, name: str) -> None:
    X = rows(shape, dtype)
    result = benchmark(matrix_passes(X)[name])
    X = X.astype(float)
    expected = {"norms": row_norms(X, squared=True), "multiply": X.sum(1), "combine": X.sum(0)}
    np.testing.assert_allclose(result.ravel(), np.ravel(expected[name]), atol=1e-5)
