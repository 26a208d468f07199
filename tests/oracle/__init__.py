"""Proves a fitted model optimal in float64, from its public attributes alone.

Any model's primal value lies above the optimum and any feasible multipliers' dual value lies below
it, so a small gap between the two is a proof that trusts no solver. Nothing here imports
widemargin, and scikit-learn's models can be examined too.
"""

import copy

import numpy as np
from numpy.testing import assert_allclose

from . import kernel, linear
from .common import dense

__all__ = ["assert_optimal", "assert_report_is_true", "certify", "dense", "is_linear", "outputs"]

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

    A linear `tol` bounds the gap itself. A kernel `tol` bounds the KKT violation, with as much
    again for rounding; the gap follows to within a factor that grows with C. A linear kernel may
    instead have gone to the linear solver, and must then show a gap well below `tol`.
    """
    certificates = assert_report_is_true(model, X, y, sample_weight)
    assert model.converged_.all()
    if gap is None:
        gap = model.tol if is_linear(model) else 10 * model.tol
    for certificate in certificates:
        assert -NOISE <= certificate.gap <= gap + NOISE
        by_gap = getattr(model, "kernel", "") == "linear" and certificate.gap <= model.tol / 10
        assert by_gap or certificate.violation <= 2 * model.tol + NOISE
    if is_linear(model):
        assert (model.duality_gap_ <= model.tol).all()
    return certificates


def assert_report_is_true(model, X, y, sample_weight=None):
    """`objective_`, `duality_gap_` and the predictions are those of the fitted arrays."""
    certificates = certify(model, X, y, sample_weight)
    shape = (len(certificates),)
    assert model.objective_.shape == model.duality_gap_.shape == model.converged_.shape == shape
    rounding = NOISE + (0 if is_linear(model) else model.tol)
    for certificate, objective, gap in zip(
        certificates, model.objective_, model.duality_gap_, strict=True
    ):
        size = abs(certificate.primal)
        unknown = 0 if certificate.exact else 10 * rounding + 10 * abs(certificate.gap)
        error = certificate.primal_error
        assert abs(objective - certificate.primal) <= (rounding + unknown) * size + NOISE + error
        assert gap >= 0
        if not is_linear(model):
            claimed_dual = objective - gap * abs(objective) - error
            assert claimed_dual <= certificate.dual + (NOISE + kernel_bias(model)) * (size + 1)
            excess = gap - certificate.gap - 10 * rounding - unknown
            assert excess <= 0 or excess * abs(objective) <= error
    assert_predictions_match(model, X, certificates, rounding)
    return certificates


def kernel_bias(model):
    """Float32 kernel values may all lean the same way, by less than their last place."""
    return 0 if getattr(model, "precision", "") == "float64" else min(model.tol, 2.0**-23)


def assert_predictions_match(model, X, certificates, rounding):
    if hasattr(model, "decision_function_shape"):
        model = copy.copy(model).set_params(decision_function_shape="ovo")
    expected = np.column_stack([certificate.decisions for certificate in certificates])
    actual = outputs(model, X).reshape(expected.shape)
    error = max(certificate.decision_error for certificate in certificates)
    allowed = rounding * max(1, np.abs(expected).max()) + error
    assert_allclose(actual, expected, rtol=0, atol=allowed)
