"""Seeded random problems end in a model that the oracle accepts, a warning or a clear error."""

import re
import warnings
from collections import Counter

import numpy as np
import oracle
from datasets import STORAGE, noisy_targets
from helpers import KERNEL_MODELS, LINEAR_MODELS, variant
from sklearn.exceptions import ConvergenceWarning

CLEAR_ERRORS = re.compile(r"\bnu\b|separa|magnitude|two classes|one class")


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
    return variant(model, **settings), pick(rng, *STORAGE.values())(X), y, weights


def verdict(model, X, y, weights):
    """How a fit ended. A wrong model, a false report or an obscure error raises."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            model.fit(X, y, sample_weight=weights)
        except ValueError as error:
            if not CLEAR_ERRORS.search(str(error)):
                raise
            return "refused"
    assert np.isfinite(oracle.outputs(model, X)).all()
    warned = any(warning.category is ConvergenceWarning for warning in caught)
    assert warned != model.converged_.all()
    if warned:
        return "warned"
    if not oracle.is_linear(model) and model.duality_gap_.max() > 0.1:
        # The gap is too wide to prove much, and the report says so.
        for certificate in oracle.certify(model, X, y, weights):
            assert certificate.violation <= 2 * model.tol
        return "certified by KKT alone"
    oracle.assert_optimal(model, X, y, weights, gap=None if oracle.is_linear(model) else np.inf)
    return "certified"


def run(count, first=0):
    verdicts, wrong = Counter(), []
    for seed in range(first, first + count):
        problem = random_problem(seed, harsh=True)
        try:
            verdicts[verdict(*problem)] += 1
        except Exception as error:
            wrong.append(f"seed {seed}, {' '.join(repr(problem[0]).split())}: {error!r:.300}")
    figures = ", ".join(f"{number} {name}" for name, number in verdicts.most_common())
    assert not wrong, "\n".join([f"{figures}, {len(wrong)} wrong:", *wrong])
    return figures
