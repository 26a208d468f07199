"""Seeded sequences, and the kernels and certificate computed naively from their definitions."""

from functools import cache
from itertools import pairwise, product
from math import comb

import numpy as np
from sklearn.base import is_classifier

from widemargin._training.sequence.solver import GappedSolver

GAPPED = ["gkm", "gkm-counts", "gkm-full", "gkm-centered"]
SHORT_WORDS = {"word_length": 6, "informative": 4, "max_mismatches": 2}
MOTIFS = ["", "GATAAGC", "CCGCCCT"]


def random_dna(rng, length, unknown=0.0):
    return "".join(rng.choice([*"ACGTN"], length, p=[(1 - unknown) / 4] * 4 + [unknown]))


def planted(n=60, seed=0, n_classes=2, length=30, ragged=False, unknown=0.0):
    """Sequences of which most have their class's motif from base 10 on, and their classes."""
    rng = np.random.default_rng(seed)
    y, X = np.arange(n) % n_classes, []
    for label in y:
        text = random_dna(rng, length + ragged * rng.integers(20), unknown)
        motif = MOTIFS[label] * (rng.random() < 0.9)
        X.append(text[:10] + motif + text[10 + len(motif) :])
    return X, y


def use_route(monkeypatch, route):
    """Makes gapped k-mer fits go by "transform" or by "comparison", whatever they cost."""
    monkeypatch.setattr(GappedSolver, "_compares", lambda *_: route == "comparison")


def reverse_complement(text):
    return text.upper()[::-1].translate(str.maketrans("ACGT", "TGCA"))


@cache
def similarities(kernel, length, informative):
    """h(m), with the convolution summed over the ways that a third word can differ from two."""
    if kernel == "gkm-counts":
        return np.array([comb(length - m, informative) for m in range(length + 1)], float)
    g = [
        sum(
            (-1) ** i * 3 ** (w - i) * comb(m, i) * comb(length - m, w - i)
            for w in range(informative + 1)
            for i in range(w + 1)
        )
        for m in range(length + 1)
    ]
    if kernel != "gkm-full":
        g = [value * (min(g[: m + 1]) > 0) for m, value in enumerate(g)]
    h = [0] * (length + 1)
    for m in range(length + 1):
        # Where the two agree it differs in a places. Elsewhere it sides with one in b, or c.
        for a, b, c in product(range(length - m + 1), range(m + 1), range(m + 1)):
            if b + c <= m:
                ways = comb(length - m, a) * 3**a * comb(m, b) * comb(m - b, c) * 2 ** (m - b - c)
                h[m] += ways * g[a + m - b] * g[a + m - c]
    return np.array([value / 16**length for value in h])


def _words(text, model):
    size, text = model.word_length, text.upper()
    n = len(text) - size + 1
    words = [text[i : i + size] for i in range(n)]
    weights = np.array([set(word) <= {*"ACGT"} for word in words], float)
    if model.kernel == "gkm-centered":
        weights *= np.minimum(50, np.floor(50 * 2 ** (-abs(np.arange(n) - n // 2) / 50)) + 1)
    return words, weights


def _letters(texts):
    return np.array([[*text.upper().encode()] for text in texts], np.uint8)


def _gapped(model, A, B):
    h = similarities(model.kernel, model.word_length, model.informative).copy()
    h[model.max_mismatches + 1 :] = 0
    words, weights = zip(*(_words(z, model) for z in B), strict=True)
    starts = np.cumsum([0, *map(len, words)])[:-1]
    words, weights = [word for own in words for word in own], np.concatenate(weights)
    strands = [words, [*map(reverse_complement, words)]][: 1 + model.reverse_complement]
    strands, rows = [_letters(strand).T for strand in strands], []
    for x in A:
        own, own_weights = _words(x, model)
        columns = _letters(own).T[:, :, None]
        values = sum(h[(columns != strand[:, None]).sum(axis=0, dtype="u1")] for strand in strands)
        rows.append(np.add.reduceat(own_weights @ values * weights, starts))
    return np.array(rows)


def _weighted_degree(model, A, B):
    A, B, d = _letters(A)[:, None], _letters(B), model.degree
    same, total = (A == B) & np.isin(A, [*b"ACGT"]), 0
    for k in range(1, d + 1):
        total = total + 2 * (d - k + 1) / (d * (d + 1)) * same.sum(axis=2)
        same = same[..., 1:] & same[..., :-1]
    return total


def gram(model, A, B):
    raw = _weighted_degree if model.kernel == "weighted-degree" else _gapped
    left, right = (np.sqrt([raw(model, [x], [x]).item() for x in own]) for own in (A, B))
    return raw(model, A, B) / np.outer(left, right)


def assert_certified(model, X, y, weights=1.0):
    """A model of one problem is feasible, meets the KKT conditions and reports its true gap."""
    K, c, y = gram(model, X, X), np.zeros(len(X)), np.asarray(y)
    c[model.support_] = model.dual_coef_[0]
    weights, epsilon, tol = np.broadcast_to(weights, len(X)), 0.0, model.tol
    if is_classifier(model):
        weights = weights * model.class_weight_[model.classes_.searchsorted(y)]
        y = np.where(y == model.classes_[1], 1.0, -1.0)
    limits = np.multiply(weights, model.C, out=np.zeros(len(X)), where=weights > 0)
    if is_classifier(model):
        lower, upper = np.where(y < 0, -limits, 0), np.where(y > 0, limits, 0)
    else:
        lower, upper, epsilon, tol = -limits, limits, model.epsilon, tol * np.ptp(y)
    assert model.converged_.all()
    assert (lower <= c).all() and (c <= upper).all() and abs(c.sum()) <= 1e-10 * abs(c).sum()

    values = K @ c + model.intercept_
    public = (model.decision_function if is_classifier(model) else model.predict)(X)
    np.testing.assert_allclose(public, values, rtol=0, atol=1e-9 * max(1, abs(c).max()))
    residuals = y - values
    rising = (residuals - np.where(c < 0, -epsilon, epsilon))[c < upper]
    falling = (residuals - np.where(c > 0, epsilon, -epsilon))[c > lower]
    assert rising.max() - falling.min() <= tol * (2 if np.isinf(model.C) else 1)
    if np.isinf(model.C):
        return

    def primal(t):
        misses = y - t * values
        losses = upper * np.maximum(misses - epsilon, 0) - lower * np.maximum(-misses - epsilon, 0)
        return t * t * (c @ K @ c) / 2 + losses.sum()

    # A classifier reports the primal of the best multiple of itself, and that is convex in it.
    low, high = (0.0, 2.0) if is_classifier(model) else (1.0, 1.0)
    for _ in range(100):
        first, second = np.linspace(low, high, 4)[1:3]
        low, high = (low, second) if primal(first) < primal(second) else (first, high)
    best, dual = primal(low), c @ y - epsilon * abs(c).sum() - c @ K @ c / 2
    np.testing.assert_allclose(model.objective_, best, rtol=1e-6)
    assert (best - dual) / best - 1e-10 <= model.duality_gap_[0] <= (best - dual) / best + 1e-5


def is_rising(values):
    return all(a <= b for a, b in pairwise(values))
