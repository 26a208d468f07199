"""Linear regression."""

from dataclasses import replace

from widemargin._core import Array, Control
from widemargin._training.data import TrainingRows
from widemargin._training.linear.tasks import (
    LinearFit,
    LinearSettings,
    LinearStart,
    Task,
    as_model,
    solve_tasks,
    start_coef,
    start_duals,
)
from widemargin._training.targets import center_and_spread


def fit_regression(
    data: TrainingRows,
    targets: Array,
    weights: Array,
    C: float,
    settings: LinearSettings,
    control: Control,
    start: LinearStart | None = None,
) -> LinearFit:
    center, spread = center_and_spread(targets[weights > 0])
    center = center if settings.free_intercept else 0.0
    settings = replace(settings, regression=True, target_spread=spread)
    coef = start_coef(data, settings, 1, start)
    if start is not None:
        coef[0, -1] -= center
    duals, warm_duals = start_duals(data, settings, [0], start)
    task = Task(targets - center, weights, 0.0, (C, C), coef, duals, start is not None, warm_duals)
    records = solve_tasks(data, settings, [task], control)
    coef[0, -1] += center
    kept = task.sparse_duals() if settings.keep_duals else None
    return LinearFit(as_model(data, settings, coef), records, kept)
