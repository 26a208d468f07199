"""Kernel logistic regression of each class against the rest."""

import numpy as np

from widemargin._core import Array, Control
from widemargin._model import KernelModel
from widemargin._training.blas import serial_blas
from widemargin._training.certificate import RECORD
from widemargin._training.kernel.solve import KernelFit
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.logistic.cache import KernelCache
from widemargin._training.logistic.solve import LogisticProblem, LogisticSettings
from widemargin._training.targets import Labels


def fit_logistic(
    space: FeatureSpace,
    cache: KernelCache,
    labels: Labels,
    costs: Array,
    class_weights: Array,
    settings: LogisticSettings,
    control: Control,
    previous: KernelModel | None,
) -> KernelFit:
    """A sum over the cache's rows for each class, or one for two classes.

    With more than two, a class's weight applies only where it is the positive class.
    """
    binary = len(labels.classes) == 2
    present = np.ones(1, bool) if binary else labels.totals(costs) * class_weights > 0
    codes, costs = labels.codes[cache.rows], costs[cache.rows]
    coef, records = np.zeros((len(present), len(codes))), np.zeros(len(present), RECORD)
    if previous is not None and len(previous.intercept) != len(present):
        previous = None
    guesses = None if previous is None else previous.coefficients_by_row(len(labels.codes))
    outputs = np.flatnonzero(present).tolist()
    for output, share in zip(outputs, control.split([1] * len(outputs)), strict=True):
        inside, outside = class_weights[output + binary], class_weights[0] if binary else 1.0
        bounds = costs * np.where(codes == output + binary, inside, -outside)
        problem = LogisticProblem(cache, bounds, settings)
        if previous is not None and guesses is not None:
            problem.start_from(guesses[output, cache.rows], previous.intercept[output], share)
        with serial_blas():
            records[output : output + 1] = problem.solve(share)
        coef[output] = problem.coef

    # A class without weight scores 1 below the mean of the others, so that it never wins.
    coef[~present] = coef[present].mean(axis=0)
    records["intercept"][~present] = records["intercept"][present].mean() - 1
    kept = coef.any(axis=0)
    counts = np.array([np.count_nonzero(kept)])
    return KernelFit(space.model(cache.rows[kept], counts, coef[:, kept], records), records)
