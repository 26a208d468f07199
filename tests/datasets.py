"""Seeded data for the tests."""

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier


def labelled(model, signal, n_classes=2):
    """Classes of equal size for a classifier, and the signal itself for any other model."""
    if not is_classifier(model):
        return signal
    return np.digitize(signal, np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1]))


def sample(model, n=80, d=4, *, n_classes=2, noise=0.5, density=1.0, seed=0):
    """Dense rows whose targets follow a noisy linear signal."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    if density < 1:
        X *= rng.random((n, d)) < density
    return X, noisy_targets(model, X, rng, n_classes, noise)


def sparse_sample(model, n, d, per_row, *, n_classes=2):
    """CSR rows of about unit length, with a few common columns and many rare ones, like text."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(n), per_row)
    columns = (d * rng.random(len(rows)) ** 3).astype(int)
    values = rng.normal(size=len(rows)) / np.sqrt(per_row)
    X = sparse.csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), (n, d))
    return X, noisy_targets(model, X, rng, n_classes, 0.5)


def noisy_targets(model, X, rng, n_classes, noise):
    def signal():
        clean = X @ rng.normal(size=X.shape[1])
        return clean / (clean.std() or 1) + noise * rng.normal(size=len(clean))

    if is_classifier(model) and n_classes > 2:
        # Sectors of a plane, so that a line can tell each class from the rest.
        return labelled(model, np.arctan2(signal(), signal()), n_classes)
    return labelled(model, signal(), n_classes)


def noisy(model, n):
    """Three features, of which only the first says anything, and that with much noise."""
    rng = np.random.RandomState(0)
    X = rng.randn(n, 3)
    signal = X[:, 0] + 0.7 * rng.randn(n)
    return X, (signal > 0).astype(int) if is_classifier(model) else signal


def separable(n=60, d=3, margin=0.25, seed=0):
    """Two classes at least `margin` from a plane that misses the origin."""
    X = np.random.default_rng(seed).normal(size=(n, d))
    y = (X[:, 0] > 0).astype(int)
    X[:, 0] += margin * (2 * y - 1) + 2
    return X, y


def column(*values):
    return np.array(values, dtype=float)[:, None]


def some_weights(n, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 2, n)


def csr(X, index_dtype=np.int32):
    matrix = sparse.csr_array(X)
    matrix.indices = matrix.indices.astype(index_dtype)
    matrix.indptr = matrix.indptr.astype(index_dtype)
    return matrix


# Every form that is read in place.
STORAGE = {
    "dense64": lambda X: X,
    "dense32": lambda X: X.astype(np.float32),
    "csr64": csr,
    "csr32": lambda X: csr(X.astype(np.float32)),
    "csr64-wide-index": lambda X: csr(X, np.int64),
    "csr32-wide-index": lambda X: csr(X.astype(np.float32), np.int64),
}
DENSE_AND_CSR = {name: STORAGE[name] for name in ("dense64", "csr64")}
