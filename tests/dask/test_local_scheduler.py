"""Fits and predictions of Dask collections, with no cluster."""

import pickle
import threading

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from blocks import assert_solves_the_local_problem, cut, local_twin
from datasets import STORAGE, csr, sample, some_weights, sparse_sample
from helpers import each_model, each_storage, run_python, variant
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import certify, outputs
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import widemargin
from widemargin.dask import LinearSVC, LinearSVR, NystroemSVC
from widemargin.dask._rows import ClusterRows
from widemargin.io import load_model, save_model

LINEAR = [
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(loss="logistic"),
    LinearSVR(epsilon=0.1),
    LinearSVR(loss="squared_epsilon_insensitive"),
]
ALL = [LinearSVC(), LinearSVR(), NystroemSVC(n_components=20)]
INTERCEPTS = [{}, {"penalize_intercept": True, "intercept_scaling": 3}, {"fit_intercept": False}]


@each_model(LINEAR)
@pytest.mark.parametrize("intercept", INTERCEPTS, ids=["free", "penalised", "none"])
@pytest.mark.parametrize("dual", [False, True])
def test_both_solvers_reach_the_local_optimum(model, intercept, dual):
    X, y = sparse_sample(model, 200, 300, 8)
    weights, ends = some_weights(200) * (np.arange(200) % 7 > 0), [1, 90]
    model = variant(model, dual=dual, **intercept)
    model.fit(cut(X, ends), cut(y, ends), cut(weights, ends))
    assert model.solver_.tolist() == ["dual" if dual else "newton"]
    assert_solves_the_local_problem(model, X, y, weights)


@each_storage(STORAGE)
@pytest.mark.parametrize("dual", [False, True])
def test_every_storage(store, dual):
    X, y = sample(LinearSVC(), 150, 20, density=0.5)
    model = LinearSVC(dual=dual, C=0.1).fit(cut(store(X)), y)
    assert_solves_the_local_problem(model, store(X), y)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(LINEAR), st.lists(st.integers(0, 90), max_size=5), st.booleans())
def test_any_partition_of_sorted_rows(model, ends, known):
    X, y = sample(model, 90, n_classes=3)
    order, ends = y.argsort(), sorted(ends)
    X, y = X[order] * [1, 10, 100, 1] + 50, y[order]
    model = variant(model).fit(cut(X, ends, known), cut(y, ends, known))
    assert_solves_the_local_problem(model, X, y)


@each_model(LINEAR)
def test_many_rows_start_on_a_sample_and_end_on_all(model):
    X, y = sample(model, 18_000, 400)
    order = y.argsort()
    X, y = X[order].astype(np.float32) / 20, y[order]
    model = variant(model, dual=False).fit(cut(X, [1, 5000]), y)
    assert_solves_the_local_problem(model, X, y)
    with pytest.warns(ConvergenceWarning):
        stopped = variant(model, max_iter=1).fit(cut(X, [1, 5000]), y)
    assert_allclose(stopped.objective_, certify(stopped, X, y)[0].primal)


def test_a_task_that_runs_twice_restarts_the_solver(monkeypatch):
    X, y = sample(LinearSVC(), n_classes=3)
    ask, fits = ClusterRows._ask, []

    def repeat(rows, *arguments):
        if rows.rounds == 3:
            fits.append(rows)
            before = rows._answers
            ask(rows, *arguments)
            rows._answers = pickle.loads(pickle.dumps(before))
        return ask(rows, *arguments)

    monkeypatch.setattr(ClusterRows, "_ask", repeat)
    assert_solves_the_local_problem(LinearSVC().fit(cut(X), y), X, y)
    assert fits[0].restarts == 1


@each_model(LINEAR[:2])
def test_wide_rows_go_to_coordinate_descent_which_takes_fewer_rounds(model):
    X, y = sparse_sample(model, 1000, 5000, 10)
    model, newton = (variant(model, dual=dual).fit(cut(X), y) for dual in ("auto", False))
    assert model.solver_.tolist() == ["dual"]
    assert model._work["rounds"] < newton._work["rounds"]
    assert_solves_the_local_problem(model, X, y)


def test_newton_finishes_what_coordinate_descent_cannot():
    X, y = sample(LinearSVC(), 300, 5)
    X = sparse.hstack([csr(X @ np.vander(np.arange(2, 7))), sparse.csr_array((300, 5000))]).tocsr()
    model = LinearSVC().fit(cut(X), y)
    assert model.solver_.tolist() == ["dual+newton"]
    assert_solves_the_local_problem(model, X, y)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3, "c": 0.5, "b": 1, "d": 1}])
def test_classes_share_their_rounds(class_weight):
    X, codes = sample(LinearSVC(), 200, n_classes=4)
    y, weights = np.array(list("abcd"))[codes], some_weights(200)
    model = LinearSVC(class_weight=class_weight).fit(cut(X), cut(y, 2), weights)
    assert model.classes_.tolist() == list("abcd")
    assert_solves_the_local_problem(model, X, y, weights)
    assert model._work["rounds"] < 2 * LinearSVC().fit(cut(X), y == "a")._work["rounds"]


def test_a_class_and_a_block_without_weight():
    X, y = sample(LinearSVC(), 90, n_classes=3)
    X, y = X[y.argsort()], np.sort(y)
    model = LinearSVC(tol=1e-10).fit(cut(X), y, y > 0)
    assert_allclose(model.coef_, local_twin(model).fit(X, y, y > 0).coef_, atol=1e-5)
    assert 0 not in model.predict(X)


@pytest.mark.parametrize("store", [np.asarray, csr])
def test_a_large_offset_costs_no_accuracy(store):
    X, y = sample(LinearSVR(), 200)
    # Rounding so large an intercept to float64 may itself cost 5e-8 of the objective.
    model = LinearSVR(tol=1e-7).fit(cut(store(X + 1e7)), y + 1e6)
    assert_allclose(model.coef_, local_twin(model).fit(X, y).coef_, atol=1e-3)


def test_a_useless_feature_gives_the_constant_model():
    X, y = np.array([[1.0], [-1.0]] * 6), np.arange(12) < 4
    with pytest.warns(UserWarning, match="w = 0"):
        assert not LinearSVC().fit(cut(X), y).coef_.any()


@each_model(LINEAR[::4])
def test_a_warm_start_saves_rounds(model):
    X, y = sample(model, 300, noise=0.1)
    model = variant(model, warm_start=True, C=100, epsilon=0.2)
    cold = model.fit(cut(X), y)._work["rounds"]
    assert model.fit(cut(X), y)._work["rounds"] < cold
    assert_solves_the_local_problem(model, X, y)


@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize(
    "limit", [{"max_iter": 2}, {"max_time": 1e-6}], ids=["max_iter", "max_time"]
)
def test_a_limit_warns_with_a_true_gap(dual, limit):
    X, y = sample(LinearSVC(), 100)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = LinearSVC(loss="hinge", dual=dual, **limit).fit(cut(X), y)
    optimum = widemargin.LinearSVC(loss="hinge").fit(X, y).objective_
    assert model.objective_ * (1 - model.duality_gap_) <= optimum < model.objective_


def test_an_interrupt_stops_the_solvers_and_keeps_the_estimator(monkeypatch):
    X, y = sample(LinearSVC(), n_classes=3)
    model = LinearSVC().fit(cut(X), y)
    coef, threads, ask = model.coef_.copy(), set(threading.enumerate()), ClusterRows._ask

    def interrupt(rows, *arguments):
        if rows.rounds == 3:
            raise KeyboardInterrupt
        return ask(rows, *arguments)

    monkeypatch.setattr(ClusterRows, "_ask", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(cut(X[:, :2]), y)
    assert_array_equal(model.coef_, coef)
    assert not [new for new in set(threading.enumerate()) - threads if "solver" in new.name]


def test_frames_keep_their_names_and_text_labels():
    X, y = sample(LinearSVC(), 120)
    table = pd.DataFrame(X, columns=list("abcd")).assign(
        d=X[:, 3] > 0, y=np.where(y, "yes", "no"), weight=some_weights(120)
    )
    frame = dd.from_pandas(table, npartitions=4)
    frame, table = frame[frame.a > -1], table[table.a > -1]
    names = list("abcd")
    model = LinearSVC().fit(frame[names], frame.y, frame.weight)
    local = local_twin(model).fit(table[names], table.y, table.weight)
    assert model.feature_names_in_.tolist() == names
    assert_allclose(model.objective_, local.objective_, rtol=1e-4)
    assert_array_equal(model.predict(frame[names]).compute(), local.predict(table[names]))
    assert model.score(frame[names], frame.y) == pytest.approx(local.score(table[names], table.y))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[names[::-1]])
    for labels in (table.y, frame.y.repartition(npartitions=2), frame.y.astype("category")):
        assert_allclose(LinearSVC().fit(frame[names], labels, table.weight).coef_, model.coef_)


def test_columns_may_be_chunked_and_labels_cut_elsewhere():
    X, y = sample(LinearSVC(), 100)
    X = (10 * X).astype(int)
    for rows in (da.from_array(X, chunks=(30, 3)), cut(X, 4, known=False)):
        model = LinearSVC().fit(rows, cut(y, 3, known=False), 2.0)
        assert_solves_the_local_problem(model, X, y, np.full(100, 2.0))


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize(("store", "n_rows"), [(np.asarray, 1500), (csr, 200)])
def test_nystroem_draws_the_local_landmarks(kernel, store, n_rows):
    X, y = sample(LinearSVC(), n_rows, n_classes=3)
    X, weights = store(X + 0.5), some_weights(n_rows) * (np.arange(n_rows) % 3 > 0)
    model = NystroemSVC(kernel, n_components=30, loss="squared_hinge", random_state=5)
    model.fit(cut(X, [3, 3, 120]), y, weights)
    local = local_twin(model).fit(X, y, weights)
    assert_array_equal(model.landmark_indices_, local.landmark_indices_)
    assert model.gamma_ == pytest.approx(local.gamma_)
    assert_allclose(model.objective_, local.objective_, rtol=1e-4)
    assert_allclose(model.decision_function(X), local.decision_function(X), atol=0.05)


@each_model(ALL)
def test_prediction_is_lazy_and_by_block(model):
    X, y = sample(model, n_classes=3)
    model, seen = variant(model), []
    with pytest.raises(NotFittedError):
        model.predict(cut(X))
    model.fit(cut(X), y)
    watched = cut(X, [0, 30]).map_blocks(lambda block: seen.append(1) or block, meta=X[:0])
    lazy, expected = outputs(model, watched), outputs(model, X)
    assert not seen
    assert (lazy.shape, lazy.chunks[0]) == (expected.shape, watched.chunks[0])
    weights = some_weights(len(y))
    assert model.score(watched, y, weights) == pytest.approx(model.score(X, y, weights))
    model.fit(X[:40], y[:40])  # which must not change what was already asked for
    assert_allclose(lazy.compute(), expected)


def test_probabilities_and_distances_are_lazy():
    X, y = sample(LinearSVC(), n_classes=3)
    model = LinearSVC(loss="logistic").fit(cut(X), y)
    for method in (model.predict_proba, model.predict_log_proba, model.signed_distance):
        assert_allclose(method(cut(csr(X), known=False)).compute(), method(X))
    assert not hasattr(LinearSVC(), "predict_proba")


def test_a_fitted_model_needs_no_dask(tmp_path):
    X, y = sample(LinearSVC())
    models = [variant(model).fit(cut(X), y) for model in ALL]
    for model in models:
        save_model(model, tmp_path / "model")
        loaded = load_model(tmp_path / "model")
        assert type(loaded) is type(local_twin(model))
        assert_allclose(outputs(loaded, X), outputs(model, X))
    (tmp_path / "all").write_bytes(pickle.dumps([(m, X, m.predict(X)) for m in models]))
    code = """
        import pickle, sys
        sys.modules["dask"] = sys.modules["distributed"] = None
        for model, X, expected in pickle.load(open("all", "rb")):
            assert (model.predict(X) == expected).all()
    """
    run_python(code, cwd=tmp_path)


X, y = sample(LinearSVC(), 60)


def spoiled(array, value):
    array = array.astype(float)
    array[45] = value
    return array


def frame_of(array):
    return dd.from_pandas(pd.DataFrame(array).rename(columns=str), npartitions=3)


BAD_INPUT = {
    "In block 2: Input X contains NaN in row 5": lambda: (cut(spoiled(X, np.nan)), y),
    "In block 2: Input X contains infinity in row 5": lambda: (cut(csr(spoiled(X, np.inf))), y),
    "In block 2: Input y contains NaN": lambda: (cut(X), spoiled(y, np.nan)),
    "In block 2: sample_weight must not be negative": lambda: (cut(X), y, spoiled(y, -1)),
    "Every sample_weight is zero": lambda: (cut(X), y, 0 * y),
    "X has 60 rows, but y has 59": lambda: (cut(X), cut(y[1:])),
    "X has 60 rows, but sample_weight has 3": lambda: (cut(X, known=False), y, [1, 2, 3]),
    "In block .: X has .0 rows, but y has ..: they are misaligned": lambda: (
        cut(X, [20], known=False),
        cut(y, [21], known=False),
    ),
    "In block .: X and y have different indexes": lambda: (
        frame_of(X),
        frame_of(y)["0"].map_partitions(lambda block: block[::-1]),
    ),
    "X has no rows": lambda: (cut(X[:0], 1), y[:0]),
    "two-dimensional": lambda: (cut(y), y),
    "requires y": lambda: (cut(X), None),
}


@each_model(ALL)
@pytest.mark.parametrize("message", BAD_INPUT)
def test_bad_input_names_its_cause(model, message):
    with pytest.raises(ValueError, match=message):
        variant(model).fit(*BAD_INPUT[message]())


@pytest.mark.parametrize(("labels", "message"), [(0 * y, "1 class"), (X[:, 0], "continuous")])
def test_labels_that_are_no_classes(labels, message):
    with pytest.raises(ValueError, match=message):
        LinearSVC().fit(cut(X), labels)


def test_prediction_names_the_bad_block():
    model = LinearSVC().fit(X, y)
    with pytest.raises(ValueError, match=r"In block 2: .*NaN in row 5"):
        model.predict(cut(spoiled(X, np.nan))).compute()
    with pytest.raises(ValueError, match="3 features"):
        model.predict(cut(X[:, :3]))


@each_model(
    [
        LinearSVC(C=np.inf),
        LinearSVC(penalty="l1"),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVC(probability=True),
        LinearSVR(keep_duals=True),
        NystroemSVC("precomputed"),
    ]
)
def test_what_needs_all_rows_in_one_place_is_refused(model):
    with pytest.raises(ValueError, match="cannot fit a Dask collection with"):
        variant(model).fit(cut(X), y)
