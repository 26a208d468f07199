"""Certificates of the linear formulations: min penalty(w) + sum(bounds loss(y, Xw + b)).

Multipliers are only hints here. They are made feasible first, so a wrong one can weaken the lower
bound but never falsify it. They come from `dual_coef_`, and from the slopes of a smooth loss.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import entr, expit, xlog1py
from sklearn.base import is_regressor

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


class Design:
    """The rows and coefficients, with a penalised intercept as one more column.

    Products with the rows are in long double, since offsets and large multipliers cancel in them.
    """

    def __init__(self, model, X):
        self.X = (sparse.csr_array(X) if sparse.issparse(X) else dense(X)).astype(np.longdouble)
        self.W = np.atleast_2d(dense(model.coef_))
        intercepts = np.broadcast_to(model.intercept_, len(self.W))
        self.F = dense(self.X @ self.W.T + intercepts)
        self.term_sizes = abs(self.X) @ np.abs(self.W).T + np.abs(intercepts)
        penalised = getattr(model, "penalize_intercept", True)
        self.free_intercept = model.fit_intercept and not penalised
        self.bias = model.intercept_scaling if model.fit_intercept and penalised else 0.0
        assert model.fit_intercept or not intercepts.any()
        if self.bias:
            self.W = np.column_stack([self.W, intercepts / self.bias])
        if self.free_intercept and np.prod(self.X.shape) < 1e6:
            # Balanced multipliers ignore a shift of the rows, and their sums then round far less.
            self.X = dense(X).astype(np.longdouble) - np.median(dense(X), axis=0)
        self.duals = np.zeros(self.F.shape)
        if hasattr(model, "dual_coef_"):
            self.duals[model.support_] = dense(model.dual_coef_).T

    def combine(self, c):
        c = c.astype(np.longdouble)
        return dense(np.concatenate([self.X.T @ c, self.bias * c.sum(axis=0, keepdims=True)]))

    def with_errors(self, certificate, columns, slopes):
        """Adds float64's error in a prediction, and the oracle's own in the objectives."""
        sizes = self.term_sizes[:, columns].sum(axis=1)
        errors = sum_error(sizes, np.longdouble) + sum_error(np.abs(self.F[:, columns]).sum(axis=1))
        return replace(
            certificate,
            decision_error=sum_error(sizes).max(),
            objective_error=finite(slopes) @ errors,
        )


def certify(model, X, y, sample_weight):
    design = Design(model, X)
    weights = row_weights(sample_weight, len(design.F))
    if is_regressor(model):
        return [
            binary(model, design, column, targets, box(model.C, weights), sides)
            for column, (targets, *sides) in enumerate(regression_outputs(model, y))
        ]
    numbers, factors = class_weights(model, y, weights)
    if model.multi_class == "crammer_singer":
        return [crammer_singer(design, numbers, model.C * weights * factors[numbers])]
    certificates = []
    for column, positive in enumerate([1] if len(factors) == 2 else range(len(factors))):
        inside = numbers == positive
        factor = np.where(inside | (len(factors) == 2), factors[numbers], 1)
        bounds = box(model.C, weights * factor)
        certificates.append(binary(model, design, column, np.where(inside, 1.0, -1.0), bounds))
    return certificates


def losses_and_slopes(model, y, f, sides):
    """Each row's loss, and minus its derivative in f where the loss is smooth."""
    if model.loss == "logistic":
        return np.logaddexp(0, -y * f), y * expit(-y * f)
    if is_regressor(model):
        excess, side = np.maximum(0, np.abs(y - f) - model.epsilon), np.sign(y - f)
        excess *= np.where(side > 0, *sides)
    else:
        excess, side = np.maximum(0, 1 - y * f), y
    return (excess**2, 2 * side * excess) if "squared" in model.loss else (excess, None)


def binary(model, design, column, y, bounds, sides=(1, 1)):
    w, f, hints = design.W[column], design.F[:, column], [design.duals[:, column]]
    losses, slopes = losses_and_slopes(model, y, f, sides)
    if np.isinf(model.C):
        primal, constant = hard_margin_primal(w @ w, (y * f)[bounds > 0]), np.inf
    else:
        constant = constant_primal(model, design, y, bounds, sides)
        primal = (np.abs(w).sum() if is_l1(model) else w @ w / 2) + bounds @ losses
        hints += [] if slopes is None else [bounds * slopes]
    dual = max(dual_value(model, design, y, bounds, sides, c) for c in hints)
    steepness = max(sides) * bounds if slopes is None else np.abs(hints[-1])
    found = Certificate(primal, dual, f, constant_primal=constant)
    return design.with_errors(found, [column], steepness)


def constant_primal(model, design, y, bounds, sides):
    def primal_of(intercept):
        return bounds @ losses_and_slopes(model, y, np.full(len(y), intercept), sides)[0]

    if not design.free_intercept:
        return primal_of(0.0)
    return least_over_constants(primal_of, y[bounds > 0].min(), y[bounds > 0].max())


def is_l1(model):
    return getattr(model, "penalty", "l2") == "l1"


def dual_value(model, design, y, bounds, sides, c):
    limits = box(np.inf, bounds) if "squared" in model.loss else bounds
    c = np.clip(c, -sides[1] * limits, sides[0] * limits)
    c = c.astype(np.longdouble)  # or they would not balance as exactly
    if not is_regressor(model):
        c = np.where(y * c > 0, c, 0)
    up, down = c[c > 0].sum(), -c[c < 0].sum()
    if design.free_intercept and up != down:
        c = np.where(c * (up - down) > 0, c * min(up, down) / max(up, down), c)
    w = design.combine(c)
    if is_l1(model):
        c, penalty = c / max(1, np.abs(w).max()), 0
    else:
        penalty = w @ w / 2
    c, y, bounds = c[bounds > 0], y[bounds > 0], bounds[bounds > 0]
    if np.isinf(model.C) and penalty:  # without bounds, the best multiple of c is feasible too
        return float((y @ c) ** 2 / (4 * penalty))
    if model.loss == "logistic":
        fraction = np.minimum(np.abs(dense(c)) / bounds, 1)
        return bounds @ (entr(fraction) - xlog1py(1 - fraction, -fraction)) - penalty
    curvature = (c**2 / (4 * bounds)).sum() if "squared" in model.loss else 0
    tube = model.epsilon * np.abs(c).sum() if is_regressor(model) else 0
    return float(y @ c - tube - curvature - penalty)


def crammer_singer(design, numbers, bounds):
    """min norm(W)^2 / 2 + sum(bounds max_m([m != y] + f_m - f_y)), for three classes or more"""
    own = np.eye(len(design.W), dtype=bool)[numbers]
    primal = (design.W**2).sum() / 2 + bounds @ ((design.F + ~own).max(axis=1) - design.F[own])
    A = np.where(own, 0, np.minimum(design.duals, 0))
    totals = -A.sum(axis=1)
    A[own] = totals
    A *= np.divide(bounds, totals, out=np.ones(len(A)), where=totals > bounds)[:, None]
    if design.free_intercept and np.abs(A.sum(axis=0)).max() > 1e-15 * np.abs(A).sum():
        # Every column must sum to zero. Scale each class's rows by the flows' stationary vector.
        scales = np.abs(np.linalg.svd(A.T @ own)[2][-1])
        A *= (scales / scales.max())[numbers, None]
        assert np.abs(A.sum(axis=0)).max() <= 1e-9 * np.abs(A).sum()
    dual = A[own].sum() - (design.combine(A) ** 2).sum() / 2
    found = Certificate(primal, dual, design.F, constant_primal=bounds.sum())
    return design.with_errors(found, slice(None), bounds)
