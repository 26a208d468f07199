"""A kernel's leading eigenfunctions, estimated from a few landmark rows.

Williams and Seeger, "Using the Nystroem method to speed up kernel machines" (2001). If the
landmarks' Gram matrix is U diag(l) U', a row's features are K(row, landmarks) U / sqrt(l). Their
dot products equal the kernel wherever one of the two rows is a landmark.
"""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from widemargin._core import Array, Control, Matrix, Outcome
from widemargin._model import Classifier, KernelModel, LinearModel
from widemargin._model.rows import count_rows, take_rows
from widemargin._training.blas import serial_blas
from widemargin._training.certificate import RECORD, FitWarning
from widemargin._training.data import FEW_ROWS
from widemargin._training.fit import Fit
from widemargin._training.kernel.space import FeatureSpace

_EPS64, _EPS32 = (float(np.finfo(dtype).eps) for dtype in (np.float64, np.float32))
_TOL_OVER_EPS = 8  # features are stored in float32 only if tol is this many times its rounding
_LARGE_GRAM = 3000  # with more landmarks than this, the eigensolver is faster on several threads
_MOST_LANDMARKS = 20_000  # their Gram matrix and its eigenvectors take 10 GB, and most of an hour
_MANY = 128  # with this many landmarks float32 is worth trying, on a sample of as many rows

# Under max_time:
_FEW_LANDMARKS = 64  # the first map has at most this many, whatever the limit
_TIMED_ROWS = 2048  # are mapped to estimate the time that all rows will take
_SPARE_SECONDS = 0.1  # allowed beyond the limit, so that timing noise does not cut a small map


def choose_landmarks(keys: Array, count: int) -> Array:
    """The rows with the least `sampling_keys`, in order. Raises ValueError for too many."""
    landmarks = least_keys(keys, count)
    if len(landmarks) > _MOST_LANDMARKS:
        raise ValueError(
            f"The Nystroem method takes at most {_MOST_LANDMARKS} landmarks; got "
            f"{len(landmarks)}. Lower n_components and n_landmarks, or use an exact model."
        )
    return landmarks


def sampling_keys(weights: Array, seed: int, first: int = 0) -> Array:
    """A random key for each row. The least keys are a weighted sample without replacement.

    Efraimidis and Spirakis (2006). `first` is the number of rows in earlier blocks, so that the
    keys do not depend on how the data are cut.
    """
    random = np.random.Generator(np.random.PCG64(seed).advance(first))
    with np.errstate(divide="ignore"):
        return np.log(-np.log(random.random(len(weights)))) - np.log(weights)


def least_keys(keys: Array, count: int) -> Array:
    rows = np.flatnonzero(keys < np.inf)
    return rows if len(rows) <= count else np.sort(keys.argpartition(count)[:count])


@dataclass(frozen=True, eq=False)
class EigenMap:
    """The map from rows to features. Eigenvalues descend; those below rounding error become 0."""

    space: FeatureSpace
    landmarks: Array  # rows of the space
    support: Array  # their numbers in the training data; on a cluster the space has no other rows
    eigenvalues: Array
    projection: Array  # for each feature, the factors of the kernel values with the landmarks
    magnitude: float  # of the largest entry of their Gram matrix
    n_wanted: int = 0  # the landmarks that were asked for, if max_time allowed fewer

    @classmethod
    def in_time(
        cls, space: FeatureSpace, landmarks: Array, n_components: int, n_rows: int, control: Control
    ) -> Self:
        """The map over as many of the landmarks as leave time to make the features of `n_rows`.

        Neither the eigenvectors nor the features can be cut short. So under a time limit the
        landmarks are doubled for as long as the last map's times say that the next one will fit.
        """
        counts = [len(landmarks)]
        while counts[-1] > _FEW_LANDMARKS and control.seconds_left() < math.inf:
            counts.append(counts[-1] // 2)
        while True:
            started, count = monotonic(), counts.pop()
            chosen = landmarks[np.arange(count) * len(landmarks) // count]
            eigen_map = cls.of(space, chosen, n_components, control)
            if not counts:
                return eigen_map
            solved, sample = monotonic(), eigen_map._sample(_TIMED_ROWS)
            eigen_map.function(eigen_map.rank, 1.0).decide(sample, control.threads)
            mapping = (monotonic() - solved) * n_rows / count_rows(sample)
            growth = 4 if count < n_components else 2  # landmarks times features
            needed = 8 * (solved - started) + growth * mapping
            if needed > control.seconds_left() + _SPARE_SECONDS:
                return replace(eigen_map, n_wanted=len(landmarks))

    @classmethod
    def of(cls, space: FeatureSpace, landmarks: Array, n_components: int, control: Control) -> Self:
        gram = space.source.block(landmarks, landmarks, control)
        # On a busy machine LAPACK's threads take many times longer, and small matrices gain little.
        threaded = control.threads > 1 and len(gram) > _LARGE_GRAM
        with nullcontext() if threaded else serial_blas():
            values, vectors = np.linalg.eigh(gram)
        noise = len(gram) * _EPS64 * np.abs(values).max()
        if space.convex:  # then a negative eigenvalue can only be rounding, and shows its size
            noise = max(noise, -values[0])
        values, vectors = values[::-1][:n_components], vectors.T[::-1][:n_components]
        values = np.where(values > noise, values, 0.0)
        # An eigenvector's sign is arbitrary. Fix it, so that features do not depend on LAPACK.
        signs = np.sign(vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)])
        scales = np.divide(signs, np.sqrt(values), out=np.zeros(len(values)), where=values > 0)
        projection = vectors * scales[:, np.newaxis]
        return cls(space, landmarks, landmarks, values, projection, float(np.abs(gram).max()))

    @property
    def rank(self) -> int:
        """How many features a linear model needs. It is at least 1."""
        return max(1, int(np.count_nonzero(self.eigenvalues)))

    def function(self, n_features: int, tol: float) -> KernelModel:
        """The map onto the first features, which errs by at most about `tol` of their length."""
        allowed = tol * math.sqrt(self.magnitude)
        return self._expansion(self.projection[:n_features], np.zeros(n_features), allowed)

    def features(self, X: Any, tol: float, control: Control) -> Array:
        """The features of X: in float32, if the rows are many and `tol` allows it."""
        n_rows, n_done = count_rows(X), 0
        function, dtype = self.for_solver(n_rows, tol)

        def finish(chunk: Array) -> Array:
            nonlocal n_done
            n_done += len(chunk)
            control.report(n_done / n_rows)
            return chunk.astype(dtype, copy=False)

        return function.decide(X, control.threads, finish)

    def for_solver(self, n_rows: int, tol: float) -> tuple[KernelModel, type]:
        """The map that makes the linear solver's features, and the dtype to store them in."""
        in_range = 1e-30 < self.magnitude < 1e30
        if n_rows > FEW_ROWS and tol > _TOL_OVER_EPS * _EPS32 and in_range:
            return self.function(self.rank, tol), np.float32
        return self.function(self.rank, 0.0), np.float64

    def compose(self, fit: Fit[LinearModel], tol: float) -> Fit[KernelModel]:
        """A linear fit of the features, as a kernel model over the landmarks."""
        linear, columns = fit.function, np.ascontiguousarray(self.projection[: self.rank].T)
        coef = Matrix(linear.coef).multiply(columns, np.zeros(len(columns)), None)
        model: Any = self._expansion(coef, linear.intercept, tol)
        if isinstance(fit.model, Classifier):
            model = replace(fit.model, function=model)
        records, warnings = fit.records.copy(), fit.warnings
        if self.n_wanted:
            records["outcome"] = Outcome.OUT_OF_TIME
            text = (
                f"used only {len(self.landmarks)} of {self.n_wanted} landmarks, because more would "
                "have exceeded max_time. Raise max_time, or lower n_components and n_landmarks."
            )
            warnings += (FitWarning("convergence of landmarks", text),)
        composed: Fit[Any] = replace(fit, model=model, records=records, warnings=warnings)
        return replace(composed, eigenvalues=self.eigenvalues, linear=linear)

    def _sample(self, most: int) -> Any:
        n_rows = count_rows(self.space.X)
        return take_rows(self.space.X, np.arange(0, n_rows, -(-n_rows // most)))

    def _expansion(self, coef: Array, intercept: Array, allowed: float) -> KernelModel:
        """Sums over the landmarks: in float32, if a sample of rows errs by less than allowed."""
        counts = np.array([len(self.landmarks)])
        records = np.zeros(len(intercept), RECORD)
        records["intercept"] = intercept
        model = self.space.model(self.landmarks, counts, coef, records)
        in_float64 = replace(model, support=self.support)
        if not (allowed and self.space.kernel.reads_features and len(self.landmarks) >= _MANY):
            return in_float64
        in_float32 = replace(in_float64, float64=False)
        sample = self._sample(_MANY)
        errors = in_float32.decide(sample, 1) - in_float64.decide(sample, 1)
        return in_float32 if np.square(errors).sum(axis=1).mean() < allowed**2 else in_float64


def map_rows(function: KernelModel, X: Any, dtype: DTypeLike, n_jobs: int | None) -> Array:
    """The features of each row. Only a chunk of them is ever held in another dtype."""
    return function.decide(X, n_jobs, lambda chunk: chunk.astype(dtype, copy=False))
