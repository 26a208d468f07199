"""Kernel values and what is predicted from them, against a naive reference and LS-GKM's numbers."""

import numpy as np
import pytest
from dna import GAPPED, SHORT_WORDS, gram, planted, random_dna, reverse_complement, similarities
from numpy.testing import assert_allclose, assert_array_equal

from widemargin import SequenceSVC, SequenceSVR
from widemargin._core import Control
from widemargin._model.sequence import gapped
from widemargin._model.sequence.dna import read_sequences
from widemargin._model.sequence.model import SequenceModel
from widemargin._training.sequence.product import KernelProduct

PAIRS = [
    ("ACGTTGCATGACTCAGCAAT", "ACGTTGCATGAGTCAGCAAT"),
    ("TTGACCGATAAGGCTTACGG", "CCGTAAGCCTTATCGGTCAA"),
    ("GGGGCGGGGCCAAAAAAAAAAAATCG", "ATGGGCGGGGCTTTTTTTTTTTGC"),
]
PUBLISHED = {  # the gapped k-mer values are LS-GKM's
    "gkm-counts": [0.432121, 1, 0.441202],
    "gkm": [0.348747, 1, 0.375853],
    "gkm-centered": [0.343761, 0.999874, 0.374355],
    "weighted-degree": [0.604878],
}


def solver_gram(model, X):
    rows = np.arange(len(X))
    space = model._space(read_sequences(X), np.ones(len(X)), False, Control(2))
    return space.source.block(rows, rows, Control(2))


def expansion(model, X, coef):
    rows, counts = np.arange(len(X)), np.array([len(X)])
    return SequenceModel(model._kernel(), read_sequences(X), rows, counts, coef[None], np.zeros(1))


@pytest.fixture(params=["table", "comparison"])
def scoring(request, monkeypatch):
    cost = {"table": 0.0, "comparison": np.inf}[request.param]
    monkeypatch.setattr(gapped, "table_cost", lambda *_: cost)


@pytest.mark.parametrize("kernel", PUBLISHED)
def test_published_values(kernel):
    model = SequenceSVC(kernel)
    for pair, expected in zip(PAIRS, PUBLISHED[kernel], strict=False):
        assert solver_gram(model, pair)[0, 1] == pytest.approx(expected, abs=1e-6)
        assert gram(model, pair, pair)[0, 1] == pytest.approx(expected, abs=1e-6)


def test_the_default_similarities():
    expected = [0.2200049901, 0.0604118795, 0.0133192401, 0.0017748347]
    assert_allclose(SequenceSVC()._kernel().similarity, expected, atol=1e-10)
    assert_allclose(similarities("gkm", 11, 7)[:4], expected, atol=1e-10)


def related(rng, lengths, intact):
    """Noisy pieces of one sequence and its other strand, so that long words nearly match."""
    ancestor, X = random_dna(rng, 700), []
    for length in lengths:
        letters = np.array([*ancestor[:length]])
        changed = rng.random(length) < 0.05
        letters[changed] = rng.choice([*"ACGTacgtNr"], changed.sum())
        letters[:intact] = [*ancestor[:intact]]
        X.append("".join(letters))
    return [*X[:-1], reverse_complement(X[-1])]


def random_gapped(seed, longest_word):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, longest_word + 1))
    model = SequenceSVC(GAPPED[seed % 4], word_length=size, reverse_complement=seed % 3 > 0)
    model.informative = int(rng.integers(max(1, size - 5), size + 1))
    model.max_mismatches = int(rng.integers(0, size - model.informative + 1))
    X = related(rng, [size, 600 if seed < 4 else 70, *rng.integers(size, 90, 5)], size)
    return model, X, rng.normal(size=len(X))


@pytest.mark.parametrize("seed", range(12))
def test_gapped_values_by_comparison(seed, isa):
    model, X, coef = random_gapped(seed, 32)
    K = gram(model, X, X)
    assert_allclose(solver_gram(model, X), K, atol=1e-12)
    if model.word_length > 14:
        assert_allclose(expansion(model, X, coef).decide(read_sequences(X), 2)[:, 0], K @ coef)


@pytest.mark.parametrize("seed", range(12))
def test_gapped_products_are_within_their_error_bound(seed, isa):
    model, X, coef = random_gapped(seed, 10)
    kernel, sequences, rows = model._kernel(), read_sequences(X), np.arange(len(X))
    product = KernelProduct(kernel, sequences, gapped.find_norms(kernel, sequences, None) ** -0.5)
    expected = gram(model, X, X) @ coef
    found, bound = product.bounded(rows, coef, Control(1))
    assert abs(found - expected).max() <= bound < 1e-7
    assert_array_equal(product.bounded(rows, coef, Control(5))[0], found)
    assert_allclose(product.times(rows, coef, False, Control(3)), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("degree", "length"), [(1, 1), (3, 31), (20, 5), (20, 32), (8, 33), (9, 64), (32, 398)]
)
def test_weighted_degree_values(degree, length, isa):
    rng, model = np.random.default_rng(length), SequenceSVC("weighted-degree", degree=degree)
    X, coef = related(rng, [length] * 37, 1), rng.normal(size=37)
    K = gram(model, X, X)
    assert_allclose(solver_gram(model, X), K, atol=1e-13)
    assert_allclose(expansion(model, X, coef).decide(read_sequences(X), 2)[:, 0], K @ coef)


def fitted(kernel, n_classes=2):
    X, y = planted(30, n_classes=n_classes, ragged=kernel in GAPPED, unknown=0.01)
    return SequenceSVC(kernel, **SHORT_WORDS).fit(X, y), X


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kernel", ["gkm", "gkm-centered", "weighted-degree"])
def test_mutation_effects_are_changes_of_the_decision_value(kernel, n_classes, scoring):
    model, X = fitted(kernel, n_classes)
    x = X[1][:3].lower() + "N" + X[1][4:]
    mutants = [x[:i] + base + x[i + 1 :] for i in range(len(x)) for base in "ACGT"]
    expected = model.decision_function(mutants) - model.decision_function([x])
    effects = model.mutation_effects(x)
    assert_allclose(effects, expected.reshape(len(x), 4, *expected.shape[1:]), atol=1e-10)
    assert not effects[5, "ACGT".index(x[5])].any()


@pytest.mark.parametrize("step", [1, 7, 25, 100])
@pytest.mark.parametrize("kernel", ["gkm", "gkm-centered", "weighted-degree"])
def test_a_scan_gives_each_windows_decision_value(kernel, step, scoring):
    model, rng = fitted(kernel)[0], np.random.default_rng(step)
    genome = random_dna(rng, 9000, 0.01) + "N" * 150 + random_dna(rng, 500).lower()
    values = model.scan(genome, 30, step)
    assert len(values) == len(range(0, len(genome) - 29, step))
    assert np.isnan(values[-(-9000 // step) : 9120 // step + 1]).all()
    known = np.flatnonzero(~np.isnan(values))
    assert len(values) - len(known) <= 140 // step + 1
    some = np.union1d(known[:: -(-len(known) // 200)], known[-1:])
    windows = [genome[i * step : i * step + 30] for i in some]
    assert_allclose(values[some], model.decision_function(windows), atol=1e-9)


def test_a_scan_of_several_classes_and_its_default_window():
    model, X = fitted("weighted-degree", 3)
    assert_allclose(model.scan("".join(X), step=30), model.decision_function(X))
    assert len(model.scan(X[0], step=10**30)) == 1


@pytest.mark.parametrize("kernel", GAPPED)
def test_word_scores(kernel):
    X, y = planted()
    model, words = SequenceSVR(kernel, **SHORT_WORDS).fit(X, y), ["GATAAG", "cttatc", "CACACA"]
    scores = model.word_scores(words)
    expected = gram(model, words, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
    assert_allclose(scores, expected)
    assert scores[0] == pytest.approx(scores[1]) and scores[0] > scores[2] + 0.2


def test_a_long_sequence_takes_linear_time(monkeypatch):
    model, x = fitted("gkm")[0], random_dna(np.random.default_rng(0), 3000)
    compared, by_pairs = [], gapped.gapped_norms
    monkeypatch.setattr(gapped, "gapped_norms", lambda *a: compared.extend(a[2]) or by_pairs(*a))
    expected = model.scan(x, len(x))
    compared.clear()
    assert_allclose(model.decision_function([x]), expected)
    assert not compared
