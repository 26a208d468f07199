"""The forms that data comes in: read in place, converted once, or refused with the cause."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from datasets import DENSE_AND_CSR, STORAGE, csr, sample
from helpers import (
    CLASSIFIERS,
    ESTIMATORS,
    KERNEL_MODELS,
    REGRESSORS,
    assert_same_outputs,
    each_model,
    each_storage,
    tight,
    variant,
)
from numpy.testing import assert_allclose, assert_array_equal
from oracle import outputs
from scipy import sparse
from sklearn.exceptions import NotFittedError

from widemargin import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM
from widemargin._estimators.inputs import as_rows


def arrays_of(X):
    return [X.data, X.indices, X.indptr] if sparse.issparse(X) else [X]


def unsorted(X):
    X = csr(X, np.int64)
    for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        X.data[start:end], X.indices[start:end] = (
            X.data[start:end][::-1],
            X.indices[start:end][::-1],
        )
    X.has_sorted_indices = False
    return X


def with_duplicates(X):
    X = csr(X)
    return sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)


def misaligned(X):
    shifted = np.zeros(X.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(X.shape)
    shifted[:] = X
    return shifted


CONVERTED = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "misaligned": misaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "int8": lambda X: X.astype(np.int8),
    "float16": lambda X: X.astype(np.float16),
    "object": lambda X: X.astype(object),
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "csr_matrix": sparse.csr_matrix,
    "integer-csr": lambda X: csr(X.astype(int)),
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "lil": sparse.lil_array,
    "dok": sparse.dok_array,
}


@each_model(ESTIMATORS)
@each_storage(CONVERTED)
def test_other_forms_are_converted(model, store):
    X, y = sample(model, n=40, density=0.7)
    X = np.round(3 * X)
    expected = outputs(tight(model).fit(X, y), X)
    assert_allclose(outputs(tight(model).fit(store(X), y), store(X)), expected, atol=1e-4)


@each_model(ESTIMATORS)
@each_storage(STORAGE | {"unsorted": unsorted, "duplicates": with_duplicates})
def test_read_only_input_gives_the_dense_model(model, store):
    X, y = sample(model, density=0.6)
    X = X.astype(np.float32).astype(np.float64)
    stored, weights = store(X.copy()), np.ones(len(y))
    arrays = [*arrays_of(stored), y, weights]
    originals = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    fitted, plain = tight(model).fit(stored, y, sample_weight=weights), tight(model).fit(X, y)
    for rows in (X, stored):
        assert_same_outputs(fitted, plain, rows)
        assert_allclose(outputs(plain, rows), outputs(plain, X), atol=1e-9)
    for array, original in zip([*arrays_of(stored), y, weights], originals, strict=True):
        assert_array_equal(array, original)


@each_model(ESTIMATORS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_read_only_memory_map(model, dtype, tmp_path):
    # Unlike a cleared flag, the mapping stops C from writing too.
    X, y = sample(model, n=1200, d=10)
    np.save(tmp_path / "X.npy", X.astype(dtype) + 5)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    in_memory = variant(model).fit(np.array(mapped), y)
    assert_same_outputs(variant(model).fit(mapped, y), in_memory, mapped, 0)


def python_peak_bytes(action):
    """NumPy reports its arrays to tracemalloc, so any copy made on the way to C shows."""
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@each_model([SVC(), OneClassSVM(nu=0.01), LinearSVC(), LinearSVR(epsilon=0.4)])
@each_storage(STORAGE)
def test_input_is_not_copied(model, store):
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = store(y[:, None] + 0.01 * rng.random((4000, 400)))
    model, size = variant(model), arrays_of(X)[0].nbytes
    variant(model).fit(X[:20], y[:20])  # imports allocate too
    assert python_peak_bytes(lambda: arrays_of(X)[0].copy()) >= size
    assert python_peak_bytes(lambda: model.fit(X, y)) < size / 3
    assert python_peak_bytes(lambda: model.predict(X)) < size / 3


def test_a_linear_kernel_makes_no_float64_copy_of_its_vectors():
    X, y = sample(SVR(), n=8000, d=200)
    X, model = X.astype(np.float32), SVR(kernel="linear", C=1e-3, epsilon=0)
    assert python_peak_bytes(lambda: model.fit(X, y).coef_) < 2 * X.nbytes
    assert_allclose(model.coef_, model.dual_coef_ @ X[model.support_], atol=1e-9)


@each_model(ESTIMATORS)
def test_a_model_does_not_share_the_callers_rows(model):
    X, y = sample(model)
    model, rows = variant(model).fit(X, y), X.copy()
    before = outputs(variant(model).fit(rows, y), rows)
    X[:] = 0
    assert_array_equal(outputs(model, rows), before)


@each_model(ESTIMATORS)
@each_storage(STORAGE)
@pytest.mark.parametrize(("bad", "name"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
def test_values_that_are_not_finite(model, store, bad, name):
    X, y = sample(model)
    fitted = variant(model).fit(store(X), y)
    X[41, 2] = bad
    with pytest.raises(ValueError, match=name):
        variant(model).fit(store(X), y)
    for rows in (X, X[41:42]):
        with pytest.raises(ValueError, match=name):
            fitted.predict(store(rows))


@each_model(CLASSIFIERS + REGRESSORS)
def test_bad_targets(model):
    X, y = sample(model)
    for targets, cause in [
        (np.r_[np.nan, y[1:]], "NaN"),
        (np.r_[np.inf, y[1:]], "inf"),
        (y[1:], "79"),
        (np.tile(y, (2, 2, 1)).T if "quantile" in vars(model) else np.c_[y, y], "1d|dim 3"),
        (None, "y"),
    ]:
        with pytest.raises(ValueError, match=cause):
            variant(model).fit(X, targets)


@each_model(ESTIMATORS)
@each_storage(DENSE_AND_CSR)
def test_bad_shapes(model, store):
    X, y = sample(model)
    with pytest.raises(NotFittedError):
        variant(model).predict(store(X))
    for rows, cause in [(X[:0], "0 sample"), (X[:, :0], "0 feature")]:
        with pytest.raises(ValueError, match=cause):
            variant(model).fit(store(rows), y[: len(rows)])
    with pytest.raises(ValueError, match="sample_weight"):
        variant(model).fit(store(X), y, sample_weight=np.ones(79))
    fitted = variant(model).fit(store(X), y)
    for rows, cause in [(store(X[:, :3]), "3 features"), (store(X[:0]), "0 sample"), (X[0], "2D")]:
        with pytest.raises(ValueError, match=cause):
            fitted.predict(rows)


@each_model(CLASSIFIERS)
def test_one_class_or_continuous_labels(model):
    X, _ = sample(model)
    with pytest.raises(ValueError, match="class"):
        variant(model).fit(X, np.ones(80))
    with pytest.raises(ValueError, match="continuous"):
        variant(model).fit(X, X[:, 0])


@each_model(CLASSIFIERS)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_every_row_its_own_class(model):
    with pytest.raises(ValueError, match=r"46,?400"):
        variant(model).fit(np.arange(46_400.0)[:, None], np.arange(46_400))


@each_model(ESTIMATORS)
@pytest.mark.parametrize("form", [csr, lambda X: csr(X, np.int64), sparse.csc_array])
@pytest.mark.parametrize(
    ("array", "position", "value"),
    [
        ("indices", 5, 80),
        ("indices", 5, -1),
        ("indices", -1, 2**31 - 1),
        ("indptr", 0, -1),
        ("indptr", 2, 1),
        ("indptr", 2, 10**6),
        ("indptr", -1, 10**6),
    ],
)
def test_corrupt_sparse_indices(model, form, array, position, value):
    X, y = sample(model)
    corrupt = form(X)
    getattr(corrupt, array)[position] = value
    with pytest.raises(ValueError, match="ind"):
        variant(model).fit(corrupt, y)
    with pytest.raises(ValueError, match="ind"):
        variant(model).fit(X, y).predict(corrupt)


BAD_PARAMETERS = {
    "C": [0, -1, np.nan, "1"],
    "nu": [0, 1.1, np.nan],
    "gamma": [-1, np.nan, np.inf, "large"],
    "degree": [-1, 2.5],
    "coef0": [np.nan, np.inf],
    "epsilon": [-1, np.nan],
    "kernel": ["gauss", None],
    "tol": [0, -1, np.nan],
    "cache_size": [0, -1, np.nan],
    "max_iter": [-2, 1.5],
    "max_time": [-1, np.nan, "1s"],
    "n_jobs": [0, 1.5],
    "precision": ["float16"],
    "loss": ["huber"],
    "penalty": ["l0"],
    "dual": ["yes"],
    "multi_class": ["ovo"],
    "class_weight": ["heavy"],
    "intercept_scaling": [0, np.nan],
    "decision_function_shape": ["both"],
}


@each_model(ESTIMATORS)
def test_bad_parameters_are_named(model):
    X, y = sample(model)
    for name in sorted(BAD_PARAMETERS.keys() & model.get_params().keys()):
        for value in BAD_PARAMETERS[name]:
            with pytest.raises(ValueError, match=name):
                variant(model, **{name: value}).fit(X, y)


@each_model(ESTIMATORS)
def test_a_failed_fit_keeps_the_last_model(model):
    X, y = sample(model)
    model = variant(model).fit(X, y)
    before = outputs(model, X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((80, 7), np.nan), y)
    assert_array_equal(outputs(model, X), before)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("cache_size", [2048, 4096, 1e9])
def test_caches_beyond_32_bits(model, cache_size):
    X, y = sample(model, n=300)
    large = variant(model, cache_size=cache_size).fit(X, y)
    assert_same_outputs(large, variant(model).fit(X, y), X, 0)


@each_model(ESTIMATORS)
def test_iteration_limits_beyond_32_bits(model):
    X, y = sample(model)
    assert variant(model, max_iter=2**32 + 1).fit(X, y).converged_.all()


@each_model(CLASSIFIERS)
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-7, 2**40], [1.0, 3.0]])
def test_labels_come_back_as_given(model, labels):
    X, y = sample(model)
    expected = np.array(labels)[variant(model).fit(X, y).predict(X)]
    predicted = variant(model).fit(X, [labels[number] for number in y]).predict(X)
    assert_array_equal(predicted, expected, strict=True)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(
    ("given", "read"),
    [(bool, "f4"), ("u1", "f4"), ("i2", "f4"), ("i4", "f8"), ("i8", "f8")],
)
def test_integers_are_widened_no_further_than_exactness_needs(storage, given, read):
    X = np.random.default_rng(0).integers(2, size=(40, 6)).astype(given)
    assert as_rows(storage(X), 1).dtype == read
    narrow, wide = (SVC().fit(rows, X[:, 0]) for rows in (storage(X), X.astype(float)))
    assert_allclose(
        narrow.decision_function(storage(X)), wide.decision_function(storage(X)), atol=1e-7
    )
