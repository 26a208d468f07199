"""Fits on worker processes."""

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from blocks import assert_solves_the_local_problem, cluster_client, cut, local_twin
from datasets import sample, some_weights
from distributed import get_task_stream, wait
from helpers import each_model, variant
from numpy.testing import assert_allclose

from widemargin import SVC, PathSearchCV
from widemargin.dask import LinearSVC, LinearSVR
from widemargin.dask._rows import _group
from widemargin.dask._runner import ClusterRunner, Worker


@pytest.fixture(scope="module", autouse=True)
def client():
    with cluster_client(threads_per_worker=2) as client:
        yield client


def spread(client, array, n_blocks):
    """Persisted blocks, dealt out to both workers."""
    whole, workers = cut(array, n_blocks), list(client.nthreads())
    blocks = [
        whole.blocks[number].persist(workers=[workers[number % 2]], allow_other_workers=True)
        for number in range(n_blocks)
    ]
    wait(blocks)
    return da.concatenate(blocks)


@each_model([LinearSVC(loss="hinge"), LinearSVR(loss="squared_epsilon_insensitive")])
@pytest.mark.parametrize("ends", [1, [0, 1, 250], 20], ids=["one", "uneven", "many"])
def test_any_partition_reaches_the_local_optimum(model, ends):
    X, y = sample(model, 400, n_classes=3)
    X, y, weights = X[y.argsort()], np.sort(y), some_weights(400)
    model = variant(model).fit(*(cut(array, ends, known=False) for array in (X, y, weights)))
    assert_solves_the_local_problem(model, X, y, weights)
    assert_allclose(model.predict(cut(X, ends)).compute(), model.predict(X))


def test_a_frame():
    X, y = sample(LinearSVC(), 300)
    table = pd.DataFrame(X, columns=list("abcd"))
    frame = dd.from_pandas(table.assign(y=y), npartitions=4).persist()
    model = LinearSVC().fit(frame[list("abcd")], frame.y)
    local = local_twin(model).fit(table, y)
    assert_allclose(model.objective_, local.objective_, rtol=1e-4)
    assert model.score(frame[list("abcd")], y) == pytest.approx(local.score(table, y))


def test_rows_stay_on_their_workers(client):
    X, y = sample(LinearSVC(), 100_000, 5)
    blocks, labels = spread(client, X, 4), spread(client, y, 4)

    def sent():
        counts = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(counts.values())

    before = sent()
    with get_task_stream(client) as stream:
        LinearSVC().fit(blocks, labels)
    assert sent() - before < len(y)  # not even a byte for each row
    assert len({task["worker"] for task in stream.data if "answer" in str(task["key"])}) == 2


def test_threads_follow_each_workers_allowance(client):
    block = client.submit(np.ones, 1)
    for n_jobs, threads in [(None, 2), (1, 1), (8, 2), (-2, 1)]:
        assert ClusterRunner(client, n_jobs).holders([block])[0].threads == threads
    small, large = Worker("small", 2, 1e9), Worker("large", 8, 1e9)
    groups = _group([small] * 5 + [large] * 2, [1000] * 7)
    assert [(group.threads, len(group.members)) for group in groups] == [
        (1, 3),
        (1, 2),
        (4, 1),
        (4, 1),
    ]


def test_errors_reach_the_client():
    X, y = sample(LinearSVC(), 60)
    with pytest.raises(ValueError, match=r"In block .: X has .0 rows, but y has .*misaligned"):
        LinearSVC().fit(cut(X, [20], known=False), cut(y, [21], known=False))
    X[45, 1] = np.nan
    with pytest.raises(ValueError, match="In block 2: Input X contains NaN in row 5"):
        LinearSVC().fit(cut(X), cut(y))


def test_a_search_spreads_its_gammas(client):
    X, y = sample(SVC(), 600)
    search = PathSearchCV(SVC(), {"C": [0.1, 1, 10], "gamma": np.logspace(-2, 1, 8)}, cv=3)
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    with get_task_stream(client) as stream, joblib.parallel_config("dask"):
        search.fit(X, y)
    assert_allclose(search.cv_results_["mean_test_score"], expected, atol=0.002)
    jobs = [task for task in stream.data if "batch" in str(task["key"]).lower()]
    assert len(jobs) >= 8
    assert len({task["worker"] for task in jobs}) == 2


@pytest.mark.parametrize("form", ["frame", "filtered", "arrays", "mixed", "local"])
def test_a_frame_from_parquet(form, tmp_path):
    """Dask merges small files into one block, by a factor that depends on the columns read."""
    X, y = sample(LinearSVC(), 400)
    table, names = pd.DataFrame(X, columns=list("abcd")), list("abcd")
    table = table.assign(y=y, w=some_weights(400))
    dd.from_pandas(table, npartitions=8).to_parquet(tmp_path, write_index=False)
    frame = dd.read_parquet(tmp_path)
    if form == "filtered":
        frame, table = frame[frame.c > 0], table[table.c > 0]
    X = frame[names].values if form == "arrays" else frame[names]
    y, weights = {
        "arrays": (frame.y.values, frame.w.values),
        "mixed": (frame.y.values, frame.w),
        "local": (table.y, table.w.to_list()),
    }.get(form, (frame.y, frame.w))
    model = LinearSVC().fit(X, y, weights)
    rows = table[names].to_numpy() if form == "arrays" else table[names]
    local = local_twin(model).fit(rows, table.y, table.w)
    assert_allclose(model.objective_, local.objective_, rtol=1e-4)
    assert model.score(X, y, weights) == pytest.approx(model.score(rows, table.y, table.w))
    assert (model.predict(X).compute() == model.predict(rows)).all()
