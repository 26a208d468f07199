"""Residuals in float64 with worst-case bounds on their rounding, and the certificate made of them.

Tensor cores do not promise how they round, so nothing that they computed is trusted here.
"""

from collections.abc import Callable

import numpy as np

from widemargin._core import Array
from widemargin._gpu.card import struct
from widemargin._gpu.values import ROUNDOFF, KernelValues
from widemargin._gpu.variables import Variables

WORST_CASE = np.dtype(
    [("top", "f8", 2), ("bottom", "f8", 2), ("norm2_error", "f8"), ("residual_error", "f8")]
)
CERTIFICATE = np.dtype([("intercepts", "f8", 2), ("gap", "f8"), ("gap_error", "f8")])


class ExactResiduals:
    """The variables as they were at the last check, and their residuals then."""

    def __init__(self, values: KernelValues, variables: Variables, poll: Callable[[], bool]):
        self._values, self._variables, self._poll = values, variables, poll
        self._value, self._residual = variables.scratch(), variables.scratch()
        self.kernel_values = np.zeros(len(variables.sizes))
        self.recomputed_rows = np.zeros(len(variables.sizes))
        self._forget()

    def check(self) -> None:
        """Replace the variables' residuals with exact ones. Only moves since the last time cost."""
        variables, values = self._variables, self._values
        moves = variables.moves_since(self._value, values.left.magnitudes)
        arguments = (variables.lists, moves.rows, moves.steps, self._residual)
        relative_error = values.subtract(*arguments, True, self._poll)
        variables.copy(variables.value, self._value)
        variables.copy(self._residual, variables.residual)
        # The subtraction rounds too, and its result is at most the target plus all loads so far.
        self._loads += moves.loads
        self._errors[:, 0] += relative_error * moves.loads + ROUNDOFF * self._loads
        self._errors[:, 1] += ROUNDOFF
        self.kernel_values += 1.0 * variables.sizes * moves.rows.sizes
        self.recomputed_rows += variables.sizes * (moves.rows.sizes > 0)

    def shed_error(self, troubled: Array) -> bool:
        """Check from zero, if moves since undone have left a troubled problem most of its error."""
        variables = self._variables
        loads = variables.moves_since(variables.copy(None), self._values.left.magnitudes).loads
        if not (troubled & (self._loads > 4 * loads)).any():
            return False
        self._forget()
        self.check()
        return True

    def retreat(self, start: Array, start_residual: Array, worse: Array) -> None:
        """Move the `worse` problems to the best point between an earlier check and this one.

        Residuals are linear along that line, so no kernel value is needed.
        """
        variables = self._variables
        value, residual = variables.value.download(), variables.residual.download()
        for p in np.flatnonzero(worse):
            own = slice(variables.starts[p], variables.starts[p] + variables.sizes[p])
            step, change = value[own] - start[own], residual[own] - start_residual[own]
            slope, curvature = (step * start_residual[own]).sum(), -(step * change).sum()
            if 0 < slope < curvature < np.inf:
                value[own] = start[own] + slope / curvature * step
                residual[own] = start_residual[own] + slope / curvature * change
            else:
                value[own], residual[own] = start[own], start_residual[own]
        variables.value.overwrite(value)
        variables.residual.overwrite(residual)
        self._errors[worse] *= 2  # more than the line's own rounding

    def worst_case(self) -> Array:
        """A WORST_CASE for each problem."""
        return self._ask("find_worst_case", WORST_CASE)

    def certify(self, status: Array, worst: Array, rescale: bool) -> Array:
        """A CERTIFICATE for each problem."""
        variables = self._variables
        known = [variables.card.upload(records.view(np.float64)) for records in (status, worst)]
        scratch = (variables.keys, variables.scratch())
        return self._ask("certify", CERTIFICATE, *known, rescale, *scratch)

    def _ask(self, name: str, dtype: np.dtype[np.void], *arguments: object) -> Array:
        factors = self._variables.card.upload(self._errors)
        errors = struct(factors, self._values.left.magnitudes)
        return self._variables.ask(name, dtype, errors, *arguments)

    def _forget(self) -> None:
        variables = self._variables
        variables.copy(None, self._value)
        variables.copy(variables.target, self._residual)
        self._loads = np.zeros(len(variables.sizes))
        # certificate.cu's factors. Centring a target and folding the tube into it have rounded it.
        self._errors = np.tile([0.0, 4 * ROUNDOFF], (len(variables.sizes), 1))
