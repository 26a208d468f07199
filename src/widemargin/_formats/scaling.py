"""scikit-learn's affine scalers, applied without scikit-learn."""

import copy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows


class Scaling(NamedTuple):
    """(x - center) / divisor * factor + offset, clipped to limits. None skips an operation.

    The operations are not merged into one, so that the results match scikit-learn's bit for bit.
    """

    center: Array | None = None
    divisor: Array | None = None
    factor: Array | None = None
    offset: Array | None = None
    limits: tuple[float, float] | None = None
    rounds: bool = False  # whether the arrays are first rounded to the precision of X

    @classmethod
    def of(cls, step: Any) -> "Scaling":
        """That of a scaler's Step in a saved model."""
        parameters, fitted = step.parameters, step.attributes

        def optional(attribute: str, switch: str) -> Array | None:
            return np.asarray(fitted[attribute]) if parameters[switch] else None

        if step.estimator == "StandardScaler":
            return cls(optional("mean_", "with_mean"), optional("scale_", "with_std"), rounds=True)
        if step.estimator == "RobustScaler":
            return cls(optional("center_", "with_centering"), optional("scale_", "with_scaling"))
        scale, clips = np.asarray(fitted["scale_"]), parameters.get("clip")
        if step.estimator == "MaxAbsScaler":
            return cls(divisor=scale, limits=(-1.0, 1.0) if clips else None)
        low, high = map(float, parameters["feature_range"])
        return cls(None, None, scale, np.asarray(fitted["min_"]), (low, high) if clips else None)

    def apply(self, X: Rows) -> Rows:
        if sparse.issparse(X) and self.center is None and self.factor is None:
            X = copy.copy(X)
            values = X.data = X.data.copy()
            if self.divisor is not None:
                values *= (1 / self.divisor)[X.indices]
        else:
            values = X = X.toarray() if sparse.issparse(X) else X.copy()
            operations = (np.subtract, np.divide, np.multiply, np.add)
            for operation, operand in zip(operations, self[:4], strict=True):
                if operand is not None:
                    operation(X, operand.astype(X.dtype) if self.rounds else operand, out=X)
        if self.limits is not None:
            # Clipping infinity would hide it from the model, which must refuse it.
            np.clip(values, *self.limits, out=values, where=np.isfinite(values))
        return X
