"""Seeded data of any size, for measuring growth and for machines without the public sets."""

import numpy as np
from scipy import sparse

from .data import Data, Matrix

_HELD_BACK = 100_000  # rows that `noisy` and `cover` drop; their recorded optima depend on it


def dense(rows: int, features: int) -> Data:
    """Gaussian rows on either side of a plane, with noise."""
    random = np.random.default_rng(0)
    return _labelled(random.standard_normal((rows, features)) / np.sqrt(features), random)


def many_classes(rows: int, features: int, classes: int) -> Data:
    """Gaussian rows, labelled by the largest of several noisy linear functions."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, features)) / np.sqrt(features)
    scores = X @ random.standard_normal((features, classes))
    return X, (scores + 0.3 * random.standard_normal(scores.shape)).argmax(axis=1)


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


def noisy(rows: int) -> Data:
    """Like SUSY: 8 numbers, 10 functions of them, and noise that makes half the rows support."""
    shapes, draws = np.random.default_rng(0), np.random.default_rng(1)
    raw = draws.standard_normal((rows + _HELD_BACK, 8), np.float32)
    X = np.hstack([raw, _waves(shapes, raw, 10, 0.3)])
    X = ((X - X.mean(axis=0, dtype=float)) / X.std(axis=0, dtype=float)).astype(np.float32)
    signal = _waves(shapes, raw, 1, 0.4)[:, 0]
    y = (signal - signal.mean()) / signal.std() + 0.73 * draws.standard_normal(len(X)) > 0
    return X[_HELD_BACK:], y[_HELD_BACK:]


def cover(rows: int) -> Data:
    """Like covtype: 10 numbers, 44 indicators and a ragged boundary, so many variables are free."""
    shapes, draws = np.random.default_rng(0), np.random.default_rng(1)
    place = draws.standard_normal((rows + _HELD_BACK, 5), np.float32)
    numbers = _waves(shapes, place, 10, 0.4)
    columns = [(numbers - numbers.mean(axis=0)) / numbers.std(axis=0)]
    for kinds in (4, 40):
        columns.append(np.eye(kinds, dtype=np.float32)[_waves(shapes, place, kinds, 0.3).argmax(1)])
    y = _waves(shapes, place, 1, 1.5)[:, 0] + 0.1 * draws.standard_normal(len(place)) > 0
    return np.hstack(columns)[_HELD_BACK:], y[_HELD_BACK:]


def _waves(random: np.random.Generator, points: Matrix, outputs: int, frequency: float) -> Matrix:
    """Smooth random functions of the points, of about unit variance."""
    directions = random.normal(0, frequency, (points.shape[1], 64)).astype(np.float32)
    phases = random.uniform(0, 2 * np.pi, 64).astype(np.float32)
    mix = random.normal(0, (2 / 64) ** 0.5, (64, outputs)).astype(np.float32)
    return np.cos(points @ directions + phases) @ mix


def _labelled(X: Matrix, random: np.random.Generator) -> Data:
    scores = X @ random.standard_normal(X.shape[1])
    return X, np.sign(scores + 0.5 * scores.std() * random.standard_normal(len(scores)))
