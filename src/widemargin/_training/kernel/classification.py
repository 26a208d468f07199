"""Kernel classifiers: every pair of classes, and then their probabilities."""

from collections.abc import Iterator, Sequence

import numpy as np

from widemargin._core import Control, Outcome, SmoSettings
from widemargin._model import KernelModel
from widemargin._training.certificate import convergence_warnings, inseparable
from widemargin._training.classes import Classes
from widemargin._training.fit import Fit
from widemargin._training.kernel.formulations import HardMargin, Separation, SoftMargin
from widemargin._training.kernel.pairs import fit_pairs
from widemargin._training.kernel.path import along_path
from widemargin._training.kernel.space import FeatureSpace


def fit_one_vs_one(
    space: FeatureSpace,
    folds: Sequence[Classes],
    formulation: Separation,
    settings: SmoSettings,
    control: Control,
    previous: KernelModel | None = None,
    path: Sequence[float] = (),
) -> Iterator[Fit[KernelModel]]:
    """A fit for each fold and, within that, each C. An ordinary fit is one fold of all rows."""
    labels = folds[0].labels
    by_fold = np.array([classes.weights * classes.factors[labels.codes] for classes in folds])
    for weights in by_fold:
        formulation.check_classes(labels, weights)
    if previous is not None and len(previous.n_support) != len(labels.classes):
        previous = None
    stages = control.split([1] if folds[0].calibration is None else [1, 1])
    weightings, scales = along_path(by_fold, path, space)
    fits = fit_pairs(
        space, labels, weightings, formulation, settings, next(stages), previous, scales
    )
    steps: list[Separation] = [SoftMargin(float(C)) for C in path]
    for classes, weights in zip(folds, by_fold, strict=True):
        for step in steps or [formulation]:
            fit, sigmoids = next(fits), None
            if len(collapsed := (fit.records["outcome"] == Outcome.COLLAPSED).nonzero()[0]):
                raise inseparable(classes.problem_name(collapsed[0], one_vs_one=True))
            warnings = space.warnings + convergence_warnings(
                fit.records, isinstance(step, HardMargin)
            )
            if (calibration := classes.calibration) is not None:
                weightings, stage = calibration.weightings(weights), next(stages, control)
                held_out = fit_pairs(space, labels, weightings, step, settings, stage, fit.function)
                models, rows = space.on_training_rows([fit, *held_out])
                sigmoids, more = calibration.sigmoids(models, rows, True, control)
                warnings += more
            yield classes.classifier(Fit(fit.model, fit.records, warnings), True, sigmoids)
