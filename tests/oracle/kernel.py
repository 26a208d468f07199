"""Certificates of the five kernel formulations. Throughout, f = Kc + b and norm2 = c'Kc."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn.base import is_classifier, is_regressor

from .common import (
    Certificate,
    box,
    class_weights,
    dense,
    finite,
    hard_margin_primal,
    least_over_constants,
    regression_outputs,
    row_weights,
    sum_error,
)
from .expansion import coefficients, evaluate, gram, is_centred, kernel_values

__all__ = ["certify", "gram"]

SLOP = 1e-9  # relative, on the constraints


def certify(model, X, y, sample_weight):
    """Works in float64, or in long double where float64's own rounding could hide a fault."""
    certificates = certify_in(np.float64, model, X, y, sample_weight)
    blurred = any(
        found.decision_error > 1e-2 * model.tol * found.unit
        or found.objective_error > 1e-3 * model.tol * abs(found.primal)
        for found in certificates
    )
    return certify_in(np.longdouble, model, X, y, sample_weight) if blurred else certificates


def certify_in(dtype, model, X, y, sample_weight):
    decisions, sizes, norm2 = evaluate(model, X, X, dtype)
    errors = sum_error(sizes, dtype) + sum_error(np.abs(decisions))
    # A linear kernel's primal is that of coef_, but its dual must be that of dual_coef_.
    dual_norm2 = evaluate(model, X, X, dtype, from_duals=True)[2] if is_centred(model) else norm2
    certificates = []
    for number, (coef, (formulation, given, weights)) in enumerate(
        zip(coefficients(model), problems(model, X, y, sample_weight), strict=True)
    ):
        c, f, error = np.zeros(len(weights)), decisions[:, number], errors[:, number]
        c[model.support_] = coef
        found, slopes = formulation(model, given, weights, c, f, float(norm2[number]))
        if dual_norm2[number] != norm2[number]:
            of_duals, _ = formulation(model, given, weights, c, f, float(dual_norm2[number]))
            found = replace(found, dual=of_duals.dual)
        decision_error, objective_error = error[weights > 0].max(), finite(slopes) @ error
        certificates.append(
            replace(found, decision_error=decision_error, objective_error=objective_error)
        )
    return certificates


def problems(model, X, y, sample_weight):
    """For each binary problem: its formulation, what that is given, and the rows' weights."""
    weights = row_weights(sample_weight, np.shape(X)[0])
    if is_regressor(model):
        yield from ((regression, output, weights) for output in regression_outputs(model, y))
    elif is_classifier(model):
        formulation = nu_classification if type(model).__name__ == "NuSVC" else classification
        yield from ((formulation, *pair) for pair in class_pairs(model, y, weights))
    else:
        yield one_class, kernel_spread(model, X, weights), weights


def class_pairs(model, y, weights):
    """The signs and the weights of the rows in each pair of classes."""
    numbers, factors = class_weights(model, y, weights)
    for i, j in combinations(range(len(factors)), 2):
        signs = (numbers == i) * 1.0 - (numbers == j)
        yield -signs if len(factors) == 2 else signs, weights * factors[numbers] * np.abs(signs)


def kernel_spread(model, X, weights):
    """Half a squared distance between rows in feature space, no less than a typical one."""
    rows = np.flatnonzero(weights)
    rows = rows[:: -(-len(rows) // 200)]
    K = kernel_values(model, dense(X)[rows], X, rows)
    halves = np.abs((K.diagonal() + K.diagonal()[:, None]) / 2 - K)
    halves = halves[halves > 1e-14 * np.abs(K.diagonal())]
    if not len(halves):
        return np.abs(K).max() or 1.0
    return halves.max() if len(rows) < 100 else np.quantile(halves, 0.95)


def target_spread(y):
    """The deviation from the median that two thirds of the other targets stay within."""
    median = np.quantile(y, 0.5, method="lower")
    deviations = np.abs(y - median)
    deviations = deviations[deviations > 1e-9 * np.quantile(deviations, 0.9, method="lower")]
    return np.quantile(deviations, 0.68) if len(deviations) else abs(median) or 1.0


def assert_feasible(c, lower, upper, total=0.0, error=0.0):
    assert (c >= lower * (1 + SLOP)).all(), "a multiplier is below its bound"
    assert (c <= upper * (1 + SLOP)).all(), "a multiplier is above its bound"
    assert abs(c.sum() - total) <= SLOP * np.abs(c).sum() + error, "the multipliers' sum is wrong"


def signed_box(signs, bounds):
    return np.where(signs < 0, -bounds, 0), np.where(signs > 0, bounds, 0)


def extremes(c, lower, upper, residuals):
    """Fan, Chen and Lin's m and -M, about the intercept: how far rows pull it up, and down.

    A row's residual is its target less f. It must not be positive while its c can rise, nor
    negative while its c can fall.
    """
    can_rise, can_fall = c < upper * (1 - SLOP), c > lower * (1 - SLOP)
    return residuals[can_rise].max(initial=-np.inf), (-residuals[can_fall]).max(initial=-np.inf)


def violation(*groups):
    """LIBSVM's m - M in the worst group, or a single row's violation if the intercept is amiss."""
    return max(0, *(max(up + down, up, down) for up, down in groups))


def best_rescaled_primal(norm2, margins, bounds):
    """The least of t^2 norm2 / 2 + sum(bounds max(0, 1 - t margins)) over t >= 0."""
    norm2 = max(norm2, 0)  # rounding can leave w = 0 a negative one, which t would magnify

    def slope(t):
        return t * norm2 - (bounds * margins)[t * margins < 1].sum()

    low, high = 0.0, 1.0
    while slope(high) < 0:
        high *= 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if slope(middle) < 0 else (low, middle)
    return high**2 * norm2 / 2 + bounds @ np.maximum(0, 1 - high * margins)


# Each formulation returns its certificate, and a bound on the objectives' slope in each row's f.


def classification(model, signs, weights, c, f, norm2):
    """min norm2 / 2 + C sum(weights max(0, 1 - y f))"""
    bounds, margins = box(model.C, weights), signs * f
    lower, upper = signed_box(signs, bounds)
    assert_feasible(c, lower, upper)
    worst = violation(extremes(c, lower, upper, signs - f))
    if np.isinf(model.C):
        primal = hard_margin_primal(norm2, margins[weights > 0])
        dual = (signs @ c) ** 2 / (2 * norm2)  # without bounds, any multiple of c is feasible
        return Certificate(primal, dual, f, worst), 2 * np.abs(c)
    primal = best_rescaled_primal(norm2, margins, bounds)
    constant = 2 * min(upper.sum(), -lower.sum())
    found = Certificate(primal, signs @ c - norm2 / 2, f, worst, constant_primal=constant)
    return found, np.where(margins < 2, bounds, np.abs(c))


def nu_classification(model, signs, weights, c, f, norm2):
    """min norm2 / 2 - nu sum(weights) rho + sum(weights max(0, rho - y f)), published over rho"""
    budget = model.nu * weights.sum()
    rho = budget / np.abs(c).sum()
    assert_feasible(rho * c, *signed_box(signs, weights))
    primal = rho**2 * norm2 / 2 + rho * (weights @ np.maximum(0, 1 - signs * f) - budget)
    boxes = [signed_box(signs, weights * (signs == side)) for side in (1, -1)]
    worst = violation(*(extremes(rho * c * (a != b), a, b, signs - f) for a, b in boxes))
    return Certificate(primal, -(rho**2) * norm2 / 2, f, worst), rho * weights * (signs * f < 2)


def regression(model, output, weights, c, f, norm2):
    """min norm2 / 2 + C sum(weights max(0, |y - f| - epsilon)); NuSVR also pays for epsilon"""
    bounds, fixed_tube = box(model.C, weights), type(model).__name__ == "SVR"
    y, up, down = output
    upper, lower = up * bounds, -down * bounds
    budget = 0 if fixed_tube else model.nu * bounds.sum()
    # NuSVR's c is the difference of two variables, which may both be as large as their bound.
    assert_feasible(c, lower, upper, error=0 if fixed_tube else 1e-12 * bounds.sum())
    assert fixed_tube or np.abs(c).sum() <= budget * (1 + SLOP), (
        "the multipliers exceed nu's budget"
    )

    def best_tube(errors):
        if fixed_tube:
            return model.epsilon
        order = np.argsort(-errors)
        spent = np.cumsum(bounds[order]) > budget * (1 + SLOP)
        return errors[order[spent.argmax()]] if spent.any() else 0.0

    def loss(errors):
        tube = best_tube(np.abs(errors))
        outside, slopes = np.abs(errors) - tube, np.where(errors > 0, upper, -lower)
        return budget * tube + slopes[outside > 0] @ outside[outside > 0]

    epsilon, kept = best_tube(np.abs(y - f)), y[weights > 0]
    above = extremes(np.maximum(c, 0), 0 * weights, upper, y - f - epsilon)
    below = extremes(np.minimum(c, 0), lower, 0 * weights, y - f + epsilon)
    worst = violation(np.maximum(above, below)) if fixed_tube else violation(above, below)
    dual = (y - np.median(kept)) @ c - fixed_tube * epsilon * np.abs(c).sum() - norm2 / 2
    constant = np.inf
    if np.isfinite(model.C):
        constant = least_over_constants(lambda b: loss(y - b), kept.min(), kept.max())
    unit, primal = target_spread(kept), norm2 / 2 + loss(y - f)
    return Certificate(primal, dual, f, worst / unit, unit, constant), max(up, down) * bounds


def one_class(model, spread, weights, c, f, norm2):
    """min norm2 / 2 - nu sum(weights) rho + sum(weights max(0, rho - Kc))

    The published rho is lowered by up to the tolerance on purpose, so the primal takes the best.
    """
    budget, scores = model.nu * weights.sum(), f - model.intercept_[0]
    assert_feasible(c, 0, weights, budget)
    order = np.argsort(scores)
    rho = scores[order[np.argmax(np.cumsum(weights[order]) >= budget * (1 - SLOP))]]
    primal = norm2 / 2 - budget * rho + weights @ np.maximum(0, rho - scores)
    unit = spread * min(weights[weights > 0].mean(), budget / 10)
    up, down = extremes(c, 0 * weights, weights, -f)
    worst = max(0, up + down, up, down / 2) / unit
    return Certificate(primal, -norm2 / 2, f, worst, unit), 2 * c + weights * (scores <= rho)
