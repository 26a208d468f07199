"""Seeded data of any size, for measuring growth and for machines without the public sets."""

import numpy as np
from scipy import sparse

from .data import Data, Matrix


def dense(rows: int, features: int) -> Data:
    """Gaussian rows on either side of a plane, with noise."""
    random = np.random.default_rng(0)
    return _labelled(random.standard_normal((rows, features)) / np.sqrt(features), random)


def text(rows: int, features: int) -> Data:
    """CSR rows of about unit length that each use one feature in a thousand."""
    random = np.random.default_rng(0)
    stored = features // 1000
    columns = random.integers(1000, size=(rows, stored), dtype=np.int32)
    columns += 1000 * np.arange(stored, dtype=np.int32)
    values = random.standard_normal(rows * stored) / np.sqrt(stored)
    starts = stored * np.arange(rows + 1, dtype=np.int32)
    return _labelled(sparse.csr_matrix((values, columns.ravel(), starts), (rows, features)), random)


def curved(rows: int, features: int) -> Data:
    """Uniform rows on either side of a wavy surface, with a little noise."""
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (rows, features))
    height = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3:].mean(axis=1)
    return X, np.sign(height + 0.02 * random.standard_normal(rows))


def _labelled(X: Matrix, random: np.random.Generator) -> Data:
    scores = X @ random.standard_normal(X.shape[1])
    return X, np.sign(scores + 0.5 * scores.std() * random.standard_normal(len(scores)))
