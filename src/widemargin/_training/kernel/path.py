"""Several folds and values of C in one batch, where they share kernel values.

Each value of C starts from the solution of the one before, scaled up. No fold starts from another's
solution, because that has seen the labels which this fold holds out.
"""

from collections.abc import Sequence

import numpy as np

from widemargin._core import Array
from widemargin._training.kernel.space import FeatureSpace


def along_path(
    by_fold: Array, path: Sequence[float], space: FeatureSpace
) -> tuple[Array, Array | None]:
    """A weighting for each fold and, within that, each C; and the `start_scales` of `Batch`.

    The path ascends, and starts at the formulation's C. An empty one means that C alone.
    """
    if len(path) < 2:
        return by_fold, None
    multiples = np.array([C / path[0] for C in path], float)
    weightings = by_fold[:, np.newaxis] * multiples[:, np.newaxis]
    scales = np.append(0.0, multiples[1:] / multiples[:-1])
    scales *= space.convex  # otherwise the start would decide which local optimum is found
    return weightings.reshape(-1, by_fold.shape[1]), np.tile(scales, len(by_fold))
