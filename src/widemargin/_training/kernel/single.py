"""Models whose problems each have all the rows: regression and novelty detection."""

from collections.abc import Iterator, Sequence

import numpy as np

from widemargin._core import Array, Control, SmoSettings
from widemargin._model import KernelModel
from widemargin._training.certificate import FitWarning, convergence_warnings
from widemargin._training.fit import Fit
from widemargin._training.kernel.batch import Batch
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.path import along_path
from widemargin._training.kernel.solve import solve_batch
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.targets import by_output

_NO_REGION = FitWarning(
    "constant",
    "The optimum is w = 0, to within tol: the rows surround the kernel's origin, so the decision "
    'function is a constant and finds no outliers. Use kernel="rbf", or features that are not '
    "centred.",
)


def fit_single(
    space: FeatureSpace,
    y: Array,
    by_fold: Array,
    formulation: Formulation,
    settings: SmoSettings,
    control: Control,
    previous: KernelModel | None = None,
    path: Sequence[float] = (),
) -> Iterator[Fit[KernelModel]]:
    """A fit for each fold's weighting and, within that, each C. All start near `previous`.

    Each has an output for each column of y, or for each of the formulation's quantiles.
    """
    targets, quantiles = by_output(y, formulation.quantiles)
    weightings, start_scales = along_path(by_fold, path, space)
    used = np.flatnonzero(weightings.any(axis=0))
    n_outputs, n_models = len(targets), len(weightings)

    def by_task(values: Array) -> Array:
        """For each entry, from a value for each output and row."""
        return values.take(used, axis=1).repeat(n_models, axis=0).ravel()

    batch = Batch(
        offsets=np.arange(n_outputs * n_models + 1) * len(used),
        rows=np.concatenate([used] * (n_outputs * n_models)),
        targets=by_task(targets),
        weights=np.concatenate([weightings.take(used, axis=1).ravel()] * n_outputs),
        groups=np.arange(n_outputs).repeat(n_models),
        start_scales=None if start_scales is None else np.tile(start_scales, n_outputs),
        quantiles=quantiles.repeat(n_models),
    )
    guess = None
    if previous is not None and len(previous.intercept) == n_outputs:
        guess = by_task(previous.coefficients_by_row(len(y)))
    coef, records = solve_batch(space, batch, formulation, settings, guess, control)
    coef, records = coef.reshape(n_outputs, n_models, -1), records.reshape(n_outputs, n_models)
    for own, own_records in zip(coef.swapaxes(0, 1), records.T, strict=True):
        kept = np.flatnonzero(own.any(axis=0))
        model = space.model(used[kept], np.array([len(kept)]), own.take(kept, axis=1), own_records)
        warnings = convergence_warnings(own_records)
        if own_records["flat"].any():  # then only the lack of a relative gap can have failed it
            unproved = FitWarning("convergence", f"has no relative duality gap. {_NO_REGION.text}")
            warnings = (unproved if warnings else _NO_REGION,)
        yield Fit(model, own_records, space.warnings + warnings)
