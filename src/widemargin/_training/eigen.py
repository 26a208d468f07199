"""A kernel's leading eigenfunctions, estimated from a few landmark rows.

Williams and Seeger, "Using the Nystroem method to speed up kernel machines" (2001). If the
landmarks' Gram matrix is U diag(l) U', a row's features are K(row, landmarks) U / sqrt(l). Their
dot products equal the kernel wherever one of the two rows is a landmark.
"""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from widemargin._core import Array, Control, Matrix
from widemargin._model import KernelModel, LinearModel
from widemargin._model.rows import count_rows, take_rows
from widemargin._training.blas import serial_blas
from widemargin._training.certificate import RECORD
from widemargin._training.data import FEW_ROWS
from widemargin._training.kernel.space import FeatureSpace

_FINE, _COARSE = (float(np.finfo(dtype).eps) for dtype in (np.float64, np.float32))
_SAFETY = 8
_LARGE_GRAM = 3000
_MANY = 128  # rows make a sample, and landmarks are worth saving time on


def choose_landmarks(weights: Array, count: int, seed: int) -> Array:
    """Up to `count` different rows, in order, each drawn with odds in proportion to its weight."""
    return first_in_turn(draw_turns(weights, seed), count)


def draw_turns(weights: Array, seed: int, first: int = 0) -> Array:
    """When each row is drawn: never, if it has no weight. `first` rows come before these."""
    random = np.random.Generator(np.random.PCG64(seed).advance(first))
    with np.errstate(divide="ignore"):
        return np.log(-np.log(random.random(len(weights)))) - np.log(weights)


def first_in_turn(turns: Array, count: int) -> Array:
    rows = np.flatnonzero(turns < np.inf)
    return rows if len(rows) <= count else np.sort(turns.argpartition(count)[:count])


@dataclass(frozen=True, eq=False)
class EigenMap:
    """Eigenvalues descend. Those lost in rounding, or negative, are 0, as are their features."""

    space: FeatureSpace
    landmarks: Array  # rows of the space
    eigenvalues: Array
    projection: Array  # for each feature, the factors of the kernel values with the landmarks
    magnitude: float  # of the largest of those kernel values

    @classmethod
    def of(cls, space: FeatureSpace, landmarks: Array, n_components: int, control: Control) -> Self:
        gram = space.source.block(landmarks, landmarks, control)
        # On a busy machine LAPACK's threads take many times longer, and small matrices gain little.
        threaded = control.threads > 1 and len(gram) > _LARGE_GRAM
        with nullcontext() if threaded else serial_blas():
            values, vectors = np.linalg.eigh(gram)
        noise = len(gram) * _FINE * np.abs(values).max()
        if space.convex:  # given values may be coarser than float64, which this gives away
            noise = max(noise, -values[0])
        values, vectors = values[::-1][:n_components], vectors.T[::-1][:n_components]
        values = np.where(values > noise, values, 0.0)
        # The sign of an eigenvector is LAPACK's whim.
        signs = np.sign(vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)])
        scales = np.divide(signs, np.sqrt(values), out=np.zeros(len(values)), where=values > 0)
        projection = vectors * scales[:, np.newaxis]
        return cls(space, landmarks, values, projection, float(np.abs(gram).max()))

    @property
    def rank(self) -> int:
        """How many features a linear model needs. It is at least 1."""
        return max(1, int(np.count_nonzero(self.eigenvalues)))

    def function(self, n_features: int, tol: float) -> KernelModel:
        """The map onto the first features, which errs by at most about `tol` of their length."""
        allowed = tol * math.sqrt(self.magnitude)
        return self._expansion(self.projection[:n_features], np.zeros(n_features), allowed)

    def features(self, X: Any, tol: float, control: Control) -> Array:
        """Rows for a linear solver of this tolerance: in float32, if many and if that will do."""
        n_rows, n_done = count_rows(X), 0
        function, dtype = self.for_solver(n_rows, tol)

        def finish(chunk: Array) -> Array:
            nonlocal n_done
            n_done += len(chunk)
            control.report(n_done / n_rows)
            return chunk.astype(dtype, copy=False)

        return function.decide(X, control.threads, finish)

    def for_solver(self, n_rows: int, tol: float) -> tuple[KernelModel, type]:
        """The function and the dtype behind `features`."""
        in_range = 1e-30 < self.magnitude < 1e30
        if n_rows > FEW_ROWS and tol > _SAFETY * _COARSE and in_range:
            return self.function(self.rank, tol), np.float32
        return self.function(self.rank, 0.0), np.float64

    def compose(self, linear: LinearModel, tol: float) -> KernelModel:
        """A linear model of the features, as a kernel model over the landmarks."""
        columns = np.ascontiguousarray(self.projection[: self.rank].T)
        coef = Matrix(linear.coef).multiply(columns, np.zeros(len(columns)), None)
        return self._expansion(coef, linear.intercept, tol)

    def _expansion(self, coef: Array, intercept: Array, allowed: float) -> KernelModel:
        """Sums over the landmarks: in float32, if a sample of rows errs by less than allowed."""
        counts = np.array([len(self.landmarks)])
        records = np.zeros(len(intercept), RECORD)
        records["intercept"], records["float64"] = intercept, True
        fine = self.space.model(self.landmarks, counts, coef, records)
        n_rows = count_rows(self.space.X)
        if not (allowed and self.space.kernel.reads_features and len(self.landmarks) >= _MANY):
            return fine
        coarse = replace(fine, float64=False)
        sample = take_rows(self.space.X, np.arange(0, n_rows, -(-n_rows // _MANY)))
        errors = coarse.decide(sample, 1) - fine.decide(sample, 1)
        return coarse if np.square(errors).sum(axis=1).mean() < allowed**2 else fine


def map_rows(function: KernelModel, X: Any, dtype: DTypeLike, n_jobs: int | None) -> Array:
    """The features of each row. Only a chunk of them is ever held in another dtype."""
    return function.decide(X, n_jobs, lambda chunk: chunk.astype(dtype, copy=False))
