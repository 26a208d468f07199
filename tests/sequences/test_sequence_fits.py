"""Fits are optimal by every route, and the estimators behave as the others do."""

import _thread
import pickle
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from Bio.Seq import Seq
from dna import GAPPED, SHORT_WORDS, assert_certified, gram, is_rising, planted, use_route
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from widemargin import SVC, PathSearchCV, SequenceSVC, SequenceSVR
from widemargin._core import Control


@pytest.fixture(params=["transform", "comparison", "weighted-degree"])
def settings(request, monkeypatch):
    """Parameters for each way to fit."""
    use_route(monkeypatch, request.param)
    return {"kernel": request.param} if request.param == "weighted-degree" else SHORT_WORDS


@pytest.mark.parametrize("route", ["transform", "comparison"])
@pytest.mark.parametrize("kernel", GAPPED)
def test_each_gapped_kernel_is_certified(kernel, route, monkeypatch):
    use_route(monkeypatch, route)
    X, y = planted(ragged=True, unknown=0.02)
    model = SequenceSVC(kernel, **SHORT_WORDS).fit(X, y)
    assert_certified(model, X, y)
    assert model._work["passes" if route == "transform" else "kernel_values"] > 0


@pytest.mark.parametrize("C", [1e-3, 1, 1e4, np.inf])
@pytest.mark.parametrize("Model", [SequenceSVC, SequenceSVR])
def test_any_C(Model, C, settings):
    X, y = planted(seed=1)
    y = y if Model is SequenceSVC else 1e3 + y + np.sin(np.arange(len(y)))
    assert_certified(Model(C=C, **settings).fit(X, y), X, y)


@pytest.mark.parametrize("seed", range(8))
def test_rare_classes_conflicts_and_uneven_weights(seed, settings):
    rng, (X, _) = np.random.default_rng(seed), planted(70, seed)
    X += [x[:-1] + rng.choice([*"AC"]) for x in X[:10]]
    y = np.isin(np.arange(80), [0, 75, *rng.integers(80, size=seed * 4)])
    weights = 10 ** rng.uniform(-3, 3, 80) * (np.arange(80) % 9 != 4) if seed % 2 else 1.0
    model = SequenceSVC(C=10.0 ** (seed % 4), tol=10.0 ** -(3 + seed % 3), **settings)
    model.class_weight = "balanced" if seed % 3 else None
    assert_certified(model.fit(X, y, weights), X, y, weights)


def test_the_route_is_chosen_by_cost():
    def compares(n, **parameters):
        return SequenceSVC(**parameters).fit(*planted(n, length=100))._work["passes"] == 0

    assert compares(20) and not compares(300, word_length=8, informative=5)
    assert compares(20, word_length=20, informative=16)


def test_inseparable_classes_have_no_hard_margin(settings):
    X, y = planted(20)
    with pytest.raises(ValueError, match="not separable"):
        SequenceSVC(C=np.inf, **settings).fit([*X, X[0]], [*y, 1])


def test_a_tube_that_holds_every_target(settings):
    X, y = planted(20)
    model = SequenceSVR(epsilon=5, **settings).fit(X, y)
    assert len(model.support_vectors_) == 0 and model.converged_.all()
    assert_allclose(model.predict(X), 0.5)
    assert not model.mutation_effects(X[0]).any()


def test_many_classes_and_probabilities_are_those_of_the_gram_matrix(settings):
    (X, y), new = planted(90, n_classes=3), planted(30, 1, 3)[0]
    y, shared = np.array(["none", "gata", "sp1"])[y], {"probability": True, "tol": 1e-6}
    model = SequenceSVC(**shared, **settings).fit(X, y)
    twin, K = SVC(kernel="precomputed", **shared).fit(gram(model, X, X), y), gram(model, new, X)
    assert_allclose(model.decision_function(new), twin.decision_function(K), atol=1e-4)
    assert_allclose(model.predict_proba(new), twin.predict_proba(K), atol=1e-3)
    assert_allclose(model.margin_, twin.margin_, rtol=1e-4)
    assert_array_equal(model.predict(new), twin.predict(K))
    assert model.support_vectors_.tolist() == [X[row] for row in model.support_]


def test_a_weight_counts_a_sequence_so_many_times(settings):
    (X, y), counts = planted(), np.arange(60) % 3
    model = SequenceSVC(tol=1e-7, **settings)
    repeated = clone(model).fit(np.repeat(X, counts), np.repeat(y, counts))
    assert_allclose(
        model.fit(X, y, counts).decision_function(X), repeated.decision_function(X), 1e-4
    )


def test_a_warm_start_has_nothing_left_to_do(settings):
    X, y = planted()
    model = SequenceSVC(warm_start=True, **settings).fit(X, y)
    assert model.n_iter_ > 0 and model.fit(X, y).n_iter_ == 0
    assert_certified(model.set_params(C=0.1).fit(X[:40], y[:40]), X[:40], y[:40])


@pytest.mark.parametrize("limit", [{"max_iter": 0}, {"max_iter": 2}, {"max_time": 1e-9}])
def test_a_limit_warns_and_leaves_an_honest_gap(limit, settings):
    X, y = planted(200)
    optimum = SequenceSVC(C=9, **settings).fit(X, y).objective_
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = SequenceSVC(C=9, tol=1e-9, **limit, **settings).fit(X, y)
    assert not model.converged_.any()
    assert model.objective_ * (1 - model.duality_gap_) <= optimum <= model.objective_ * 1.001


def test_a_tolerance_below_rounding_warns(monkeypatch):
    use_route(monkeypatch, "transform")
    with pytest.warns(ConvergenceWarning, match="rounding|progress"):
        model = SequenceSVC(tol=1e-16, **SHORT_WORDS).fit(*planted())
    assert model.duality_gap_ < 1e-8


def test_threads_change_no_bit(settings):
    X, y = planted(300)
    settings = settings | {"word_length": 9}
    one, many = (SequenceSVC(n_jobs=n, **settings).fit(X, y) for n in (1, 4))
    assert_array_equal(one.decision_function(X), many.decision_function(X))


def test_progress_only_rises(monkeypatch):
    use_route(monkeypatch, "transform")
    seen = []
    SequenceSVC(**SHORT_WORDS)._train(*planted(n_classes=3), None, Control(2, progress=seen.append))
    assert is_rising(seen) and len(set(seen)) > 5 and seen[0] >= 0 and seen[-1] <= 1


@pytest.mark.parametrize("word_length", [12, 20])
def test_ctrl_c_leaves_the_model_as_it_was(word_length):
    X, _ = planted(100, length=3000)
    model = SequenceSVC(**SHORT_WORDS).fit(*planted())
    before = model.decision_function(X[:3])
    model.set_params(word_length=word_length, tol=1e-9)
    (timer := threading.Timer(0.3, _thread.interrupt_main)).start()
    with pytest.raises(KeyboardInterrupt):
        try:
            model.fit(X * 10, np.arange(1000) % 3)
        finally:
            timer.cancel()
    assert_array_equal(model.decision_function(X[:3]), before)


def test_pickles_are_small_and_name_no_private_module(settings):
    X, y = planted()
    model = SequenceSVC(probability=True, **settings).fit(X, y)
    expected, content = model.predict_proba(X), pickle.dumps(model)
    assert len(content) < 10_000 and b"widemargin._" not in content
    assert_array_equal(pickle.loads(content).predict_proba(X), expected)
    assert pickle.loads(pickle.dumps(clone(model))).get_params() == model.get_params()


@pytest.mark.parametrize("Model", [SequenceSVC, SequenceSVR])
def test_a_path_search_scores_as_a_grid_search(Model, settings):
    X, y = planted()
    model, grid = (
        Model(tol=1e-6, **settings),
        {"C": [0.1, 1, 10], "reverse_complement": [True, False]},
    )
    scoring = "roc_auc" if Model is SequenceSVC else None
    ours, theirs = (
        Search(model, grid, cv=3, scoring=scoring).fit(X, y)
        for Search in (PathSearchCV, GridSearchCV)
    )
    assert_allclose(*(own.cv_results_["mean_test_score"] for own in (ours, theirs)), atol=1e-4)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame])
def test_the_default_grid_and_cross_validation(form, settings):
    X, y = planted()
    model = SequenceSVC(**settings)
    search = PathSearchCV(model, cv=3).fit(form(X), y)
    assert [*search.best_params_] == ["C"] and search.best_score_ > 0.75
    scores = cross_val_score(model.set_params(**search.best_params_), form(X), y, cv=3)
    assert scores.mean() == pytest.approx(search.best_score_, abs=0.02)


def test_a_search_names_a_bad_sequence_by_its_own_number():
    X, y = planted()
    with pytest.raises(ValueError, match=r"Sequence 59 .* is not DNA"):
        PathSearchCV(SequenceSVC(**SHORT_WORDS)).fit([*X[:-1], "MKVLAEQ" * 4], y)


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        np.array,
        pl.Series,
        lambda X: np.array(X, "S")[:, None],
        lambda X: [[x] for x in X],
        lambda X: pd.DataFrame({"dna": X}, index=range(len(X), 0, -1)),
        lambda X: pl.DataFrame({"dna": X}),
        lambda X: [*map(Seq, X)],
        lambda X: [x.lower().replace("t", "u").replace("n", "y") for x in X],
    ],
)
def test_every_form_of_sequences(form):
    (X, y), model = planted(20, unknown=0.02), SequenceSVC(**SHORT_WORDS)
    expected = model.fit(X, y).decision_function(X)
    assert_array_equal(model.fit(form(X), y).decision_function(form(X)), expected)


@pytest.mark.parametrize(
    ("kernel", "bad", "cause"),
    [
        ("gkm", "MKVLAAGIEQ", r"Sequence 7 \('MKVLAAGIEQ'\) is not DNA: it has 'L' at index 3"),
        ("gkm", "ACGTACGT\n", r"Sequence 7 .* has '\\n' at index 8"),
        ("gkm", "ACGTé-ACGT", "Sequence 7 .* has 'é' at index 4"),
        ("gkm", "ACGTA", "Sequence 7 .* has 5 bases, fewer than the word_length of 6"),
        ("gkm", "", "Sequence 7 .* is empty"),
        ("gkm", "ACGTNACGTANN", "Sequence 7 .* has no 6 bases in a row"),
        ("gkm", None, "Sequence 7 is not a string of DNA: got None"),
        ("gkm", np.nan, "Sequence 7 is not a string"),
        ("weighted-degree", "ACGT" * 9, "Sequence 7 .* has 36 bases, but .* have 30"),
        ("weighted-degree", "N" * 30, "Sequence 7 .* has no base of A, C, G or T"),
    ],
)
def test_a_bad_sequence_is_named(kernel, bad, cause):
    X, y = planted(10)
    model, wrong = SequenceSVC(kernel, **SHORT_WORDS).fit(X, y), [*X[:7], bad, *X[8:]]
    for call in (lambda: model.fit(wrong, y), lambda: model.predict(wrong)):
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.predict("ACGTACGT"), "one string. Put it in a list"),
        (lambda m: m.predict([]), "0 sequences"),
        (lambda m: m.predict(None), "list of DNA sequences"),
        (lambda m: m.predict(np.eye(3)), "one column"),
        (lambda m: m.mutation_effects(["ACGTACGT"]), "one DNA sequence as a string"),
        (lambda m: m.scan("ACGTACGT"), "8 bases, fewer than a window, 30"),
        (lambda m: m.scan("ACGTACGT", 5), "below the word_length"),
        (lambda m: m.scan("ACGTACGT", 8, 0), "step must be a positive integer"),
        (lambda m: m.scan("ACGTACGT", 7.5), "window must be a positive integer"),
        (lambda m: m.word_scores(["ACGTACG"]), "longer than a word"),
        (lambda m: m.set_params(informative=7).fit(*planted()), "informative must be from 1 to 6"),
        (
            lambda m: m.set_params(word_length=33).fit(*planted()),
            "word_length must be from 2 to 32",
        ),
        (lambda m: m.set_params(kernel="rbf").fit(*planted()), "'kernel' parameter"),
        (lambda m: m.fit(planted()[0], [0, 1]), "inconsistent numbers"),
    ],
)
def test_other_mistakes(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(SequenceSVC(**SHORT_WORDS).fit(*planted(10)))


def test_what_the_weighted_degree_lacks():
    with pytest.raises(NotFittedError):
        SequenceSVC().scan("ACGT")
    model = SequenceSVC("weighted-degree").fit(*planted(10))
    with pytest.raises(ValueError, match="needs a gapped k-mer kernel"):
        model.word_scores(["ACGTACGTACG"])
    with pytest.raises(ValueError, match="window is 20, but this weighted-degree model reads 30"):
        model.scan("ACGT" * 20, 20)
