"""Certificates of the five kernel formulations. Throughout, f = Kc + b and norm2 = c'Kc."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import is_classifier, is_regressor

from .common import (
    Certificate,
    box,
    class_weights,
    dense,
    hard_margin_primal,
    row_weights,
    with_errors,
)

SLOP = 1e-9  # relative, on the constraints


def gram(A, B, kernel="rbf", gamma=1.0, degree=3, coef0=0.0):
    A, B = dense(A), dense(B)
    if kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    if kernel == "linear":
        return A @ B.T
    inner = gamma * (A @ B.T) + coef0
    return {"poly": lambda: inner**degree, "sigmoid": lambda: np.tanh(inner)}[kernel]()


def support_columns(model, X):
    """The kernel between every training row and the support vectors."""
    if model.kernel == "precomputed":
        return dense(X)[:, model.support_]
    X = dense(X)
    if callable(model.kernel):
        return dense(model.kernel(X, X[model.support_]))
    if model.kernel == "linear" and (is_classifier(model) or is_regressor(model)):
        # Multipliers that sum to zero ignore a shift of the vectors, which spares cancellation.
        return X @ (X[model.support_] - X.mean(axis=0)).T
    gamma = getattr(model, "gamma_", model.gamma)
    return gram(X, X[model.support_], model.kernel, gamma, model.degree, model.coef0)


def certify(model, X, y, sample_weight):
    K, coef = support_columns(model, X), dense(model.dual_coef_)
    weights = row_weights(sample_weight, len(K))

    def examine(formulation, given, weights, support_coef, intercept):
        c, products = np.zeros(len(K)), K @ support_coef
        c[model.support_] = support_coef
        certificate = formulation(model, given, weights, c, products + intercept, c @ products)
        sizes = np.abs(K) @ np.abs(support_coef) + abs(intercept)
        return with_errors(certificate, sizes, box(getattr(model, "C", 1), weights))

    if is_regressor(model):
        return [examine(regression, y, weights, coef[0], model.intercept_[0])]
    if not is_classifier(model):
        largest = np.abs(K).max()
        return [examine(one_class, largest, weights, coef[0], model.intercept_[0])]

    numbers, factors = class_weights(model, y, weights)
    formulation = nu_classification if type(model).__name__ == "NuSVC" else classification
    owners, certificates = numbers[model.support_], []
    for pair, (i, j) in enumerate(combinations(range(len(factors)), 2)):
        pair_coef = coef[j - 1] * (owners == i) + coef[i] * (owners == j)
        signs = (numbers == i) * 1.0 - (numbers == j)
        if len(factors) == 2:
            signs = -signs
        pair_weights = weights * factors[numbers] * np.abs(signs)
        intercept = model.intercept_[pair]
        certificates.append(examine(formulation, signs, pair_weights, pair_coef, intercept))
    return certificates


def assert_feasible(c, lower, upper, total=0.0, error=0.0):
    assert (c >= lower * (1 + SLOP)).all(), "a multiplier is below its bound"
    assert (c <= upper * (1 + SLOP)).all(), "a multiplier is above its bound"
    assert abs(c.sum() - total) <= SLOP * np.abs(c).sum() + error, "the multipliers' sum is wrong"


def assert_signs_and_bounds(c, signs, bounds):
    assert_feasible(c, np.where(signs < 0, -bounds, 0), np.where(signs > 0, bounds, 0))


def violation(alphas, bounds, shortfalls):
    """A row short of its target needs its alpha at the bound, and one beyond it needs zero."""
    can_rise, can_fall = alphas < bounds * (1 - SLOP), alphas > 0
    return max(shortfalls[can_rise].max(initial=0), (-shortfalls[can_fall]).max(initial=0))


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


def classification(model, signs, weights, c, f, norm2):
    """min norm2 / 2 + C sum(weights max(0, 1 - y f))"""
    bounds, margins = box(model.C, weights), signs * f
    assert_signs_and_bounds(c, signs, bounds)
    dual = signs @ c - norm2 / 2
    if np.isinf(model.C):
        primal = hard_margin_primal(norm2, margins[weights > 0])
        dual = (signs @ c) ** 2 / (2 * norm2)  # without bounds, any multiple of c is feasible
    else:
        primal = best_rescaled_primal(norm2, margins, bounds)
    worst = violation(signs * c, bounds, 1 - margins)
    return Certificate(primal, dual, f, worst)


def nu_classification(model, signs, weights, c, f, norm2):
    """min norm2 / 2 - nu sum(weights) rho + sum(weights max(0, rho - y f)), published over rho"""
    budget = model.nu * weights.sum()
    rho = budget / np.abs(c).sum()
    assert_signs_and_bounds(rho * c, signs, weights)
    shortfalls = 1 - signs * f
    primal = rho**2 * norm2 / 2 + rho * (weights @ np.maximum(0, shortfalls) - budget)
    worst = violation(rho * signs * c, weights, shortfalls)
    return Certificate(primal, -(rho**2) * norm2 / 2, f, worst, exact=False)


def regression(model, y, weights, c, f, norm2):
    """min norm2 / 2 + C sum(weights max(0, |y - f| - epsilon)); NuSVR also pays for epsilon"""
    y, bounds = dense(y), box(model.C, weights)
    errors, fixed_tube = np.abs(y - f), type(model).__name__ == "SVR"
    # NuSVR's c is the difference of two variables, which may both be as large as their bound.
    assert_feasible(c, -bounds, bounds, error=0 if fixed_tube else 1e-12 * bounds.sum())
    if fixed_tube:
        epsilon, price, dual_price = model.epsilon, 0, model.epsilon * np.abs(c).sum()
    else:
        budget = model.nu * bounds.sum()
        assert np.abs(c).sum() <= budget * (1 + SLOP), "the multipliers exceed nu's budget"
        order = np.argsort(-errors)
        spent = np.cumsum(bounds[order]) > budget * (1 + SLOP)
        epsilon = errors[order[spent.argmax()]] if spent.any() else 0.0
        price, dual_price = budget * epsilon, 0
    primal = norm2 / 2 + price + bounds @ np.maximum(0, errors - epsilon)
    worst = max(
        violation(np.maximum(side * c, 0), bounds, side * (y - f) - epsilon) for side in (1, -1)
    )
    spread = np.ptp(y) / 2 or 1.0  # above any robust spread
    return Certificate(primal, y @ c - dual_price - norm2 / 2, f, worst / spread, fixed_tube)


def one_class(model, largest_kernel_value, weights, c, f, norm2):
    """min norm2 / 2 - nu sum(weights) rho + sum(weights max(0, rho - Kc))

    The published rho is lowered on purpose, so the primal takes the best one.
    """
    budget, scores = model.nu * weights.sum(), f - model.intercept_[0]
    assert_feasible(c, 0, weights, budget)
    order = np.argsort(scores)
    rho = scores[order[np.argmax(np.cumsum(weights[order]) >= budget * (1 - SLOP))]]
    primal = norm2 / 2 - budget * rho + weights @ np.maximum(0, rho - scores)
    unit = largest_kernel_value * weights[weights > 0].mean() or 1
    if model.kernel == "poly":  # its support vectors may be far smaller than the other rows
        unit = max(unit, abs(rho))
    worst = violation(c, weights, -f) / (1.5 * unit)  # tol for the lowering, on top of 2 tol
    return Certificate(primal, -norm2 / 2, f, worst, exact=False)
