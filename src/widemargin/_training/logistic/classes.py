"""Kernel logistic regression of each class against the rest."""

import numpy as np

from widemargin._core import Control, Multiplier
from widemargin._model import KernelModel
from widemargin._training.blas import serial_blas
from widemargin._training.certificate import RECORD, convergence_warnings
from widemargin._training.classes import Classes
from widemargin._training.fit import Fit
from widemargin._training.kernel.space import FeatureSpace
from widemargin._training.logistic.solve import LogisticProblem, LogisticSettings
from widemargin._training.one_vs_rest import OneVsRest, score_absent_classes


def fit_logistic(
    space: FeatureSpace,
    cache: Multiplier,
    classes: Classes,
    C: float,
    settings: LogisticSettings,
    control: Control,
    previous: KernelModel | None,
) -> Fit[KernelModel]:
    """The cache is over the rows that have weight, and keeps its values for a later call."""
    problems = OneVsRest(classes)
    n_outputs, outputs = len(problems.present), problems.outputs.tolist()
    codes, costs = classes.labels.codes[cache.rows], C * classes.weights[cache.rows]
    coef, records = np.zeros((n_outputs, len(codes))), np.zeros(n_outputs, RECORD)
    if previous is not None and len(previous.intercept) != n_outputs:
        previous = None
    guesses = None if previous is None else previous.coefficients_by_row(len(classes.weights))
    for output, stage in zip(outputs, control.split([1] * len(outputs)), strict=True):
        positive, (rest, own) = problems.sides(output, 1.0)
        problem = LogisticProblem(cache, costs * np.where(codes == positive, own, -rest), settings)
        if previous is not None and guesses is not None:
            problem.start_from(guesses[output, cache.rows], previous.intercept[output], stage)
        with serial_blas():
            records[output : output + 1] = problem.solve(stage)
        coef[output] = problem.coef

    score_absent_classes(coef, records["intercept"], classes.present)
    kept = coef.any(axis=0)
    model = space.model(cache.rows[kept], np.array([kept.sum()]), coef[:, kept], records)
    fit = Fit(model, records, space.warnings + convergence_warnings(records))
    return classes.classifier(fit, False, problems.logistic_sigmoids())
