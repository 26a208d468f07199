"""Residuals in float64 with worst-case bounds on their rounding, and the certificate made of them.

Tensor cores do not promise how they round, so nothing that they computed is trusted here.
"""

from collections.abc import Callable

import numpy as np

from widemargin._core import Array
from widemargin._gpu import tuning
from widemargin._gpu.card import struct
from widemargin._gpu.values import ROUNDOFF, KernelValues
from widemargin._gpu.variables import CERTIFYING, Variables

WORST_CASE = np.dtype(
    [("up_max", "f8", 2), ("low_min", "f8", 2), ("norm2_error", "f8"), ("residual_error", "f8")]
)
CERTIFICATE = np.dtype(
    [("intercepts", "f8", 2)] + [(name, "f8") for name in ("scale", "dual", "gap", "worst_gap")]
)


class ExactResiduals:
    """The variables as they were at the last check, and their residuals then."""

    def __init__(self, values: KernelValues, variables: Variables, poll: Callable[[], bool]):
        self._values, self._variables, self._poll = values, variables, poll
        self._value, self._residual = variables.scratch(), variables.scratch()
        self.kernel_values = np.zeros(len(variables.sizes))
        self.recomputed_rows = np.zeros(len(variables.sizes))
        self._forget()

    def check(self) -> None:
        """Replace the variables' residuals with exact ones. Only moves since the last time cost.

        If `poll` cuts it short, the problems that had `moved` are left with wrong residuals.
        """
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
        self.moved = moves.rows.sizes > 0
        self.recomputed_rows += variables.sizes * self.moved

    def shed_error(self, troubled: Array) -> bool:
        """Check from zero, if moves since undone have left a troubled problem most of its error."""
        variables = self._variables
        loads = variables.moves_since(variables.copy(None), self._values.left.magnitudes).loads
        if not (troubled & (self._loads > 4 * loads)).any():
            return False
        self._forget()
        self.check()
        return True

    def estimate(self) -> tuple[Array, Array]:
        """Each problem's intercepts and c'Kc by a sample of its residuals, which proves nothing."""
        variables, values = self._variables, self._values
        sample = variables.sample(np.minimum(variables.sizes, tuning.ESTIMATE_ROWS)).kept
        support = variables.moves_since(variables.copy(None), values.left.magnitudes)
        sample.copy(sample.target, sample.residual)
        values.subtract(sample.lists, support.rows, support.steps, sample.residual, True)
        zeros = np.zeros((len(sample.sizes), 2))
        found = ExactResiduals(values, sample, self._poll).certify(zeros, zeros[:, 0], False)
        norm2 = np.abs(sample.status()["norm2"]) * variables.sizes / sample.sizes
        return found["intercepts"], norm2

    def worst_case(self) -> Array:
        """A WORST_CASE for each problem."""
        return self._ask("find_worst_case", WORST_CASE)

    def certify(self, sums: Array, may_halve: Array, rescale: bool) -> Array:
        """A CERTIFICATE for each problem. `sums` has two columns."""
        variables, upload = self._variables, self._variables.card.upload
        known = [upload(own.view(np.float64)) for own in (variables.status(), self.worst_case())]
        given = (upload(sums), upload(may_halve, np.int32), rescale)
        return self._ask(
            "certify", CERTIFICATE, *known, *given, variables.keys, variables.scratch()
        )

    def _ask(self, name: str, dtype: np.dtype[np.void], *arguments: object) -> Array:
        factors = self._variables.card.upload(self._errors)
        errors = struct(factors, self._values.left.magnitudes)
        return self._variables.ask(name, dtype, errors, *arguments, file=CERTIFYING)

    def _forget(self) -> None:
        variables = self._variables
        variables.copy(None, self._value)
        variables.copy(variables.target, self._residual)
        self._loads = np.zeros(len(variables.sizes))
        # certificate.cu's factors. Centring a target and folding the tube into it have rounded it.
        self._errors = np.tile([0.0, 4 * ROUNDOFF], (len(variables.sizes), 1))
