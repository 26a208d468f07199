"""The decision functions of `_model`, as graphs from rows to a value for each binary problem."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._formats.onnx.graph import OPSET, Tensor, refuse, require_room, side_by_side
from widemargin._model import DecisionFunction, KernelModel, LinearModel
from widemargin._model.monomials import multinomial_terms
from widemargin._model.pairs import slot_index
from widemargin._model.rows import subtract_center

# Sparse rows are stored dense, which runs faster, up to this size or from this density on.
_SMALL_VALUES = 1 << 20
_LEAST_DENSITY = 0.1
# A squared distance from dot products is off by about 1e-16 of the rows' squared norms, and the
# coefficients multiply that. Past this product with gamma, distances are summed directly.
_MOST_AMPLIFICATION = 1e7
_CHECKED_ROWS = 32
HARMLESS_ERROR = 1e-3  # relative to the decision values, this is within the default tol


def decide(function: DecisionFunction, X: Tensor) -> Tensor:
    X = X.finite()
    if isinstance(function, LinearModel):
        sums = _products(X, function.coef)
    elif not isinstance(function, KernelModel):
        refuse(f"a {type(function).__name__}")
    elif (name := function.kernel.name) not in (*_KERNELS, "linear", "precomputed"):
        refuse("a callable kernel" if name == "callable" else f"the {name} kernel")
    elif len(function.support) == 0:
        sums = X.sum(1, keepdims=True) * np.zeros_like(function.intercept)
    elif name == "linear":
        sums = _products(X, function.weights())
    elif function.coef is not None:
        sums = _monomials(function, X) @ function.coef.T
    elif name == "precomputed":
        sums = _weighted_sums(function, X.take(function.support.astype(np.int64)))
    else:
        sums = _weighted_sums(function, _KERNELS[name](function, X))
    if rounding_error(function, np.float64) > HARMLESS_ERROR:
        warnings.warn(
            "The ONNX model may not match this one, whose decision values are lost in rounding "
            "even in float64. Centre and scale the features, and fit again.",
            stacklevel=2,
        )
    return (sums + function.intercept).finite("a row is too large for its decision value")


def rounding_error(function: DecisionFunction, dtype: type) -> float:
    """How far a kernel model's values move, relative to their spread, when rows are rounded.

    It moves a sample of the support vectors by one step of `dtype`. That also shows the noise of
    sums whose terms cancel, which no two programs round alike.
    """
    if not isinstance(function, KernelModel) or not function.kernel.reads_features:
        return 0.0
    if len(function.support) == 0:
        return 0.0
    rows = function.vectors[:: -(-len(function.support) // _CHECKED_ROWS)].astype(np.float64)
    exact = replace(function, float64=True)
    values, moved = (exact.decide(rows * (1 + step), 1) for step in (0, float(np.finfo(dtype).eps)))
    size = np.abs(values).max() if len(function.n_support) > 1 else np.ptp(values)
    if (function.dual_coef >= 0).all():  # a one-class model, whose vectors may all be at zero
        size += np.abs(function.intercept).max()
    return np.abs(values - moved).max() / size if size else 0.0


def _weighted_sums(model: KernelModel, kernel_values: Tensor) -> Tensor:
    n_classes = len(model.n_support)
    if n_classes <= 2:
        return kernel_values @ model.dual_coef.T
    # Each class's vectors give a sum for each other class, and a pair adds those of its two.
    blocks = []
    for own in np.split(np.arange(len(model.support)), np.cumsum(model.n_support)[:-1]):
        coef = model.dual_coef.T[own] if len(own) else np.zeros((1, n_classes - 1))
        blocks.append(kernel_values.take(own if len(own) else [0]) @ coef)
    sums, (first, second) = side_by_side(blocks), np.triu_indices(n_classes, 1)
    left = sums.take(first * (n_classes - 1) + slot_index(first, second))
    return left + sums.take(second * (n_classes - 1) + slot_index(second, first))


def _polynomial(model: KernelModel, X: Tensor) -> Tensor:
    return _affine(model, X).apply("Pow", float(model.kernel.degree))


def _sigmoid(model: KernelModel, X: Tensor) -> Tensor:
    return _affine(model, X).apply("Tanh")


def _affine(model: KernelModel, X: Tensor) -> Tensor:
    # Gamma goes into the constant: onnxruntime would round a factor on a product to float32.
    vectors = model.vectors.astype(np.float64) * model.kernel.gamma
    return _products(X, vectors) + float(model.kernel.coef0)


def _rbf(model: KernelModel, X: Tensor) -> Tensor:
    gamma, vectors = float(model.kernel.gamma), _as_stored(model.vectors, X)
    center = model.center if sparse.issparse(vectors) else vectors.mean(axis=0)
    shifted = vectors if center is None else subtract_center(vectors, center)
    norms = gamma * (shifted * shifted).sum(axis=1)
    amplification = norms.max() * max(1.0, np.abs(model.dual_coef).max())
    if amplification > _MOST_AMPLIFICATION and not sparse.issparse(vectors):
        return (_sum_over_features(X, vectors, _squared_difference) * -gamma).apply("Exp")
    X = X if center is None else X - center
    exponents = _products(X, shifted * (2 * gamma)) - norms - (X * X).sum(1, keepdims=True) * gamma
    return exponents.minimum(0.0).apply("Exp")


def _laplacian(model: KernelModel, X: Tensor) -> Tensor:
    distances = _sum_over_features(X, model.vectors, lambda x, z: (x - z).apply("Abs"))
    return (distances * -float(model.kernel.gamma)).apply("Exp")


def _tanimoto(model: KernelModel, X: Tensor) -> Tensor:
    X = X.failing_unless(X.minimum(0.0).total().equals(0.0), "a row holds a negative number")
    least = _sum_over_features(X, model.vectors, Tensor.minimum)
    sizes = np.asarray(model.vectors.sum(axis=1, dtype=np.float64)).ravel()
    most = X.sum(1, keepdims=True) + sizes - least
    return least / most.maximum(np.finfo(np.float64).tiny)  # two empty rows give 0


_KERNELS = {
    "poly": _polynomial,
    "sigmoid": _sigmoid,
    "rbf": _rbf,
    "laplacian": _laplacian,
    "tanimoto": _tanimoto,
}


def _squared_difference(x: Tensor, z: Any) -> Tensor:
    difference = x - z
    return difference * difference


def _as_stored(rows: Rows, X: Tensor) -> Rows:
    """The rows in float64, and sparse only where that saves much and X's opset allows it."""
    if sparse.issparse(rows):
        size = rows.shape[0] * rows.shape[1]
        if X.graph.opset >= OPSET and size > max(_SMALL_VALUES, rows.nnz / _LEAST_DENSITY):
            return sparse.csr_array(rows, dtype=np.float64)
        require_room(8 * size)
        rows = rows.toarray()
    return np.asarray(rows, np.float64)


def _monomials(function: KernelModel, X: Tensor) -> Tensor:
    kernel = function.kernel
    columns, constant = X * np.sqrt(kernel.gamma), kernel.coef0 > 0
    if constant:
        columns = side_by_side([columns, X.sum(1, keepdims=True) * 0.0 + np.sqrt(kernel.coef0)])
    places, counts = multinomial_terms(function.vectors.shape[1] + constant, kernel.degree)
    features = columns.take(places[0]) * np.sqrt(counts.astype(np.float64))
    for own in places[1:]:
        features = features * columns.take(own)
    return features


def _products(X: Tensor, rows: Rows) -> Tensor:
    rows = _as_stored(rows, X)
    return _sum_over_features(X, rows, Tensor.__mul__) if sparse.issparse(rows) else X @ rows.T


def _sum_over_features(X: Tensor, rows: Rows, term: Callable[[Tensor, Any], Tensor]) -> Tensor:
    """sum_j term(x_j, z_j) for each row x of X and z of `rows`.

    One x at a time, since all at once would need the size of `rows` for each.
    """
    rows = _as_stored(rows, X)
    if not sparse.issparse(rows):
        return X.graph.scan(lambda x: term(x, rows).sum(1), rows.shape[:1], X)
    owners: Array = np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))

    def step(x: Tensor) -> Tensor:
        # The sum with a row of zeros, corrected at each stored value.
        against_zero = term(x, 0.0)
        columns = x.graph.constant(rows.indices)
        changes = term(x.take(columns, 0), rows.data) - against_zero.take(columns, 0)
        start = against_zero.total() + np.zeros(rows.shape[0])
        return start.apply("ScatterElements", owners, changes, reduction="add")

    return X.graph.scan(step, rows.shape[:1], X)
