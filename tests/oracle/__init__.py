"""Proves a fitted model optimal, and its report true, from its public attributes alone.

Any model's primal value lies above the optimum and any feasible multipliers' dual value lies below
it, so a small gap between the two is a proof that trusts no solver. Nothing here imports
widemargin, and scikit-learn's models can be examined too. The arithmetic is float64 or better, and
a fault counts only where it exceeds the oracle's own rounding error.
"""

import copy

import numpy as np

from . import expansion, kernel, linear
from .common import dense, sum_error

__all__ = [
    "assert_optimal",
    "assert_report_is_true",
    "certify",
    "dense",
    "find_faults",
    "is_linear",
    "outputs",
]

# Float64 sums of a few thousand terms agree to about this.
NOISE = 1e-10


def is_linear(model):
    return not hasattr(model, "kernel")


def outputs(model, X):
    """The model's real-valued answers: decision values, or a regressor's predictions."""
    return getattr(model, "decision_function", model.predict)(X)


def certify(model, X, y, sample_weight=None):
    """One certificate for each binary problem. Infeasible multipliers fail an assertion."""
    return (linear if is_linear(model) else kernel).certify(model, X, y, sample_weight)


def assert_optimal(model, X, y, sample_weight=None, *, gap=None):
    """The model is as good as its `tol` promises, and says so truthfully.

    A linear `tol` bounds the gap itself. A kernel `tol` bounds the KKT violation, and the gap
    follows to within a factor that grows with C.
    """
    certificates = assert_report_is_true(model, X, y, sample_weight)
    assert model.converged_.all()
    if gap is None:
        gap = model.tol if is_linear(model) else 10 * model.tol
    for certificate in certificates:
        assert -NOISE <= certificate.gap <= gap + NOISE
    return certificates


def assert_report_is_true(model, X, y, sample_weight=None):
    """The model has no fault, and a kernel model's reported gap is not far too wide."""
    certificates = certify(model, X, y, sample_weight)
    faults = find_faults(model, X, certificates)
    assert not faults, faults
    if not is_linear(model):
        for found, gap in zip(certificates, model.duality_gap_, strict=True):
            excess = min(gap, 1) - found.gap - 10 * (model.tol + NOISE)
            assert excess <= 0 or excess * abs(found.primal) <= found.objective_error
    return certificates


def find_faults(model, X, certificates):
    """What is untrue of the model, given `certify`'s findings: the figures for each kind of fault.

    objective     `objective_` is not the model's
    gap           `duality_gap_` is below the true gap, or implies a bound that is not proved
    converged     `converged_`, but the KKT violation, or a linear model's gap, exceeds `tol`
    start         not converged, and worse than the constant model that the solver started from
    decisions     the model's outputs are not those of its coefficients
    coefficients  `converged_`, but a linear kernel's `dual_coef_` describes another function
    """
    shape = (len(certificates),)
    assert model.objective_.shape == model.duality_gap_.shape == model.converged_.shape == shape
    faults = {}
    for number, found in enumerate(certificates):
        reported = (model.objective_[number], model.duality_gap_[number], model.converged_[number])
        faults.update(report_faults(model, found, *reported))
    if is_linear(model) or model.converged_.all():
        faults.update(prediction_faults(model, X, certificates, model.tol))
    return faults


def report_faults(model, found, objective, gap, converged):
    if converged and is_linear(model) and not gap <= model.tol:
        yield "converged", f"at a gap of {gap:.3g}"
    if converged and found.violation > model.tol + NOISE + 2 * found.decision_error / found.unit:
        yield "converged", f"at a KKT violation of {found.violation / model.tol:.4g} tol"
    if np.isnan(gap):  # an indefinite kernel's dual bounds nothing
        return
    if np.isinf(found.primal):
        if gap < 1 and not converged:
            yield "gap", f"{gap:.3g} for an infeasible model"
        return
    size = max(abs(found.primal), abs(objective))
    error = found.objective_error + NOISE * max(size, abs(found.dual))
    gap = gap if size else 0.0  # or an infinite gap times this size would be NaN
    # Rounding may move the objective by less than the gap, which then allows for it.
    rounding = min(gap, model.tol) if converged else gap
    if not abs(objective - found.primal) <= rounding * size + error:
        yield "objective", f"{objective:.9g} for a true {found.primal:.9g}"
    # Without a linear model's multipliers, the oracle's dual may be weaker than the solver's.
    proved = max(found.primal, objective) - found.dual <= gap * size + error
    if hasattr(model, "dual_coef_") and not proved:
        yield "gap", f"{gap:.6g} for a true {found.gap:.6g}"
    if not converged and found.primal > found.constant_primal * (1 + model.tol) + error:
        yield "start", f"{found.primal:.6g} against a constant's {found.constant_primal:.6g}"


def prediction_faults(model, X, certificates, tol):
    """Compares the outputs on the training rows, and for kernel models on new rows too."""
    if hasattr(model, "decision_function_shape"):
        model = copy.copy(model).set_params(decision_function_shape="ovo")
    expected = np.column_stack([found.decisions for found in certificates])
    errors = np.array([found.decision_error for found in certificates])
    allowed = tol * np.array([found.unit for found in certificates]) * (not is_linear(model))
    trials = [(X, expected, errors)]
    if not is_linear(model) and model.kernel != "precomputed":
        rows = rows_nearby(dense(X))
        decisions, sizes, _ = expansion.evaluate(model, rows, X, np.longdouble)
        trials.append((rows, decisions, sum_error(sizes, np.longdouble)))
    quantiles = getattr(model, "quantile", None)
    for rows, expected, errors in trials:
        if np.ndim(quantiles):  # sorting moves no value farther than the worst error
            expected = np.sort(expected, axis=1)[:, np.argsort(np.argsort(quantiles))]
            errors = errors.max(axis=-1, keepdims=True)
        misses = np.abs(outputs(model, rows).reshape(expected.shape) - expected)
        if not (misses <= allowed + errors + NOISE * np.abs(expected)).all():
            yield "decisions", f"off by {misses.max():.3g}, where tol is {allowed.min():.3g}"
    if not is_linear(model) and ((effects := expansion.dual_effects(model, X)) > allowed).any():
        yield "coefficients", f"off by {effects.max():.3g}, where tol is {allowed.min():.3g}"


def rows_nearby(X):
    """A few rows on the way from training rows to others, the outermost among them."""
    outermost = np.argsort(np.abs(X - np.median(X, axis=0)).max(axis=1))[-6:]
    rows = X[np.r_[outermost, : len(X) : -(-len(X) // 6)]]
    return rows + np.geomspace(1e-4, 0.5, len(rows))[:, None] * (rows[::-1] - rows)
