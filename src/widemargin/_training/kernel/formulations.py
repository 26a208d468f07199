"""The SVM family, each member as bounds, targets and sums for the one solver.

The duals are those of Chang and Lin, "LIBSVM: a library for support vector machines" (2011). The
hard margin is the nearest-point problem of Bennett and Bredensteiner (2000).
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from widemargin._core import Array, Outcome
from widemargin._training.certificate import LOST_IN_ROUNDING, RECORD, TOUCHING, certify, is_flat
from widemargin._training.kernel.batch import Batch, Dual
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.kernel.starts import balanced, scaled
from widemargin._training.targets import Labels, center_and_spread


class Formulation(ABC):
    origin_matters: ClassVar[bool] = False  # whether moving the origin changes the problem
    quantiles: tuple[float, ...] = (0.5,)  # of each output, or of all

    @abstractmethod
    def build_dual(
        self, batch: Batch, space: FeatureSpace, tol: float, guess: Array | None
    ) -> Dual:
        """The dual, started near `guess`, which holds any coefficient for each entry."""

    def read(
        self, batch: Batch, space: FeatureSpace, dual: Dual, reports: Array
    ) -> tuple[Array, Array]:
        """The coefficient of each entry, and a RECORD for each task."""
        records = np.zeros(len(batch), RECORD)
        for name in ("outcome", "iterations", "norm2", "float64", "work"):
            records[name] = reports[name]
        middle = (reports["positive_intercept"] + reports["negative_intercept"]) / 2
        records["intercept"] = middle + dual.target_center
        certify(records, reports["primal"], reports["dual"], reports["gap_rounding"])
        if space.convex:
            lost = reports["gap_rounding"] > LOST_IN_ROUNDING * np.abs(reports["primal"])
            records["outcome"][lost & (reports["outcome"] == Outcome.CONVERGED)] = (
                Outcome.ROUNDING_LIMIT
            )
        coef = dual.coefficients()
        if reports["halvings"].any():
            coef = np.ldexp(coef, -batch.expand(reports["halvings"]))
        return coef, records


class Separation(Formulation):
    """A formulation for two classes."""

    def check_classes(self, labels: Labels, weights: Array) -> None:
        """Raise ValueError if some pair of classes has no feasible point."""


@dataclass(frozen=True)
class SoftMargin(Separation):
    C: float

    def build_dual(
        self, batch: Batch, space: FeatureSpace, tol: float, guess: Array | None
    ) -> Dual:
        bounds = batch.targets * batch.weights
        bounds *= self.C
        if guess is None:
            start = np.zeros(len(bounds))
        else:
            start = balanced(batch, guess, np.minimum(bounds, 0.0), np.maximum(bounds, 0.0))
        return _dual(batch, batch.targets, bounds, start, tol, rescale=True)

    def read(
        self, batch: Batch, space: FeatureSpace, dual: Dual, reports: Array
    ) -> tuple[Array, Array]:
        coef, records = super().read(batch, space, dual, reports)
        constant = self.C * batch.sums(batch.weights) - np.abs(batch.sums(dual.bounds))
        alphas = np.maximum(reports["dual"] + reports["norm2"] / 2, 1e-300)
        distance = 2 * np.sqrt(np.abs(reports["norm2"])) / alphas
        flat = is_flat(reports["primal"], constant, distance, lambda: space.radius)
        records["flat"] = flat & (reports["outcome"] == Outcome.CONVERGED)
        return coef, records


class _NearestPoints(Separation):
    """Finds the nearest points of two hulls, then scales their difference to a margin of 1."""

    sides: ClassVar[int] = 1  # whose KKT violations add up in the problem that the user posed

    @abstractmethod
    def hulls(self, batch: Batch) -> tuple[Array, Array]:
        """The most that each entry may weigh, and what each side of each task weighs in all."""

    @abstractmethod
    def size(self, space: FeatureSpace) -> float:
        """The length against which the hulls are judged to touch."""

    def build_dual(
        self, batch: Batch, space: FeatureSpace, tol: float, guess: Array | None
    ) -> Dual:
        limits, totals = self.hulls(batch)
        upper, lower = (
            np.where(batch.targets > 0, limits, 0),
            np.where(batch.targets < 0, limits, 0),
        )
        start = scaled(batch, guess, upper, totals)
        start -= scaled(batch, None if guess is None else -guess, lower, totals)
        dual = _dual(batch, np.zeros(len(start)), upper - lower, start, tol, two_sums=True)
        dual.sums[:, 0], dual.sums[:, 1] = totals, -totals
        if space.convex:
            dual.collapse_norm2 = np.maximum((TOUCHING * self.size(space) * totals) ** 2, 1e-300)
            dual.tol /= self.sides + tol  # the solver's estimate of the margin may be tol too large
        else:  # there is no margin to measure the tolerance by
            dual.tol *= space.spread * np.minimum(_mean_weights(batch), totals)
        return dual

    def read(
        self, batch: Batch, space: FeatureSpace, dual: Dual, reports: Array
    ) -> tuple[Array, Array]:
        coef, records = super().read(batch, space, dual, reports)
        margin = _margin(reports)
        # A fit that ended early may have no margin yet. The distance of its points stands in.
        # Rounding can make that negative, which would turn the model upside down.
        stand_in = np.abs(reports["norm2"]) / batch.sums(np.abs(coef))
        margin = np.where(margin > 0 if space.convex else margin != 0, margin, stand_in)
        records["outcome"][margin == 0] = Outcome.COLLAPSED
        scale = np.divide(
            1.0, margin, out=np.zeros(len(batch)), where=records["outcome"] != Outcome.COLLAPSED
        )
        records["intercept"] *= scale
        records["norm2"] = records["norm2"] * scale * scale
        return coef * batch.expand(scale), records


@dataclass(frozen=True)
class NuSVC(_NearestPoints):
    nu: float

    def check_classes(self, labels: Labels, weights: Array) -> None:
        totals = labels.totals(weights)
        order = totals.argsort()
        light, heavy = order[np.count_nonzero(totals == 0)], order[-1]
        largest = 2 * totals[light] / (totals[light] + totals[heavy])
        if self.nu > largest * (1 + 1e-12):
            first, second = sorted([light, heavy])
            raise ValueError(
                f"The specified nu is infeasible: for classes {labels.name(first)} and "
                f"{labels.name(second)} the largest feasible nu is {largest:.13g}; got {self.nu}."
            )

    def hulls(self, batch: Batch) -> tuple[Array, Array]:
        above, below = batch.side_sums(batch.targets * batch.weights)
        # A fold may be a little less even than the whole, whose nu was checked.
        return batch.weights, np.minimum(self.nu * (above + below) / 2, np.minimum(above, below))

    def size(self, space: FeatureSpace) -> float:
        return math.sqrt(space.spread)  # reduced hulls do not reach out to outliers

    def read(
        self, batch: Batch, space: FeatureSpace, dual: Dual, reports: Array
    ) -> tuple[Array, Array]:
        coef, records = super().read(batch, space, dual, reports)
        # Where the reduced hulls touch, the optimum is w = 0. As in SVC, the heavier side wins.
        if (flat := records["outcome"] == Outcome.COLLAPSED).any():
            records["intercept"][flat] = np.sign(batch.sums(batch.targets * batch.weights))[flat]
            records["outcome"][flat], records["flat"] = Outcome.CONVERGED, flat
            for name in ("objective", "bound", "gap"):
                records[name][flat] = 0.0
        return coef, records


class HardMargin(_NearestPoints):
    sides = 2

    def hulls(self, batch: Batch) -> tuple[Array, Array]:
        return np.where(batch.weights > 0, math.inf, 0.0), np.ones(len(batch))

    def size(self, space: FeatureSpace) -> float:
        return space.radius

    def read(
        self, batch: Batch, space: FeatureSpace, dual: Dual, reports: Array
    ) -> tuple[Array, Array]:
        coef, records = super().read(batch, space, dual, reports)
        margin = _margin(reports)
        # An indefinite kernel has stationary points that separate nothing.
        records["outcome"][(records["outcome"] == Outcome.CONVERGED) & (margin <= 0)] = (
            Outcome.STALLED
        )
        with np.errstate(all="ignore"):
            primal = np.where(margin > 0, records["norm2"] / 2, math.inf)
            rounding = 4 * primal * reports["rounding"] / margin
            certify(records, primal, 2 / reports["norm2"], rounding)
        return coef, records


@dataclass(frozen=True)
class EpsilonSVR(Formulation):
    """Epsilon-insensitive regression, of a quantile as in Takeuchi and others (2006)."""

    C: float
    epsilon: float
    quantiles: tuple[float, ...] = (0.5,)

    def build_dual(
        self, batch: Batch, space: FeatureSpace, tol: float, guess: Array | None
    ) -> Dual:
        limits = np.multiply(
            batch.weights, self.C, out=np.zeros(len(batch.weights)), where=batch.weights > 0
        )
        quantiles = 0.5 if batch.quantiles is None else batch.expand(batch.quantiles)
        upper, lower = 2 * quantiles * limits, 2 * (quantiles - 1) * limits
        start = np.zeros(len(limits)) if guess is None else balanced(batch, guess, lower, upper)
        sides = np.maximum(start, 0.0), np.minimum(start, 0.0)
        dual = _regression_dual(batch, (upper, lower), sides, tol)
        dual.epsilon += self.epsilon
        return dual

    def read(
        self, batch: Batch, space: FeatureSpace, dual: Dual, reports: Array
    ) -> tuple[Array, Array]:
        if math.isinf(self.C):  # a row that is left outside the tube costs infinitely much
            reports["primal"][reports["violation"] > dual.tol] = math.inf
        return super().read(batch, space, dual, reports)


@dataclass(frozen=True)
class NuSVR(Formulation):
    """Regression that finds its own epsilon, for a finite C."""

    C: float
    nu: float

    def build_dual(
        self, batch: Batch, space: FeatureSpace, tol: float, guess: Array | None
    ) -> Dual:
        limits = self.C * batch.weights
        totals = self.nu * batch.sums(limits) / 2
        above = scaled(batch, guess, limits, totals)
        below = above if guess is None else scaled(batch, -guess, limits, totals)
        dual = _regression_dual(batch, (limits, -limits), (above, -below), tol)
        dual.two_sums = True
        dual.sums[:, 0], dual.sums[:, 1] = totals, -totals
        return dual


@dataclass(frozen=True)
class OneClass(Formulation):
    origin_matters = True
    nu: float

    def build_dual(
        self, batch: Batch, space: FeatureSpace, tol: float, guess: Array | None
    ) -> Dual:
        weights = batch.weights
        totals = self.nu * batch.sums(weights)
        start = scaled(batch, guess, weights, totals)
        dual = _dual(batch, np.zeros(len(weights)), weights, start, tol)
        dual.tol *= space.spread * np.minimum(_mean_weights(batch), totals / 10)
        dual.sums[:, 0] = totals
        return dual

    def read(
        self, batch: Batch, space: FeatureSpace, dual: Dual, reports: Array
    ) -> tuple[Array, Array]:
        coef, records = super().read(batch, space, dual, reports)
        # Rows on the boundary are known only to the tolerance, and count as inliers. But the
        # tolerance can dwarf rho, if the support vectors lie near a polynomial kernel's origin.
        rho = np.abs(records["intercept"])
        doubt = np.minimum(dual.tol, reports["violation"] + 1e-3 * rho)
        converged = reports["outcome"] == Outcome.CONVERGED
        rounding = np.minimum(reports["rounding"], np.where(converged, dual.tol, math.inf))
        records["intercept"] += np.maximum(doubt, np.maximum(rounding, 1e-14 * rho))
        records["outcome"][converged & (1e-14 * rho > dual.tol)] = Outcome.ROUNDING_LIMIT
        if space.convex and not space.kernel.traits.translation_invariant:
            # The support vectors' mean score is then too small to tell from 0.
            flat = reports["norm2"] <= dual.tol * dual.sums[:, 0]
            records["flat"] = flat & converged
        return coef, records


def _margin(reports: Array) -> Array:
    return (reports["negative_intercept"] - reports["positive_intercept"]) / 2


def _mean_weights(batch: Batch) -> Array:
    return batch.sums(batch.weights) / batch.sums(np.sign(batch.weights))


def _dual(
    batch: Batch, targets: Array, bounds: Array, start: Array, tol: float, **flags: Any
) -> Dual:
    """A dual whose sums and epsilon are zero."""
    n = len(batch)
    return Dual(targets, bounds, start, np.full(n, tol), np.zeros((n, 2)), np.zeros(n), **flags)


def _regression_dual(
    batch: Batch, bounds: tuple[Array, Array], start: tuple[Array, Array], tol: float
) -> Dual:
    """The dual with these bounds and start, of the positive variables and the negative ones.

    Each task's targets are centred, and its tolerance is relative to their spread.
    """
    used, tasks = batch.weights > 0, map(batch.entries, range(len(batch)))
    centers, spreads = np.array([center_and_spread(batch.targets[t][used[t]]) for t in tasks]).T
    targets = np.where(used, batch.targets - batch.expand(centers), 0.0)
    dual = _dual(batch, targets, np.column_stack(bounds), np.column_stack(start), tol)
    dual.target_center, dual.target_spread = centers, spreads
    dual.tol *= spreads
    return dual
