"""A worker that is killed in mid-fit costs only time."""

import os

import psutil
import pytest
from blocks import assert_solves_the_local_problem, cluster_client, cut, local_twin
from datasets import sample, sparse_sample
from numpy.testing import assert_allclose, assert_array_equal

from widemargin.dask import LinearSVC, NystroemSVC
from widemargin.dask._rows import ClusterRows

# Dask leaves the sockets of a killed worker to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture
def struck(monkeypatch):
    """Kills a worker that holds blocks, a few rounds into a fit, and lists that fit's rows."""
    ask, fits = ClusterRows._ask, []

    def kill_and_ask(rows, *arguments):
        if rows.rounds == 5:
            fits.append(rows)
            psutil.Process(pids[rows._groups[0].worker.address]).kill()
        return ask(rows, *arguments)

    monkeypatch.setattr(ClusterRows, "_ask", kill_and_ask)
    with cluster_client() as client:
        pids = client.run(os.getpid)
        yield fits


def test_dask_replays_the_rounds_of_a_killed_worker(struck):
    X, y = sample(LinearSVC(), 500, n_classes=3)
    model = NystroemSVC(n_components=20, loss="squared_hinge").fit(cut(X, 6), y)
    local = local_twin(model).fit(X, y)
    assert struck[0].restarts == 0
    assert_array_equal(model.landmark_indices_, local.landmark_indices_)
    assert_allclose(model.objective_, local.objective_, rtol=1e-4)


def test_a_wide_fit_starts_again_from_its_model_when_a_worker_is_killed(struck):
    X, y = sparse_sample(LinearSVC(), 1000, 20_000, 10, n_classes=3)
    model = LinearSVC(loss="hinge").fit(cut(X, 6), y)
    assert struck[0].restarts > 0
    assert_solves_the_local_problem(model, X, y)
