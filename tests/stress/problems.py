"""Seeded random problems: an estimator, with X, y and sample weights."""

import numpy as np
import oracle
from datasets import STORAGE, noisy_targets
from helpers import KERNEL_MODELS, LINEAR_MODELS, variant
from sklearn.base import is_classifier


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def log_uniform(rng, decades, size=None):
    return 10 ** rng.uniform(-decades, decades, size)


def spoil(rng, X):
    """The rows, made degenerate or badly scaled in one way."""
    n, d = X.shape
    return pick(
        rng,
        lambda: X[rng.integers(max(2, n // 4), size=n)],
        lambda: X[:, :1] * rng.normal(size=d),
        lambda: X * (rng.random((n, 1)) < 0.5),
        lambda: np.where(rng.random(d) < 0.5, 1.0, X),
        lambda: np.round(X),
        lambda: X * log_uniform(rng, 3, d),
        lambda: X * log_uniform(rng, 2, (n, 1)),
        lambda: X * log_uniform(rng, 6),
        lambda: X + 100,
    )()


def with_outputs(seed, model, X, y, weights):
    """The problem, perhaps with quantiles or several targets if the model takes them."""
    rng = np.random.default_rng([seed, 3])
    if "quantile" in model.get_params() and rng.random() < 0.5:
        if "squared" not in getattr(model, "loss", ""):
            model.quantile = pick(rng, None, 0.01, 0.3, 0.9, [0.95, 0.05, 0.5])
        if not np.ndim(model.quantile) and rng.random() < 0.6:
            y = np.column_stack([y, rng.permutation(y) * log_uniform(rng, 1), np.abs(y)])
    return model, X, y, weights


def with_l1_kernel(seed, model, X, y, weights):
    """The problem, perhaps with the Laplacian or Tanimoto kernel in place of RBF, and with bits."""
    rng = np.random.default_rng([seed, 4])
    if getattr(model, "kernel", None) == "rbf" and rng.random() < 0.35:
        model.kernel = pick(rng, "laplacian", "tanimoto")
        X = abs(X) if model.kernel == "tanimoto" else X
        X = (X > 0.5).astype(X.dtype) if rng.random() < 0.25 else X
    return model, X, y, weights


def varied(seed, *problem):
    return with_outputs(seed, *with_l1_kernel(seed, *problem))


def random_problem(seed, harsh):
    """An estimator, with X, y and weights. A mild problem has no excuse for failing."""
    rng = np.random.default_rng([seed, harsh])
    model = pick(rng, *pick(rng, KERNEL_MODELS, LINEAR_MODELS))
    n = int(rng.integers(1000, 1400) if rng.random() < 0.03 else rng.integers(30, 150))
    n = int(rng.integers(3, 12)) if harsh and rng.random() < 0.15 else n
    d = pick(rng, 1, 2, 3, 8, 17, 40) if harsh else pick(rng, 4, 8, 17, 40)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < pick(rng, 1, 1, 0.5))
    n_classes = pick(rng, 3, 4) if getattr(model, "multi_class", "ovr") != "ovr" else 0
    y = noisy_targets(model, X, rng, n_classes or pick(rng, 2, 2, 3), pick(rng, 0.01, 0.3))
    X *= log_uniform(rng, 0.5)
    for _ in range(rng.integers(3) if harsh else 0):
        X = spoil(rng, X)
    decades = 3 if harsh else 0.3
    counts = rng.integers(0, 4, n)
    counts[np.unique(y, return_index=True)[1][:4]] += 1  # every class keeps some weight
    weights = pick(rng, None, counts, log_uniform(rng, decades, n))
    settings = {
        "C": log_uniform(rng, 6 if harsh else 1),
        "nu": pick(rng, 1e-4, 0.05, 0.3, 0.6, 0.95, 1) if harsh else rng.uniform(0.35, 0.5),
        "kernel": pick(rng, "linear", "poly", "rbf", "rbf"),
        "gamma": log_uniform(rng, 5 if harsh else 0.5) / (d * X.var() or 1),
        "degree": pick(rng, 1, 2, 3),
        "coef0": pick(rng, 0.0, 1.0) if harsh else 1.0,
        "epsilon": pick(rng, 0.0, 0.1, 0.5),
        "class_weight": pick(rng, None, None, {0: 1.3}),
        "shrinking": pick(rng, True, False),
        "cache_size": pick(rng, 0.01, 200),
        "fit_intercept": pick(rng, True, True, False),
        "penalize_intercept": pick(rng, True, False, False),
        "keep_duals": True,
        "n_jobs": pick(rng, 1, 2),
    }
    if harsh and not oracle.is_linear(model):
        settings["max_iter"] = 2_000_000
    elif harsh and getattr(model, "penalty", "l2") == "l2":
        settings["dual"] = ("auto", "auto", True, False)[seed % 4]
    return varied(seed, variant(model, **settings), pick(rng, *STORAGE.values())(X), y, weights)


# Each hazard changes X, y and the weights in place. They do their harm in a few rows, or cancel in
# sums, so a solver that judges its rounding error from a sample overlooks them.


def conflicting(rng, model, y, targets):
    """Targets that differ from these ones."""
    if is_classifier(model):
        return (targets + 1) % (y.max() + 1)
    return targets + y.std() * rng.normal(size=len(targets))


def far_group(rng, model, X, y, weights):
    """Similar rows of mixed targets far from the rest, as a code for missing values makes them."""
    n, d = X.shape
    group, size = rng.choice(n, min(n // 4, pick(rng, 4, 20, 60)), replace=False), X.std()
    distance = size * 10 ** rng.uniform(1.3, 4)
    X[group] = size * 10 ** rng.uniform(-2, 0) * rng.normal(size=(len(group), d))
    X[group, rng.integers(d)] += distance
    y[group] = rng.choice(y, len(group))
    decoys = rng.choice(n, pick(rng, 0, 5))  # so that the group's rows are not the farthest
    X[decoys, rng.integers(d, size=len(decoys))] = 1.2 * distance


def outliers(rng, model, X, y, weights):
    """A few wild rows, single values or regression targets."""
    rows = rng.choice(len(X), pick(rng, 1, 3, 10))
    factors = 10 ** rng.uniform(1, pick(rng, 3, 7), len(rows))
    kind = pick(rng, "rows", "values", "rows" if is_classifier(model) else "targets")
    if kind == "rows":
        X[rows] *= factors[:, None]
    elif kind == "values":
        X[rows, rng.integers(X.shape[1], size=len(rows))] = factors
    else:
        y[rows] *= factors


def near_duplicates(rng, model, X, y, weights):
    """Pairs of almost equal rows with conflicting targets, and perhaps very large weights."""
    first, second = rng.choice(len(X), (2, min(len(X) // 4, pick(rng, 1, 2, 20))), replace=False)
    X[second] = X[first] + X.std() * 10 ** rng.uniform(-7, -2) * rng.normal(size=X[first].shape)
    y[second] = conflicting(rng, model, y, y[first])
    weights[first] = weights[second] = pick(rng, 1, 1e3, 1e6)


def uneven_weights(rng, model, X, y, weights):
    """Weights over six decades: all over the range, or at its ends."""
    heavy = rng.random(len(X)) < pick(rng, 0.003, 0.05)
    weights *= pick(rng, log_uniform(rng, 3, len(X)), np.where(heavy, 1e3, 1e-3), 1e6**heavy)


def offsets(rng, model, X, y, weights):
    """Columns, and perhaps targets, far from zero, as years, coordinates and Unix times are."""
    d = X.shape[1]
    X += 10 ** rng.uniform(2, pick(rng, 5, 9), d) * (rng.random(d) < pick(rng, 0.3, 1))
    if not is_classifier(model):
        y += pick(rng, 0, 1e3, 1e9)


def column_scales(rng, model, X, y, weights):
    """Columns in units of their own: all different, or a few far larger than the rest."""
    d = X.shape[1]
    X *= pick(
        rng, log_uniform(rng, 3, d), np.where(rng.random(d) < 0.25, 10 ** rng.uniform(3, 7), 1)
    )


HAZARDS = [far_group, outliers, near_duplicates, uneven_weights, offsets, column_scales]
FAMILIES = ["degenerate", "plain", *(hazard.__name__ for hazard in HAZARDS), "mixed"]


def family_of(seed):
    return FAMILIES[seed % len(FAMILIES)]


def hazardous_problem(seed, family):
    """A problem of one of the FAMILIES. Most kernel problems have enough rows for float32."""
    if family == "degenerate":
        return random_problem(seed, harsh=True)
    rng = np.random.default_rng([seed, 2])
    model = pick(rng, *pick(rng, KERNEL_MODELS, KERNEL_MODELS, LINEAR_MODELS))
    n = int(rng.integers(1001, 1300) if rng.random() < 0.6 else rng.integers(20, 200))
    d = pick(rng, 2, 5, 10, 20, 20, 110)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < pick(rng, 1, 1, 1, 0.3))
    n_classes = 3 if getattr(model, "multi_class", "ovr") != "ovr" else pick(rng, 2, 2, 2, 3)
    y, weights = noisy_targets(model, X, rng, n_classes, pick(rng, 0.01, 0.1, 0.3)), np.ones(n)
    gamma = log_uniform(rng, 1) / d  # fits the rows as they were, whatever a hazard adds
    hazards = [hazard for hazard in HAZARDS if hazard.__name__ == family]
    for hazard in rng.choice(HAZARDS, 2, replace=False) if family == "mixed" else hazards:
        hazard(rng, model, X, y, weights)
    kernel = pick(rng, "linear", "poly", "rbf", "rbf", "rbf")
    settings = {
        "C": 10 ** rng.uniform(-2, 4),
        "nu": pick(rng, 0.01, 0.1, 0.3, 0.6),
        "kernel": kernel,
        "gamma": pick(rng, gamma, gamma, gamma, "scale"),
        "degree": pick(rng, 2, 3),
        "coef0": pick(rng, 0.0, 1.0),
        "epsilon": pick(rng, 0.0, 0.1, 0.5),
        "precision": pick(rng, *["auto"] * 9, "float32"),
        "shrinking": pick(rng, True, True, False),
        "cache_size": pick(rng, 0.5, 200),
        "fit_intercept": pick(rng, True, True, True, False),
        "penalize_intercept": pick(rng, True, False, False),
        "keep_duals": True,
        "n_jobs": 1,
    }
    if not oracle.is_linear(model):
        settings["tol"] = pick(rng, 1e-3, 1e-3, 1e-3, 1e-2, 1e-5)
        # A limit bounds the run's cost, but a linear kernel starts from the linear solver only
        # where there is none.
        unlimited = kernel == "linear" and rng.random() < 0.5
        settings["max_iter"] = -1 if unlimited else 200_000
    if rng.random() < 0.05:
        settings["max_iter"] = pick(rng, 1, 3, 30)
    store = pick(rng, STORAGE["dense64"], STORAGE["dense64"], pick(rng, *STORAGE.values()))
    weights = None if (weights == 1).all() else weights
    return varied(seed, variant(model, **settings), store(X), y, weights)
