"""The linear problems of the local estimators, over surveyed blocks."""

from dataclasses import replace

import numpy as np

from widemargin._core import Array, Control, LinearSettings
from widemargin._training.certificate import RECORD
from widemargin._training.linear.classification import AgainstRest
from widemargin._training.linear.remote import RemoteTask
from widemargin._training.linear.tasks import LinearFit, LinearStart, as_model, start_coef
from widemargin.dask._rows import ClusterRows
from widemargin.dask._survey import Survey


def fit_classes(
    survey: Survey,
    classes: Array,
    problems: AgainstRest,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None = None,
) -> tuple[LinearFit, int]:
    """The fit, and the rounds that it took."""
    rows = ClusterRows(survey, settings.free_intercept, classes)
    coef = start_coef(rows, settings, len(problems.present), start)
    tasks = [
        RemoteTask(*problems.sides(output), coef[output], start is not None)
        for output in problems.outputs.tolist()
    ]
    records = np.zeros(len(coef), RECORD)
    records[problems.outputs] = rows.solve(settings, tasks, control)
    return LinearFit(problems.model(rows, settings, coef, records), records), rows.rounds


def fit_regression(
    survey: Survey, C: float, settings: LinearSettings, control: Control, start: LinearStart | None
) -> tuple[LinearFit, int]:
    """The fit, and the rounds that it took."""
    center, spread = survey.center_and_spread_of_targets()
    shift = center if settings.free_intercept else 0.0
    settings = replace(settings, regression=True, target_spread=spread)
    rows = ClusterRows(survey, settings.free_intercept, shift=shift)
    coef = start_coef(rows, settings, 1, start)
    if start is not None:
        coef[0, -1] -= shift
    records = rows.solve(settings, [RemoteTask(0, (C, C), coef[0], start is not None)], control)
    coef[0, -1] += shift
    return LinearFit(as_model(rows, settings, coef), records), rows.rounds
