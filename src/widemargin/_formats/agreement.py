"""Whether a LIBSVM file gives the decision values of the model that it was written from."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse

from widemargin._formats.saved import Step
from widemargin._model import Kernel, KernelModel

_N_PROBES = 200


def warn_if_rounding_changes(step: Step) -> None:
    """Our linear kernel works on centred rows, and the file has no place for the centre.

    Far from the origin, LIBSVM then sums huge kernel values that should cancel. This does the same
    on some support vectors. Nothing else is lost: the numbers are written in full, and LIBSVM
    computes an RBF kernel from differences.
    """
    function = step.function
    if not isinstance(function, KernelModel) or not len(function.support):
        return
    linear = function.kernel.name == "linear"
    if function.coef is None and not (linear and function.center is not None):
        return
    probes = function.vectors[:: 1 + len(function.support) // _N_PROBES].astype(np.float64)
    probes = probes if sparse.issparse(probes) else np.ascontiguousarray(probes)
    # The linear kernel as a polynomial, since it would otherwise be collapsed into weights.
    written = replace(function, center=None, coef=None, float64=True)
    plain = replace(written, kernel=Kernel("poly", gamma=1.0, degree=1)) if linear else written
    errors = [own.decide(probes, 1) for own in (plain, written)]
    error = np.abs(errors - function.decide(probes, 1)).max()
    if error > (tol := step.parameters.get("tol", 1e-3)):
        warnings.warn(
            f"The LIBSVM file's decision values differ from the model's by about {error:.2g}, more "
            f"than tol={tol:g}, because the features are far from zero. Centre them, or use the "
            "widemargin or liblinear format.",
            stacklevel=5,
        )
