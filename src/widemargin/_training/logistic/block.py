"""The best coefficients for a block of rows, and the intercept, while the others stay put.

This is a small kernel logistic regression with offsets, solved by Newton's method on its primal.
The matrix I + S K S, where S^2 is the loss's curvature, is well conditioned even if K is singular:
Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006), section 3.4.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit

from widemargin._core import Array

_MOST_STEPS = 200
_LEAST_CURVATURE = 1e-14


@dataclass(eq=False)
class Block:
    tile: Array  # positive semi-definite
    bounds: Array  # C times the weight, with the sign of the class
    coef: Array
    values: Array  # of the decision function
    shift: float = 0.0  # of the intercept so far

    def solve(self, excess: float, accuracy: float) -> None:
        """Take `excess` off the sum of coef, and go on until values move by under `accuracy`."""
        for _ in range(_MOST_STEPS):
            step = self._newton_step(excess)
            if step is None:
                break
            coef_step, shift = step
            value_step = blas.dsymv(1.0, self.tile.T, coef_step) + shift
            # A step that moves no value by more than 1 ends within the bounds.
            last = np.abs(value_step).max() <= accuracy
            length = 1.0 if last else self._step_length(coef_step, value_step)
            self.coef += length * coef_step
            self.values += length * value_step
            self.shift += length * shift
            excess *= 1 - length
            if last or length == 0:
                break
        self.coef = (self.coef / self.bounds).clip(0.0, 1.0) * self.bounds

    def _wanted(self, values: Array) -> Array:
        """The coefficients that would be optimal for these values."""
        return self.bounds * expit(-np.sign(self.bounds) * values)

    def _newton_step(self, excess: float) -> tuple[Array, float] | None:
        """None if rounding has left the matrix indefinite."""
        curvature = np.maximum(expit(self.values) * expit(-self.values), _LEAST_CURVATURE)
        scales = np.sqrt(np.abs(self.bounds) * curvature)
        system = self.tile * scales
        system *= scales[:, np.newaxis]
        system.flat[:: len(scales) + 1] += 1.0
        factor, failed = lapack.dpotrf(system.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            return None
        sides = np.array([(self._wanted(self.values) - self.coef) / scales, scales]).T
        free, per_shift = lapack.dpotrs(factor, sides, lower=True)[0].T * scales
        shift = (free.sum() + excess) / per_shift.sum()
        return free - shift * per_shift, float(shift)

    def _step_length(self, coef_step: Array, value_step: Array) -> float:
        """The longest of 1, 1/2, 1/4 ... that does not go far past the least primal value."""

        def slope(length: float) -> float:
            wanted = self._wanted(self.values + length * value_step)
            return float((self.coef + length * coef_step - wanted) @ value_step)

        allowed = abs(slope(0.0)) / 10
        return next((length for length in 0.5 ** np.arange(60) if slope(length) <= allowed), 0.0)
