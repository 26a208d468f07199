"""The grid that is searched when none is given."""

import math
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline, make_pipeline

from widemargin._core import KERNEL_NAMES, Control
from widemargin._estimators.base import Estimator
from widemargin._estimators.inputs import as_rows, read_labels, read_targets, read_weights
from widemargin._model import Kernel
from widemargin._model.rows import count_rows
from widemargin._search.data import Sample
from widemargin._search.plan import last_step
from widemargin._training.data import dot, prepare_rows
from widemargin._training.kernel.gamma import entry_deviation
from widemargin._training.targets import center_and_spread

_NU_FRACTIONS = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8)


def default_grid(estimator: Any, sample: Sample) -> dict[str, list[float]]:
    """Steps of 4 in C and gamma, around what the scale of the data and the targets suggests."""
    prefix, model = last_step(estimator)
    if not isinstance(model, Estimator):
        raise ValueError(
            f"There is no default grid for {type(model).__name__}, which is not one of "
            "widemargin's estimators. Give a param_grid."
        )
    params, n_rows = model.get_params(), count_rows(sample.X)
    weights = sample.fit_params.get(
        f"{prefix}sample_weight", sample.fit_params.get("sample_weight")
    )
    weights = read_weights(weights, n_rows)
    kernel, grid = params.get("kernel", "linear"), {}
    variance, traits = 1.0, Kernel(kernel if kernel in KERNEL_NAMES else "precomputed").traits
    if kernel == "linear" or traits.uses_gamma:
        X = _transformed(estimator, sample.X, sample.y)
        about_mean = kernel == "linear" or traits.translation_invariant
        variance = _total_variance(X, weights, about_mean, traits.l1)
    spread = 1.0
    if is_regressor(model):
        spread = center_and_spread(read_targets(sample.y, n_rows)[weights > 0])[1]

    if "C" in params:
        # C scales with the targets, unless the loss is squared, and inversely with the kernel.
        unit = 1.0 if params.get("loss", "").startswith("squared") else spread
        unit /= (variance if kernel == "linear" else 1.0) * weights[weights > 0].mean()
        grid["C"] = _steps(unit, -2, 5 if is_classifier(model) else 3)
    elif "nu" in params:
        most = 1.0
        if is_classifier(model):
            totals = read_labels(sample.y, n_rows).totals(weights)
            light, heavy = totals[totals > 0].min(), totals.max()
            most = 2 * light / (light + heavy)  # the largest feasible nu
        grid["nu"] = [float(f"{most * fraction:.2g}") for fraction in _NU_FRACTIONS]
    if params.get("epsilon") and not spread / 64 < params["epsilon"] < spread / 2:
        grid["epsilon"] = [params["epsilon"], *_steps(spread / 8, 0, 0)]
    if traits.uses_gamma:
        grid["gamma"] = _steps(1 / variance, -3, 2 if traits.translation_invariant else 0)
    return {prefix + name: values for name, values in grid.items()}


def _transformed(estimator: Any, X: Any, y: Any) -> Any:
    """X as the last step gets it. Samplers are skipped, since they leave the scale as it is."""
    if not isinstance(estimator, Pipeline):
        return X
    for _, step in estimator.steps[:-1]:
        if hasattr(step, "fit") and not hasattr(step, "fit_resample"):
            X = make_pipeline(clone(step)).fit_transform(X, y)
    return _transformed(estimator.steps[-1][1], X, y)


def _total_variance(X: Any, weights: Any, about_mean: bool, l1: bool) -> float:
    """The mean squared distance of the rows from their mean, or from the origin; or the L1 one."""
    control, fractions = Control(1), weights / weights.sum()
    rows = prepare_rows(as_rows(X, None), weights, control, centered=about_mean)
    mean = rows.matrix.combine_rows(fractions, control)
    variance = dot(fractions, rows.norms) - about_mean * dot(mean, mean)
    if l1:
        center = mean if rows.center is None else mean + rows.center
        variance = rows.n_features * entry_deviation(rows.X, weights, center)
    return variance if variance > 1e-300 else 1.0


def _steps(unit: float, lowest: int, highest: int) -> list[float]:
    """Powers of two, so that the grid hardly depends on any one row."""
    middle = 2.0 ** round(math.log2(unit))
    return [middle * 4.0**power for power in range(lowest, highest + 1)]
