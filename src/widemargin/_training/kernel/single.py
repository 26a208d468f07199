"""Models of one problem over all rows: regression and novelty detection."""

from collections.abc import Iterator, Sequence

import numpy as np

from widemargin._core import Array, Control, SmoSettings
from widemargin._model import KernelModel
from widemargin._training.certificate import convergence_warnings
from widemargin._training.fit import Fit
from widemargin._training.kernel.batch import Batch
from widemargin._training.kernel.formulations import Formulation
from widemargin._training.kernel.path import along_path
from widemargin._training.kernel.solve import solve_batch
from widemargin._training.kernel.space import FeatureSpace


def fit_single(
    space: FeatureSpace,
    targets: Array,
    by_fold: Array,
    formulation: Formulation,
    settings: SmoSettings,
    control: Control,
    previous: KernelModel | None = None,
    path: Sequence[float] = (),
) -> Iterator[Fit[KernelModel]]:
    """A fit for each fold's weighting and, within that, each C. All start near `previous`."""
    weightings, start_scales = along_path(by_fold, path, space)
    n_models = len(weightings)
    used = np.flatnonzero(weightings.any(axis=0))
    rows = np.concatenate([used] * n_models)
    batch = Batch(
        offsets=np.arange(n_models + 1) * len(used),
        rows=rows,
        targets=targets[rows],
        weights=weightings.take(used, axis=1).ravel(),
        groups=np.zeros(n_models, np.int64),
        start_scales=start_scales,
    )
    guess = None if previous is None else previous.coefficients_by_row(len(targets))[0, rows]
    coef, records = solve_batch(space, batch, formulation, settings, guess, control)
    for own, own_records in zip(coef.reshape(n_models, -1), records[:, np.newaxis], strict=True):
        kept = own != 0
        counts = np.array([np.count_nonzero(kept)])
        model = space.model(used[kept], counts, own[np.newaxis, kept], own_records)
        yield Fit(model, own_records, convergence_warnings(own_records))
